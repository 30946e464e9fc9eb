/* srd-netem-compare: compares the netem model with the kernel's netem.
 *
 * For each setting, probe packets cross the kernel's netem once, and the model many times with the
 * same departure times. Each of the kernel's figures should lie within the spread of the model's.
 * Run it as root on a kernel that has netem, such as that of `srdlab guest`. */
#include "common/compare.h"
#include "common/monotonic.h"
#include "common/text.h"
#include "network/real/real_network.h"

#include <math.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SPACING (500 * MICROSECOND)
#define LAST_WAIT (400 * MILLISECOND)
#define DEVIATIONS 4.0
/* Milliseconds that the kernel may add: for its other hops, and for timers that fire late. */
#define LATENESS 1.0

enum {
    PROBES = 4000,
    PROBE_SIZE = 1000,
    FRAME_SIZE = PROBE_SIZE + 42,
    MODEL_RUNS = 200,
};

enum figure {
    LOSS,
    BURST,
    DUPLICATED,
    REORDERED,
    DELAY_10,
    DELAY_50,
    DELAY_90,
    FIGURES
};

static const char *const figure_names[FIGURES] = {
    "lost %",       "mean burst",   "duplicated %", "reordered %",
    "delay P10 ms", "delay P50 ms", "delay P90 ms",
};

static const char *const settings[] = {
    "delay 5ms loss 5%",
    "delay 5ms loss 30% 25%",
    "delay 5ms loss gemodel 2% 30% 70% 1%",
    "delay 5ms loss state 2% 30% 10% 20% 1%",
    "delay 20ms 5ms",
    "delay 20ms 4ms distribution normal",
    "delay 20ms 4ms distribution pareto",
    "delay 20ms 5ms 50%",
    "delay 10ms reorder 25%",
    "delay 10ms reorder 50% gap 5",
    "delay 5ms duplicate 10% corrupt 5%",
    "rate 10mbit limit 20",
};

struct arrival {
    uint64_t time;
    uint32_t probe;
};

/* The arrivals are sorted by time. A probe is reordered if a later probe came before it. */
static void measure(const uint64_t *departures, const GArray *arrivals, double figures[FIGURES])
{
    g_autoptr(GArray) delays = g_array_new(false, false, sizeof(uint64_t));
    bool has_arrived[PROBES] = {0};
    unsigned reordered = 0;
    unsigned bursts = 0;
    uint32_t highest = 0;

    for (guint i = 0; i < arrivals->len; i++) {
        const struct arrival *arrival = AT(arrivals, struct arrival, i);
        uint64_t delay = time_since(departures[arrival->probe], arrival->time);

        if (!has_arrived[arrival->probe])
            g_array_append_val(delays, delay);
        has_arrived[arrival->probe] = true;
        reordered += arrival->probe < highest;
        highest = MAX(highest, arrival->probe);
    }
    for (unsigned i = 0; i < PROBES; i++)
        bursts += !has_arrived[i] && (i == 0 || has_arrived[i - 1]);
    g_array_sort(delays, compare_numbers_at);
    figures[LOSS] = 100.0 * (PROBES - delays->len) / PROBES;
    figures[BURST] = bursts > 0 ? (double)(PROBES - delays->len) / bursts : 0;
    figures[DUPLICATED] = 100.0 * (arrivals->len - delays->len) / PROBES;
    figures[REORDERED] = 100.0 * reordered / PROBES;
    for (guint i = 0; i < 3; i++) {
        guint rank = delays->len * (1 + 4 * i) / 10;

        figures[DELAY_10 + i] = delays->len > 0 ? (double)*AT(delays, uint64_t, rank) / 1e6 : 0;
    }
}

static void leave(void *link, void *unused, uint64_t nothing)
{
    (void)unused;
    (void)nothing;
    link_leave(link);
}

/* A corrupted packet fails its checksum, so it is lost. */
static void run_model(const struct netem *netem, const uint64_t *departures, uint64_t seed,
                      double figures[FIGURES])
{
    g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(struct arrival));
    struct link link = {0};
    struct event_queue *events = event_queue_new(&link);

    link_configure(&link, netem, seed);
    for (uint32_t probe = 0; probe < PROBES; probe++) {
        while (event_queue_next(events) <= departures[probe])
            event_queue_run_next(events);
        struct outcome outcome = link_enter(&link, departures[probe], FRAME_SIZE, ECN_NOT_ECT);

        for (unsigned i = 0; i < outcome.copies; i++) {
            event_queue_add(events, (struct timed_event){outcome.copy[i].leaves_at, .run = leave});
            if (!outcome.copy[i].corrupted)
                g_array_append_val(arrivals, ((struct arrival){outcome.copy[i].leaves_at, probe}));
        }
    }
    event_queue_free(events);
    g_array_sort(arrivals, compare_numbers_at);
    measure(departures, arrivals, figures);
}

