/* Creates a device and drives it. Every datagram enters through srd_device_input and leaves through
 * srd_device_output, which also runs the timers. */
#include "objects/config.h"
#include "support/number.h"
#include "transport/ack.h"
#include "transport/address_handle.h"
#include "transport/invariants.h"
#include "transport/lifecycle.h"
#include "transport/receive.h"
#include "transport/reply.h"
#include "transport/responder.h"
#include "transport/rnr.h"
#include "transport/transmit.h"
#include "transport/ud.h"
#include "transport/verdict.h"

#include <errno.h>
#include <string.h>

#define TRIM_PERIOD SRD_SECOND

/* The bytes of the IP and UDP headers. */
enum {
    UDP_IPV4_OVERHEAD = 28,
    UDP_IPV6_OVERHEAD = 48,
};

/* Where packets with a payload come from. */
enum source {
    CONTEXTS,
    RESPONSES,
    DATAGRAMS,
    RESPONDER,
    SOURCES
};

static void trim(void *owner, struct srd_timer *timer)
{
    struct srd_device *device = owner;

    (void)timer;
    srd_pool_trim(&device->pool);
}

static const struct srd_address *peer_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct srd_peer, entry)->address;
}

static const struct srd_address *ah_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct srd_ah, by_address)->peer->address;
}

static const struct srd_address *outbound_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct srd_outbound, entry)->peer->address;
}

static const struct srd_address *inbound_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct srd_inbound, by_token)->address;
}

static const struct srd_address *opening_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct srd_inbound, by_nonce)->address;
}

static void init_tables(struct srd_device *device)
{
    uint64_t secret = device->env.random(device->env.context);
    struct srd_pool *pool = &device->pool;

    srd_table_init(&device->qps, pool, secret, NULL);
    srd_table_init(&device->regions, pool, secret, NULL);
    srd_table_init(&device->ahs, pool, secret, NULL);
    srd_table_init(&device->ahs_by_address, pool, secret, ah_address);
    srd_table_init(&device->peers, pool, secret, peer_address);
    srd_table_init(&device->flows, pool, secret, NULL);
    srd_table_init(&device->rnr_queues, pool, secret, srd_rnr_queue_address);
    srd_table_init(&device->outbound, pool, secret, outbound_address);
    srd_table_init(&device->inbound, pool, secret, inbound_address);
    srd_table_init(&device->openings, pool, secret, opening_address);
}

static void init_containers(struct srd_device *device)
{
    struct srd_list *lists[] = {
        &device->half_open, &device->handshakes, &device->acks,      &device->responses,
        &device->ready,     &device->ud_wrs,     &device->full_acks, &device->responder.replies,
    };

    srd_pool_init(&device->pool, &device->env);
    srd_wheel_init(&device->wheel);
    init_tables(device);
    for (size_t i = 0; i < sizeof lists / sizeof(void *); i++)
        srd_list_init(lists[i]);
}

int srd_device_create(const struct srd_config *config, const struct srd_env *env,
                      struct srd_device **device)
{
    if (srd_config_problem(config))
        return EINVAL;
    if (!env->allocate || !env->release || !env->random || !env->read || !env->write)
        return EINVAL;
    struct srd_device *created = env->allocate(env->context, sizeof *created);
    uint32_t overhead =
        srd_address_is_ipv4(&config->address) ? UDP_IPV4_OVERHEAD : UDP_IPV6_OVERHEAD;

    if (!created)
        return ENOMEM;
    memset(created, 0, sizeof *created);
    created->config = srd_config_upgraded(config);
    created->api_version = config->api_version;
    created->env = *env;
    created->max_packet = (uint32_t)srd_min(config->mtu - overhead, SRD_MAX_PACKET);
    created->prng = env->random(env->context);
    init_containers(created);
    srd_responder_init(created);
    srd_timer_init(&created->trim, trim);
    *device = created;
    return 0;
}

void srd_device_destroy(struct srd_device *device)
{
    if (!device)
        return;
    srd_invariants_check(device);
    srd_pool_clear(&device->pool);
    device->env.release(device->env.context, device);
}

const struct srd_counters *srd_device_counters(const struct srd_device *device)
{
    return &device->counters;
}

void srd_device_set_trace(struct srd_device *device, srd_trace_fn *callback, void *context)
{
    device->trace = callback;
    device->trace_context = context;
}

uint64_t srd_device_completions(const struct srd_device *device)
{
    return device->completions;
}

/* Input */

