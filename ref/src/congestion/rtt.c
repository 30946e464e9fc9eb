#include "congestion/rtt.h"

#include "support/assert.h"
#include "support/number.h"

enum {
    MARGIN_DECAY_SAMPLES = 1024, /* The time constant of the reorder margin's decay. */
    MAX_MARGIN_IN_RTTS = 8,
};

static srd_time distance(srd_time a, srd_time b)
{
    return srd_max(a, b) - srd_min(a, b);
}

void srd_rtt_sample(struct srd_rtt *rtt, srd_time sample)
{
    SRD_ASSERT(sample > 0);
    if (rtt->smoothed == 0) {
        rtt->smoothed = sample;
        rtt->variation = sample / 2;
        rtt->latest = sample;
        return;
    }
    /* RFC 6298's gains assume a sample each round trip. With one for each packet, the variation
     * needs a longer memory. */
    rtt->variation = (15 * rtt->variation + distance(sample, rtt->smoothed)) / 16;
    rtt->latest = sample;
    rtt->smoothed = (7 * rtt->smoothed + sample) / 8;
    rtt->reorder_margin -= rtt->reorder_margin / MARGIN_DECAY_SAMPLES;
}

void srd_rtt_on_spurious_loss(struct srd_rtt *rtt, srd_time sample)
{
    srd_time lateness = sample - srd_min(sample, rtt->smoothed);

    lateness = srd_min(lateness + lateness / 4, MAX_MARGIN_IN_RTTS * rtt->smoothed);
    rtt->reorder_margin = srd_max(rtt->reorder_margin, lateness);
}

/* RFC 6298's SRTT + 4 * RTTVAR, with a least margin and with the peer's ACK delay. */
srd_time srd_rtt_timeout(const struct srd_rtt *rtt, const struct srd_config *config,
                         srd_time path_rtt)
{
    SRD_ASSERT(rtt->smoothed > 0);
    srd_time expected = srd_max(rtt->smoothed, path_rtt);
    srd_time margin = srd_max(srd_max(4 * rtt->variation, rtt->reorder_margin), expected / 4);
    srd_time timeout = srd_max(expected + margin + rtt->peer_ack_delay, config->rto_min);

    return srd_min(timeout, srd_max(config->rto_max, 2 * expected)); /* SRD-SEQ-7 */
}

srd_time srd_rtt_reorder_window(const struct srd_rtt *rtt)
{
    return srd_max(rtt->smoothed / 4 + 2 * rtt->variation, rtt->reorder_margin) +
           rtt->peer_ack_delay;
}
