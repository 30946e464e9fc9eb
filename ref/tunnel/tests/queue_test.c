/* SRD-TUN-13. The tests state properties, and leave the constants to queue.c. */
#include "core/queue.h"
#include "support/number.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum {
    FLOWS = 9,
    LONGEST_TURN = 64,
};

static const srd_time rtts[] = {0, 100 * SRD_US, 5 * SRD_MS, 80 * SRD_MS, 900 * SRD_MS};
static struct queue queue;
static struct flow flows[FLOWS];
static uint32_t added[FLOWS];
static uint32_t taken[FLOWS];

static void add(size_t flow, unsigned count, srd_time now)
{
    for (; count > 0; count--) {
        struct buffer *buffer = calloc(1, sizeof *buffer);

        buffer->sent.flow = &flows[flow];
        buffer->sent.sequence = added[flow]++;
        queue_add(&queue, buffer, now);
    }
}

/* Returns the flow whose turn it was. */
static size_t take(void)
{
    struct buffer *buffer = queue_take(&queue);
    size_t flow = (size_t)(buffer->sent.flow - flows);

    if (buffer->sent.sequence != taken[flow]++)
        cr_assert_fail("flow %zu is out of order", flow);
    free(buffer);
    return flow;
}

static void empty(void)
{
    while (queue.count > 0)
        take();
}

static void reset(void)
{
    empty();
    queue_init(&queue);
    for (size_t i = 0; i < FLOWS; i++) {
        flows[i] = (struct flow){0};
        added[i] = taken[i] = 0;
        queue_init_flow(&flows[i]);
    }
}

TestSuite(queue, .init = reset, .fini = empty);

Test(queue, shares_evenly_whatever_each_flow_offers)
{
    for (size_t count = 2; count <= FLOWS; count++, reset()) {
        for (size_t i = 0; i < count; i++)
            add(i, 1000 + 500 * (unsigned)i, 0);
        cr_expect_eq(queue_longest(&queue), &flows[count - 1]);
        for (size_t n = 0; n < 800 * count; n++)
            take();
        for (size_t i = 0; i < count; i++)
            cr_expect_leq(abs((int)taken[i] - 800), LONGEST_TURN);
    }
    cr_expect_null(queue_longest(&queue));
}

Test(queue, lets_a_flow_that_wakes_go_first)
{
    for (unsigned before = 0; before < 100; before++, reset()) {
        for (size_t i = 1; i < FLOWS; i++)
            add(i, 200, 0);
        for (unsigned n = 0; n < FLOWS * LONGEST_TURN + before; n++)
            take();
        add(0, 1, 0);
        cr_expect_eq(take(), 0);
    }
}

Test(queue, lets_no_flows_starve_another_by_waking_often)
{
    add(0, 4000, 0);
    for (unsigned n = 0; n < 4000; n++) {
        for (size_t i = 1; i < FLOWS; i++)
            add(i, added[i] == taken[i], 0);
        take();
    }
    cr_expect_geq(taken[0], 4000 / FLOWS);
}

/* Judges a packet of flow 0 that has waited that long, with others behind it. */
static enum queue_verdict judge(srd_time now, srd_time waited, srd_time rtt, size_t behind)
{
    const struct buffer buffer = {.sent = {.flow = flows, .since = now - waited}};

    flows[0].waiting_count = behind;
    return queue_judge(&buffer, now, rtt);
}

/* Counts the signals while each packet waits that long, for a second or 100 times the wait. */
static unsigned signals(srd_time *now, srd_time waited, srd_time rtt, size_t behind)
{
    unsigned count = 0;

    for (int i = 0; i < 2000; i++) {
        *now += srd_max(SRD_SECOND, 100 * waited) / 2000;
        count += judge(*now, waited, rtt, behind) != QUEUE_SEND;
    }
    return count;
}

Test(queue, signals_ever_faster_while_a_queue_stands_and_not_otherwise)
{
    for (size_t i = 0; i < sizeof rtts / sizeof *rtts; i++, reset()) {
        srd_time now = SRD_SECOND;
        srd_time standing = 10 * SRD_MS + rtts[i];

        cr_expect_eq(signals(&now, SRD_MS / 2 + rtts[i] / 4, rtts[i], 5), 0);
        cr_expect_eq(signals(&now, standing, rtts[i], 0), 0, "a lone packet is no queue");
        cr_expect_eq(judge(now, standing, rtts[i], 5), QUEUE_SEND, "nor is a burst");
        unsigned first = signals(&now, standing, rtts[i], 5);

        cr_expect(first > 0 && signals(&now, standing, rtts[i], 5) > first + first / 2);
        cr_expect_eq(signals(&now, 0, rtts[i], 5), 0);
        cr_expect_eq(judge(now, standing, rtts[i], 5), QUEUE_SEND, "it starts afresh");
    }
}

Test(queue, drops_what_has_waited_for_a_second)
{
    for (size_t i = 0; i < 2 * sizeof rtts / sizeof *rtts; i++)
        cr_expect_eq(judge(2 * SRD_SECOND, SRD_SECOND + 1, rtts[i / 2], i % 2), QUEUE_DROP);
}
