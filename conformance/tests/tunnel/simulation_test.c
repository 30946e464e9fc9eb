/* Each seed draws a network, endpoints, traffic and faults. Then all heals, and must work again.
 * SRDLAB_TUNNEL_SEEDS=FIRST..LAST chooses other seeds than the usual ones. */
#include "simulation.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    USUAL_SEEDS = 30,
    STEPS = 120,
    PATHS = 4,
    TICKS_TO_SETTLE = 20,
    MOST_TICKS = 400, /* A peer may be greeted only every 30 s, and first finds a stale context. */
    LAST_TICKS = 20,
};

#define TICK (250 * SRD_MS)

static void run_for(struct simulation *simulation, srd_time duration)
{
    srd_time end = simulation->now + duration;

    while (event_queue_next(simulation->events) <= end) {
        simulation->now = event_queue_next(simulation->events);
        event_queue_run_next(simulation->events);
    }
    simulation->now = end;
}

static struct host *draw_host(struct simulation *simulation)
{
    return &simulation->hosts[draw(simulation, simulation->host_count)];
}

/* Traffic */

static struct packet_plan plan_between(const struct host *from, unsigned to)
{
    return (struct packet_plan){from->address, from->simulation->hosts[to].address,
                                from->simulation->is_ipv4, IP_TCP, .tcp_flags = PLAN_ACK};
}

static struct packet_plan draw_packet(struct host *from, unsigned to, uint64_t flow)
{
    struct simulation *simulation = from->simulation;
    struct packet_plan plan = plan_between(from, to);
    uint32_t least_mtu = MIN(from->mtu, simulation->hosts[to].mtu);
    uint32_t most = MIN(least_mtu - (plan.is_ipv4 ? 84 : 104), SRD_MAX_SEND - MESSAGE_HEADER);
    uint64_t any = draw(simulation, from->mtu);
    uint64_t size = DRAW_FROM(simulation, 0, 100, 100, 200, any, most - 1, most, most + 1);
    uint64_t oddity = draw(simulation, 200);

    plan.protocol = flow & 1 ? IP_UDP : IP_TCP;
    plan.destination.port = flow & 2 ? 80 : 443;
    plan.source.port = (uint16_t)(1000 + flow / 4);
    plan.ecn = (uint8_t)(flow % 5 % 4);
    plan.ip_options = DRAW_FROM(simulation, 0, 0, 4, 40);
    plan.source.ip[15] ^= oddity == 0;
    plan.is_ipv4 &= oddity != 1; /* IPv6, with IPv4-mapped addresses. */
    plan.protocol = oddity == 2 ? 132 : plan.protocol;
    plan.payload = size - MIN(size, plan_headers(&plan));
    return plan;
}

static void send_burst(struct simulation *simulation)
{
    struct host *from = draw_host(simulation);
    uint64_t others = simulation->host_count - 1;
    unsigned to = (unsigned)((from->number + 1 + draw(simulation, others)) % (others + 1));
    uint64_t flows = DRAW_FROM(simulation, 1, 2, 8, 100);
    srd_time gap = DRAW_FROM(simulation, 0, 0, 10 * SRD_US, SRD_MS);

    for (uint64_t n = DRAW_FROM(simulation, 1, 1, 3, 10, 10, 30, 60, 300); n > 0; n--) {
        endpoint_offer(from, to, draw_packet(from, to, draw(simulation, flows)));
        if (gap > 0)
            run_for(simulation, gap);
    }
}

/* Faults */

static void impair(struct simulation *simulation)
{
    static const char *const impairments[] = {
        "delay 50us loss 2%",
        "delay 1ms 900us loss 10% duplicate 10% corrupt 5%",
        "delay 200us loss 40%",
        "delay 30ms 20ms loss 1%",
        "delay 300ms loss 5%",
        "delay 100us rate 100mbit limit 30",
        "delay 100us rate 5mbit limit 100",
        "delay 2ms rate 300kbit limit 10",
        "delay 5ms reorder 30% duplicate 50%",
        "loss 100%",
    };
    struct fabric_location location = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    struct netem netem;

    if (draw(simulation, 2))
        location.index = (int)draw(simulation, PATHS);
    if (draw(simulation, 3) == 0)
        location.direction = (int)draw(simulation, 2);
    cr_assert(
        netem_parse_text(impairments[draw(simulation, G_N_ELEMENTS(impairments))], &netem, NULL));
    fabric_set_netem(simulation->fabric, location, &netem);
}

