#include "congestion/controller.h"

#include "support/assert.h"
#include "support/number.h"

enum {
    INITIAL_CWND_PACKETS = 4,
    MIN_CWND_DIVISOR = 16, /* The least cwnd is this fraction of one packet. */
    MIN_PACKETS_UNDER_LOSS = 2,
    SMALL_CWND_PACKETS = 8, /* Below this, the smoothed RTT is more than a round old. */
    MAX_CWND = 1 << 26,
    HEAVY_LOSS_DIVISOR = 5, /* Loss is heavy above this fraction of a round's packets. */
    IMPAIRED_AFTER_TIMEOUTS = 4,
    /* Ratios are fixed-point numbers. */
    ONE = 1024,
    HEAVY_DELAY_RATIO = ONE * 3 / 4,
};

static void set_cwnd(struct srd_cc *cc, uint64_t cwnd)
{
    SRD_ASSERT(cwnd > 0);
    cc->cwnd = cwnd;
    cc->flow_scaling = (uint32_t)srd_square_root((uint64_t)cc->packet_size * ONE * ONE / cwnd);
}

void srd_cc_init(struct srd_cc *cc, uint32_t packet_size, srd_time now)
{
    *cc = (struct srd_cc){
        .packet_size = packet_size,
        .slow_start = true,
        .round.start = now,
        .silent_since = SRD_NEVER,
    };
    set_cwnd(cc, (uint64_t)INITIAL_CWND_PACKETS * packet_size);
    srd_base_rtt_reset(&cc->base, SRD_NEVER);
}

/* Sending */

/* The pacer's gap is computed from the current cwnd and RTT, and not from those of the time when
 * the last packet left, because any lag here makes the queue oscillate. */
static srd_time paced_until(const struct srd_cc *cc, const struct srd_config *config,
                            const struct srd_rtt *rtt)
{
    bool is_small = cc->cwnd < (uint64_t)SMALL_CWND_PACKETS * cc->packet_size;
    srd_time gap = cc->last_size * (is_small ? rtt->latest : rtt->smoothed) / cc->cwnd;

    /* Pace a little faster than cwnd / RTT, so that cwnd is what limits the sender. */
    if (cc->slow_start)
        gap /= 2;
    else if (!is_small)
        gap -= gap / 8;
    return cc->paced_from + srd_min(gap, config->rto_max / 4); /* SRD-SEQ-7 */
}

srd_time srd_cc_next_send(const struct srd_cc *cc, const struct srd_config *config,
                          const struct srd_rtt *rtt)
{
    if (cc->bytes_in_flight >= cc->cwnd)
        return SRD_NEVER;
    return srd_max(paced_until(cc, config, rtt), cc->backed_off_until);
}

static void pace(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                 srd_time now, uint32_t size)
{
    /* The pacer may catch up on a short delay, since no application wakes on the nanosecond. */
    srd_time credit = srd_min(now, rtt->smoothed / 4);

    cc->paced_from = srd_max(paced_until(cc, config, rtt), now - credit);
    cc->last_size = size;
}

/* SRD-CC-2. A gap in proportion to the silence so far is an exponential backoff. Returns true if
 * the context has just become impaired. */
static bool back_off(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                     srd_time now)
{
    srd_time timeout = srd_rtt_timeout(rtt, config, 0);

    cc->silent_since = srd_min(cc->silent_since, now);
    srd_time silence = now - cc->silent_since;

    if (silence < srd_min(timeout, config->rto_max))
        return false;
    cc->backed_off_until = now + srd_min(silence / 8, config->rto_max / 4);
    if (cc->impaired || silence < IMPAIRED_AFTER_TIMEOUTS * timeout)
        return false;
    cc->impaired = true;
    cc->slow_start = true;
    set_cwnd(cc, srd_min(cc->cwnd, (uint64_t)INITIAL_CWND_PACKETS * cc->packet_size));
    return true;
}

bool srd_cc_on_send(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                    srd_time now, uint32_t size)
{
    cc->bytes_in_flight += size;
    if (cc->bytes_in_flight >= cc->cwnd / 2)
        cc->round.was_cwnd_limited = true;
    pace(cc, config, rtt, now, size);
    return back_off(cc, config, rtt, now);
}

void srd_cc_release(struct srd_cc *cc, uint32_t size)
{
    SRD_ASSERT(size <= cc->bytes_in_flight);
    cc->bytes_in_flight -= size;
}

/* Measuring. Packets sent before the last decrease say nothing about whether it was enough. */

void srd_cc_on_loss(struct srd_cc *cc, srd_time sent_at)
{
    if (sent_at >= cc->last_decrease)
        cc->round.lost++;
}

void srd_cc_on_delivery(struct srd_cc *cc, uint32_t size)
{
    cc->round.delivered_bytes += size;
    cc->round.delivered++;
}

