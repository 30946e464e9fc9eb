/* Tells queueing delay from the rest of the round trip, for the default algorithm. Times are in
 * nanoseconds.
 *
 * The base RTT is the least recent RTT in the last two epochs, like the windowed minimum of BBR
 * (Cardwell et al., 2016). It therefore forgets a route that has gone. */
#ifndef SRD_CONGESTION_DELAY_H
#define SRD_CONGESTION_DELAY_H

#include "congestion/algorithm.h"
#include "congestion/size_effect.h"

struct srd_delay {
    float recent;      /* A moving average of the samples, over about a quarter of a window. */
    float latest;      /* The last sample. */
    float least[2];    /* The least value of `recent` in this epoch, and in the one before. */
    float variation;   /* A moving average of the difference between consecutive samples. */
    float lag;         /* The most by which a packet has lately been overtaken. */
    float presumption; /* Until this has decayed below 1, all variation counts as jitter. */
    float round_sum;   /* Of this round's samples. */
    uint32_t round_samples;
    uint8_t samples;          /* The number so far. It saturates, as does the next. */
    uint8_t reordered_rounds; /* The rounds in which a packet was overtaken. */
    uint8_t pairs;            /* The packet pairs that it has asked for. */
    uint8_t rounds_since_pair;
    bool was_reordered;                 /* Whether this round is one of those. */
    bool has_handshake;                 /* Whether the epoch before this one is the OPEN's. */
    struct srd_size_effect size_effect; /* The RTTs above are for a packet of the usual size. */
    float size_spread; /* A moving average of how far a packet's size has moved its RTT. */
};

void srd_delay_init(struct srd_delay *delay, srd_time handshake);

/* `gain` is the sample's weight in `recent`. Returns true if the base RTT has clearly been too
 * high, which means that it included a queue. */
bool srd_delay_sample(struct srd_delay *delay, const struct srd_rtt_sample *sample, float gain);

/* Returns the queueing delay of the round. `hides_jitter` says that jitter need not have reordered
 * its packets. */
float srd_delay_end_round(struct srd_delay *delay, bool hides_jitter);

/* A slow sender's packets are too far apart to overtake each other, so to tell jitter from a
 * queue it has to send two together on one path. Call this once in a round, to learn whether it
 * should now. */
bool srd_delay_wants_pair(struct srd_delay *delay);

/* Returns true if the sample shows jitter that has so far been taken for a queue. The base
 * RTT then starts again. */
bool srd_delay_reveals_jitter(struct srd_delay *delay, const struct srd_rtt_sample *sample);

void srd_delay_end_epoch(struct srd_delay *delay);

/* Returns false if the OPEN's RTT is already forgotten. */
bool srd_delay_forget_handshake(struct srd_delay *delay);

/* Whether the samples hardly differ. Those from a queue that others share do. */
bool srd_delay_is_steady(const struct srd_delay *delay);

float srd_delay_base(const struct srd_delay *delay);

/* The variation that does not come from one queue: that between routes, or a link's own. */
float srd_delay_jitter(const struct srd_delay *delay);

/* The part of that which reordering proves. */
float srd_delay_proven_jitter(const struct srd_delay *delay);

#endif
