/* The controllers, driven without a network. 'srdlab bench sweep' judges how well they work. */
#include "fixture.h"

#include "congestion/controller.h"
#include "congestion/target.h"
#include "support/number.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    PACKET = 4000,
    BDP = 175000, /* At 100 Gb/s and the RTT below. */
};

#define RTT (14 * SRD_US)

static struct srd_config config;
static struct srd_cc cc;
static struct srd_rtt rtt;
static srd_time now;

static void start(enum srd_controller controller, bool has_ecn, srd_time handshake)
{
    config = fixture_config(0);
    config.controller = controller;
    config.fixed_window = 7;
    config.link_rate = 100000000000;
    config.base_rtt = RTT;
    rtt = (struct srd_rtt){0};
    srd_rtt_sample(&rtt, handshake);
    now = handshake;
    srd_cc_init(&cc, (struct srd_cc_setup){&config, 0, SRD_MAX_PACKET, has_ecn}, now,
                &(struct srd_handshake){.rtt = handshake});
}

/* Returns how many packets the window took. */
static unsigned fill_window(uint32_t size)
{
    unsigned count = 0;

    for (srd_time when; (when = srd_cc_next_send(&cc, SRD_NEVER)) != SRD_NEVER; count++) {
        now = srd_max(now, when);
        srd_cc_on_send(&cc, &rtt, now, size);
    }
    return count;
}

static void deliver(uint32_t size, srd_time sample, bool is_marked)
{
    srd_cc_on_sample(
        &cc, now,
        &(struct srd_rtt_sample){
            .rtt = sample, .size = size, .is_marked = is_marked, .new_marks = is_marked});
    srd_cc_on_delivery(&cc, now, size);
    srd_cc_release(&cc, size);
}

/* Keeps the window full for that many replies, which come at the link's rate. */
static void run(unsigned replies, srd_time sample, bool is_marked)
{
    for (unsigned i = 0; i < replies; i++) {
        fill_window(PACKET);
        now += RTT * PACKET / BDP;
        deliver(PACKET, sample, is_marked);
    }
}

Test(congestion, the_fixed_window_counts_packets_of_any_size)
{
    for (uint32_t size = 60; size <= SRD_MAX_PACKET; size += 97) {
        start(SRD_CC_FIXED, false, RTT);
        cr_assert_eq(fill_window(size), 7);
        srd_cc_on_loss(&cc, now, size);
        srd_cc_release(&cc, size);
        cr_assert_eq(fill_window(size), 1);
    }
}

Test(congestion, nscc_decreases_only_for_a_mark_with_delay)
{
    for (unsigned signals = 0; signals < 4; signals++) {
        bool is_marked = signals & 1;
        bool is_late = signals & 2;

        start(SRD_CC_NSCC, true, RTT);
        cr_assert_leq(fabs((double)cc.limits.cwnd - 1.5 * BDP), 1);
        run(1000, is_late ? 3 * RTT : RTT, is_marked);
        cr_expect_eq(cc.limits.cwnd < BDP, is_marked && is_late, "signals %u", signals);
    }
}

Test(congestion, nscc_goes_by_delay_without_ecn)
{
    start(SRD_CC_NSCC, false, RTT);
    run(1000, 3 * RTT, false);
    cr_expect_lt(cc.limits.cwnd, BDP);
    run(2000, RTT, false);
    cr_expect_gt(cc.limits.cwnd, BDP);
}

Test(congestion, a_slower_sender_has_a_longer_target)
{
    struct srd_delay delay;

    start(SRD_CC_DEFAULT, false, RTT);
    for (srd_time base = SRD_US; base < SRD_SECOND; base *= 3) {
        float shorter = 0;

        srd_delay_init(&delay, base);
        for (srd_time gap = srd_max(base / 4000, 1); gap < SRD_SECOND; gap *= 2) {
            float target = srd_target_delay(&cc.setup, &delay, (float)gap, 1, 0);

            cr_assert_gt(target, shorter, "base %lu, gap %lu", base, gap);
            shorter = target;
        }
    }
}

Test(congestion, the_time_to_send_a_packet_is_no_queue)
{
    uint64_t prng = 1;

    for (srd_time byte_time = 1; byte_time <= 256; byte_time *= 2) {
        struct srd_delay delay;

        srd_delay_init(&delay, SRD_SECOND);
        for (unsigned i = 0; i < 200; i++) {
            uint32_t size = 64 + (uint32_t)random_below(&prng, SRD_MAX_SEND);

            srd_delay_sample(&delay, &(struct srd_rtt_sample){RTT + size * byte_time, .size = size},
                             1);
            float queue = srd_delay_end_round(&delay, false);

            if (i == 20 || i == 40)
                srd_delay_end_epoch(&delay);
            cr_assert(i < 50 || queue < delay.recent / 50, "%lu ns a byte", byte_time);
        }
    }
}

