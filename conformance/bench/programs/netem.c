/* Compares the reference with the kernel's TCP, across the netem fabric. Each transport runs
 * several pairs of processes, since whether a dying path hits a TCP connection depends on where its
 * ports hash. Run it as root on a kernel that has netem. */
#include "bench/pair/pair.h"
#include "bench/sample/sample.h"
#include "common/text.h"
#include "network/real/real_network.h"
#include "network/real/tool.h"

#define DELAY "delay 2500us"
#define RATE "rate 10mbit limit 100 "
#define PING_TIME (10 * SECOND)
#define STREAM_TIME (3 * SECOND)
#define PAUSE (25 * MILLISECOND) /* or a guest's one processor would be the bottleneck */

enum {
    PATHS = 4,
    PING_PAIRS = 8,
    STREAM_PAIRS = 1,
    REQUEST = 64,
    MESSAGE = 1400,
    FIRST_PORT = 7400,
    PORTS_FOR_A_SEED = 256,
};

static const struct condition {
    const char *name;
    const char *netem;
    bool kills_a_path;
} conditions[] = {
    {"clean", DELAY, false},
    {"loss", DELAY " loss 2%", false},
    {"reordering", DELAY " reorder 25%", false},
    {"dying-path", DELAY, true},
};

static const struct transport {
    const char *name;
    const char *program;
    const char *route;
} transports[] = {
    {"srd", "srd", ""},
    {"tcp", "tcp", ""},
    {"tcp-rto-5ms", "tcp", "rto_min 5ms"},
};

static struct real_network *network;
static uint16_t next_port;

static void impair(int path, const char *text)
{
    GError *error = NULL;
    struct netem netem;

    sample_require_success(netem_parse_text(text, &netem, &error), &error);
    queues_set(network->queues, (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, path}, &netem);
    sample_require_success(queues_commit(network->queues, &error) &&
                               queues_finish(network->queues, NULL, NULL, &error),
                           &error);
}

static void start_side(const struct transport *transport, struct pair *pairs, unsigned count,
                       enum side side)
{
    g_autofree char *route =
        g_strdup_printf("route replace default dev eth0 %s\n", transport->route);
    GError *error = NULL;

    sample_require_success(
        real_network_enter(network, side, &error) && tool_run("ip", NULL, route, &error), &error);
    for (unsigned i = 0; i < count; i++)
        pair_start(&pairs[i], side);
    real_network_leave(network);
}

/* Returns the number of pairs that were left without an answer. */
static unsigned measure(const struct condition *condition, const struct transport *transport,
                        bool is_stream, GArray *values)
{
    g_autofree char *netem = g_strconcat(is_stream ? RATE : "", condition->netem, NULL);
    unsigned count = is_stream ? STREAM_PAIRS : PING_PAIRS;
    struct pair pairs[PING_PAIRS];
    unsigned stalled = 0;

    for (unsigned i = 0; i < count; i++, next_port++) {
        pairs[i] = (struct pair){transport->program,
                                 is_stream ? STREAM_TIME : PING_TIME,
                                 PAUSE,
                                 is_stream ? MESSAGE : REQUEST,
                                 USUAL_MTU,
                                 .is_stream = is_stream};
        for (unsigned side = CLIENT; side <= SERVER; side++) {
            pairs[i].addresses[side] = address_of_host(side, false);
            pairs[i].addresses[side].port = next_port;
        }
    }
    impair(FABRIC_EVERY, netem);
    start_side(transport, pairs, count, SERVER);
    start_side(transport, pairs, count, CLIENT);
    if (condition->kills_a_path) {
        g_usleep(pairs->time / 2 / MICROSECOND);
        impair(0, "loss 100%");
    }
    for (unsigned i = 0; i < count; i++)
        stalled += !pair_finish(&pairs[i], values);
    return stalled;
}

static void draw_tail(const struct condition *condition, const char *label, GArray *times)
{
    static const double shares[] = {0.1,  0.3,  0.5,  0.7,  0.8,  0.9,   0.93,
                                    0.95, 0.96, 0.97, 0.98, 0.99, 0.995, 0.999};
    g_autofree char *name = g_strconcat("netem/", condition->name, NULL);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(double));

    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
        sample_point(points, 100 * shares[i], units_quantile(times, shares[i]) / 1000);
    sample_curve(&(struct plot){name, "percentile", "ms for a request and its reply", true}, label,
                 points);
}

/* Measures one transport under one condition, prints its figures, and returns the P99 latency. */
static double report(const struct condition *condition, const struct transport *transport)
{
    static const double percentiles[] = {50, 99, 99.9};
    g_autofree char *name = g_strjoin("/", "netem", condition->name, transport->name, NULL);
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) rates = g_array_new(false, false, sizeof(double));
    unsigned stalled = measure(condition, transport, false, times);

    if (times->len == 0)
        sample_fail("%s: no request was answered", name);
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
        sample_print(units_quantile(times, percentiles[i] / 100) / 1000, "ms", NO_TARGET, "%s/p%g",
                     name, percentiles[i]);
    sample_print(stalled, "pairs", NO_TARGET, "%s/stalled", name);
    draw_tail(condition, transport->name, times);
    measure(condition, transport, true, rates);
    sample_print(*AT(rates, double, 0) * (double)MESSAGE * 8e-6, "Mb/s", NO_TARGET, "%s/goodput",
                 name);
    return units_quantile(times, 0.99);
}

/* Most of default TCP's tail is its least timeout of 200 ms, which one setting removes. So the
 * ratio to TCP with that setting goes beside it. */
static void compare_tails(const double p99[G_N_ELEMENTS(transports)])
{
    sample_print(p99[0] / p99[1], "times", AT_MOST(0.1), "netem/loss/p99-against-tcp");
    sample_print(p99[0] / p99[2], "times", NO_TARGET, "netem/loss/p99-against-tcp-rto-5ms");
}

int main(int argc, char **argv)
{
    const struct layout layout = {
        2, {address_of_host(0, false), address_of_host(1, false)}, true, PATHS, .mtu = USUAL_MTU};
    GError *error = NULL;

    next_port = (uint16_t)(FIRST_PORT + sample_seed(argc, argv) % 64 * PORTS_FOR_A_SEED);
    network = real_network_open(&(struct real_network_options){.is_netem = true}, &error);
    sample_require_success(network && real_network_enter(network, SERVER, &error), &error);
    real_network_leave(network);
    sample_require_success(real_network_lay_out(network, &layout, &error), &error);
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        double p99[G_N_ELEMENTS(transports)];

        for (size_t j = 0; j < G_N_ELEMENTS(transports); j++)
            p99[j] = report(&conditions[i], &transports[j]);
        if (text_is(conditions[i].name, "loss"))
            compare_tails(p99);
    }
    real_network_close(network);
    return 0;
}