static void heal(struct simulation *simulation)
{
    fabric_heal(simulation->fabric);
    for (unsigned i = 0; i < simulation->host_count; i++) {
        struct host *host = &simulation->hosts[i];

        fabric_set_cut(simulation->fabric, i, false);
        host->heap.failing_percent = 0;
        if (host->life.is_stopping)
            endpoint_kill(host);
        endpoint_start(host);
    }
}

/* One flow that allows marks sends at about the rate of four slow paths. */
static void overload(struct simulation *simulation)
{
    struct packet_plan plan = plan_between(simulation->hosts, 1);
    srd_time gap = (400 + draw(simulation, 400)) * SRD_US;
    struct netem netem;

    cr_assert(netem_parse_text("delay 100us rate 3mbit limit 50", &netem, NULL));
    fabric_set_netem(simulation->fabric,
                     (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY}, &netem);
    plan.ecn = SRD_ECT_0;
    plan.payload = 1000;
    for (int i = 0; i < 400; i++) {
        endpoint_offer(simulation->hosts, 1, plan);
        run_for(simulation, gap);
    }
}

static void cut_off(struct simulation *simulation)
{
    fabric_set_cut(simulation->fabric, draw_host(simulation)->number, true);
}

static void shrink_mtu(struct simulation *simulation)
{
    fabric_set_mtu(simulation->fabric, DRAW_FROM(simulation, 600, 1279, 1499));
}

static void kill_one(struct simulation *simulation)
{
    endpoint_kill(draw_host(simulation));
}

static void stop_one(struct simulation *simulation)
{
    endpoint_stop(draw_host(simulation));
}

static void restart_one(struct simulation *simulation)
{
    struct host *host = draw_host(simulation);

    endpoint_kill(host);
    host->mtu = draw(simulation, 4) ? host->mtu : (uint32_t)(1280 + draw(simulation, 300));
    endpoint_start(host);
}

static void starve_one(struct simulation *simulation)
{
    struct host *host = draw_host(simulation);

    host->heap.failing_percent = (unsigned)DRAW_FROM(simulation, 2, 20, 100);
}

static void stall_one(struct simulation *simulation)
{
    struct host *host = draw_host(simulation);
    srd_time end = simulation->now + DRAW_FROM(simulation, 3, 50, 200, 1200, 4500) * SRD_MS;

    host->stalled_until = MAX(host->stalled_until, end);
}

static void misbehave(struct simulation *simulation)
{
    static void (*const faults[])(struct simulation *) = {
        impair,  impair,     impair,   impair,   impair,      heal,       heal,      heal,
        cut_off, shrink_mtu, kill_one, stop_one, restart_one, starve_one, stall_one, overload};
    uint64_t steps_a_fault = DRAW_FROM(simulation, 3, 10, 30);

    impair(simulation);
    for (int i = 0; i < STEPS; i++) {
        send_burst(simulation);
        run_for(simulation, DRAW_FROM(simulation, 0, 20, 300, 5000, 100000) * SRD_US);
        if (draw(simulation, steps_a_fault) == 0)
            faults[draw(simulation, G_N_ELEMENTS(faults))](simulation);
        if (draw(simulation, 40) == 0)
            run_for(simulation, draw(simulation, 6 * SRD_SECOND));
    }
}

/* Recovery */

static bool has_room_for_all(const struct host *host)
{
    return host->life.config.max_peers >= host->simulation->host_count - 1;
}

/* Sends a packet each way between all hosts with room. Returns false if one of them is stalled. */
static bool tick(struct simulation *simulation, srd_time duration)
{
    bool are_awake = true;

    for (unsigned i = 0; i < simulation->host_count; i++) {
        struct host *from = &simulation->hosts[i];

        for (unsigned to = 0; to < simulation->host_count; to++) {
            if (to != i && has_room_for_all(from) && has_room_for_all(&simulation->hosts[to]))
                are_awake &= endpoint_offer(from, to, plan_between(from, to)) != NULL;
        }
    }
    run_for(simulation, duration);
    return are_awake;
}

static bool are_delivered_from(const struct simulation *simulation, size_t first)
{
    while (first < simulation->packet_count && simulation->packets[first].is_delivered)
        first++;
    return first == simulation->packet_count;
}

