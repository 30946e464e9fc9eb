/* A context's round-trip time over all its paths, and the timeouts that follow from it. */
#ifndef SRD_RTT_H
#define SRD_RTT_H

#include <srd/srd.h>

struct srd_rtt {
    srd_time smoothed; /* 0 before the first sample */
    srd_time variation;
    srd_time latest;
    srd_time jitter;   /* from one sample to the next, to which a changing queue adds little */
    srd_time patience; /* learnt from packets that were taken for lost and were not */
    srd_time peer_ack_delay;
};

void srd_rtt_sample(struct srd_rtt *rtt, srd_time sample);

/* A packet that was taken for lost turned out to need this long. */
void srd_rtt_on_spurious_loss(struct srd_rtt *rtt, srd_time sample);

/* How long to wait for a reply on a path with that round-trip time, which is 0 if unknown. */
srd_time srd_rtt_timeout(const struct srd_rtt *rtt, const struct srd_config *config,
                         srd_time path_rtt);

/* How much longer to wait for a packet that a later one on its own path has overtaken. */
srd_time srd_rtt_reorder_window(const struct srd_rtt *rtt);

#endif
