#include "congestion.h"

#include "number.h"

enum {
    FIRST_LIMIT_PACKETS = 4,
    LEAST_LIMIT_DIVISOR = 16, /* of one packet */
    LEAST_PACKETS_UNDER_LOSS = 2,
    SMALL_LIMIT_PACKETS = 8, /* below this, the smoothed round trip is more than a round old */
    MAX_LIMIT = 1 << 26,
    HEAVY_LOSS_DIVISOR = 5,
    IMPAIRED_AFTER_TIMEOUTS = 4,
    /* Ratios */
    ONE = 1024,
    FAR_TOO_SLOW = ONE * 3 / 4,
};

static void set_limit(struct srd_congestion *cc, uint64_t limit)
{
    cc->limit = limit;
    cc->smallness = (uint32_t)srd_square_root((uint64_t)cc->packet_size * ONE * ONE / limit);
}

void srd_congestion_init(struct srd_congestion *cc, uint32_t packet_size, srd_time now)
{
    *cc = (struct srd_congestion){
        .packet_size = packet_size,
        .starting = true,
        .round.start = now,
        .silent_since = SRD_NEVER,
    };
    set_limit(cc, (uint64_t)FIRST_LIMIT_PACKETS * packet_size);
    srd_baseline_reset(&cc->baseline, SRD_NEVER);
}

/* Sending */

/* From what is known now, and not what was when the last packet left: any lag here makes the
 * queue swing. */
static srd_time paced_until(const struct srd_congestion *cc, const struct srd_config *config,
                            const struct srd_rtt *rtt)
{
    bool is_small = cc->limit < (uint64_t)SMALL_LIMIT_PACKETS * cc->packet_size;
    srd_time gap = cc->last_size * (is_small ? rtt->latest : rtt->smoothed) / cc->limit;

    /* A little faster than the limit, so that the limit is what binds and can be tested. */
    if (cc->starting)
        gap /= 2;
    else if (!is_small)
        gap -= gap / 8;
    return cc->paced_from + srd_min(gap, config->rto_max / 4); /* SRD-SEQ-7 */
}

srd_time srd_congestion_next_send(const struct srd_congestion *cc, const struct srd_config *config,
                                  const struct srd_rtt *rtt)
{
    if (cc->in_flight >= cc->limit)
        return SRD_NEVER;
    return srd_max(paced_until(cc, config, rtt), cc->backed_off_until);
}

static void pace(struct srd_congestion *cc, const struct srd_device *device,
                 const struct srd_rtt *rtt, uint32_t size)
{
    /* Credit for a short wait, since no owner wakes on the nanosecond. */
    srd_time credit = srd_min(device->now, rtt->smoothed / 4);

    cc->paced_from = srd_max(paced_until(cc, &device->config, rtt), device->now - credit);
    cc->last_size = size;
}

/* SRD-CC-2. A gap in proportion to the silence so far is an exponential back-off. */
static void back_off(struct srd_congestion *cc, struct srd_device *device,
                     const struct srd_rtt *rtt)
{
    const struct srd_config *config = &device->config;
    srd_time timeout = srd_rtt_timeout(rtt, config, 0);

    cc->silent_since = srd_min(cc->silent_since, device->now);
    srd_time silence = device->now - cc->silent_since;

    if (silence < srd_min(timeout, config->rto_max))
        return;
    cc->backed_off_until = device->now + srd_min(silence / 8, config->rto_max / 4);
    if (cc->impaired || silence < IMPAIRED_AFTER_TIMEOUTS * timeout)
        return;
    cc->impaired = true;
    cc->starting = true;
    set_limit(cc, srd_min(cc->limit, (uint64_t)FIRST_LIMIT_PACKETS * cc->packet_size));
    device->counters.impaired_remote_conn_events++;
}

void srd_congestion_on_send(struct srd_congestion *cc, struct srd_device *device,
                            const struct srd_rtt *rtt, uint32_t size)
{
    cc->in_flight += size;
    if (cc->in_flight >= cc->limit / 2)
        cc->round.used_the_limit = true;
    pace(cc, device, rtt, size);
    back_off(cc, device, rtt);
}

void srd_congestion_release(struct srd_congestion *cc, uint32_t size)
{
    cc->in_flight -= size;
}

/* Measuring. Packets sent before the last cut say nothing about whether it was enough. */

void srd_congestion_on_loss(struct srd_congestion *cc, srd_time sent)
{
    if (sent >= cc->last_cut)
        cc->round.lost++;
}

void srd_congestion_on_delivery(struct srd_congestion *cc, uint32_t size)
{
    cc->round.delivered_bytes += size;
    cc->round.delivered++;
}

