/* A context's base RTT: its round-trip time without queueing, taken as the least that it has seen.
 *
 * A route that grows longer looks like a queue of other senders, and cwnd falls. To tell the two
 * apart, a sender whose cwnd has stayed far below its peak probes: it takes the longer time as its
 * base RTT and returns to slow start. On a longer route it regains its peak; in a queue, the delay
 * grows first.
 *
 * A context that opens into a standing queue takes that queue for part of its route, and gets more
 * than its share until the queue next empties. This is the latecomer advantage (RFC 6817). */
#ifndef SRD_CONGESTION_BASE_RTT_H
#define SRD_CONGESTION_BASE_RTT_H

#include <srd/srd.h>

struct srd_base_rtt {
    srd_time rtt;          /* The estimate, or SRD_NEVER before the first sample. */
    srd_time before_probe; /* During a probe, the estimate to go back to. Otherwise 0. */
    uint32_t peak;         /* The largest cwnd that met the delay target, in packets. */
    uint32_t low_rounds;   /* For how many rounds in a row cwnd has been far below the peak. */
};

/* Takes that time as the base RTT, and forgets all else. */
void srd_base_rtt_reset(struct srd_base_rtt *base, srd_time rtt);

/* Takes the smoothed RTT and not a sample, or jitter would pass for a queue. */
void srd_base_rtt_observe(struct srd_base_rtt *base, srd_time smoothed);

/* How one round trip went. */
struct srd_round_summary {
    uint32_t packets;   /* cwnd during the round, in packets. */
    srd_time smoothed;  /* The smoothed RTT at its end. */
    bool met_target;    /* Whether its RTTs were within the target, on average. */
    bool in_slow_start; /* Whether the sender is still in slow start. */
};

/* Returns true if a probe begins, for which the sender has to return to slow start. */
bool srd_base_rtt_review(struct srd_base_rtt *base, struct srd_round_summary round);

#endif
