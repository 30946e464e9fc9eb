#include "fabric.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum {
    PACKETS = 50000,
};

struct totals {
    double lost, duplicated, corrupted, undelayed, mean_delay, deviation, mean_burst;
};

static struct link link_of(const char *text)
{
    struct link link = {0};
    struct netem netem;

    cr_assert(netem_parse_text(text, &netem, NULL), "%s", text);
    link_configure(&link, &netem, 1);
    return link;
}

static struct totals measure(const char *text)
{
    struct link link = link_of(text);
    struct totals sum = {0};
    double bursts = 0;
    double squares = 0;
    bool was_lost = false;

    for (int i = 0; i < PACKETS; i++) {
        struct outcome outcome = link_enter(&link, 0, 100, ECN_NOT_ECT);
        double delay = (double)outcome.copy[0].leaves_at;

        sum.lost += (outcome.copies == 0) * 1.0 / PACKETS;
        sum.duplicated += (outcome.copies == 2) * 1.0 / PACKETS;
        sum.corrupted += outcome.copy[0].corrupted * 1.0 / PACKETS;
        sum.undelayed += (delay == 0) * 1.0 / PACKETS;
        sum.mean_delay += delay / PACKETS;
        squares += delay * delay / PACKETS;
        bursts += outcome.copies == 0 && !was_lost;
        was_lost = outcome.copies == 0;
        while (outcome.copies-- > 0)
            link_leave(&link);
    }
    sum.deviation = sqrt(fabs(squares - sum.mean_delay * sum.mean_delay));
    sum.mean_burst = sum.lost * PACKETS / MAX(bursts, 1);
    return sum;
}

