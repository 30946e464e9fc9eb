/* The sender's side of a context: the first state machine of spec/contexts.md. */
#ifndef SRD_OUTBOUND_H
#define SRD_OUTBOUND_H

#include "congestion.h"
#include "paths.h"
#include "peer.h"
#include "psn_map.h"

enum srd_outbound_state {
    SRD_OPENING,
    SRD_ACTIVE,
    SRD_RETIRED,
};

struct srd_opening {
    uint64_t nonce;
    srd_time give_up_at;
    srd_time first_sent;
    srd_time last_sent;
    uint32_t attempts;
    uint32_t path;
    bool due;
};

struct srd_outbound {
    struct srd_entry entry; /* its number is the token, once granted */
    struct srd_list ready_link;
    struct srd_device *device;
    struct srd_peer *peer;
    uint64_t serial;
    enum srd_outbound_state state;
    struct srd_timer timer; /* for the state's next step */
    struct srd_opening opening;

    /* From the GRANT, within this device's own limits. */
    uint64_t first_psn;
    uint32_t window;
    uint32_t max_packet;
    uint32_t capabilities;
    srd_time idle;

    uint64_t floor;
    uint64_t next_psn;
    struct srd_psn_map flights;
    struct srd_list lost; /* flights to send again */
    srd_time retire_at;
    srd_time last_sent;
    bool has_verdict;
    bool resent_last; /* the last packet was a retransmission */

    struct srd_paths *paths; /* NULL while the context is quiet */
    struct srd_rtt rtt;
    struct srd_congestion congestion;
    struct srd_timer pacer;
};

/* Makes the peer's current context. False if memory ran out. */
bool srd_outbound_open(struct srd_peer *peer);

/* NULL if no context has that address and token (SRD-CTX-5). */
struct srd_outbound *srd_outbound_find(const struct srd_device *device,
                                       const struct srd_address *address, uint64_t token);

/* Has srd_transmit_next look at the context. */
void srd_outbound_wake(struct srd_outbound *context);

/* Gives an OPEN if one is due. */
bool srd_outbound_next_open(struct srd_outbound *context, struct srd_datagram *datagram);

/* Makes sure that the context has its paths. False if memory ran out. */
bool srd_outbound_use_paths(struct srd_outbound *context);

/* A packet that was first sent at that time has been answered. */
void srd_outbound_on_answer(struct srd_outbound *context, srd_time sent);

/* The context has no unresolved PSN left. */
void srd_outbound_on_drained(struct srd_outbound *context);

/* Both give false if the packet was ignored. */
bool srd_outbound_on_grant(struct srd_device *device, const struct srd_address *from,
                           const struct srd_packet *grant);
bool srd_outbound_on_reset(struct srd_device *device, const struct srd_address *from,
                           const struct srd_packet *reset);

#endif
