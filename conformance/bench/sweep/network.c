#include "network.h"

#include "bench/sample/sample.h"
#include "common/prng.h"

#include <math.h>

enum {
    MAX_BDP = 1000,
    MAX_SENDERS = 500,
    MIN_QUEUE = 32,
    MIN_MESSAGE = 64,
    MAX_SMALL_MESSAGE = 1024,
    IP_AND_UDP_HEADERS = 28,
    ACK_FRAME = SWEEP_OVERHEAD + 44,
};

#define MIN_DELAY (5 * MICROSECOND)
#define MAX_DELAY (10 * MILLISECOND)

static bool chance(struct prng *prng, double probability)
{
    return prng_fraction(prng) < probability;
}

static unsigned below(struct prng *prng, unsigned bound)
{
    return (unsigned)(prng_next(prng) % bound);
}

static double frame_bits(const struct sweep_network *network)
{
    return 8.0 * (network->message + SWEEP_SRD_HEADERS + SWEEP_OVERHEAD);
}

double sweep_packet_time(const struct sweep_network *network)
{
    return frame_bits(network) * SECOND / network->rates[network->bottleneck];
}

/* Through empty queues. Each hop takes its time to send the packet, and then the ACK. */
static double round_trip(const struct sweep_network *network, uint64_t delay)
{
    double time = (double)delay;

    for (unsigned hop = 0; hop < network->hops; hop++)
        time += (frame_bits(network) + 8 * ACK_FRAME) * SECOND / network->rates[hop];
    return time;
}

static double bdp_with(const struct sweep_network *network, uint64_t delay)
{
    return round_trip(network, delay) / sweep_packet_time(network);
}

/* The bandwidth-delay product after the change, in data packets. */
static double bdp_after_change(const struct sweep_network *network)
{
    return bdp_with(network, network->last_delay);
}

static uint64_t turn_with(const struct sweep_network *network, uint64_t delay)
{
    return (uint64_t)MAX(round_trip(network, delay), network->senders * sweep_packet_time(network));
}

uint64_t sweep_turn(const struct sweep_network *network)
{
    return turn_with(network, network->last_delay);
}

uint64_t sweep_last_change(const struct sweep_network *network)
{
    return network->change_at + (MAX(network->joiners, 1) - 1) * network->join_interval;
}

static void draw_links(struct sweep_network *network, struct prng *prng)
{
    double rate = sample_log_uniform(prng, 100e6, 400e9);

    network->hops = 1 + below(prng, SWEEP_MAX_HOPS);
    network->bottleneck = below(prng, network->hops);
    for (unsigned hop = 0; hop < network->hops; hop++) {
        bool is_as_slow = hop == network->bottleneck || chance(prng, 0.5);

        network->rates[hop] = is_as_slow ? rate : rate * sample_log_uniform(prng, 1, 10);
    }
    network->first_delay = (uint64_t)sample_log_uniform(prng, MIN_DELAY, MAX_DELAY);
    network->last_delay = network->first_delay;
}

static void mix_sizes(struct sweep_network *network)
{
    network->spread = (network->message - MIN_MESSAGE) / 2;
    network->message -= network->spread;
}

static void draw_traffic(struct sweep_network *network, struct prng *prng)
{
    network->mtu = chance(prng, 0.5) ? 1500 : 9000;
    network->message = network->mtu - IP_AND_UDP_HEADERS - SWEEP_SRD_HEADERS;
    if (chance(prng, 0.35))
        network->message = (unsigned)sample_log_uniform(prng, MIN_MESSAGE, MAX_SMALL_MESSAGE);
    else if (chance(prng, 0.25))
        mix_sizes(network);
    network->senders = (unsigned)sample_log_uniform(prng, 1, MAX_SENDERS + 1);
}

/* Joiners come all at once, or one after another over as many as 200 turns. */
static void draw_joiners(struct sweep_network *network, struct prng *prng)
{
    network->senders = MAX(network->senders, 2);
    network->joiners = 1 + below(prng, network->senders - 1);
    if (chance(prng, 0.75)) {
        double span = sample_log_uniform(prng, 10, 200) * (double)sweep_turn(network);

        network->join_interval = (uint64_t)(span / network->joiners);
    }
}

static void draw_change(struct sweep_network *network, struct prng *prng)
{
    double delay = (double)network->first_delay;

    if (network->change == SWEEP_NOTHING)
        return;
    if (network->change == SWEEP_LATE_JOINERS)
        draw_joiners(network, prng);
    else if (network->change == SWEEP_LONGER_ROUTE)
        network->last_delay = (uint64_t)(delay * sample_log_uniform(prng, 1.2, 4));
    else
        network->last_delay = (uint64_t)(delay / sample_log_uniform(prng, 1.2, 4));
    network->change_at = turn_with(network, network->first_delay) * (100 + below(prng, 100));
}

static bool is_within_limits(const struct sweep_network *network)
{
    return network->last_delay >= MIN_DELAY && network->last_delay <= MAX_DELAY &&
           MAX(bdp_with(network, network->first_delay), bdp_after_change(network)) <= MAX_BDP;
}

struct sweep_network sweep_network_draw(uint64_t seed)
{
    struct prng prng = {seed};
    enum sweep_change change = below(&prng, SWEEP_CHANGES);
    struct sweep_network network;

    do {
        network = (struct sweep_network){.seed = seed, .change = change};
        draw_links(&network, &prng);
        draw_traffic(&network, &prng);
        draw_change(&network, &prng);
    } while (!is_within_limits(&network));
    network.queue =
        (unsigned)fmax(MIN_QUEUE, bdp_after_change(&network) * sample_log_uniform(&prng, 0.5, 4));
    return network;
}

char *sweep_network_describe(const struct sweep_network *network)
{
    GString *text = g_string_new(NULL);

    g_string_printf(
        text,
        "%.3g Gb/s, %.0f us, %u hops, MTU %u, messages of %u to %u, BDP %.1f, queue %u, "
        "%u senders",
        network->rates[network->bottleneck] / 1e9, (double)network->first_delay / MICROSECOND,
        network->hops, network->mtu, network->message - network->spread,
        network->message + network->spread, bdp_after_change(network), network->queue,
        network->senders);
    if (network->joiners > 0)
        g_string_append_printf(text, ", of which %u join late", network->joiners);
    if (network->last_delay != network->first_delay)
        g_string_append_printf(text, ", then %.0f us", (double)network->last_delay / MICROSECOND);
    return g_string_free(text, false);
}
