/* Plays the owner of an endpoint. It calls the tunnel only when tunnel.h says that it has to. */
#include "simulation.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    FIRST_PORT = 49152,
};

void broken(const struct host *host, const char *rule, const char *condition)
{
    cr_assert_fail("seed %" PRIu64 " breaks %s at host %u after %" PRIu64 " us: not %s",
                   host->simulation->seed, rule, host->number, host->simulation->now / SRD_US,
                   condition);
    abort();
}

unsigned host_at(const struct srd_address *address)
{
    return address->ip[15] - 1U;
}

static uint32_t path_mtu(void *context, const struct srd_address *peer)
{
    (void)peer;
    return ((const struct host *)context)->mtu;
}

static void on_change(void *context, const struct srd_address *peer)
{
    struct host *host = context;
    struct way *way = &host->life.ways[host_at(peer)];

    way->is_up = !way->is_up;
    REQUIRE(host, "on_change",
            way->is_up == (tunnel_find(host->life.tunnel, peer)->state == TUNNEL_UP));
}

static void transmit_all(struct host *host)
{
    static struct srd_datagram datagram;
    struct simulation *simulation = host->simulation;

    while (srd_device_output(host->life.device, simulation->now, &datagram)) {
        g_autoptr(GBytes) data = g_bytes_new(datagram.bytes, datagram.size);
        struct fabric_datagram sent = {host->number, (uint16_t)(FIRST_PORT + datagram.path),
                                       .peer.port = datagram.to.port, .data = data};

        memcpy(sent.peer.ip, datagram.to.ip, sizeof sent.peer.ip);
        fabric_send(simulation->fabric, simulation->now, &sent);
    }
}

static timed_event_fn on_wake;

static void wake_at(struct host *host, srd_time time)
{
    time = MAX(time, MAX(host->simulation->now, host->stalled_until));
    if (time >= host->wake_at)
        return;
    host->wake_at = time;
    event_queue_add(host->simulation->events,
                    (struct timed_event){time, on_wake, host, .detail = 0});
}

static void drive(struct host *host)
{
    struct life *life = &host->life;

    transmit_all(host);
    if (life->is_stopping) {
        wake_at(host, srd_device_deadline(life->device));
        return;
    }
    taps_watch(host);
    sender_check_times(host);
    receiver_check_held(host);
    for (bool has_posted = true; has_posted; transmit_all(host))
        has_posted = tunnel_poll(life->tunnel, host->simulation->now);
    receiver_check_held(host);
    wake_at(host, MIN(srd_device_deadline(life->device), tunnel_deadline(life->tunnel)));
}

static void on_wake(void *owner, void *subject, uint64_t detail)
{
    const struct simulation *simulation = owner;
    struct host *host = subject;

    (void)detail;
    if (host->wake_at != simulation->now)
        return;
    host->wake_at = SRD_NEVER;
    if (simulation->now < host->stalled_until)
        wake_at(host, 0);
    else if (host->life.device)
        drive(host);
}

static void input(void *owner, void *subject, uint64_t detail)
{
    struct simulation *simulation = owner;
    struct host *host = &simulation->hosts[detail / MOST_HOSTS];

    if (simulation->now < host->stalled_until) { /* It waits in the socket. */
        event_queue_add(simulation->events,
                        (struct timed_event){host->stalled_until, input, g_bytes_ref(subject),
                                             detail,
                                             .free_subject = (GDestroyNotify)g_bytes_unref});
    } else if (host->life.device) {
        srd_device_input(host->life.device, simulation->now,
                         simulation->hosts[detail % MOST_HOSTS].address.ip,
                         g_bytes_get_data(subject, NULL), g_bytes_get_size(subject));
        wake_at(host, 0);
    }
}

void endpoint_on_datagram(void *context, const struct fabric_datagram *datagram)
{
    input(context, datagram->data, datagram->host * MOST_HOSTS + datagram->peer.ip[15] - 1U);
}