static srd_time min_queue_delay(const struct srd_cc *cc, const struct srd_config *config)
{
    return srd_max(cc->base.rtt / 4, config->queue_delay);
}

/* The target queueing delay grows with 1 / sqrt(cwnd), and is twice the least at one packet. */
static srd_time target_rtt(const struct srd_cc *cc, const struct srd_config *config,
                           const struct srd_rtt *rtt)
{
    srd_time least = min_queue_delay(cc, config);

    return cc->base.rtt + srd_max(least, rtt->jitter + rtt->jitter / 4) +
           least * cc->flow_scaling / ONE;
}

void srd_cc_on_sample(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                      srd_time sent_at)
{
    struct srd_round *round = &cc->round;

    srd_base_rtt_observe(&cc->base, rtt->smoothed);
    if (sent_at < cc->last_decrease)
        return;
    if (round->samples++ == 0)
        round->target = target_rtt(cc, config, rtt);
    uint64_t ratio = round->target * ONE / rtt->latest;

    /* The ratio is clamped to a factor of two, so that a few slow paths do not slow all down. */
    round->ratios += srd_min(srd_max(ratio, ONE / 2), (uint64_t)2 * ONE);
}

/* Adjusting cwnd */

/* SRD-CC-3 */
static void decrease_to(struct srd_cc *cc, uint64_t cwnd, srd_time now)
{
    set_cwnd(cc, cwnd);
    cc->slow_start = false;
    cc->last_decrease = now;
}

/* Decreases cwnd to what got through. A switch's queue may count packets and not bytes, so the
 * least cwnd here is measured in packets of the size that is being sent. */
static void on_lossy_round(struct srd_cc *cc, srd_time now)
{
    const struct srd_round *round = &cc->round;
    uint64_t passed = cc->cwnd * round->delivered / (round->delivered + round->lost);
    uint64_t least = srd_max((uint64_t)MIN_PACKETS_UNDER_LOSS * cc->last_size,
                             cc->packet_size / MIN_CWND_DIVISOR);
    uint64_t decreased = srd_min(passed, cc->cwnd - cc->cwnd / 4);

    decrease_to(cc, srd_max(decreased, srd_min(cc->cwnd, least)), now);
}

static void on_normal_round(struct srd_cc *cc, uint64_t ratio)
{
    /* cwnd moves only half way, since the next round's packets leave before the effect shows. */
    uint64_t cwnd = cc->slow_start ? 2 * cc->cwnd : cc->cwnd * (ONE + ratio) / ONE / 2;

    /* Growth stays near what got through, since losses can take rounds to show. */
    uint64_t growth_cap = srd_min(2 * cc->round.delivered_bytes, MAX_CWND);

    if (cwnd < cc->cwnd)
        set_cwnd(cc, cwnd);
    else if (cc->round.was_cwnd_limited && growth_cap > cc->cwnd)
        set_cwnd(cc, srd_min(cwnd, growth_cap));
}

static void end_round(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                      srd_time now)
{
    SRD_ASSERT(cc->round.samples > 0);
    const struct srd_round *round = &cc->round;
    uint64_t ratio = round->ratios / round->samples;
    uint32_t packets = (uint32_t)(cc->cwnd / cc->packet_size);
    srd_time queue = rtt->smoothed - cc->base.rtt;

    if (ratio < ONE || queue > min_queue_delay(cc, config) / 2 + rtt->jitter)
        cc->slow_start = false;
    if (ratio < HEAVY_DELAY_RATIO)
        decrease_to(cc, cc->cwnd * ratio / ONE, now);
    else if (round->lost > 1 && round->lost * HEAVY_LOSS_DIVISOR > round->lost + round->delivered)
        on_lossy_round(cc, now);
    else
        on_normal_round(cc, ratio);
    cc->slow_start |=
        srd_base_rtt_review(&cc->base, (struct srd_round_summary){packets, rtt->smoothed,
                                                                  ratio >= ONE, cc->slow_start});
    if (cc->cwnd >= cc->packet_size / MIN_CWND_DIVISOR)
        return;
    /* A delay that outlasts every decrease is not a queue of this sender's making. */
    srd_base_rtt_reset(&cc->base, rtt->smoothed);
    set_cwnd(cc, cc->packet_size);
    cc->slow_start = true;
}

void srd_cc_on_reply(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                     srd_time now)
{
    if (cc->impaired) {
        /* What was lost in the silence says nothing about the network as it is now. */
        cc->round = (struct srd_round){.start = now};
        cc->last_decrease = now;
    }
    cc->silent_since = SRD_NEVER;
    cc->backed_off_until = 0;
    cc->impaired = false;
    if (cc->round.samples == 0 || now - cc->round.start < rtt->smoothed)
        return;
    end_round(cc, config, rtt, now);
    cc->round = (struct srd_round){.start = now};
}
