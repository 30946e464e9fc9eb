/* The switches, through the fabric that holds them. */
#include "common/address.h"
#include "fabric.h"

#include <criterion/criterion.h>

#define RATE UINT64_C(8000000000) /* a byte a nanosecond */
#define DELAY (5 * MICROSECOND)

enum {
    MOST_HOSTS = 64,
    HEADERS = 14 + 20 + 8,
    FRAME = 1000,
};

struct network {
    struct event_queue *events;
    struct fabric *fabric;
    struct switches *switches;
    uint64_t now;
    uint64_t sent;
    uint64_t delivered;
    uint64_t with_ecn[ECN_CE + 1];
    uint64_t last_arrival;
    uint64_t drops_told[DROP_CAUSES];
    struct topology_port last_dropper;
};

static const struct port_settings plain = {RATE, DELAY, .queue = 10 * (uint64_t)FRAME};

static void on_arrival(void *context, const struct fabric_datagram *datagram)
{
    struct network *network = context;

    network->delivered++;
    network->with_ecn[datagram->ecn]++;
    network->last_arrival = network->now;
}

static void on_drop(void *context, const struct fabric_drop *drop)
{
    struct network *network = context;

    network->drops_told[drop->cause]++;
    if (drop->port)
        network->last_dropper = *drop->port;
}

static struct network *network_new(struct topology topology, struct port_settings settings)
{
    struct network *network = g_new0(struct network, 1);
    struct srdlab_address addresses[MOST_HOSTS];

    for (unsigned i = 0; i < MOST_HOSTS; i++)
        addresses[i] = address_of_host(i, false);
    network->events = event_queue_new(NULL);
    network->fabric = fabric_new(&(struct fabric_options){
        network->events, 1, 1, topology.nodes[TIER_HOST], addresses, on_arrival, network, false});
    network->switches = fabric_add_switches(network->fabric, &topology, &settings);
    fabric_watch_drops(network->fabric, on_drop);
    return network;
}

static void network_free(struct network *network)
{
    event_queue_free(network->events);
    fabric_free(network->fabric);
    g_free(network);
}

static void run_until(struct network *network, uint64_t time)
{
    while (event_queue_next(network->events) < time) {
        network->now = event_queue_next(network->events);
        event_queue_run_next(network->events);
    }
    if (time != NEVER)
        network->now = time;
}

static void send_frame(struct network *network, unsigned from, unsigned to, size_t size,
                       enum ecn_codepoint ecn)
{
    g_autoptr(GBytes) data = g_bytes_new_take(g_malloc0(size - HEADERS), size - HEADERS);
    const struct fabric_datagram datagram = {from, (uint16_t)++network->sent,
                                             address_of_host(to, false), data, .ecn = ecn};

    fabric_send(network->fabric, network->now, &datagram);
}

static void send_burst(struct network *network, unsigned count, enum ecn_codepoint ecn)
{
    for (unsigned i = 0; i < count; i++)
        send_frame(network, 0, 1, FRAME, ecn);
}

static void change_first_port(struct network *network, unsigned which, struct port_settings to)
{
    const struct port_change change = {{{TIER_HOST, 0}, TOPOLOGY_ANY_NODE}, false, which, to};

    switches_change(network->switches, network->now, &change);
}

Test(switches, store_and_forward_at_each_hop)
{
    static const unsigned links_to[] = {2, 2, 4, 4, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6};
    struct network *network = network_new(topology_fat_tree(4, 16), plain);

    for (unsigned to = 0; to < G_N_ELEMENTS(links_to); to++) {
        for (size_t size = HEADERS + 1; size < 9000; size *= 3) {
            uint64_t start = network->now;

            send_frame(network, 0, to, size, ECN_NOT_ECT);
            run_until(network, NEVER);
            cr_assert_eq(network->last_arrival - start, links_to[to] * (size + DELAY));
        }
    }
    network_free(network);
}

Test(switches, keep_their_rate_when_a_frame_takes_a_fraction_of_a_nanosecond)
{
    struct network *network = network_new(topology_leaf_spine(1, 1, 2),
                                          (struct port_settings){300 * RATE, .queue = UINT32_MAX});

    send_burst(network, 3000, ECN_NOT_ECT);
    run_until(network, NEVER);
    cr_expect_float_eq((double)network->last_arrival, 3001.0 * FRAME / 300, 2);
    network_free(network);
}