/* Both ends are read off the taps, with the kernel's own timestamps. */
static void watch(const struct real_network *network, uint64_t until, uint64_t *departures,
                  GArray *arrivals)
{
    struct medium_packet packet;
    struct arrival arrival;

    monotonic_wait(NULL, 0, until);
    for (unsigned i = 0; i < network->media_count; i++) {
        while (medium_receive(network->media[i], &packet)) {
            if (packet.was_corrupted || packet.data.size != PROBE_SIZE)
                continue;
            arrival.time = packet.time;
            memcpy(&arrival.probe, packet.data.data, sizeof arrival.probe);
            if (packet.is_arrival)
                g_array_append_val(arrivals, arrival);
            else
                departures[arrival.probe] = packet.time;
        }
    }
}

static bool run_kernel(struct real_network *network, const struct netem *netem,
                       uint64_t *departures, double figures[FIGURES], GError **error)
{
    struct layout layout = {
        2, {address_of_host(0, false), address_of_host(1, false)}, true, 1, .mtu = USUAL_MTU};
    struct sockaddr_in to = address_socket_name(&layout.addresses[1]);
    g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(struct arrival));
    uint8_t probe[PROBE_SIZE] = {0};

    if (!real_network_enter(network, 1, error) || !real_network_enter(network, 0, error))
        return false;
    int udp = socket(AF_INET, SOCK_DGRAM, 0);

    real_network_leave(network);
    if (!real_network_lay_out(network, &layout, error))
        return false;
    queues_set(network->queues, (struct fabric_location){FABRIC_PATHS, FABRIC_FORWARD, 0}, netem);
    if (!queues_commit(network->queues, error) ||
        !queues_finish(network->queues, NULL, NULL, error))
        return false;
    for (uint32_t number = 0; number < PROBES; number++) {
        uint64_t next = monotonic_now() + SPACING;

        memcpy(probe, &number, sizeof number);
        sendto(udp, probe, sizeof probe, 0, (const struct sockaddr *)&to, sizeof to);
        watch(network, next, departures, arrivals);
    }
    watch(network, monotonic_now() + LAST_WAIT, departures, arrivals);
    close(udp);
    measure(departures, arrivals, figures);
    return true;
}

/* Returns whether the kernel's figures agree with the model's. */
static bool compare(const struct netem *netem, const uint64_t *departures,
                    const double kernel[FIGURES])
{
    double sums[FIGURES] = {0};
    double squares[FIGURES] = {0};
    bool agree = true;

    for (uint64_t seed = 0; seed < MODEL_RUNS; seed++) {
        double figures[FIGURES];

        run_model(netem, departures, seed, figures);
        for (enum figure i = 0; i < FIGURES; i++) {
            sums[i] += figures[i];
            squares[i] += figures[i] * figures[i];
        }
    }
    for (enum figure i = 0; i < FIGURES; i++) {
        double mean = sums[i] / MODEL_RUNS;
        /* Where the model is deterministic, the kernel may still differ by a few packets. */
        double spread = DEVIATIONS * sqrt(MAX(squares[i] / MODEL_RUNS - mean * mean, 0)) + 0.1;
        double most = mean + spread + (i >= DELAY_10 ? LATENESS : 0);
        bool is_within = kernel[i] >= mean - spread && kernel[i] <= most;

        if (mean > 0 || kernel[i] > 0)
            printf("  %-13s kernel %6.2f   model %6.2f, from %6.2f to %6.2f%s\n", figure_names[i],
                   kernel[i], mean, mean - spread, most, is_within ? "" : "   DIFFERS");
        agree &= is_within;
    }
    return agree;
}

int main(int argc, char **argv)
{
    const char *const *chosen = argc > 1 ? (const char *const *)argv + 1 : settings;
    size_t count = argc > 1 ? (size_t)argc - 1 : G_N_ELEMENTS(settings);
    g_autoptr(GError) error = NULL;
    struct real_network *network =
        real_network_open(&(struct real_network_options){.is_netem = true}, &error);
    size_t agreed = 0;

    for (size_t i = 0; i < count && !error; i++) {
        static uint64_t departures[PROBES];
        double kernel[FIGURES];
        struct netem netem;

        puts(chosen[i]);
        if (netem_parse_text(chosen[i], &netem, &error) &&
            run_kernel(network, &netem, departures, kernel, &error))
            agreed += compare(&netem, departures, kernel);
    }
    real_network_close(network);
    if (error)
        g_printerr("srd-netem-compare: %s\n", error->message);
    else
        printf("%zu of %zu settings agree\n", agreed, count);
    return error ? 2 : agreed != count;
}
