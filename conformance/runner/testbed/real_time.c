#include "real_time.h"

#include "clock.h"
#include "common/text.h"

#include <inttypes.h>
#include <isa-l/crc.h>
#include <string.h>

enum {
    /* In parts of the slack. */
    QUICKEST_POLL = 16,
    SLOWEST_POLL = 3,
    LOOK_EVERY = 32,
    /* In multiples of it. */
    IDLE_POLL = 8,
    STAYS_ACTIVE = 6,
    WISHED_RTO_MAX = 12,
    LEAST_RTO_MAX = 4,

    PACKETS_AT_A_TIME = 4096,
    MAX_UNDERWAY = 1 << 16,
};

struct underway {
    struct key key; /* a digest */
    unsigned from;
    uint64_t serial;
    bool has_arrived;
};

struct wall *wall_new(struct testbed *testbed, struct real_network *network, bool makes_up)
{
    const struct scenario *scenario = testbed->scenario;
    struct layout layout = {scenario->hosts, .has_network = scenario->has_network,
                            .paths = scenario->paths, .mtu = scenario->mtu};
    struct wall *wall = g_new0(struct wall, 1);

    for (unsigned i = 0; i < scenario->hosts; i++)
        layout.addresses[i] = testbed->hosts[i].address;
    wall->network = network;
    wall->origin = NEVER;
    wall->slack = network->options.slack;
    wall->makes_up = makes_up;
    wall->underway = key_table_new(g_free);
    if (real_network_lay_out(network, &layout, &testbed->error))
        wall->drops = real_network_drops(network);
    return wall;
}

void wall_free(struct wall *wall)
{
    g_hash_table_unref(wall->underway);
    g_free(wall);
}

void wall_start_clock(struct wall *wall)
{
    wall->origin = medium_now();
}

static uint64_t clock_of(const struct wall *wall)
{
    return time_since(wall->origin, medium_now());
}

struct srdlab_timers wall_timers(uint64_t slack, struct srdlab_timers timers)
{
    timers.rto_max = MAX(timers.rto_max, WISHED_RTO_MAX * slack);
    timers.deadline = MAX(timers.deadline, 16 * timers.rto_max);
    timers.idle = MAX(timers.idle, 2 * timers.deadline);
    return timers;
}

char *wall_short_timers(uint64_t slack, const struct srdlab_timers *timers)
{
    if (timers->rto_max >= LEAST_RTO_MAX * slack)
        return NULL;
    return g_strdup_printf("the IUT's rto_max (%s)%s is too short for the runner's slack of %s",
                           units_show_time(timers->rto_max).text,
                           timers->deadline < LEAST_RTO_MAX * slack * 16 ? ", like its deadline,"
                                                                         : "",
                           units_show_time(slack).text);
}

static void note_stall(struct wall *wall, uint64_t length, bool is_planned)
{
    if (wall->makes_up || is_planned)
        wall->slack = MAX(wall->slack, length + wall->network->options.slack / 2);
    else
        wall->stall = MAX(wall->stall, length);
}

/* Whatever a host has just done, or met, may bring a completion. */
static void poll_soon(struct testbed *testbed, const struct host *host)
{
    struct wall *wall = testbed->wall;
    uint64_t every = wall->network->options.slack / QUICKEST_POLL;

    wall->hosts[host->index].active_at = testbed->now;
    wall->hosts[host->index].poll_every = every;
    wall->hosts[host->index].poll_at = MIN(wall->hosts[host->index].poll_at, testbed->now + every);
}

static void plan_poll(struct testbed *testbed, const struct host *host)
{
    struct wall *wall = testbed->wall;
    uint64_t slack = wall->network->options.slack;
    uint64_t *every = &wall->hosts[host->index].poll_every;
    bool is_idle = host->pending == 0 && testbed->now > wall->hosts[host->index].active_at +
                                                            STAYS_ACTIVE * slack +
                                                            2 * host->timers.latency;

    wall->hosts[host->index].poll_at = testbed->now + (is_idle ? IDLE_POLL * slack : *every);
    *every = MIN(2 * *every, slack / SLOWEST_POLL);
}

