/* The adapter protocol (spec/adapter.md) in terms of the top module's ports. The time stands still
 * while the device is busy, and jumps to its next deadline while it is idle. */
#include "bus.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_AHS = 65535,
    MAX_PATH = 4096,
};

struct shim {
    struct bus bus;
    bool is_recording;
    uint16_t ah_count;
    uint64_t peers[MAX_AHS]; /* srdlab's handle for each AH */
};

static void *open_shim(void)
{
    struct shim *shim = calloc(1, sizeof *shim);

    if (shim)
        shim->bus.model = model_new(&shim->bus.ports);
    return shim;
}

static void close_shim(void *instance)
{
    struct shim *shim = instance;

    model_free(shim->bus.model);
    free(shim);
}

/* Each host of a test has its own file, which goes on across a restart. */
static void record(struct shim *shim, const struct srdlab_address *address,
                   struct srdlab_reply *reply)
{
    static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};
    const char *prefix = getenv("SRDLAB_WAVEFORM");
    char ip[INET6_ADDRSTRLEN];
    char path[MAX_PATH];

    if (!prefix || shim->is_recording)
        return;
    if (memcmp(address->ip, ipv4_prefix, sizeof ipv4_prefix) == 0)
        inet_ntop(AF_INET, address->ip + sizeof ipv4_prefix, ip, sizeof ip);
    else
        inet_ntop(AF_INET6, address->ip, ip, sizeof ip);
    shim->is_recording =
        snprintf(path, sizeof path, "%s.%s-%d.vcd", prefix, ip, address->port) < MAX_PATH &&
        model_record(shim->bus.model, path);
    if (!shim->is_recording)
        reply->error = "cannot create the waveform that SRDLAB_WAVEFORM names";
}

/* The ports have the timers in the order of the struct, and the host is little-endian. */
static void reset(struct shim *shim, const struct srdlab_timers *wanted, uint64_t seed,
                  struct srdlab_reply *reply)
{
    const struct ports *ports = &shim->bus.ports;

    memcpy(ports->wanted_timers, wanted, sizeof *wanted);
    *ports->seed = seed;
    shim->ah_count = 0;
    bus_reset(&shim->bus, seed);
    bus_run_until_idle(&shim->bus);
    memcpy(&reply->timers, ports->timers, sizeof reply->timers);
}

static void configure(struct shim *shim, const struct srdlab_request *request,
                      struct srdlab_reply *reply)
{
    const struct ports *ports = &shim->bus.ports;

    record(shim, &request->address, reply);
    *ports->service_port = request->address.port;
    *ports->mtu = (uint16_t)request->mtu;
    *ports->qkey = (uint32_t)request->qkey;
    reset(shim, &request->timers, request->seed, reply);
    reply->number = *ports->qp_number;
}

static void create_ah(struct shim *shim, const struct srdlab_request *request,
                      struct srdlab_reply *reply)
{
    const struct ports *ports = &shim->bus.ports;

    if (shim->ah_count == *ports->max_ahs) {
        reply->error = "the device has no room for another AH";
        return;
    }
    *ports->ah_index = shim->ah_count;
    shim->peers[shim->ah_count++] = request->peer;
    bus_set_ip(ports->ah_ip, &request->address);
    *ports->ah_port = request->address.port;
    *ports->ah_valid = 1;
    bus_cycle(&shim->bus, NULL);
    *ports->ah_valid = 0;
}

static void post_send(struct shim *shim, const struct srdlab_request *request,
                      struct srdlab_reply *reply)
{
    const struct ports *ports = &shim->bus.ports;
    uint16_t ah = 0;

    while (ah < shim->ah_count && shim->peers[ah] != request->peer)
        ah++;
    if (ah == shim->ah_count) {
        reply->error = "no AH has that handle";
        return;
    }
    *ports->wr_id = request->id;
    *ports->wr_ah = ah;
    *ports->wr_dest_qp = (uint16_t)request->dest_qp;
    *ports->wr_qkey = (uint32_t)request->qkey;
    *ports->wr_valid = 1;
    while (!reply->again && !bus_cycle(&shim->bus, ports->wr_ready))
        reply->again = *ports->idle && !*ports->wr_ready;
    *ports->wr_valid = 0;
    if (!reply->again)
        bus_write(&shim->bus, &ports->payload, request->data);
}

static void advance(struct bus *bus, uint64_t until, struct srdlab_reply *reply)
{
    const struct ports *ports = &bus->ports;

    bus_run_until_idle(bus);
    while (bus->events == 0 && *ports->now < until) {
        bus_begin(bus, *ports->next_deadline < until ? *ports->next_deadline : until, reply);
        bus_run_until_idle(bus);
    }
    reply->now = *ports->now;
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct shim *shim = instance;
    struct bus *bus = &shim->bus;

    bus_begin(bus, request->op == SRDLAB_HELLO ? 0 : request->now, reply);
    switch (request->op) {
    case SRDLAB_HELLO:
        reply->protocol = SRDLAB_PROTOCOL;
        reply->name = model_name;
        reset(shim, &(struct srdlab_timers){0}, 0, reply);
        return;
    case SRDLAB_RESET: /* the `configure` that follows resets the device */
        return;
    case SRDLAB_CONFIGURE:
        configure(shim, request, reply);
        break;
    case SRDLAB_CONNECT:
        create_ah(shim, request, reply);
        break;
    case SRDLAB_SEND:
        post_send(shim, request, reply);
        break;
    case SRDLAB_PACKET:
        bus_set_ip(bus->ports.rx_ip, &request->address);
        bus_write(bus, &bus->ports.rx, request->data);
        break;
    case SRDLAB_ADVANCE:
        advance(bus, request->until, reply);
        break;
    default:
        reply->error = "the shim has no ports for that operation";
    }
    bus_run_until_idle(bus);
    reply->next =
        *bus->ports.next_deadline < SRDLAB_NEVER ? *bus->ports.next_deadline : SRDLAB_NEVER;
}

__attribute__((visibility("default")))
const struct srdlab_plugin srdlab_plugin = {SRDLAB_PROTOCOL, open_shim, call, close_shim};
