/* The default algorithm. It sets a rate from the round trip and the delivery rate, and needs to be
 * told nothing about the network. ref/README.md explains it as a whole.
 *
 * It is a proportional-integral controller of the queueing delay. Once in each round, the rate
 * moves by the distance between that delay and a target (target.h), as in TIMELY (Mittal et al.,
 * 2015). At each reply, the gap before the next packet moves by the same distance, which damps the
 * queue as a window would. As in BBR, the rate stays within twice the delivery rate. */
#ifndef SRD_CONGESTION_RATE_CONTROL_H
#define SRD_CONGESTION_RATE_CONTROL_H

#include "congestion/delay.h"

/* What has happened in the current round. It lasts a round trip, and ends at a delivery. */
struct srd_round {
    srd_time start;
    uint32_t delivered; /* In packets, as are the next two. */
    uint32_t lost;
    uint32_t marked;
    bool sends_pair; /* Whether its next packet is to have another right behind it. */
    bool was_idle;   /* Whether the application ever left the pacer without a packet. */
};

/* Times are in nanoseconds, and rates in bytes a nanosecond. */
struct srd_rate_control {
    float rate;           /* What the algorithm controls. It is 0 before the first packet. */
    float size;           /* A moving average of the packets' sizes. */
    float target;         /* The queueing delay at which it aims. */
    float peak;           /* The most queueing delay in the last few rounds. */
    float delivery_rate;  /* That of the last round. */
    float loss;           /* A moving average of the part of a round's packets that is lost. */
    float congestion;     /* A slower one of marks and losses, in which a loss weighs more. */
    float epoch_rate;     /* The rate when the epoch of the base RTT began. */
    float epoch_rounds;   /* How old that epoch is. */
    bool slow_start;      /* Whether the rate doubles in each round trip. */
    bool is_sparse;       /* Whether the application sends only a few packets at a time. */
    srd_time drain_until; /* Until then it sends slowly, so that the queue can empty. */
    srd_time limits_at;   /* When the limits were set, or SRD_NEVER if they are out of date. */
    struct srd_round round;
    struct srd_delay delay;
};

extern const struct srd_cc_algorithm srd_rate_control_algorithm;

#endif
