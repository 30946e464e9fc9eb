/* The network model under a cluster. Packets never leave the process. Events run in the order of
 * their times and at those times, so that waking late makes no engine retransmit. */
#include "common/address.h"
#include "device/server/memory.h"
#include "identity.h"
#include "network.h"

#include <stdlib.h>

#define LONGEST_LAG (2 * MILLISECOND)

enum {
    EVENTS_AT_A_TIME = 64,
    FIRST_SOURCE_PORT = 49152,
};

/* What a path does without an impairment. A longer delay would be worth a sleep. */
static const struct netem plain_path = {.limit = UINT32_MAX, .delay = MICROSECOND, .gap = 1};

struct host {
    struct srd_device *engine; /* or NULL */
    struct prng prng;
    uint64_t timer; /* the time of its earliest event, or NEVER */
};

struct model_network {
    struct cluster_network base;
    struct network_hooks hooks;
    struct event_queue *events;
    struct fabric *fabric;
    struct identities *identities;
    uint64_t now;
    struct host hosts[MEDIUM_MAX_HOSTS];
    struct srd_datagram datagram;
};

static struct model_network *model_of(struct cluster_network *network)
{
    return (struct model_network *)network;
}

static void *allocate(void *host, size_t size)
{
    (void)host;
    return malloc(size);
}

static void release(void *host, void *block)
{
    (void)host;
    free(block);
}

static uint64_t draw(void *host)
{
    return prng_next(&((struct host *)host)->prng);
}

static struct srd_device *start_engine(struct cluster_network *network, unsigned index,
                                       const struct srd_config *config, GError **error)
{
    struct host *host = &model_of(network)->hosts[index];
    const struct srd_env env = {host, allocate, release, draw, memory_read, memory_write};
    int problem = srd_device_create(config, &env, &host->engine);

    if (problem)
        fail(error, "cannot start a device: %s", g_strerror(problem));
    return host->engine;
}

static void stop_engine(struct cluster_network *network, unsigned host)
{
    g_clear_pointer(&model_of(network)->hosts[host].engine, srd_device_destroy);
}

static void transmit(struct model_network *self, unsigned host, const struct srd_datagram *datagram)
{
    g_autoptr(GBytes) data = g_bytes_new(datagram->bytes, datagram->size);
    struct timed_datagram sent = {
        self->now,
        self->base.addresses[host],
        address_from(datagram->to.ip, sizeof datagram->to.ip, datagram->to.port),
        {datagram->bytes, datagram->size},
        .ecn = (enum ecn_codepoint)datagram->ecn,
    };
    uint64_t identity = identity_of(self->identities, &sent.from, &sent.to, sent.payload);

    sent.from.port = (uint16_t)(FIRST_SOURCE_PORT + datagram->path);
    self->hooks.on_packet(self->hooks.context, &sent);
    fabric_send(self->fabric, self->now,
                &(struct fabric_datagram){host, sent.from.port, sent.to, data, sent.ecn,
                                          .identity = identity});
}

static timed_event_fn on_timer;

static void send_packets(struct cluster_network *network, unsigned index)
{
    struct model_network *self = model_of(network);
    struct host *host = &self->hosts[index];

    if (!host->engine)
        return;
    while (srd_device_output(host->engine, self->now, &self->datagram))
        transmit(self, index, &self->datagram);
    uint64_t deadline = MAX(srd_device_deadline(host->engine), self->now + 1);

    if (deadline >= host->timer)
        return;
    host->timer = deadline;
    event_queue_add(self->events,
                    (struct timed_event){deadline, on_timer, host, .detail = deadline});
}

static void on_timer(void *network, void *subject, uint64_t time)
{
    struct host *host = subject;

    if (time != host->timer)
        return;
    host->timer = NEVER;
    send_packets(network, (unsigned)(host - model_of(network)->hosts));
}

