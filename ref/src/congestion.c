#include "congestion.h"

#include "number.h"

enum {
    FIRST_LIMIT_PACKETS = 4,
    LEAST_LIMIT_DIVISOR = 16, /* of one packet */
    LEAST_PACKETS_UNDER_LOSS = 2,
    MAX_LIMIT = 1 << 26,
    HEAVY_LOSS_DIVISOR = 5,
    /* So many cuts without a shorter round trip mean that the delay is not a queue of ours. */
    FUTILE_CUTS = 8,
    IMPAIRED_AFTER_TIMEOUTS = 4,
};

void srd_congestion_init(struct srd_congestion *cc, uint32_t packet_size, srd_time now)
{
    *cc = (struct srd_congestion){
        .limit = (uint64_t)FIRST_LIMIT_PACKETS * packet_size,
        .packet_size = packet_size,
        .starting = true,
        .round.start = now,
        .base_rtt = SRD_NEVER,
        .silent_since = SRD_NEVER,
    };
}

srd_time srd_congestion_next_send(const struct srd_congestion *cc)
{
    if (cc->in_flight >= cc->limit)
        return SRD_NEVER;
    return srd_max(cc->paced_until, cc->backed_off_until);
}

static void pace(struct srd_congestion *cc, const struct srd_device *device,
                 const struct srd_rtt *rtt, uint32_t size)
{
    srd_time gap = size * rtt->smoothed / cc->limit;
    /* Credit for a short wait, since no owner wakes on the nanosecond. */
    srd_time credit = srd_min(device->now, rtt->smoothed / 4);

    /* A little faster than the limit, so that the limit is what binds and can be tested. */
    if (cc->starting)
        gap /= 2;
    else if (cc->limit > cc->packet_size)
        gap -= gap / 8;
    gap = srd_min(gap, device->config.rto_max / 4); /* SRD-SEQ-7 */
    cc->paced_until = srd_max(cc->paced_until, device->now - credit) + gap;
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
    cc->limit = srd_min(cc->limit, (uint64_t)FIRST_LIMIT_PACKETS * cc->packet_size);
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

/* Here and below, packets sent before the last cut say nothing about whether it was enough. */
void srd_congestion_on_loss(struct srd_congestion *cc, srd_time sent)
{
    if (sent >= cc->last_cut)
        cc->round.lost++;
}

void srd_congestion_on_delivery(struct srd_congestion *cc, uint32_t size)
{
    cc->round.delivered++;
    cc->round.delivered_bytes += size;
}

static srd_time target_rtt(const struct srd_congestion *cc, const struct srd_config *config)
{
    return cc->base_rtt + srd_max(cc->base_rtt / 4, config->queue_delay);
}

void srd_congestion_on_sample(struct srd_congestion *cc, const struct srd_device *device,
                              const struct srd_rtt *rtt, srd_time sent, srd_time sample)
{
    /* The least smoothed time and not the least sample, or jitter would pass for a queue. */
    cc->base_rtt = srd_min(cc->base_rtt, rtt->smoothed);
    if (sent < cc->last_cut)
        return;
    cc->round.samples++;
    if (sample > target_rtt(cc, &device->config))
        cc->round.slow_samples++;
}

static void cut_to(struct srd_congestion *cc, uint64_t limit, srd_time now)
{
    cc->limit = srd_max(limit, cc->packet_size / LEAST_LIMIT_DIVISOR);
    cc->starting = false;
    cc->calm_rounds = 0;
    cc->last_cut = now;
}

/* SRD-CC-3 */
static void on_slow_round(struct srd_congestion *cc, const struct srd_device *device,
                          const struct srd_rtt *rtt)
{
    srd_time elapsed = device->now - cc->round.start;
    uint64_t fitting = cc->round.delivered_bytes * target_rtt(cc, &device->config) / elapsed;

    fitting = srd_min(fitting, cc->limit - cc->limit / 16);
    cut_to(cc, srd_max(fitting, cc->limit / 2), device->now);
    if (++cc->slow_rounds < FUTILE_CUTS)
        return;
    cc->base_rtt = rtt->smoothed;
    cc->slow_rounds = 0;
    cc->starting = true;
}

static void on_lossy_round(struct srd_congestion *cc, srd_time now)
{
    uint64_t least = srd_min(cc->limit, (uint64_t)LEAST_PACKETS_UNDER_LOSS * cc->packet_size);

    cut_to(cc, srd_max(cc->limit - cc->limit / 4, least), now);
}

/* Equal steps make senders converge on equal shares; growing ones find new room quickly. */
static void on_calm_round(struct srd_congestion *cc)
{
    cc->slow_rounds = 0;
    if (!cc->round.used_the_limit)
        return;
    cc->calm_rounds++;
    uint64_t step = srd_min((uint64_t)cc->calm_rounds * cc->packet_size / 8, cc->limit / 2);

    cc->limit = srd_min(cc->limit + (cc->starting ? cc->limit : step), MAX_LIMIT);
}

void srd_congestion_on_reply(struct srd_congestion *cc, const struct srd_device *device,
                             const struct srd_rtt *rtt)
{
    const struct srd_round *round = &cc->round;

    if (cc->impaired) {
        /* What was lost in the silence says nothing about the network as it is now. */
        cc->round = (struct srd_round){.start = device->now};
        cc->last_cut = device->now;
    }
    cc->silent_since = SRD_NEVER;
    cc->backed_off_until = 0;
    cc->impaired = false;
    if (round->samples == 0 || device->now - round->start < rtt->smoothed)
        return;
    if (2 * round->slow_samples > round->samples)
        on_slow_round(cc, device, rtt);
    else if (round->lost > 1 && round->lost * HEAVY_LOSS_DIVISOR > round->lost + round->delivered)
        on_lossy_round(cc, device->now);
    else
        on_calm_round(cc);
    cc->round = (struct srd_round){.start = device->now};
}
