/* From a frame to the UDP datagram in it, through link layers, tags and mirror tunnels. */
#ifndef CAPTURE_DECAPSULATE_H
#define CAPTURE_DECAPSULATE_H

#include "common/ecn.h"
#include "reader.h"

enum {
    DECAPSULATE_MAX_LAYERS = 32,
};

/* What comes before the payload. */
enum framing {
    FRAMING_UDP,
    FRAMING_GRH, /* InfiniBand's global route header, as in RoCEv1; the addresses are GIDs */
    FRAMING_LRH, /* its local one alone; an address is all zeros, with a LID as its port */
};

/* A UDP datagram, or an InfiniBand packet. Its pointers lead into the frame. */
struct datagram {
    struct srdlab_address from;
    struct srdlab_address to;
    size_t size;                 /* of the payload as it was sent */
    struct srdlab_bytes payload; /* as much of that as the frame has */
    enum ecn_codepoint ecn;      /* of the innermost IP header */
    uint64_t tap;                /* a hash of where it was seen: interface, mirror session, TTL */
    uint8_t protocol;            /* 0 for UDP */
    enum framing framing;
    const uint8_t *network_header; /* the innermost IP header, GRH or LRH */
    bool is_too_deep;              /* none was found within DECAPSULATE_MAX_LAYERS headers */
};

/* Whether frames of that LINKTYPE_ number can be read. */
bool decapsulate_knows_link(uint32_t link);

/* False if the frame has none. Checksums are not looked at, since offload leaves them unfinished.
 * Of a fragmented datagram only the first fragment counts, as one that was cut short. */
bool decapsulate(const struct frame *frame, struct datagram *datagram);

/* The same, but it also takes InfiniBand packets. Their payload is all from the BTH to the ICRC. */
bool decapsulate_with_infiniband(const struct frame *frame, struct datagram *datagram);

/* Like decapsulate, but the first UDP payload is never opened as a tunnel. */
bool decapsulate_outermost(const struct frame *frame, struct datagram *datagram);

/* Like decapsulate_outermost, but it also takes any other protocol that can be a transport. The
 * payload is then that of the IP packet, and the ports are 0. */
bool decapsulate_any_protocol(const struct frame *frame, struct datagram *datagram);

#endif
