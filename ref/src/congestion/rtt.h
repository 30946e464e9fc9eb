/* Estimates a context's round-trip time (RTT) over all its paths, and derives the timeouts for loss
 * detection from it. The estimator is that of Jacobson and Karels (RFC 6298). */
#ifndef SRD_CONGESTION_RTT_H
#define SRD_CONGESTION_RTT_H

#include <srd/srd.h>

struct srd_rtt {
    srd_time smoothed;  /* SRTT, a moving average of the samples. It is 0 before the first. */
    srd_time variation; /* RTTVAR, a moving average of their distance from SRTT. */
    srd_time latest;    /* The last sample. */
    /* How much later than SRTT a reply may be. Spurious losses raise it, and it decays slowly. It
     * has the job of RACK's adaptive reordering window (RFC 8985). */
    srd_time reorder_margin;
    srd_time peer_ack_delay; /* The longest that the receiver holds an ACK back. */
};

/* The sample must not be 0. */
void srd_rtt_sample(struct srd_rtt *rtt, srd_time sample);

/* Reports that a packet which was overtaken or declared lost got its reply after `sample`. */
void srd_rtt_on_spurious_loss(struct srd_rtt *rtt, srd_time sample);

/* Returns the retransmission timeout (RTO). `path_rtt` is a recent sample, or 0 if none. */
srd_time srd_rtt_timeout(const struct srd_rtt *rtt, const struct srd_config *config,
                         srd_time path_rtt);

/* Returns how much longer to wait for a packet that a later one has overtaken. */
srd_time srd_rtt_reorder_window(const struct srd_rtt *rtt);

#endif