static bool is_running(const struct host *host)
{
    return host->life.device && !host->life.is_stopping &&
           host->simulation->now >= host->stalled_until;
}

const struct packet *endpoint_offer(struct host *host, unsigned to, struct packet_plan plan)
{
    static uint8_t bytes[IP_MAX_SIZE];
    struct simulation *simulation = host->simulation;
    struct packet *packet = &simulation->packets[simulation->packet_count];

    if (!is_running(host))
        return NULL;
    plan.id = (uint16_t)simulation->packet_count++;
    plan.sequence = (uint32_t)prng_next(&simulation->prng);
    g_assert(simulation->packet_count < MOST_PACKETS);
    *packet = (struct packet){plan, to, simulation->now, .arrived_at = SRD_NEVER};
    host->life.offered++;
    taps_watch(host);
    tunnel_send(host->life.tunnel, simulation->now, bytes, plan_build(&plan, bytes));
    wake_at(host, 0);
    return packet;
}

static struct life draw_life(struct host *host)
{
    struct simulation *simulation = host->simulation;
    struct life life = {.config = {.address = host->address, .mtu = host->mtu}};

    life.config.mode = (uint8_t)DRAW_FROM(simulation, 1, 3, 3, 5, 7);
    life.config.max_peers = DRAW_FROM(simulation, 1, 2, 3, 3, 1024, 1024);
    life.config.max_flows = DRAW_FROM(simulation, 3, 16, 65536, 65536, 65536);
    life.config.buffers = DRAW_FROM(simulation, 16, 17, 64, 256, 1024);
    life.sends = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    life.receives = g_hash_table_new(NULL, NULL);
    life.flows = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < MOST_HOSTS; i++)
        life.ways[i].ah = SRD_NO_AH;
    return life;
}

void endpoint_start(struct host *host)
{
    const struct tunnel_host calls = {host, path_mtu, receiver_saw_delivery, sender_saw_bypass,
                                      on_change};
    const struct srd_env env = heap_env(&host->heap);
    struct srd_config config = SRD_CONFIG_DEFAULT;
    struct life *life = &host->life;

    if (life->device)
        return;
    *life = draw_life(host);
    host->lives++;
    config.address = host->address;
    config.mtu = host->mtu;
    config.burst = (uint32_t)DRAW_FROM(host->simulation, 1, 16);
    config.queue_delay = DRAW_FROM(host->simulation, 0, SRD_MS);
    taps_watch(host);
    int error = srd_device_create(&config, &env, &life->device);

    if (!error)
        error = tunnel_create(life->device, &env, &life->config, &calls, &life->tunnel);
    REQUIRE(host, "its start", !error || (error == ENOMEM && host->heap.failing_percent > 0));
    if (error)
        endpoint_kill(host);
    else
        wake_at(host, 0);
}

void endpoint_stop(struct host *host)
{
    if (!is_running(host))
        return;
    taps_watch(host);
    tunnel_stop(host->life.tunnel, host->simulation->now);
    host->life.is_stopping = true;
    REQUIRE(host, "tunnel_stop", host->life.held.length == 0);
    for (unsigned i = 0; i < MOST_HOSTS; i++)
        REQUIRE(host, "tunnel_stop", !host->life.ways[i].is_up);
    sender_check_counters(host);
    wake_at(host, 0);
}

void endpoint_kill(struct host *host)
{
    struct life *life = &host->life;

    if (!life->sends)
        return;
    if (life->tunnel) {
        struct tunnel_counters counters = tunnel_counters(life->tunnel);

#define ADD(name) host->simulation->total.name += counters.name;
        TUNNEL_COUNTERS(ADD)
#undef ADD
    }
    srd_device_destroy(life->device);
    tunnel_destroy(life->tunnel);
    REQUIRE(host, "the release of its memory", host->heap.blocks == 0);
    g_hash_table_unref(life->sends);
    g_hash_table_unref(life->receives);
    g_hash_table_unref(life->flows);
    g_queue_clear(&life->held);
    *life = (struct life){0};
}
