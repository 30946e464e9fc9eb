/* The flow tracker's containers and bounds. The tests of audit cover whole captures. */
#include "common/prng.h"
#include "flow_tracker.h"

#include <criterion/criterion.h>

enum {
    SPAN = 300,
};

static GByteArray *random_ranges(struct prng *prng)
{
    GByteArray *body = g_byte_array_new();
    uint64_t longest = 1 + prng_next(prng) % 40;

    for (uint64_t first = prng_next(prng) % 20; body->len < WIRE_MAX_RANGES * WIRE_RANGE_SIZE;) {
        uint64_t last = first + prng_next(prng) % longest;

        if (last >= SPAN)
            break;
        wire_range_append(body, 0,
                          (struct wire_range){first, last, prng_next(prng) % 5 ? 0 : STATUS_RNR});
        first = last + 1 + prng_next(prng) % (2 * longest);
    }
    return body;
}

static void check_one_ack(struct runs *runs, struct prng *prng, bool *was_accepted)
{
    g_autoptr(GByteArray) body = random_ranges(prng);
    struct wire_packet ack = {WIRE_ACK, {[F_PSN] = SPAN}, {body->data, body->len}};
    struct wire_range new_ranges[MAX_NEW_RANGES];
    size_t count = runs_new_ranges(runs, &ack, new_ranges);
    size_t next = 0;

    for (uint64_t psn = 0; psn < SPAN; psn++) {
        uint64_t verdict;
        bool is_shown = wire_verdict_for(&ack, psn, &verdict);

        next += next < count && new_ranges[next].last < psn;
        if (next < count && new_ranges[next].first <= psn)
            cr_assert(is_shown && new_ranges[next].verdict == verdict);
        else
            cr_assert(!is_shown || (verdict == WIRE_ACCEPTED && was_accepted[psn]));
        was_accepted[psn] |= is_shown && verdict == WIRE_ACCEPTED;
    }
    runs_add(runs, new_ranges, count, 0);
}

Test(runs, skip_only_what_was_accepted_before)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct prng prng = {seed};
        struct runs runs = {0};
        bool was_accepted[SPAN] = {0};

        for (int i = 0; i < 8; i++)
            check_one_ack(&runs, &prng, was_accepted);
    }
}

Test(runs, leave_of_a_longer_range_only_its_new_end)
{
    const uint8_t range[WIRE_RANGE_SIZE] = {0, 0, 0, 200};
    struct wire_packet ack = {WIRE_ACK, .body = {range, sizeof range}};
    struct wire_range new_ranges[MAX_NEW_RANGES] = {{0, 99, 0}, {100, 198, 0}};
    struct runs runs = {0};

    runs_add(&runs, new_ranges, 2, 0);
    cr_assert_eq(runs_new_ranges(&runs, &ack, new_ranges), 1);
    cr_expect(new_ranges[0].first == 199 && new_ranges[0].last == 200);
}

Test(histogram, is_right_to_two_percent)
{
    for (uint64_t time = 1; time < UINT64_MAX / 4; time += time / 2 + 1) {
        struct histogram histogram = {0};

        histogram_add(&histogram, time / 3);
        histogram_add(&histogram, time);
        histogram_add(&histogram, time * 3);
        cr_assert_float_eq((double)histogram_quantile(&histogram, 0.5) / (double)time, 1, 0.02);
    }
}

struct closed_totals {
    uint64_t contexts;
    uint64_t psns;
    size_t largest_ring;
};

static void on_closed(void *owner, const struct context *context)
{
    struct closed_totals *closed = owner;

    closed->contexts++;
    closed->psns += context->metrics.counts[COUNT_PSNS];
    closed->largest_ring = MAX(closed->largest_ring, context->ring_size);
}

static void record_send(struct flow_tracker *tracker, uint64_t token, uint64_t psn, uint64_t floor)
{
    static uint64_t frames;
    struct observation observation = {
        .frame = ++frames,
        .packet = {WIRE_SEND, .f = {[F_TOKEN] = token, [F_PSN] = psn, [F_FLOOR] = floor}},
    };

    flow_tracker_identify(tracker, &observation);
    flow_tracker_record(tracker, &observation);
}

Test(tracker, a_long_context_keeps_few_psns_and_counts_them_all)
{
    struct closed_totals closed = {0};
    struct flow_tracker *tracker =
        flow_tracker_new((struct flow_tracker_hooks){NULL, on_closed, &closed});

    record_send(tracker, 1, UINT64_C(1) << 40, 0);
    for (uint64_t psn = 100; psn < 200100; psn++)
        record_send(tracker, 1, psn, psn - 100);
    flow_tracker_close(tracker);
    flow_tracker_free(tracker);
    cr_expect_eq(closed.psns, 200001);
    cr_expect_leq(closed.largest_ring, 2048);
}

Test(tracker, an_idle_context_keeps_only_what_is_unresolved)
{
    struct closed_totals closed = {0};
    struct flow_tracker *tracker =
        flow_tracker_new((struct flow_tracker_hooks){NULL, on_closed, &closed});

    for (uint64_t psn = 0; psn < 5000; psn++)
        record_send(tracker, 1, psn, psn - MIN(psn, 3));
    for (int i = 0; i < 70000; i++)
        record_send(tracker, 2, 0, 0);
    record_send(tracker, 1, 4998, 4996);
    record_send(tracker, 1, 4000, 4000);
    flow_tracker_close(tracker);
    flow_tracker_free(tracker);
    cr_expect_eq(closed.psns, 5001);
    cr_expect_eq(closed.largest_ring, 4);
}

Test(tracker, closes_the_least_recent_of_too_many_contexts)
{
    struct closed_totals closed = {0};
    struct flow_tracker *tracker =
        flow_tracker_new((struct flow_tracker_hooks){NULL, on_closed, &closed});

    for (uint64_t token = 2; token < 70001; token++) {
        record_send(tracker, token, 0, 0);
        record_send(tracker, 1, 0, 0);
    }
    cr_expect_eq(closed.contexts, 70000 - 65536);
    flow_tracker_close(tracker);
    flow_tracker_free(tracker);
    cr_expect_eq(closed.contexts, 70000);
}