/* Returns the mean wait of a busy sender's later packets in a token bucket that drops none. */
static srd_time mean_wait_in_a_shaper(srd_time packet_time, unsigned burst, srd_time queue_delay)
{
    enum {
        COUNT = 20000
    };
    static srd_time sent[COUNT];
    static srd_time passed[COUNT];
    srd_time bucket_full_at = 0;
    srd_time waits = 0;

    start(SRD_CC_DEFAULT, false, 5 * RTT);
    config.queue_delay = queue_delay;
    for (unsigned next = 0, oldest = 0; next < COUNT;) {
        srd_time send = srd_max(srd_cc_next_send(&cc, SRD_NEVER), now);

        if (oldest < next && passed[oldest] + 5 * RTT <= send) {
            now = passed[oldest] + 5 * RTT;
            srd_rtt_sample(&rtt, now - sent[oldest]);
            deliver(PACKET, now - sent[oldest++], false);
            continue;
        }
        sent[next] = now = send;
        srd_cc_on_send(&cc, &rtt, now, PACKET);
        bucket_full_at = srd_max(bucket_full_at, now) + packet_time;
        passed[next] = srd_max(bucket_full_at, now + burst * packet_time) - burst * packet_time;
        if (next >= COUNT / 2)
            waits += passed[next] - now;
        next++;
    }
    return waits / (COUNT / 2);
}

Test(congestion, a_shaper_that_passes_bursts_at_once_gets_no_long_queue)
{
    for (srd_time allowed = SRD_MS; allowed <= 4 * SRD_MS; allowed *= 4) {
        for (srd_time packet_time = 10 * SRD_US; packet_time < SRD_MS; packet_time *= 3) {
            for (unsigned burst = 4; burst <= 64; burst *= 4) {
                srd_time wait = mean_wait_in_a_shaper(packet_time, burst, allowed);

                cr_expect_lt(wait, 3 * allowed + 6 * packet_time, "%lu ns a packet, bursts of %u",
                             packet_time, burst);
            }
        }
    }
}

/* From 1 to about 2^bits, with each power of two as likely as the others. */
static uint64_t any_magnitude(uint64_t *prng, unsigned bits)
{
    return 1 + random_below(prng, srd_bit(random_below(prng, bits + 1)));
}

static void any_event(uint64_t *prng)
{
    uint32_t size = (uint32_t)srd_min(60 + any_magnitude(prng, 14), SRD_MAX_PACKET);
    struct srd_rtt_sample sample = {.rtt = any_magnitude(prng, 36), .size = size};

    now += any_magnitude(prng, 34) - 1;
    srd_cc_on_send(&cc, &rtt, now, size);
    sample.lag = random_below(prng, 2) * random_below(prng, sample.rtt);
    sample.is_marked = random_below(prng, 2);
    sample.new_marks = (uint32_t)any_magnitude(prng, 31) - 1;
    if (random_below(prng, 4) > 0)
        srd_cc_on_sample(&cc, now, &sample);
    if (random_below(prng, 4) > 0)
        srd_cc_on_delivery(&cc, now, size);
    else
        srd_cc_on_loss(&cc, now, size);
    srd_cc_release(&cc, size);
    if (random_below(prng, 4) == 0)
        srd_cc_on_idle(&cc);
}

Test(congestion, no_events_stop_a_sender_for_good)
{
    for (uint64_t seed = 0; seed < 600; seed++) {
        uint64_t prng = seed;

        start((enum srd_controller)(seed % 3), seed % 2, any_magnitude(&prng, 33));
        for (unsigned i = 0; i < 500; i++) {
            any_event(&prng);
            cr_assert(isfinite(cc.limits.rate) && cc.limits.rate >= 0, "seed %lu", seed);
            cr_assert(cc.limits.cwnd > 0 && cc.limits.cwnd < srd_bit(56), "seed %lu", seed);
            cr_assert_leq(srd_cc_next_send(&cc, SRD_NEVER), now + SRD_SECOND * 2, "seed %lu", seed);
        }
    }
}

Test(congestion, the_state_for_a_peer_stays_small)
{
    cr_expect_leq(sizeof(struct srd_cc), 256);
}