Test(switches, limit_a_queue_by_its_bytes)
{
    for (size_t size = 100; size <= 12000; size += 700) {
        struct network *network = network_new(topology_leaf_spine(1, 1, 2), plain);

        for (unsigned i = 0; i < 200; i++)
            send_frame(network, 0, 1, size, ECN_NOT_ECT);
        run_until(network, NEVER);
        cr_expect_eq(network->delivered, 1 + plain.queue / size);
        cr_expect_eq(network->drops_told[DROP_QUEUE_FULL], 200 - network->delivered);
        network_free(network);
    }
}

Test(switches, empty_a_queue_for_a_host_whose_clock_is_ahead_of_the_events)
{
    struct network *network = network_new(topology_leaf_spine(1, 1, 2), plain);

    send_burst(network, 11, ECN_NOT_ECT);
    network->now = 5 * (uint64_t)FRAME;
    send_burst(network, 6, ECN_NOT_ECT);
    run_until(network, NEVER);
    cr_expect_eq(network->delivered, 16);
    cr_expect_eq(network->last_arrival, 17 * (uint64_t)FRAME + 2 * DELAY);
    network_free(network);
}

/* The share that is marked while each frame leaves that many behind it. */
static double share_marked(unsigned backlog, enum ecn_codepoint ecn)
{
    enum {
        FRAMES = 4000
    };
    const struct port_settings marking = {RATE, DELAY, UINT32_MAX, 2 * (uint64_t)FRAME,
                                          .ecn_max = 6 * (uint64_t)FRAME};
    struct network *network = network_new(topology_leaf_spine(1, 1, 2), marking);

    send_burst(network, backlog + 2, ecn);
    for (uint64_t i = 1; i < FRAMES; i++) {
        run_until(network, i * FRAME + 1);
        send_burst(network, 1, ecn);
    }
    run_until(network, NEVER);
    double share = (double)network->with_ecn[ECN_CE] / (double)network->sent;

    cr_expect_eq(network->with_ecn[ecn] + network->with_ecn[ECN_CE], network->sent);
    cr_expect_eq(fabric_counts(network->fabric)->marked, network->with_ecn[ECN_CE]);
    network_free(network);
    return share;
}

Test(switches, mark_capable_packets_more_often_as_a_queue_grows)
{
    for (unsigned backlog = 0; backlog <= 8; backlog++) {
        double wanted = CLAMP((backlog - 2.0) / 4, 0, 1);

        cr_expect_float_eq(share_marked(backlog, ECN_ECT0), wanted, 0.03, "%u", backlog);
        cr_expect_float_eq(share_marked(backlog, ECN_ECT1), wanted, 0.03, "%u", backlog);
        cr_expect_eq(share_marked(backlog, ECN_NOT_ECT), 0);
    }
}

Test(switches, send_what_waits_at_the_new_rate_when_a_link_slows)
{
    struct network *network = network_new(topology_leaf_spine(1, 1, 2), plain);

    send_burst(network, 5, ECN_NOT_ECT);
    change_first_port(network, PORT_RATE, (struct port_settings){.rate = RATE / 4});
    run_until(network, NEVER);
    cr_expect_eq(network->last_arrival, (1 + 4 * 4 + 1) * (uint64_t)FRAME + 2 * DELAY);
    network_free(network);
}

Test(switches, drop_what_a_link_holds_when_it_fails_and_carry_on_when_it_recovers)
{
    const struct topology_port first = {{TIER_HOST, 0}, {TIER_LEAF, 0}};

    for (unsigned crossed = 0; crossed <= 8; crossed++) {
        struct network *network = network_new(topology_leaf_spine(1, 1, 2), plain);

        send_burst(network, 8, ECN_NOT_ECT);
        run_until(network, DELAY + (uint64_t)crossed * FRAME + 1);
        change_first_port(network, PORT_STATE, (struct port_settings){.is_down = true});
        send_burst(network, 1, ECN_NOT_ECT);
        send_frame(network, 1, 0, FRAME, ECN_NOT_ECT);
        fabric_heal(network->fabric);
        send_burst(network, 2, ECN_NOT_ECT);
        run_until(network, NEVER);
        cr_expect_eq(network->drops_told[DROP_LINK_DOWN], 8 - crossed + 1);
        cr_expect_eq(network->delivered, crossed + 3);
        cr_expect(topology_port_matches(network->last_dropper, first));
        network_free(network);
    }
}