/* On an unseen network the IUT says where it is, and on no other. */
static bool learn_address(struct testbed *testbed, const struct host *host,
                          const struct srdlab_reply *reply)
{
    struct real_network *network = testbed->wall->network;

    if (network->options.is_unseen != (reply->address.port != 0))
        return fail(&testbed->error, "the IUT gives %s",
                    network->options.is_unseen
                        ? "no address of its own in 'configure', which --fabric own needs"
                        : "an address of its own, so it takes only --fabric own");
    if (network->options.is_unseen)
        network->of_host[host->index]->as_peer[host->index] = reply->address;
    return true;
}

const GArray *wall_call(struct testbed *testbed, struct host *host,
                        const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct wall *wall = testbed->wall;
    const struct medium *medium = wall->network->of_host[host->index];
    struct srdlab_request real = *request;

    if (request->op == SRDLAB_CONFIGURE)
        real.address = medium->own[host->index];
    if (request->op == SRDLAB_CONNECT)
        real.address = medium_real(medium, request->address);
    if (request->op == SRDLAB_CONNECT && address_equal(&real.address, &medium->own[host->index])) {
        fail_as(&testbed->error, ERROR_UNSUPPORTED,
                "what a host sends to itself does not show on its link");
        return NULL;
    }
    uint64_t start = clock_of(wall);
    const GArray *outputs = iut_call(host->iut, &real, reply, &testbed->error);

    note_stall(wall, clock_of(wall) - start,
               request->op == SRDLAB_CONFIGURE || request->op == SRDLAB_RESET);
    if (outputs && request->op == SRDLAB_CONFIGURE && !learn_address(testbed, host, reply))
        return NULL;
    for (guint i = 0; outputs && i < outputs->len; i++) {
        struct srdlab_event *event = &AT(outputs, struct iut_output, i)->event;

        event->address = medium_nominal(medium, event->address);
    }
    if (request->op != SRDLAB_ADVANCE || (outputs && outputs->len > 0))
        poll_soon(testbed, host);
    plan_poll(testbed, host);
    return outputs;
}

/* It polls no host, or a backlog in the fabric would cost a round of polls for each packet. */
bool wall_deliver(struct testbed *testbed, const struct host *host,
                  const struct srdlab_address *from, uint16_t port, struct srdlab_bytes datagram)
{
    uint64_t now = clock_of(testbed->wall);

    wall_take_packets(testbed);
    testbed->now = MAX(testbed->now, now);
    if (testbed_stopped(testbed) || host->is_down)
        return false;
    medium_send(testbed->wall->network->of_host[host->index], host->index, from, port, datagram);
    poll_soon(testbed, host);
    return true;
}

/* netem counts only what it passes and drops. The rest shows in what the taps see. */
static void follow(struct testbed *testbed, const struct medium_packet *packet)
{
    struct wall *wall = testbed->wall;
    struct fabric_counts *counts = fabric_counts(testbed->fabric);
    uint64_t digest =
        crc32_iscsi((uint8_t *)packet->data.data,
                    (int)packet->data.size - MIN((int)packet->data.size, WIRE_CRC_SIZE), 0);

    if (g_hash_table_size(wall->underway) == MAX_UNDERWAY)
        g_hash_table_remove_all(wall->underway);
    struct underway *underway =
        key_table_get(wall->underway, &packet->from, digest, sizeof *underway);
    uint64_t *latest = &wall->hosts[underway->from].latest_arrived;

    if (!packet->is_arrival) {
        *underway = (struct underway){underway->key, packet->host, ++wall->serial, false};
    } else if (underway->serial > 0) {
        counts->duplicated += underway->has_arrived;
        counts->reordered += underway->serial < *latest;
        *latest = MAX(*latest, underway->serial);
        underway->has_arrived = true;
    }
}

static void take_packet(struct testbed *testbed, const struct medium_packet *packet)
{
    struct wall *wall = testbed->wall;
    struct host *host = &testbed->hosts[packet->host];

    if (packet->was_corrupted) {
        fabric_counts(testbed->fabric)->corrupted++;
        return;
    }
    if (!host->iut || wall->origin == NEVER)
        return;
    note_stall(wall, time_since(packet->time, medium_now()), false);
    testbed->now = MAX(testbed->now, time_since(wall->origin, packet->time));
    poll_soon(testbed, host);
    if (wall->network->router)
        follow(testbed, packet);
    if (packet->is_arrival) {
        testbed_note_arrival(testbed, host, &packet->from, packet->to.port, packet->data);
        return;
    }
    g_autoptr(GBytes) bytes = g_bytes_new(packet->data.data, packet->data.size);
    struct iut_output output = {{SRDLAB_SENT, packet->to, .source_port = packet->from.port}, bytes};

    output.event.data = (struct srdlab_bytes){g_bytes_get_data(bytes, NULL), packet->data.size};
    testbed_note_output(testbed, host, &output);
}