static srd_time least_queue(const struct srd_congestion *cc, const struct srd_config *config)
{
    return srd_max(cc->baseline.rtt / 4, config->queue_delay);
}

/* The queue that it aims for grows with 1 / sqrt(packets), and is twice the least at one packet. */
static srd_time target_rtt(const struct srd_congestion *cc, const struct srd_config *config,
                           const struct srd_rtt *rtt)
{
    srd_time least = least_queue(cc, config);

    return cc->baseline.rtt + srd_max(least, rtt->jitter + rtt->jitter / 4) +
           least * cc->smallness / ONE;
}

void srd_congestion_on_sample(struct srd_congestion *cc, const struct srd_device *device,
                              const struct srd_rtt *rtt, srd_time sent)
{
    struct srd_round *round = &cc->round;

    srd_baseline_observe(&cc->baseline, rtt->smoothed);
    if (sent < cc->last_cut)
        return;
    if (round->samples++ == 0)
        round->target = target_rtt(cc, &device->config, rtt);
    uint64_t ratio = round->target * ONE / rtt->latest;

    /* Within a factor of two, so that a few slow paths do not slow all. */
    round->ratios += srd_min(srd_max(ratio, ONE / 2), (uint64_t)2 * ONE);
}

/* Steering */

/* SRD-CC-3 */
static void cut_to(struct srd_congestion *cc, uint64_t limit, srd_time now)
{
    set_limit(cc, limit);
    cc->starting = false;
    cc->last_cut = now;
}

/* To what got through. A queue may count packets, so the least limit is in those that it sends. */
static void on_lossy_round(struct srd_congestion *cc, srd_time now)
{
    const struct srd_round *round = &cc->round;
    uint64_t passed = cc->limit * round->delivered / (round->delivered + round->lost);
    uint64_t least = srd_max((uint64_t)LEAST_PACKETS_UNDER_LOSS * cc->last_size,
                             cc->packet_size / LEAST_LIMIT_DIVISOR);

    cut_to(cc, srd_max(srd_min(passed, cc->limit - cc->limit / 4), srd_min(cc->limit, least)), now);
}

static void on_calm_round(struct srd_congestion *cc, uint64_t ratio)
{
    /* Half the way, since the next round's packets have left before this one's effect shows. */
    uint64_t limit = cc->starting ? 2 * cc->limit : cc->limit * (ONE + ratio) / ONE / 2;

    /* Growth stays near what got through, since losses can take rounds to show. */
    uint64_t proven = srd_min(2 * cc->round.delivered_bytes, MAX_LIMIT);

    if (limit < cc->limit)
        set_limit(cc, limit);
    else if (cc->round.used_the_limit && proven > cc->limit)
        set_limit(cc, srd_min(limit, proven));
}

static void end_round(struct srd_congestion *cc, const struct srd_device *device,
                      const struct srd_rtt *rtt)
{
    const struct srd_round *round = &cc->round;
    uint64_t ratio = round->ratios / round->samples;
    uint32_t packets = (uint32_t)(cc->limit / cc->packet_size);
    srd_time queue = rtt->smoothed - cc->baseline.rtt;

    if (ratio < ONE || queue > least_queue(cc, &device->config) / 2 + rtt->jitter)
        cc->starting = false;
    if (ratio < FAR_TOO_SLOW)
        cut_to(cc, cc->limit * ratio / ONE, device->now);
    else if (round->lost > 1 && round->lost * HEAVY_LOSS_DIVISOR > round->lost + round->delivered)
        on_lossy_round(cc, device->now);
    else
        on_calm_round(cc, ratio);
    cc->starting |= srd_baseline_review(
        &cc->baseline, (struct srd_outcome){packets, rtt->smoothed, ratio >= ONE, cc->starting});
    if (cc->limit >= cc->packet_size / LEAST_LIMIT_DIVISOR)
        return;
    /* A delay that outlasts every cut is not a queue of ours. */
    srd_baseline_reset(&cc->baseline, rtt->smoothed);
    set_limit(cc, cc->packet_size);
    cc->starting = true;
}

void srd_congestion_on_reply(struct srd_congestion *cc, const struct srd_device *device,
                             const struct srd_rtt *rtt)
{
    if (cc->impaired) {
        /* What was lost in the silence says nothing about the network as it is now. */
        cc->round = (struct srd_round){.start = device->now};
        cc->last_cut = device->now;
    }
    cc->silent_since = SRD_NEVER;
    cc->backed_off_until = 0;
    cc->impaired = false;
    if (cc->round.samples == 0 || device->now - cc->round.start < rtt->smoothed)
        return;
    end_round(cc, device, rtt);
    cc->round = (struct srd_round){.start = device->now};
}
