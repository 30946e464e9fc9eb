#include "congestion/rate_control.h"

#include "congestion/target.h"
#include "support/real.h"

/* The constants were tuned with 'srdlab bench sweep', on other seeds than the published one. */

/* Starting */
#define INITIAL_BYTES_TIMES_RTT 1.1e9F /* 90 KB at 12 us. Longer routes tend to be slower. */
#define MIN_INITIAL_BYTES 4380.0F      /* As in RFC 3390, unless that is too many packets. */
#define MAX_INITIAL_PACKETS 22.0F
#define AMPLE_ROUND_TRIPS 2048.0F /* A deadline this long leaves time for many attempts. */
#define FIRST_SAMPLE_SLACK 1.25F
#define SLOW_START_TARGETS 0.33F /* Slow start ends at a queue of this, plus the gaps below. */
#define SLOW_START_TARGETS_WITH_ECN 2.0F
#define SLOW_START_GAPS 2.5F
#define SLOW_START_LOSS 0.1F

/* Each packet */
#define SIZE_GAIN 0.125F
#define SAMPLES_IN_A_WINDOW 4.0F /* The recent RTT follows a window in this many steps. */
#define DAMPING 1.5F
#define MAX_DAMPING 1.8F
#define CWND_GAIN 2.0F
#define DRAIN_SLOWDOWN 3.0F
#define DRAIN_ROUNDS 2.0F
#define PACKETS_PAUSED_BY_A_LOSS 2.0F

/* Each round */
#define SPIKE_IN_TARGETS \
    1.5F /* Delay beyond this counts half, as it is often a chance collision. */
#define ROUND_IN_QUEUE_DELAYS 2.0F
#define MAX_DECREASE 0.35F
#define PEAK_DECAY 0.125F
#define MAX_BOOST 32.0F /* How many times faster the rate may grow while the queue stays empty. */
#define LOSS_GAIN 0.25F
#define CONGESTION_GAIN 0.1F
#define ECN_GAIN 0.15F /* Marks are common, so they need less averaging than losses. */
#define LOSS_IN_MARKS 3.7F
#define SMALL_WINDOW_LOSS_WEIGHT 0.33F /* Its rounds are too short to measure a rate of loss. */
#define DELIVERY_RATE_GAIN 2.0F
#define LONG_ROUNDS_IN_A_DEADLINE 16.0F
#define SPARSE_WINDOW 4.0F /* In packets. */
#define MAX_GAP 1e9F
#define MAX_RATE 1e4F

/* Loss that is not congestion */
#define TINY_WINDOW 0.01F /* In packets, as is the next. */
#define SMALL_WINDOW 4.0F
#define MAX_RANDOM_LOSS 0.6F

/* Epochs */
#define EPOCH_ROUNDS 24.0F
#define EPOCH_FALL 2.7F
#define HEAVY_LOSS 0.16F
#define SOME_CONGESTION 0.02F
#define CONGESTED_ROUND 0.125F

/* The time from one packet to the next, before damping. */
static float gap_of(const struct srd_rate_control *control)
{
    return control->size / control->rate;
}

/* The packets that it sends in one round trip as that is now. */
static float window_of(const struct srd_rate_control *control)
{
    return control->delay.recent / gap_of(control);
}

static float target_rtt(const struct srd_rate_control *control)
{
    return srd_delay_base(&control->delay) + control->target;
}

static float sample_gain(const struct srd_rate_control *control)
{
    return srd_lower(SAMPLES_IN_A_WINDOW / window_of(control), 1);
}

static void set_rate(struct srd_rate_control *control, float rate)
{
    control->rate = srd_clamp(rate, control->size / MAX_GAP, MAX_RATE);
    control->limits_at = SRD_NEVER;
}

static void set_target(const struct srd_cc_call *call)
{
    struct srd_rate_control *control = call->state;

    control->target = srd_target_delay(call->setup, &control->delay, gap_of(control),
                                       sample_gain(control), control->congestion);
}

/* The proportional term: what the queue's distance from the target adds to the gap. */
static float damping_of(const struct srd_rate_control *control)
{
    float wanted = target_rtt(control);
    float gain = srd_lower(DAMPING * gap_of(control) / wanted, MAX_DAMPING);

    return (control->delay.recent - wanted) * gain;
}

/* In packets. With two, a loss holds nothing else up. But hundreds of senders may meet at one slow
 * link, and all their packets must cross it by the deadline. */