/* Long enough for peers to become idle, or for greetings to back off as far as they do. */
static void wait_long(struct simulation *simulation)
{
    uint64_t choice = draw(simulation, 4);

    if (choice == 0)
        run_for(simulation, (55 + draw(simulation, 15)) * SRD_SECOND);
    if (choice != 1)
        return;
    cut_off(simulation);
    for (uint64_t n = draw(simulation, 100); n > 0; n--)
        tick(simulation, 10 * SRD_SECOND);
}

static void recover(struct simulation *simulation)
{
    heal(simulation);
    for (int ticks = 0, good = 0; good < TICKS_TO_SETTLE; ticks++) {
        size_t first = simulation->packet_count;

        REQUIRE(simulation->hosts, "the return to SRD", ticks < MOST_TICKS);
        good = tick(simulation, TICK) && are_delivered_from(simulation, first) ? good + 1 : 0;
    }
    size_t settled = simulation->packet_count;

    for (int i = 0; i < LAST_TICKS; i++)
        tick(simulation, 20 * SRD_MS);
    run_for(simulation, 2 * SRD_SECOND);
    REQUIRE(simulation->hosts, "delivery after healing", are_delivered_from(simulation, settled));
    for (unsigned i = 0; i < simulation->host_count; i++) {
        sender_check_counters(&simulation->hosts[i]);
        endpoint_stop(&simulation->hosts[i]);
        endpoint_kill(&simulation->hosts[i]);
    }
}

/* Runs */

static void free_stream(void *stream)
{
    g_queue_clear(&((struct stream *)stream)->pending);
    g_free(stream);
}

static void set_up(struct simulation *simulation)
{
    struct srdlab_address addresses[MOST_HOSTS];

    simulation->is_ipv4 = draw(simulation, 2);
    simulation->host_count = 2 + (unsigned)draw(simulation, MOST_HOSTS - 1);
    simulation->streams = g_hash_table_new_full(NULL, NULL, NULL, free_stream);
    simulation->events = event_queue_new(simulation);
    for (unsigned i = 0; i < simulation->host_count; i++) {
        struct host *host = &simulation->hosts[i];

        *host = (struct host){simulation, i,
                              plan_address(simulation->is_ipv4, i + 1, TUNNEL_DEFAULT_PORT),
                              .wake_at = SRD_NEVER};
        host->mtu = (uint32_t)DRAW_FROM(simulation, 1280, 1500, 1500, 9000);
        host->heap.prng = prng_next(&simulation->prng);
        addresses[i].port = host->address.port;
        memcpy(addresses[i].ip, host->address.ip, sizeof addresses[i].ip);
    }
    simulation->fabric = fabric_new(&(struct fabric_options){
        simulation->events, simulation->seed, PATHS, simulation->host_count, addresses,
        endpoint_on_datagram, simulation, false});
    for (unsigned i = draw(simulation, 8) == 0; i < simulation->host_count; i++)
        endpoint_start(&simulation->hosts[i]);
}

static void run(uint64_t seed, struct tunnel_counters *total)
{
    static struct packet packets[MOST_PACKETS];
    static struct simulation simulation;

    simulation =
        (struct simulation){seed, {prng_mix(seed, 0)}, .packets = packets, .total = *total};
    set_up(&simulation);
    misbehave(&simulation);
    wait_long(&simulation);
    recover(&simulation);
    *total = simulation.total;
    event_queue_free(simulation.events);
    fabric_free(simulation.fabric);
    g_hash_table_unref(simulation.streams);
}

Test(tunnel, keeps_its_rules_under_seeded_faults)
{
    const char *choice = getenv("SRDLAB_TUNNEL_SEEDS");
    g_auto(GStrv) ends = g_strsplit(choice ? choice : "", "..", 2);
    struct tunnel_counters total = {0};
    guint64 first = 1;
    guint64 last = USUAL_SEEDS;

    cr_assert(!choice || (g_strv_length(ends) == 2 &&
                          g_ascii_string_to_unsigned(ends[0], 10, 0, UINT32_MAX, &first, NULL) &&
                          g_ascii_string_to_unsigned(ends[1], 10, first, UINT32_MAX, &last, NULL)),
              "SRDLAB_TUNNEL_SEEDS is not FIRST..LAST");
    for (uint64_t seed = first; seed <= last; seed++)
        run(seed, &total);
#define REPORT(name)                               \
    printf("%s %" PRIu64 "\n", #name, total.name); \
    cr_expect(choice || total.name > 0, "no seed has led to %s", #name);
    TUNNEL_COUNTERS(REPORT)
}
