/* A model of a card's cache of contexts. Nothing here is measured: the results follow from the
 * parameters, so those are swept. */
#include "bench/sample/sample.h"
#include "parts.h"

enum {
    QPS_FOR_A_DEVICE_PAIR = 8,
    CONNECTIONS = 400,
    MOST_CONNECTIONS = 1 << 20,
};

/* Times are in those of a message whose context is in the cache. */
struct card {
    double contexts; /* that the cache holds */
    double miss;     /* what a miss adds */
    double overlap;  /* how many misses are served at once */
    double overhead; /* what the hash, the longer headers and the PROBEs add to a stateless one */
};

static const double sizes[] = {128, 256, 1024, 4096};
static const double misses[] = {2, 5, 10, 20, 50};
static const double overlaps[] = {1, 4, 16};
static const double overheads[] = {0.1, 0.3, 1};
static const struct card middle = {256, 10, 4, 0.3};

/* Connections send at random, and the least recently used context leaves the cache. */
static double time_with_state(const struct card *card, double contexts)
{
    return 1 + MAX(1 - card->contexts / contexts, 0) * card->miss / card->overlap;
}

static double gain(const struct card *card, double contexts)
{
    return time_with_state(card, contexts) / (1 + card->overhead);
}

static void print_sweep(const char *name, double contexts)
{
    g_autoptr(GArray) gains = g_array_new(false, false, sizeof(double));
    size_t count = G_N_ELEMENTS(sizes) * G_N_ELEMENTS(misses) * G_N_ELEMENTS(overlaps) *
                   G_N_ELEMENTS(overheads);
    double losses = 0;

    for (size_t i = 0; i < count; i++) {
        size_t rest = i;
        struct card card = {.contexts = sizes[rest % G_N_ELEMENTS(sizes)]};

        card.miss = misses[(rest /= G_N_ELEMENTS(sizes)) % G_N_ELEMENTS(misses)];
        card.overlap = overlaps[(rest /= G_N_ELEMENTS(misses)) % G_N_ELEMENTS(overlaps)];
        card.overhead = overheads[rest / G_N_ELEMENTS(overlaps)];
        g_array_append_vals(gains, &(double){gain(&card, contexts)}, 1);
        losses += gain(&card, contexts) < 1;
    }
    sample_print(units_quantile(gains, 0), "times", NO_TARGET, "stateless/modelled/%s/least", name);
    sample_print(gain(&middle, contexts), "times", NO_TARGET, "stateless/modelled/%s/middle", name);
    sample_print(units_quantile(gains, 1), "times", NO_TARGET, "stateless/modelled/%s/most", name);
    sample_print(100 * losses / (double)count, "% of the cards", NO_TARGET,
                 "stateless/modelled/%s/loses", name);
}

static void draw(const char *label, double connections_for_a_context)
{
    const struct plot plot = {"stateless/modelled", "log2 of the connections",
                              "modelled rate, with that of a cache hit as 1", false};
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(double));

    for (unsigned power = 3; 1U << power <= MOST_CONNECTIONS; power++)
        sample_point(points, power,
                     1 / (connections_for_a_context > 0
                              ? time_with_state(&middle, (1U << power) / connections_for_a_context)
                              : 1 + middle.overhead));
    sample_curve(&plot, label, points);
}

void print_cache_model(void)
{
    double even = middle.contexts / (1 - middle.overhead * middle.overlap / middle.miss);

    print_sweep("400/against-qp-pairs", CONNECTIONS);
    print_sweep("400/against-device-pairs", (double)CONNECTIONS / QPS_FOR_A_DEVICE_PAIR);
    print_sweep("1m/against-device-pairs", (double)MOST_CONNECTIONS / QPS_FOR_A_DEVICE_PAIR);
    sample_print(even, "connections", NO_TARGET, "stateless/modelled/loses-below/qp-pairs");
    sample_print(even * QPS_FOR_A_DEVICE_PAIR, "connections", NO_TARGET,
                 "stateless/modelled/loses-below/device-pairs");
    draw("state for each QP pair", 1);
    draw("state for each device pair", QPS_FOR_A_DEVICE_PAIR);
    draw("no state", 0);
}
