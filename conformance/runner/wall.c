#include "runner/wall.h"

#include "base/text.h"
#include "runner/clock.h"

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

struct wall *wall_new(struct world *world, struct ground *ground, bool makes_up)
{
    const struct scenario *scenario = world->scenario;
    struct layout layout = {scenario->hosts, .has_network = scenario->has_network,
                            .paths = scenario->paths, .mtu = scenario->mtu};
    struct wall *wall = g_new0(struct wall, 1);

    for (unsigned i = 0; i < scenario->hosts; i++)
        layout.addresses[i] = world->hosts[i].address;
    wall->ground = ground;
    wall->origin = NEVER;
    wall->slack = ground->options.slack;
    wall->makes_up = makes_up;
    wall->underway = key_table_new(g_free);
    if (ground_lay_out(ground, &layout, &world->error))
        wall->drops = ground_drops(ground);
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
        wall->slack = MAX(wall->slack, length + wall->ground->options.slack / 2);
    else
        wall->stall = MAX(wall->stall, length);
}

/* Whatever a host has just done, or met, may bring a completion. */
static void poll_soon(struct world *world, const struct host *host)
{
    struct wall *wall = world->wall;
    uint64_t every = wall->ground->options.slack / QUICKEST_POLL;

    wall->hosts[host->index].active_at = world->now;
    wall->hosts[host->index].poll_every = every;
    wall->hosts[host->index].poll_at = MIN(wall->hosts[host->index].poll_at, world->now + every);
}

static void plan_poll(struct world *world, const struct host *host)
{
    struct wall *wall = world->wall;
    uint64_t slack = wall->ground->options.slack;
    uint64_t *every = &wall->hosts[host->index].poll_every;
    bool is_idle = host->pending == 0 && world->now > wall->hosts[host->index].active_at +
                                                          STAYS_ACTIVE * slack +
                                                          2 * host->timers.latency;

    wall->hosts[host->index].poll_at = world->now + (is_idle ? IDLE_POLL * slack : *every);
    *every = MIN(2 * *every, slack / SLOWEST_POLL);
}

/* On an unseen network the IUT says where it is, and on no other. */
static bool learn_address(struct world *world, const struct host *host,
                          const struct srdlab_reply *reply)
{
    struct ground *ground = world->wall->ground;

    if (ground->options.is_unseen != (reply->address.port != 0))
        return fail(&world->error, "the IUT gives %s",
                    ground->options.is_unseen
                        ? "no address of its own in 'configure', which --fabric own needs"
                        : "an address of its own, so it takes only --fabric own");
    if (ground->options.is_unseen)
        ground->of_host[host->index]->as_peer[host->index] = reply->address;
    return true;
}

const GArray *wall_call(struct world *world, struct host *host,
                        const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct wall *wall = world->wall;
    const struct medium *medium = wall->ground->of_host[host->index];
    struct srdlab_request real = *request;

    if (request->op == SRDLAB_CONFIGURE)
        real.address = medium->own[host->index];
    if (request->op == SRDLAB_CONNECT)
        real.address = medium_real(medium, request->address);
    if (request->op == SRDLAB_CONNECT && address_equal(&real.address, &medium->own[host->index])) {
        fail_as(&world->error, ERROR_UNSUPPORTED,
                "what a host sends to itself does not show on its link");
        return NULL;
    }
    uint64_t start = clock_of(wall);
    const GArray *outputs = iut_call(host->iut, &real, reply, &world->error);

    note_stall(wall, clock_of(wall) - start,
               request->op == SRDLAB_CONFIGURE || request->op == SRDLAB_RESET);
    if (outputs && request->op == SRDLAB_CONFIGURE && !learn_address(world, host, reply))
        return NULL;
    for (guint i = 0; outputs && i < outputs->len; i++) {
        struct srdlab_event *event = &AT(outputs, struct iut_output, i)->event;

        event->address = medium_nominal(medium, event->address);
    }
    if (request->op != SRDLAB_ADVANCE || (outputs && outputs->len > 0))
        poll_soon(world, host);
    plan_poll(world, host);
    return outputs;
}

/* It polls no host, or a backlog in the fabric would cost a round of polls for each packet. */
bool wall_deliver(struct world *world, const struct host *host, const struct srdlab_address *from,
                  uint16_t port, struct srdlab_bytes datagram)
{
    uint64_t now = clock_of(world->wall);

    wall_take_packets(world);
    world->now = MAX(world->now, now);
    if (world_stopped(world) || host->is_down)
        return false;
    medium_send(world->wall->ground->of_host[host->index], host->index, from, port, datagram);
    poll_soon(world, host);
    return true;
}