/* One from each medium in turn, so that no host's packets run far ahead of another's. */
void wall_take_packets(struct testbed *testbed)
{
    const struct real_network *network = testbed->wall->network;
    uint64_t dry = 0;
    struct medium_packet packet;

    for (unsigned turn = 0; turn < PACKETS_AT_A_TIME; turn++) {
        bool took = false;

        for (unsigned i = 0; i < network->media_count && !testbed_stopped(testbed); i++) {
            if (dry >> i & 1 || !medium_receive(network->media[i], &packet)) {
                dry |= UINT64_C(1) << i;
                continue;
            }
            take_packet(testbed, &packet);
            took = true;
        }
        if (!took)
            return;
    }
}

static void look(struct testbed *testbed)
{
    struct wall *wall = testbed->wall;
    uint64_t now = wall->last_look = clock_of(wall);

    wall_take_packets(testbed);
    for (struct host *host = testbed->hosts; host < testbed->hosts + testbed->scenario->hosts;
         host++) {
        struct srdlab_request poll = protocol_blank_request(SRDLAB_ADVANCE);

        if (host->iut && !host->is_down && wall->hosts[host->index].poll_at <= now) {
            /* A completion is seen when it is asked for, so it is late by as much as that is. */
            note_stall(wall, now - wall->hosts[host->index].poll_at, false);
            testbed->now = MAX(testbed->now, time_since(wall->network->options.slack / 2, now));
            poll.until = testbed->now;
            testbed_call(testbed, host, &poll, NULL);
        }
    }
    testbed->now = MAX(testbed->now, now);
}

void wall_catch_up(struct testbed *testbed)
{
    struct wall *wall = testbed->wall;
    uint64_t now = clock_of(wall);

    if (wall->origin == NEVER)
        return;
    if (now > wall->last_look + wall->network->options.slack / LOOK_EVERY)
        look(testbed);
    else
        testbed->now = MAX(testbed->now, now);
}

void wall_step(struct testbed *testbed, uint64_t until)
{
    const struct wall *wall = testbed->wall;
    const struct real_network *network = wall->network;
    int descriptors[MEDIUM_MAX_HOSTS];

    for (unsigned i = 0; i < network->media_count; i++)
        descriptors[i] = network->media[i]->descriptor;
    for (unsigned i = 0; i < testbed->scenario->hosts; i++) {
        if (testbed->hosts[i].iut && !testbed->hosts[i].is_down)
            until = MIN(until, wall->hosts[i].poll_at);
    }
    uint64_t start = clock_of(wall);

    if (until > start)
        medium_wait(descriptors, network->media_count, wall->origin + until);
    note_stall(testbed->wall, time_since(MAX(start, until), clock_of(wall)), false);
    look(testbed);
}

void wall_pause(struct testbed *testbed, uint64_t duration)
{
    for (uint64_t until = testbed->now + duration;
         testbed->now < until && !testbed_stopped(testbed);)
        wall_step(testbed, until);
}

void wall_note_due(struct testbed *testbed, uint64_t due)
{
    note_stall(testbed->wall, time_since(due, testbed->now), false);
}

void wall_commit(struct testbed *testbed)
{
    struct wall *wall = testbed->wall;
    struct queues *queues = wall->network->queues;

    if (testbed->error || !queues_commit(queues, &testbed->error))
        return;
    while (queues_are_busy(queues) && clock_wait(testbed, MILLISECOND))
        continue;
    queues_finish(queues, fabric_counts(testbed->fabric), &wall->netem,
                  testbed->error ? NULL : &testbed->error);
}

char *wall_disturbance(const struct testbed *testbed)
{
    const struct wall *wall = testbed->wall;
    uint64_t slack = wall->network->options.slack;
    uint64_t drops = real_network_drops(wall->network) - wall->drops;

    if (drops > 0)
        return g_strdup_printf("%" PRIu64 " packets were lost in socket or capture buffers", drops);
    if (wall->stall > slack)
        return g_strdup_printf("the runner stalled for %s, and its slack is %s",
                               units_show_brief_time(wall->stall).text,
                               units_show_time(slack).text);
    return wall_short_timers(slack, &testbed->hosts[HOST_IUT].timers);
}
