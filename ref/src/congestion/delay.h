/* Tells queueing delay from the rest of the round trip, for the default algorithm. Times are in
 * nanoseconds.
 *
 * The base RTT is the least recent RTT in the last two epochs, like the windowed minimum of BBR
 * (Cardwell et al., 2016). It therefore forgets a route that has gone. */
#ifndef SRD_CONGESTION_DELAY_H
#define SRD_CONGESTION_DELAY_H

#include "congestion/algorithm.h"

struct srd_delay {
    float recent;       /* A moving average of the samples, over about a quarter of a window. */
    float latest;       /* The last sample, or 0 before the first. */
    float least[2];     /* The least value of `recent` in this epoch, and in the one before. */
    float variation;    /* A moving average of the difference between consecutive samples. */
    float lag;          /* The most by which a packet has lately been overtaken. */
    float sum;          /* Of this round's samples. */
    uint32_t count;     /* Their number. */
    bool has_handshake; /* Whether the epoch before this one is the OPEN's. */
};

void srd_delay_init(struct srd_delay *delay, srd_time handshake);

/* `gain` is the sample's weight in `recent`. Returns true if the base RTT has clearly been too
 * high, which means that it included a queue. */
bool srd_delay_sample(struct srd_delay *delay, const struct srd_rtt_sample *sample, float gain);

/* Returns the queueing delay of the round. */
float srd_delay_end_round(struct srd_delay *delay);

void srd_delay_end_epoch(struct srd_delay *delay);

/* Returns false if the OPEN's RTT is already forgotten. */
bool srd_delay_forget_handshake(struct srd_delay *delay);

/* Whether the samples hardly differ. Those from a queue that others share do. */
bool srd_delay_is_steady(const struct srd_delay *delay);

float srd_delay_base(const struct srd_delay *delay);

/* The variation that does not come from one queue: that between routes, or a link's own. */
float srd_delay_jitter(const struct srd_delay *delay);

#endif
