#include "congestion/controller.h"

#include "support/assert.h"
#include "support/real.h"

#define LONGEST_GAP 2e9F /* In nanoseconds. It bounds the harm that a wrong estimate can do. */
#define BURST_TIME 2e5F

enum {
    IMPAIRED_AFTER_TIMEOUTS = 4,
    BURSTS_IN_FLIGHT = 8, /* With fewer, a slow sender would use one route at a time. */
};

static const struct srd_cc_algorithm *algorithm_of(const struct srd_cc *cc)
{
    static const struct srd_cc_algorithm *const algorithms[] = {
        [SRD_CC_DEFAULT] = &srd_rate_control_algorithm,
        [SRD_CC_NSCC] = &srd_nscc_algorithm,
        [SRD_CC_FIXED] = &srd_fixed_window_algorithm,
    };

    return algorithms[cc->setup.config->controller];
}

static struct srd_cc_call call_at(struct srd_cc *cc, srd_time now)
{
    return (struct srd_cc_call){&cc->state, &cc->limits, &cc->setup, now};
}

void srd_cc_init(struct srd_cc *cc, struct srd_cc_setup setup, srd_time now,
                 const struct srd_handshake *handshake)
{
    *cc = (struct srd_cc){.setup = setup, .silent_since = SRD_NEVER};
    struct srd_cc_call call = call_at(cc, now);

    algorithm_of(cc)->start(&call, handshake);
    SRD_ASSERT(cc->limits.cwnd > 0);
}

/* Sending */

/* The gap is computed from the current rate, and not from that of the time when the last packet
 * left, because any lag here makes the queue oscillate. */
static srd_time gap_of(const struct srd_cc *cc)
{
    if (cc->limits.rate == 0)
        return 0;
    float bytes = (float)(cc->last_size + cc->limits.pause);

    return (srd_time)srd_lower(bytes / cc->limits.rate + 0.5F, LONGEST_GAP);
}

srd_time srd_cc_next_send(const struct srd_cc *cc, srd_time longest_gap)
{
    if (cc->bytes_in_flight >= cc->limits.cwnd)
        return SRD_NEVER;
    return srd_max(cc->paced_from + srd_min(gap_of(cc), longest_gap), cc->backed_off_until);
}

/* A burst saves system calls only at a high rate. At a low one it would be a long queue on one
 * route while the others are idle. */
uint64_t srd_cc_burst_room(const struct srd_cc *cc)
{
    uint64_t room = cc->limits.cwnd / BURSTS_IN_FLIGHT;

    return cc->limits.rate > 0 ? srd_min(room, (uint64_t)(cc->limits.rate * BURST_TIME)) : room;
}

/* No application wakes on the nanosecond, so the pacer may catch up on a short delay. The burst
 * that this allows makes no more queue than one packet or queue_delay. */
static void pace(struct srd_cc *cc, const struct srd_rtt *rtt, srd_time now, uint32_t size)
{
    srd_time gap = gap_of(cc);
    srd_time credit = srd_max(srd_min(gap, rtt->smoothed / 4), cc->setup.config->queue_delay);

    cc->paced_from = srd_max(srd_min(cc->paced_from + gap, now), now - srd_min(now, credit));
    cc->last_size = size;
    cc->limits.pause = 0;
    cc->limits.keeps_path = false;
}

/* SRD-CC-2. A gap in proportion to the silence so far is an exponential backoff. Returns true if
 * the context has just become impaired. */
static bool back_off(struct srd_cc *cc, const struct srd_rtt *rtt, srd_time now)
{
    const struct srd_config *config = cc->setup.config;
    srd_time timeout = srd_rtt_timeout(rtt, config, 0);

    cc->silent_since = srd_min(cc->silent_since, now);
    srd_time silence = now - cc->silent_since;

    if (silence < srd_min(timeout, config->rto_max))
        return false;
    cc->backed_off_until = now + srd_min(silence / 8, config->rto_max / 4);
    if (cc->impaired || silence < IMPAIRED_AFTER_TIMEOUTS * timeout)
        return false;
    cc->impaired = true;
    return true;
}

bool srd_cc_on_send(struct srd_cc *cc, const struct srd_rtt *rtt, srd_time now, uint32_t size)
{
    struct srd_cc_call call = call_at(cc, now);
    bool was_idle = cc->ran_out && (cc->bytes_in_flight == 0 || now > cc->paced_from + gap_of(cc));

    cc->bytes_in_flight += size;
    cc->ran_out = false;
    pace(cc, rtt, now, size);
    if (algorithm_of(cc)->on_send)
        algorithm_of(cc)->on_send(&call, size, was_idle);
    return back_off(cc, rtt, now);
}

void srd_cc_release(struct srd_cc *cc, uint32_t size)
{
    SRD_ASSERT(size <= cc->bytes_in_flight);
    cc->bytes_in_flight -= size;
}

/* Feedback */

void srd_cc_on_reply(struct srd_cc *cc)
{
    cc->silent_since = SRD_NEVER;
    cc->backed_off_until = 0;
    cc->impaired = false;
}

void srd_cc_on_sample(struct srd_cc *cc, srd_time now, const struct srd_rtt_sample *sample)
{
    struct srd_cc_call call = call_at(cc, now);

    SRD_ASSERT(sample->rtt > 0);
    if (algorithm_of(cc)->on_sample)
        algorithm_of(cc)->on_sample(&call, sample);
}

void srd_cc_on_delivery(struct srd_cc *cc, srd_time now, uint32_t size)
{
    struct srd_cc_call call = call_at(cc, now);

    if (algorithm_of(cc)->on_delivery)
        algorithm_of(cc)->on_delivery(&call, size);
    SRD_ASSERT(cc->limits.cwnd > 0);
}

void srd_cc_on_loss(struct srd_cc *cc, srd_time now, uint32_t size)
{
    struct srd_cc_call call = call_at(cc, now);

    if (algorithm_of(cc)->on_loss)
        algorithm_of(cc)->on_loss(&call, size);
    SRD_ASSERT(cc->limits.cwnd > 0);
}