static float least_window(const struct srd_cc_call *call, float rtt)
{
    return rtt * AMPLE_ROUND_TRIPS < (float)call->setup->config->deadline ? 2 : 1;
}

static void set_limits(const struct srd_cc_call *call)
{
    const struct srd_rate_control *control = call->state;
    float gap = gap_of(control);
    float damped = srd_higher(gap + damping_of(control), control->slow_start ? gap : gap / 2);
    float rtt = srd_lower(target_rtt(control), 2 * control->delay.recent);

    if (call->now < control->drain_until)
        damped *= DRAIN_SLOWDOWN;
    if (control->is_sparse)
        damped = gap;
    call->limits->rate = control->size / damped;
    if (control->delay.samples == 0) /* The initial window holds until the first sample. */
        return;
    float cwnd = CWND_GAIN * control->rate * (rtt + (float)call->setup->ack_delay);

    call->limits->cwnd =
        (uint64_t)srd_higher(cwnd, least_window(call, control->delay.recent) * control->size);
}

/* A batch of packets is sent or delivered at one instant, and most of them change nothing. */
static void update_limits(const struct srd_cc_call *call)
{
    struct srd_rate_control *control = call->state;

    if (control->limits_at != call->now)
        set_limits(call);
    control->limits_at = call->now;
}

/* Starting */

/* The opening is part of the first round, so OPENs that were lost count like any other loss. */
static void start(const struct srd_cc_call *call, const struct srd_handshake *handshake)
{
    struct srd_rate_control *control = call->state;

    *control = (struct srd_rate_control){
        .slow_start = handshake->lost == 0,
        .round = {.start = handshake->start, .lost = handshake->lost},
    };
    srd_delay_init(&control->delay, handshake->rtt);
    call->limits->cwnd = call->setup->max_packet;
}

static void set_initial_window(const struct srd_cc_call *call, uint32_t size)
{
    struct srd_rate_control *control = call->state;
    const struct srd_round *round = &control->round;
    float opening = round->lost > 0 ? (float)(call->now - round->start) : 0;
    float rtt = srd_higher(control->delay.recent, opening);
    float least =
        srd_higher(least_window(call, rtt) * (float)call->setup->max_packet, MIN_INITIAL_BYTES);
    float window =
        srd_clamp(INITIAL_BYTES_TIMES_RTT / rtt, least, MAX_INITIAL_PACKETS * (float)size);

    control->size = (float)size;
    set_rate(control, window / rtt);
    set_target(call);
    call->limits->cwnd = (uint64_t)window;
}

/* The first window was paced for the OPEN's round trip, which on a slow link is far shorter. */
static void on_first_sample(const struct srd_cc_call *call, srd_time rtt)
{
    struct srd_rate_control *control = call->state;
    float ratio = FIRST_SAMPLE_SLACK * control->delay.recent / (float)rtt;
    float one_packet = control->size / (float)rtt;

    set_rate(control, srd_lower(srd_higher(control->rate * ratio, one_packet), control->rate));
    control->epoch_rate = control->rate;
    if (control->round.lost == 0)
        control->round.start = call->now;
}

static void continue_slow_start(const struct srd_cc_call *call, uint32_t size)
{
    struct srd_rate_control *control = call->state;
    float targets = call->setup->has_ecn ? SLOW_START_TARGETS_WITH_ECN : SLOW_START_TARGETS;
    float queue = control->delay.recent - srd_delay_base(&control->delay);

    if (queue > targets * control->target + SLOW_START_GAPS * gap_of(control)) {
        control->slow_start = false;
        control->limits_at = SRD_NEVER;
    } else if (!control->round.was_idle) {
        set_rate(control, control->rate + (float)size / srd_higher(control->delay.recent,
                                                                   control->delay.variation));
    }
}

/* Each round */

/* A full queue makes the RTT vary, and no ordinary crowd of senders needs a tiny window. */
static bool is_loss_random(const struct srd_rate_control *control, float queue)
{
    bool is_empty = srd_delay_is_steady(&control->delay) && queue < control->target / 2;

    return window_of(control) < TINY_WINDOW ||
           (is_empty && window_of(control) < SMALL_WINDOW && control->loss < MAX_RANDOM_LOSS);
}

/* The integral term: the part by which the rate should grow, or the gap if it is negative. A queue
 * that has stayed far below the target means spare capacity, which is then taken quickly. */
