/* A flight is one unresolved PSN: a piece of a WR, and the timer that finds out if it was lost. */
#ifndef SRD_FLIGHT_H
#define SRD_FLIGHT_H

#include "outbound.h"

enum srd_flight_state {
    SRD_FLIGHT_LOST,      /* to be sent; a new flight too */
    SRD_FLIGHT_FLYING,    /* in its path's list */
    SRD_FLIGHT_OVERTAKEN, /* by a later packet on its path, so probably lost */
    SRD_FLIGHT_RESTING,   /* lost again and again, and backing off */
};

struct srd_flight {
    struct srd_list link; /* in its path's list or its context's lost list */
    struct srd_list wr_link;
    struct srd_timer timer;
    struct srd_outbound *context;
    struct srd_wr *wr;
    uint64_t psn;
    uint32_t offset; /* in the WR */
    uint32_t size;
    bool last; /* piece of the WR */
    enum srd_flight_state state;
    uint32_t attempts;
    uint32_t path;
    uint32_t first_path;
    srd_time first_sent;
    srd_time last_sent;
};

/* Gives the WR's next `size` bytes the context's next PSN. NULL if memory ran out. */
struct srd_flight *srd_flight_create(struct srd_outbound *context, struct srd_wr *wr,
                                     uint32_t size);

/* NULL if that PSN is resolved. It has been sent. */
struct srd_flight *srd_flight_find(const struct srd_outbound *context, uint64_t psn);

/* What it weighs against the congestion limits: for a READ, about what its RESPONSE does. */
uint32_t srd_flight_weight(const struct srd_flight *flight);

void srd_flight_on_sent(struct srd_flight *flight, uint32_t path);

/* The flight's latest transmission has been answered after `elapsed`. Those sent before it on the
 * same path should have been too. */
void srd_flight_overtake_earlier(struct srd_flight *flight, srd_time elapsed);

/* Frees the flight, which lets the floor pass its PSN. The caller sees to the WR. */
void srd_flight_resolve(struct srd_flight *flight);

#endif