#define NEAR(value, wanted) \
    cr_expect_float_eq(value, wanted, 0.06 * (wanted), "%s is %g", #value, value)

Test(link, impairs_at_the_stated_rates)
{
    NEAR(measure("loss 10%").lost, 0.1);
    NEAR(measure("duplicate 20%").duplicated, 0.2);
    NEAR(measure("duplicate 100% loss 50%").duplicated, 0.25);
    NEAR(measure("delay 10s 5s").deviation, INT32_MAX / sqrt(3));
    NEAR(measure("corrupt 10").corrupted, 0.1);
    NEAR(measure("delay 1ms 300us 50%").deviation, 300e3 / sqrt(3)); /* as in the kernel */
    NEAR(measure("delay 1ms reorder 25%").undelayed, 0.25);
    NEAR(measure("delay 1ms reorder 100% gap 5").undelayed, 0.2);
    NEAR(measure("DELAY 1000").mean_delay, 1e6);
    NEAR(measure("delay 10ms 1ms").deviation, 1e6 / sqrt(3));
    NEAR(measure("delay 10ms 1ms distribution normal").deviation, 1e6);
    NEAR(measure("loss gemodel 5% 20%").lost, 0.2);
    NEAR(measure("loss gemodel 5% 20%").mean_burst, 5);
    NEAR(measure("loss gemodel 10% 10% 50% 10%").lost, 0.3);
    NEAR(measure("loss state 5% 20%").mean_burst, 5);
}

Test(link, serialises_at_its_rate_and_drops_past_its_limit)
{
    struct link link = link_of("delay 1ms rate 8mbit limit 2");

    cr_expect_eq(link_enter(&link, 0, 1000, ECN_NOT_ECT).copy[0].leaves_at, 2 * MILLISECOND);
    cr_expect_eq(link_enter(&link, 0, 500, ECN_NOT_ECT).copy[0].leaves_at, 2500 * MICROSECOND);
    cr_expect_eq(link_enter(&link, 0, 500, ECN_NOT_ECT).copies, 0);
    link_leave(&link);
    cr_expect_eq(link_enter(&link, SECOND, 1000, ECN_NOT_ECT).copy[0].leaves_at,
                 SECOND + 2 * MILLISECOND);
}

Test(link, with_ecn_marks_the_capable_packets_that_it_would_have_lost)
{
    for (enum ecn_codepoint ecn = ECN_NOT_ECT; ecn <= ECN_CE; ecn++) {
        struct link marking = link_of("loss gemodel 5% 20% ecn");
        struct link losing = link_of("loss gemodel 5% 20%");

        for (int i = 0; i < 1000; i++) {
            bool is_chosen = link_enter(&losing, 0, 100, ecn).copies == 0;
            struct outcome outcome = link_enter(&marking, 0, 100, ecn);

            cr_assert_eq(outcome.copies, !is_chosen || ecn != ECN_NOT_ECT);
            cr_assert_eq(outcome.copy[0].marked, is_chosen && ecn != ECN_NOT_ECT);
        }
    }
}

Test(link, with_ecn_still_drops_at_a_full_queue)
{
    struct link link = link_of("loss 100% ecn duplicate 100% limit 2");
    struct outcome outcome = link_enter(&link, 0, 100, ECN_ECT0);

    cr_expect(outcome.copies == 2 && outcome.copy[0].marked && outcome.copy[1].marked);
    cr_expect_eq(link_enter(&link, 0, 100, ECN_ECT0).copies, 0);
}

/* In iproute2's table, 1 of 4,096 entries is that far out. */
Test(link, cuts_the_pareto_part_of_paretonormal_before_mixing)
{
    struct link link = link_of("delay 10ms 1ms distribution paretonormal limit 1000000");
    int far = 0;

    for (int i = 0; i < PACKETS; i++)
        far += link_enter(&link, 0, 100, ECN_NOT_ECT).copy[0].leaves_at > 13850 * MICROSECOND;
    cr_expect(far > 0 && far < PACKETS / 1000, "%d", far);
}

Test(netem, writes_what_every_tc_reads_alike)
{
    static const char *const cases[][2] = {
        {"delay 1000 50 25", "limit 1000 delay 1000us 50us 25%"},
        {"DELAY 1.5µs 500ns distribution uniform seed 3", "limit 1000 delay 2us 1us"},
        {"delay 1ms .5ms distribution normal", "limit 1000 delay 1000us 500us distribution normal"},
        {"limit 0x10 drop .5% .1", "limit 16 delay 0us loss 0.5% 0.1%"},
        {"delay 1s reorder 5 gap 010", "limit 1000 delay 1000000us reorder 5% gap 10"},
        {"duplicate 0 corrupt 1 rate 1kbps 010", "limit 1000 delay 0us corrupt 1% rate 8000bit 10"},
        {"duplicate 5 25", "limit 1000 delay 0us 0us 0% duplicate 5% 25%"},
        {"ecn loss 5", "limit 1000 delay 0us loss 5% ecn"},
        {"loss gemodel 5", "limit 1000 delay 0us loss gemodel 5% 95% 100% 0%"},
        {"loss state 5 50 50", "limit 1000 delay 0us loss state 5% 49.9999999% 50% 100% 0%"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct link link = link_of(cases[i][0]);

        cr_expect_str_eq(link.netem.for_tc, cases[i][1]);
    }
}

Test(netem, takes_what_tc_prints_and_takes)
{
    static const char *const cases[][2] = {
        {"limit 1000 loss gemodel p 1% r 10% 1-h 70% 1-k 0.1%", "loss gemodel 1 10 70 0.1"},
        {"loss state p13 1% p31 2% p32 3% p23 4% p14 5% ecn", "loss state 1 2 3 4 5 ecn"},
        {"qdisc netem 8001: root refcnt 2 limit 9 delay 1ms  2ms 25%", "limit 9 delay 1ms 2ms 25"},
        {"qdisc netem 10: dev eth0 parent 1:1 limit 9 seed 18446744073709551615", "limit 9"},
        {"tc qdisc add dev eth0 root handle 1: netem delay 1ms", "delay 1ms"},
        {"rate 1Gbit packetoverhead -14", "rate 1gbit -14"},
        {"rate 1e6 0 0 5", "rate 1mbit"},
        {"rate 1Mbit celloverhead -5", "rate 1mbit"},
        {"delay 1e+03us loss 1e-05%", "delay 1ms loss 0.00001"},
        {"limit 10k", "limit 10240"},
        {"limit 1.5KB", "limit 1536"},
        {"limit 1mbit", "limit 131072"},
        {"limit -294967296", "limit 4000000000"},
        {"limit 1e3", "limit 1000"},
        {"l 5 d 1ms r 5 g 2 c 1", "limit 5 delay 1ms reorder 5 gap 2 corrupt 1"},
        {"lo 1 e du 2 ra 1mbit", "loss 1 ecn duplicate 2 rate 1mbit"},
        {"la 2ms 1ms dist normal dr 1", "delay 2ms 1ms distribution normal loss 1"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct link given = link_of(cases[i][0]);
        struct link plain = link_of(cases[i][1]);

        cr_expect_str_eq(given.netem.for_tc, plain.netem.for_tc);
    }
}

Test(netem, subtracts_a_negative_overhead_down_to_nothing)
{
    struct link link = link_of("rate 8mbit -14");

    cr_expect_str_eq(link.netem.for_tc, "limit 1000 delay 0us rate 8000000bit -14");
    cr_expect_eq(link_enter(&link, 0, 10, ECN_NOT_ECT).copy[0].leaves_at, 0);
    cr_expect_eq(link_enter(&link, 0, 114, ECN_NOT_ECT).copy[0].leaves_at, 100 * MICROSECOND);
}

/* Of the delays of successive packets, whose mean is known. */
static double delay_correlation(const char *text)
{
    struct link link = link_of(text);
    double last = 0;
    double products = 0;
    double squares = 0;

    for (int i = 0; i < PACKETS; i++) {
        uint64_t delay = link_enter(&link, 0, 100, ECN_NOT_ECT).copy[0].leaves_at;
        double deviation = (double)delay - (double)link.netem.delay;

        link_leave(&link);
        products += deviation * last;
        squares += deviation * deviation;
        last = deviation;
    }
    return products / squares;
}

Test(netem, correlates_delays_only_if_the_jitter_is_wide)
{
    cr_expect_float_eq(delay_correlation("delay 50ms 50ms 99%"), 0.46, 0.04); /* the kernel's */
    cr_expect_float_eq(delay_correlation("delay 50ms 50ms"), 0, 0.05);
    cr_expect_float_eq(delay_correlation("delay 1ms 1ms 25%"), 0, 0.05);
}

Test(netem, names_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"", "needs options"},
        {"delay", "needs a value"},
        {"delay 5 ms", "without a space"},
        {"loss 120%", "percentage"},
        {"reorder 5%", "needs a 'delay'"},
        {"slot 1ms", "does not model"},
        {"rate 1gbit 0 53", "does not model cell sizes"},
        {"rate 1Gbit cellsize 53 celloverhead 5", "does not model cell sizes"},
        {"rate 50%", "does not model a 'rate' that is a share"},
        {"delay 2ms 1ms distribution experimental", "does not model the distribution"},
        {"rate 1gbit packetoverhead", "needs a value"},
        {"limit 4g", "not a whole number"},
        {"limit nan", "not a whole number"},
        {"rate fast", "not a rate"},
        {"delay 1ms gap 3", "'reorder'"},
        {"loss 1% loss gemodel 5%", "only one"},
        {"delay 1ms ecn", "needs a 'loss'"},
        {"rate 7bit", "least"},
        {"delay 0 1ms distribution normal", "needs a 'delay'"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        struct netem netem;

        cr_assert_not(netem_parse_text(cases[i][0], &netem, &error), "%s", cases[i][0]);
        cr_expect(strstr(error->message, cases[i][1]), "%s", error->message);
    }
}

Test(trace, gives_each_packet_its_line_and_starts_over)
{
    struct trace *trace = trace_parse("t", "2 drop\ndelay 5us corrupt duplicate 1us\n", NULL);
    struct trace_cursor cursor = {.trace = trace};

    for (int turn = 0; turn < 2; turn++) {
        cr_expect_eq(trace_next(&cursor, 0).copies + trace_next(&cursor, 0).copies, 0);
        struct outcome outcome = trace_next(&cursor, 1);

        cr_expect(outcome.copies == 2 && outcome.copy[0].leaves_at == 5001 &&
                  outcome.copy[1].leaves_at == 6001);
        cr_expect(outcome.copy[0].corrupted && !outcome.copy[1].corrupted);
    }
    trace_free(trace);
}

static void count_arrival(void *arrivals, const struct fabric_datagram *datagram)
{
    ((unsigned(*)[UINT8_MAX + 1]) arrivals)[datagram->host][datagram->peer.port]++;
}

Test(fabric, a_source_port_keeps_its_path_and_a_direction_its_impairment)
{
    static unsigned arrivals[2][UINT8_MAX + 1];
    const struct srdlab_address addresses[] = {{{1}, 1}, {{2}, 2}};
    struct event_queue *events = event_queue_new(NULL);
    struct fabric *fabric = fabric_new(
        &(struct fabric_options){events, 1, 4, 2, addresses, count_arrival, arrivals, false});
    struct link dead = link_of("loss 100%");
    g_autoptr(GBytes) data = g_bytes_new("x", 1);
    unsigned dead_ports = 0;

    fabric_set_netem(fabric, (struct fabric_location){FABRIC_PATHS, FABRIC_FORWARD, 2},
                     &dead.netem);
    for (unsigned i = 0; i < 3 * 256; i++) {
        fabric_send(
            fabric, 0,
            &(struct fabric_datagram){0, (uint8_t)i, addresses[1], data, .ecn = ECN_NOT_ECT});
        fabric_send(
            fabric, 0,
            &(struct fabric_datagram){1, (uint8_t)i, addresses[0], data, .ecn = ECN_NOT_ECT});
    }
    while (event_queue_next(events) != NEVER)
        event_queue_run_next(events);
    for (unsigned port = 0; port <= UINT8_MAX; port++) {
        cr_assert(arrivals[0][port] == 3 && arrivals[1][port] % 3 == 0);
        dead_ports += arrivals[1][port] == 0;
    }
    cr_expect(dead_ports > 40 && dead_ports < 90);
    cr_expect_eq(fabric_counts(fabric)->dropped, fabric_counts(fabric)->forward[2]);
    event_queue_free(events);
    fabric_free(fabric);
}

static void count_codepoint(void *arrivals, const struct fabric_datagram *datagram)
{
    ((unsigned(*)[ECN_CE + 1]) arrivals)[datagram->host][datagram->ecn]++;
}

Test(fabric, carries_the_ecn_field_and_marks_it)
{
    unsigned arrivals[2][ECN_CE + 1] = {0};
    const unsigned expected[2][ECN_CE + 1] = {{1, 1, 1, 1}, {[ECN_CE] = 3}};
    const struct srdlab_address addresses[] = {{{1}, 1}, {{2}, 2}};
    struct event_queue *events = event_queue_new(NULL);
    struct fabric *fabric = fabric_new(
        &(struct fabric_options){events, 1, 4, 2, addresses, count_codepoint, arrivals, false});
    struct link marking = link_of("loss 100% ecn");
    g_autoptr(GBytes) data = g_bytes_new("x", 1);

    fabric_set_netem(fabric, (struct fabric_location){FABRIC_UPLINK, 0, 0}, &marking.netem);
    for (enum ecn_codepoint ecn = ECN_NOT_ECT; ecn <= ECN_CE; ecn++) {
        fabric_send(fabric, 0, &(struct fabric_datagram){0, 1, addresses[1], data, .ecn = ecn});
        fabric_send(fabric, 0, &(struct fabric_datagram){1, 1, addresses[0], data, .ecn = ecn});
    }
    while (event_queue_next(events) != NEVER)
        event_queue_run_next(events);
    cr_expect_arr_eq(arrivals, expected, sizeof expected);
    cr_expect(fabric_counts(fabric)->marked == 2 && fabric_counts(fabric)->dropped == 1);
    event_queue_free(events);
    fabric_free(fabric);
}