/* Returns false if the packet was dropped or ignored. */
static bool dispatch(struct srd_device *device, const struct srd_address *from,
                     const struct srd_packet *packet)
{
    switch (packet->type) {
    case SRD_TYPE_OPEN:
        return srd_responder_on_open(device, from, packet) ||
               srd_receive_open(device, from, packet);
    case SRD_TYPE_SEND:
    case SRD_TYPE_WRITE:
    case SRD_TYPE_READ:
        return srd_receive_data(device, from, packet);
    case SRD_TYPE_GRANT:
        return srd_lifecycle_on_grant(device, from, packet);
    case SRD_TYPE_RESET:
        return srd_lifecycle_on_reset(device, from, packet);
    case SRD_TYPE_ACK:
    case SRD_TYPE_RESPONSE:
        return srd_verdict_on_reply(device, from, packet);
    case SRD_TYPE_UD:
        return srd_ud_on_packet(device, from, packet);
    case SRD_TYPE_STATELESS_WRITE:
    case SRD_TYPE_STATELESS_READ:
    case SRD_TYPE_PROBE:
        return srd_responder_on_request(device, from, packet);
    case SRD_TYPE_STATELESS_REPLY:
    case SRD_TYPE_CLOCK:
        return srd_verdict_on_stateless_reply(device, from, packet);
    }
    return false;
}

void srd_device_input(struct srd_device *device, srd_time now, const uint8_t from_ip[16],
                      const uint8_t *datagram, size_t size)
{
    srd_device_input_ecn(device, now, from_ip, datagram, size, SRD_NOT_ECT);
}

void srd_device_input_ecn(struct srd_device *device, srd_time now, const uint8_t from_ip[16],
                          const uint8_t *datagram, size_t size, enum srd_ecn ecn)
{
    struct srd_packet packet;
    struct srd_address from;

    srd_invariants_sample(device);
    device->counters.rx_pkts++;
    device->counters.rx_bytes += size;
    if (srd_packet_decode(datagram, size, &packet) != SRD_WELL_FORMED) {
        device->counters.rx_drops++; /* SRD-PKT-5, SRD-PKT-6 */
        return;
    }
    /* Timers wait for srd_device_output: an owner that was held up should first hand over the
     * replies that arrived meanwhile. */
    device->now = srd_max(device->now, now);
    memcpy(from.ip, from_ip, sizeof from.ip);
    from.port = packet.service_port; /* SRD-PKT-7 */
    packet.ecn = (uint8_t)ecn;
    if (!dispatch(device, &from, &packet))
        device->counters.rx_drops++;
}

/* Output */

static void run_timers(struct srd_device *device, srd_time now)
{
    struct srd_timer *timer;

    device->now = srd_max(device->now, now);
    while ((timer = srd_wheel_expire(&device->wheel, device->now)))
        timer->fire(device, timer);
}

static bool output_from(struct srd_device *device, enum source source,
                        struct srd_datagram *datagram)
{
    switch (source) {
    case CONTEXTS:
        return !srd_list_empty(&device->ready) && srd_transmit_next(device, datagram);
    case RESPONSES:
        return !srd_list_empty(&device->responses) && srd_reply_next_response(device, datagram);
    case DATAGRAMS:
        return !srd_list_empty(&device->ud_wrs) && srd_ud_next(device, datagram);
    default:
        return !srd_list_empty(&device->responder.replies) && srd_responder_next(device, datagram);
    }
}

/* The sources of payload are served round robin, so that none starves another. */
static bool output_payload(struct srd_device *device, struct srd_datagram *datagram)
{
    for (unsigned i = 0; i < SOURCES; i++) {
        device->turn = (device->turn + 1) % SOURCES;
        if (output_from(device, device->turn, datagram))
            return true;
    }
    return false;
}

bool srd_device_output(struct srd_device *device, srd_time now, struct srd_datagram *datagram)
{
    srd_invariants_sample(device);
    run_timers(device, now);
    /* Control packets have strict priority, since the peer's progress depends on them. */
    if (srd_reply_next_handshake(device, datagram) || srd_ack_next(device, datagram) ||
        output_payload(device, datagram))
        return true;
    if (device->pool.free_count > 0 && !srd_timer_is_set(&device->trim))
        srd_timer_set(&device->wheel, &device->trim, device->now + TRIM_PERIOD);
    return false;
}

srd_time srd_device_deadline(const struct srd_device *device)
{
    return srd_min(srd_wheel_next(&device->wheel), srd_ack_deadline(device));
}