Test(switches, do_not_wait_for_the_frames_that_a_failed_link_has_lost)
{
    struct network *network = network_new(topology_leaf_spine(1, 1, 2), plain);

    change_first_port(network, PORT_RATE | PORT_DELAY,
                      (struct port_settings){RATE / 1000, .delay = SECOND});
    send_burst(network, 3, ECN_NOT_ECT);
    change_first_port(network, PORT_STATE, (struct port_settings){.is_down = true});
    fabric_heal(network->fabric);
    send_burst(network, 2, ECN_NOT_ECT);
    run_until(network, NEVER);
    cr_expect_eq(network->delivered, 2);
    cr_expect_eq(network->last_arrival, 3 * (uint64_t)FRAME + 2 * DELAY);
    network_free(network);
}

static void change_at_random(struct network *network, const struct topology *topology,
                             struct prng *prng)
{
    const struct port_change change = {
        topology_port(topology, (unsigned)(prng_next(prng) % topology_port_count(topology))),
        prng_next(prng) % 2,
        (unsigned)prng_next(prng),
        {RATE >> prng_next(prng) % 4, prng_next(prng) % DELAY, prng_next(prng) % plain.queue, 1,
         FRAME, prng_fraction(prng) / 4, prng_next(prng) % 4 == 0},
    };

    switches_change(network->switches, network->now, &change);
}

/* One host more than there are is a destination, so that some packets have no route. */
static struct network *abuse(const struct topology *topology, uint64_t seed)
{
    struct network *network = network_new(*topology, plain);
    struct trace *trace = trace_parse("t", "20 pass\ndrop\n", NULL);
    const struct fabric_location extra = {FABRIC_EXTRA, FABRIC_EVERY, FABRIC_EVERY};
    unsigned hosts = topology->nodes[TIER_HOST];
    struct prng prng = {seed};
    struct netem netem;

    cr_assert(trace && netem_parse_text("delay 3us 2us duplicate 5%", &netem, NULL));
    fabric_set_netem(network->fabric, extra, &netem);
    fabric_set_trace(network->fabric, extra, trace);
    fabric_set_mtu(network->fabric, 2900);
    for (unsigned i = 0; i < 4000; i++) {
        if (i > 1000 && i % 50 == 0)
            change_at_random(network, topology, &prng);
        send_frame(network, (unsigned)(prng_next(&prng) % hosts),
                   (unsigned)(prng_next(&prng) % (hosts + 1)), 100 + prng_next(&prng) % 3000,
                   ECN_ECT0);
        run_until(network, network->now + 2 * FRAME / hosts);
    }
    run_until(network, NEVER);
    trace_free(trace);
    return network;
}

Test(switches, account_for_every_packet_by_its_cause)
{
    uint64_t seen[DROP_CAUSES] = {0};

    for (unsigned size = 1; size <= 12; size++) {
        unsigned k = 2 + 2 * (size % 3);
        struct topology topology = size % 2 ? topology_fat_tree(k, k * k * k / 4)
                                            : topology_leaf_spine(k, size / 2, 2 * size);
        struct network *network = abuse(&topology, size);
        const struct fabric_counts *counts = fabric_counts(network->fabric);
        uint64_t dropped = 0;

        for (enum drop_cause cause = 0; cause < DROP_CAUSES; cause++) {
            dropped += counts->dropped_by[cause];
            seen[cause] += counts->dropped_by[cause];
        }
        cr_expect_arr_eq(counts->dropped_by, network->drops_told, sizeof counts->dropped_by);
        cr_expect_eq(counts->dropped, dropped);
        cr_expect_eq(network->sent + counts->duplicated, network->delivered + dropped);
        send_burst(network, 5, ECN_NOT_ECT); /* which the fabric has to free */
        network_free(network);
    }
    for (enum drop_cause cause = 0; cause < DROP_CAUSES; cause++)
        cr_expect_gt(seen[cause], 0, "%s", drop_cause_names[cause]);
}
