#include "congestion/nscc.h"

#include "support/real.h"

/* The gains are given for a reference network, and scale with the actual one. */
#define REFERENCE_BDP 150e3F
#define REFERENCE_DELAY 12e3F
#define PROPORTIONAL_GAIN 4.0F
#define FAIR_GAIN 5.0F
#define FAST_GAIN 0.25F
#define ADDITIVE_GAIN 0.15F
#define DECREASE_GAIN 0.8F
#define DELAY_GAIN 0.0125F /* Of the moving average. */
#define NO_DELAY 1e3F
#define MAX_WINDOW_IN_BDPS 1.5F
#define OVERLOAD_IN_TARGETS 4.0F

enum {
    PACKETS_PER_ADJUSTMENT = 8,
    QUICK_ADAPT_DIVISOR = 8,
};

/* Without trimming, the target delay is one base RTT. */
static float target_of(const struct srd_cc_call *call)
{
    return (float)call->setup->config->base_rtt;
}

static float bdp_of(const struct srd_cc_call *call)
{
    return (float)call->setup->config->link_rate / 8 * (float)call->setup->config->base_rtt /
           (float)SRD_SECOND;
}

static void set_window(const struct srd_cc_call *call, float window)
{
    struct srd_nscc *nscc = call->state;

    nscc->window =
        srd_higher(srd_lower(window, MAX_WINDOW_IN_BDPS * bdp_of(call)), (float)nscc->mss);
    call->limits->cwnd = (uint64_t)nscc->window;
}

static void start(const struct srd_cc_call *call, const struct srd_handshake *handshake)
{
    struct srd_nscc *nscc = call->state;

    (void)handshake;
    *nscc = (struct srd_nscc){
        .mss = 1,
        .adjusted_at = call->now,
        .period_end = call->now + 2 * call->setup->config->base_rtt,
    };
    set_window(call, MAX_WINDOW_IN_BDPS * bdp_of(call));
}

static void on_send(const struct srd_cc_call *call, uint32_t size, bool was_idle)
{
    struct srd_nscc *nscc = call->state;

    (void)was_idle;
    if (size > nscc->mss)
        nscc->mss = size;
}

static void on_sample(const struct srd_cc_call *call, const struct srd_rtt_sample *sample)
{
    struct srd_nscc *nscc = call->state;

    nscc->delay = srd_higher((float)sample->rtt - (float)call->setup->config->base_rtt, 0);
    nscc->average_delay = srd_toward(nscc->average_delay, nscc->delay, DELAY_GAIN);
    /* Without ECN no mark would ever bring a decrease, so the delay stands in for it. */
    nscc->is_marked = call->setup->has_ecn ? sample->is_marked : nscc->delay >= target_of(call);
    nscc->is_stale = call->now < nscc->adapted_at + sample->rtt;
    nscc->saw_overload |= !nscc->is_stale && nscc->delay > OVERLOAD_IN_TARGETS * target_of(call);
}

/* After a period of overload in which little got through, the window becomes what did. */
static void quick_adapt(const struct srd_cc_call *call)
{
    struct srd_nscc *nscc = call->state;
    float little = MAX_WINDOW_IN_BDPS * bdp_of(call) / QUICK_ADAPT_DIVISOR;

    if (call->now < nscc->period_end)
        return;
    if (nscc->saw_overload && (float)nscc->achieved < little) {
        set_window(call, (float)nscc->achieved);
        nscc->adapted_at = call->now;
        nscc->is_stale = true;
        nscc->credit = 0;
    }
    nscc->period_end = call->now + 2 * call->setup->config->base_rtt;
    nscc->achieved = 0;
    nscc->saw_overload = false;
}

static void increase(const struct srd_cc_call *call, uint32_t size)
{
    struct srd_nscc *nscc = call->state;
    float target = target_of(call);
    float scaled = (float)size * bdp_of(call) / REFERENCE_BDP;

    nscc->uncongested = nscc->delay < NO_DELAY ? nscc->uncongested + (float)size : 0;
    if (nscc->uncongested > nscc->window) {
        set_window(call, nscc->window + FAST_GAIN * scaled);
    } else if (nscc->delay < target) {
        nscc->credit += PROPORTIONAL_GAIN * (float)nscc->mss * scaled * (target - nscc->delay) /
                        REFERENCE_DELAY;
    } else {
        nscc->credit += FAIR_GAIN * (float)nscc->mss * scaled;
    }
}

/* A mark without delay means that one path is congested, which is for path selection to mend. */
static void decrease(const struct srd_cc_call *call)
{
    struct srd_nscc *nscc = call->state;
    float target = target_of(call);
    float average = nscc->average_delay;

    nscc->uncongested = 0;
    if (nscc->delay < target || average <= target ||
        call->now - nscc->decreased_at < call->setup->config->base_rtt)
        return;
    nscc->decreased_at = call->now;
    set_window(call,
               nscc->window * srd_higher(1 - DECREASE_GAIN * (average - target) / average, 0.5F));
}

static void apply_credit(const struct srd_cc_call *call)
{
    struct srd_nscc *nscc = call->state;
    bool is_time = call->now - nscc->adjusted_at >= call->setup->config->base_rtt;
    float window = nscc->window + nscc->credit / nscc->window;

    if (!is_time && nscc->unadjusted < PACKETS_PER_ADJUSTMENT * nscc->mss)
        return;
    if (is_time) {
        window += ADDITIVE_GAIN * (float)nscc->mss * bdp_of(call) / REFERENCE_BDP;
        nscc->adjusted_at = call->now;
    }
    nscc->credit = 0;
    nscc->unadjusted = 0;
    set_window(call, window);
}

static void on_delivery(const struct srd_cc_call *call, uint32_t size)
{
    struct srd_nscc *nscc = call->state;

    nscc->achieved += size;
    quick_adapt(call);
    if (nscc->is_stale && nscc->is_marked)
        return;
    nscc->unadjusted += size;
    if (nscc->is_marked)
        decrease(call);
    else
        increase(call, size);
    apply_credit(call);
}

static void on_loss(const struct srd_cc_call *call, uint32_t size)
{
    struct srd_nscc *nscc = call->state;

    nscc->saw_overload = true;
    set_window(call, nscc->window - (float)size);
    quick_adapt(call);
}

const struct srd_cc_algorithm srd_nscc_algorithm = {
    .start = start,
    .on_send = on_send,
    .on_sample = on_sample,
    .on_delivery = on_delivery,
    .on_loss = on_loss,
};
