/* The sender's record of one unresolved PSN. It lasts from the first transmission until the PSN has
 * its verdict or is given up. It holds no payload: that stays in the application's buffer. */
#ifndef SRD_TRANSPORT_SENT_PACKET_H
#define SRD_TRANSPORT_SENT_PACKET_H

#include "transport/outbound.h"
#include "transport/wr.h"

/* recovery.c moves a packet between these states. */
enum srd_sent_state {
    SRD_SENT_LOST,        /* It waits to be retransmitted. A new packet starts here too. */
    SRD_SENT_IN_FLIGHT,   /* It waits for a reply, until RACK or its RTO declares it lost. */
    SRD_SENT_BACKING_OFF, /* It was lost repeatedly, and waits before it is retransmitted. */
};

struct srd_sent_packet {
    struct srd_list link;         /* In rack.in_flight if IN_FLIGHT, or in context->lost if LOST. */
    struct srd_list wr_link;      /* In wr->sent_packets. */
    struct srd_timer timer;       /* Ends the current state, at the latest at the deadline. */
    struct srd_outbound *context; /* The context of its PSN. */
    struct srd_wr *wr;            /* The WR of which it is a segment. */
    uint64_t psn;                 /* Every transmission has the same one. */
    uint32_t offset;              /* Where the segment starts in the WR. */
    uint32_t size;                /* The segment's length. */
    uint32_t cwnd_bytes;          /* What it counts for in the congestion window. */
    bool is_last;                 /* Whether it is the WR's last segment. */
    enum srd_sent_state state;    /* How far loss recovery has got with it. */
    uint32_t attempts;            /* The number of transmissions so far. */
    uint32_t path;                /* The path of the latest transmission. */
    srd_time first_sent;          /* The time of the first, from which the deadline counts. */
    srd_time last_sent;           /* The time of the latest. */
};

/* Gives the context's next PSN to the WR's next `size` bytes. The window must have room, and the
 * caller must send the packet at once. Returns NULL if memory ran out. */
struct srd_sent_packet *srd_sent_packet_create(struct srd_outbound *context, struct srd_wr *wr,
                                               uint32_t size);

/* Returns NULL if that PSN is resolved. It must have been sent. */
struct srd_sent_packet *srd_sent_packet_find(const struct srd_outbound *context, uint64_t psn);

/* Whether the packet is part of the congestion controller's bytes in flight. */
static inline bool srd_sent_packet_is_in_flight(const struct srd_sent_packet *sent)
{
    return sent->state == SRD_SENT_IN_FLIGHT;
}

/* Frees the record, which lets the floor pass its PSN. It does not complete the WR. */
void srd_sent_packet_resolve(struct srd_sent_packet *sent);

#endif