/* netem counts only what it passes and drops. The rest shows in what the taps see. */
static void follow(struct world *world, const struct medium_packet *packet)
{
    struct wall *wall = world->wall;
    struct fabric_counts *counts = fabric_counts(world->fabric);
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

static void take_packet(struct world *world, const struct medium_packet *packet)
{
    struct wall *wall = world->wall;
    struct host *host = &world->hosts[packet->host];

    if (packet->was_corrupted) {
        fabric_counts(world->fabric)->corrupted++;
        return;
    }
    if (!host->iut || wall->origin == NEVER)
        return;
    note_stall(wall, time_since(packet->time, medium_now()), false);
    world->now = MAX(world->now, time_since(wall->origin, packet->time));
    poll_soon(world, host);
    if (wall->ground->router)
        follow(world, packet);
    if (packet->is_arrival) {
        world_note_arrival(world, host, &packet->from, packet->to.port, packet->data);
        return;
    }
    g_autoptr(GBytes) bytes = g_bytes_new(packet->data.data, packet->data.size);
    struct iut_output output = {{SRDLAB_SENT, packet->to, .source_port = packet->from.port}, bytes};

    output.event.data = (struct srdlab_bytes){g_bytes_get_data(bytes, NULL), packet->data.size};
    world_note_output(world, host, &output);
}

/* One from each medium in turn, so that no host's packets run far ahead of another's. */
void wall_take_packets(struct world *world)
{
    const struct ground *ground = world->wall->ground;
    uint64_t dry = 0;
    struct medium_packet packet;

    for (unsigned turn = 0; turn < PACKETS_AT_A_TIME; turn++) {
        bool took = false;

        for (unsigned i = 0; i < ground->media_count && !world_stopped(world); i++) {
            if (dry >> i & 1 || !medium_receive(ground->media[i], &packet)) {
                dry |= UINT64_C(1) << i;
                continue;
            }
            take_packet(world, &packet);
            took = true;
        }
        if (!took)
            return;
    }
}

static void look(struct world *world)
{
    struct wall *wall = world->wall;
    uint64_t now = wall->last_look = clock_of(wall);

    wall_take_packets(world);
    for (struct host *host = world->hosts; host < world->hosts + world->scenario->hosts; host++) {
        struct srdlab_request poll = protocol_blank_request(SRDLAB_ADVANCE);

        if (host->iut && !host->is_down && wall->hosts[host->index].poll_at <= now) {
            /* A completion is seen when it is asked for, so it is late by as much as that is. */
            note_stall(wall, now - wall->hosts[host->index].poll_at, false);
            world->now = MAX(world->now, time_since(wall->ground->options.slack / 2, now));
            poll.until = world->now;
            world_call(world, host, &poll, NULL);
        }
    }
    world->now = MAX(world->now, now);
}

void wall_catch_up(struct world *world)
{
    struct wall *wall = world->wall;
    uint64_t now = clock_of(wall);

    if (wall->origin == NEVER)
        return;
    if (now > wall->last_look + wall->ground->options.slack / LOOK_EVERY)
        look(world);
    else
        world->now = MAX(world->now, now);
}

void wall_step(struct world *world, uint64_t until)
{
    const struct wall *wall = world->wall;
    const struct ground *ground = wall->ground;
    int descriptors[MEDIUM_MAX_HOSTS];

    for (unsigned i = 0; i < ground->media_count; i++)
        descriptors[i] = ground->media[i]->descriptor;
    for (unsigned i = 0; i < world->scenario->hosts; i++) {
        if (world->hosts[i].iut && !world->hosts[i].is_down)
            until = MIN(until, wall->hosts[i].poll_at);
    }
    uint64_t start = clock_of(wall);

    if (until > start)
        medium_wait(descriptors, ground->media_count, wall->origin + until);
    note_stall(world->wall, time_since(MAX(start, until), clock_of(wall)), false);
    look(world);
}

void wall_pause(struct world *world, uint64_t duration)
{
    for (uint64_t until = world->now + duration; world->now < until && !world_stopped(world);)
        wall_step(world, until);
}

void wall_note_due(struct world *world, uint64_t due)
{
    note_stall(world->wall, time_since(due, world->now), false);
}

void wall_commit(struct world *world)
{
    struct wall *wall = world->wall;
    struct queues *queues = wall->ground->queues;

    if (world->error || !queues_commit(queues, &world->error))
        return;
    while (queues_are_busy(queues) && clock_wait(world, MILLISECOND))
        continue;
    queues_finish(queues, fabric_counts(world->fabric), &wall->netem,
                  world->error ? NULL : &world->error);
}

char *wall_disturbance(const struct world *world)
{
    const struct wall *wall = world->wall;
    uint64_t slack = wall->ground->options.slack;
    uint64_t drops = ground_drops(wall->ground) - wall->drops;

    if (drops > 0)
        return g_strdup_printf("%" PRIu64 " packets were lost in socket or capture buffers", drops);
    if (wall->stall > slack)
        return g_strdup_printf("the runner stalled for %s, and its slack is %s",
                               units_show_brief_time(wall->stall).text,
                               units_show_time(slack).text);
    return wall_short_timers(slack, &world->hosts[HOST_IUT].timers);
}