static void on_arrival(void *network, const struct fabric_datagram *arrival)
{
    struct model_network *self = network;
    struct srd_device *engine = self->hosts[arrival->host].engine;
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(arrival->data, &size);

    if (!engine)
        return;
    self->hooks.before_input(self->hooks.context, arrival->host);
    srd_device_input_ecn(engine, self->now, arrival->peer.ip, bytes, size,
                         (enum srd_ecn)arrival->ecn);
    send_packets(network, arrival->host);
}

static uint64_t next_event(struct cluster_network *network)
{
    return event_queue_next(model_of(network)->events);
}

/* A burst may take longer to compute than to happen. The model's clock then lags, but only so far.
 * Beyond that, events run late, which an engine takes for a queue. */
static void run(struct cluster_network *network, uint64_t now)
{
    struct model_network *self = model_of(network);

    for (int i = 0; i < EVENTS_AT_A_TIME && next_event(network) <= now; i++) {
        self->now = MAX(self->now, next_event(network));
        event_queue_run_next(self->events);
    }
    self->now = next_event(network) <= now ? MAX(self->now, now - LONGEST_LAG) : now;
}

/* With switches in the place of the paths, the impairment comes after them. */
static bool set_netem(struct cluster_network *network, struct fabric_location location,
                      const struct netem *netem, GError **error)
{
    struct fabric *fabric = model_of(network)->fabric;

    if (fabric_switches(fabric) && location.part == FABRIC_PATHS) {
        if (location.index != FABRIC_EVERY)
            return fail(error, "a topology has no numbered routes; use 'link' or 'port'");
        location.part = FABRIC_EXTRA;
    }
    fabric_set_netem(fabric, location, netem);
    return true;
}

static bool set_cut(struct cluster_network *network, unsigned host, bool is_cut, GError **error)
{
    (void)error;
    fabric_set_cut(model_of(network)->fabric, host, is_cut);
    return true;
}

static void change_ports(struct cluster_network *network, const struct port_change *change)
{
    switches_change(fabric_switches(model_of(network)->fabric), model_of(network)->now, change);
}

static bool heal(struct cluster_network *network, GError **error)
{
    struct fabric *fabric = model_of(network)->fabric;

    fabric_heal(fabric);
    return set_netem(network, (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY},
                     fabric_switches(fabric) ? NULL : &plain_path, error);
}

static const struct fabric_counts *counts(struct cluster_network *network)
{
    return fabric_counts(model_of(network)->fabric);
}

static void close_network(struct cluster_network *network)
{
    struct model_network *self = model_of(network);

    event_queue_free(self->events);
    fabric_free(self->fabric);
    identities_free(self->identities);
    g_free(self);
}

struct cluster_network *model_network_open(const struct cluster_config *options,
                                           const struct network_hooks *hooks, uint64_t now)
{
    struct model_network *self = g_new0(struct model_network, 1);

    self->base = (struct cluster_network){
        .descriptor = -1,
        .start_engine = start_engine,
        .stop_engine = stop_engine,
        .send = send_packets,
        .run = run,
        .next = next_event,
        .set_netem = set_netem,
        .set_cut = set_cut,
        .change_ports = change_ports,
        .heal = heal,
        .counts = counts,
        .close = close_network,
    };
    /* All devices use one port, so that a peer needs to know only an IP address. */
    for (unsigned i = 0; i < options->devices; i++) {
        const uint8_t ip[] = {127, 64, 0, (uint8_t)(i + 1)};

        self->base.addresses[i] = address_from(ip, sizeof ip, SRD_DEFAULT_PORT);
        self->hosts[i] = (struct host){.prng = {prng_mix(options->seed, i)}, .timer = NEVER};
    }
    self->hooks = *hooks;
    self->now = now;
    self->events = event_queue_new(self);
    self->identities = identities_new();
    self->fabric = fabric_new(&(struct fabric_options){self->events, options->seed, options->paths,
                                                       options->devices, self->base.addresses,
                                                       on_arrival, self, false});
    if (options->topology)
        fabric_add_switches(self->fabric, options->topology, options->ports);
    heal(&self->base, NULL);
    fabric_set_trace(self->fabric,
                     (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY},
                     options->trace);
    return &self->base;
}