static float step_of(const struct srd_rate_control *control, float queue, float loss)
{
    float gap = gap_of(control);
    float loop_delay = target_rtt(control) + gap;
    float spike = srd_higher(queue - SPIKE_IN_TARGETS * control->target, 0);
    float step = (control->target - queue + spike / 2) / loop_delay;
    float boost = control->target / (2 * control->peak + control->target / MAX_BOOST);

    if (step > 0)
        step *= srd_higher(boost, 1);
    else if (control->is_sparse) /* It makes no queue, so waiting would only add to its latency. */
        step = 0;
    /* SRD-CC-3 */
    float loss_weight = srd_toward(1, SMALL_WINDOW_LOSS_WEIGHT, gap / loop_delay);

    return srd_clamp(step, -MAX_DECREASE, 1) - loss * loss_weight;
}

static float stepped_rate(const struct srd_cc_call *call, float queue, float loss)
{
    struct srd_rate_control *control = call->state;
    float loss_as_delay = srd_lower(LOSS_IN_MARKS * loss, 1) * control->target;

    control->peak = srd_higher(queue + loss_as_delay, control->peak * (1 - PEAK_DECAY));
    if (loss > SLOW_START_LOSS)
        control->slow_start = false;
    if (control->slow_start)
        return control->rate;
    float step = step_of(control, queue, loss);

    if (step < 0)
        return control->rate / (1 - step);
    return call->now < control->drain_until ? control->rate : control->rate * (1 + step);
}

/* A round that took much of the deadline shows that other senders' packets are close to theirs. Its
 * losses then count against it again, so that this sender makes way. */
static float delivery_rate_of(const struct srd_cc_call *call, float loss)
{
    const struct srd_rate_control *control = call->state;
    float elapsed = (float)(call->now - control->round.start);
    float rate = (float)control->round.delivered * control->size / elapsed;
    bool is_long = elapsed * LONG_ROUNDS_IN_A_DEADLINE > (float)call->setup->config->deadline;

    return is_long ? rate * (1 - loss) : rate;
}

/* The bound is on the damped rate, since that is the one which was delivered. */
static float highest_rate(const struct srd_rate_control *control, float delivery_rate)
{
    float bound = DELIVERY_RATE_GAIN * srd_higher(delivery_rate, control->delivery_rate);
    float gap =
        control->size / srd_higher(bound, TINY_WINDOW * control->size / control->delay.recent);

    gap -= srd_higher(damping_of(control), 0);
    bound = gap > 0 ? control->size / gap : MAX_RATE;
    if (control->is_sparse)
        bound = srd_higher(bound, SPARSE_WINDOW * control->size / control->delay.recent);
    return control->round.was_idle ? srd_higher(bound, control->rate) : bound;
}

/* A delay that outlasts a large fall in the rate is probably a longer route, so that ends the epoch
 * early. Losses say that it is a queue after all, and the old base RTT is then kept for longer. */
static void review_epoch(struct srd_rate_control *control)
{
    control->epoch_rounds += control->congestion > SOME_CONGESTION ? CONGESTED_ROUND : 1;
    if (control->loss > HEAVY_LOSS && window_of(control) > TINY_WINDOW) {
        control->epoch_rate = control->rate;
        return;
    }
    bool has_fallen = control->rate * EPOCH_FALL <= control->epoch_rate;

    if (control->epoch_rounds < EPOCH_ROUNDS && !has_fallen)
        return;
    srd_delay_end_epoch(&control->delay);
    control->epoch_rounds = 0;
    control->epoch_rate = control->rate;
}

/* If the first rounds had one RTT and no loss, then all that they took longer than the OPEN was the
 * time to send a larger packet. */
static void review_handshake(struct srd_rate_control *control)
{
    if (control->delay.samples < 2 || control->epoch_rounds < 2 || control->congestion > 0 ||
        !srd_delay_is_steady(&control->delay))
        return;
    if (srd_delay_forget_handshake(&control->delay))
        control->peak = 0;
}

/* A shaper lets a burst through with no delay at all. Rounds as short as that RTT would double the
 * rate many times over before its queue had reached the target. Slow start needs short ones, since
 * their end is what holds it to the rate of delivery. */
static float round_length(const struct srd_cc_call *call)
{
    const struct srd_rate_control *control = call->state;
    float least = ROUND_IN_QUEUE_DELAYS * (float)call->setup->config->queue_delay;

    return srd_higher(control->delay.recent, control->slow_start ? 0 : least);
}

static void end_round(const struct srd_cc_call *call)
{
    struct srd_rate_control *control = call->state;
    const struct srd_round *round = &control->round;
    float loss = (float)round->lost / (float)(round->lost + round->delivered);
    float marks = (float)round->marked / (float)round->delivered + LOSS_IN_MARKS * loss;
    /* A host that needs a queue_delay wakes late, which is jitter that reorders nothing. */
    bool hides_jitter = round->was_idle || call->setup->config->queue_delay > 0;
    float queue = srd_delay_end_round(&control->delay, hides_jitter);
    float delivery_rate = delivery_rate_of(call, loss);

    float round_trips = round_length(call) / control->delay.recent;

    control->is_sparse = round->was_idle && (float)round->delivered <= SPARSE_WINDOW * round_trips;
    control->loss = srd_toward(control->loss, loss, LOSS_GAIN);
    control->congestion = srd_toward(control->congestion, srd_lower(marks, 1),
                                     call->setup->has_ecn ? ECN_GAIN : CONGESTION_GAIN);
    set_target(call);
    float rate = stepped_rate(call, queue, is_loss_random(control, queue) ? 0 : loss);

    set_rate(control, srd_lower(rate, highest_rate(control, delivery_rate)));
    review_epoch(control);
    review_handshake(control);
    set_target(call);
    control->delivery_rate = delivery_rate;
    control->round = (struct srd_round){.start = call->now};
    control->round.sends_pair = window_of(control) < 2 && control->congestion < HEAVY_LOSS &&
                                srd_delay_wants_pair(&control->delay);
}

/* Events */

static void on_send(const struct srd_cc_call *call, uint32_t size, bool was_idle)
{
    struct srd_rate_control *control = call->state;

    if (control->rate == 0)
        set_initial_window(call, size);
    else
        control->round.was_idle |= was_idle;
    float average = srd_toward(control->size, (float)size, SIZE_GAIN);

    if (average != control->size)
        control->limits_at = SRD_NEVER;
    control->size = average;
    update_limits(call);
    if (control->round.sends_pair) {
        call->limits->rate = 0;
        call->limits->cwnd += size;
        call->limits->keeps_path = true;
        control->round.sends_pair = false;
        control->limits_at = SRD_NEVER;
    }
}

/* A sender that finds its base RTT too high drains the queue for a moment. That lowers the RTT of
 * every sender which shares its error, so they drain too, until all have seen the queue empty. */
static void on_sample(const struct srd_cc_call *call, const struct srd_rtt_sample *sample)
{
    struct srd_rate_control *control = call->state;

    control->limits_at = SRD_NEVER;
    control->round.lost -= (uint32_t)srd_min(sample->spurious_losses, control->round.lost);
    if (control->delay.samples == 0)
        on_first_sample(call, sample->rtt);
    /* A large window is reordered by the queues of its own routes, and needs no rescue. */
    if (window_of(control) < SMALL_WINDOW && srd_delay_reveals_jitter(&control->delay, sample))
        control->slow_start = true;
    control->round.marked += (uint32_t)srd_min(sample->new_marks, SRD_MAX_WINDOW);
    if (!srd_delay_sample(&control->delay, sample, sample_gain(control)))
        return;
    float round = srd_higher(control->delay.latest, gap_of(control));

    control->drain_until = call->now + (srd_time)(DRAIN_ROUNDS * round);
}

static void on_delivery(const struct srd_cc_call *call, uint32_t size)
{
    struct srd_rate_control *control = call->state;

    control->round.delivered++;
    if (control->slow_start)
        continue_slow_start(call, size);
    if ((float)(call->now - control->round.start) >= round_length(call))
        end_round(call);
    update_limits(call);
}

/* A full queue delays no packet further, so a pause has to do the damping. */
static void on_loss(const struct srd_cc_call *call, uint32_t size)
{
    struct srd_rate_control *control = call->state;

    control->round.lost++;
    call->limits->pause = (uint32_t)(PACKETS_PAUSED_BY_A_LOSS * (float)size);
}

const struct srd_cc_algorithm srd_rate_control_algorithm = {
    .start = start,
    .on_send = on_send,
    .on_sample = on_sample,
    .on_delivery = on_delivery,
    .on_loss = on_loss,
};
