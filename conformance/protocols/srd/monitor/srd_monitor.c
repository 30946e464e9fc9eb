#include "srd_monitor.h"

#include "counters.h"
#include "deliveries.h"
#include "extension_checks.h"
#include "packet_checks.h"
#include "packet_name.h"
#include "receiver.h"
#include "resources.h"
#include "responder.h"
#include "send_wrs.h"
#include "sender.h"
#include "sequence.h"
#include "verdicts.h"
#include "wr.h"
#include "wr_index.h"
#include "wr_packets.h"

#include <string.h>

enum {
    /* Past this a host's state is dropped, and what depends on it is no longer checkable. */
    MAX_CONTEXTS = 1 << 18,
    FIRST_UNPRIVILEGED_PORT = 1024,
};

struct srd_monitor {
    struct monitor base;
    struct check_log *log;
    GPtrArray *hosts; /* by host; NULL until it is configured */
};

static void open_state(struct host_state *host)
{
    host->deadlines = event_queue_new(host);
    host->resources = resources_new();
    host->deliveries = deliveries_new();
    host->receiver = receiver_new();
    host->responder = responder_new();
    host->sender = sender_new();
    host->wrs = wr_table_new();
    host->wr_index = wr_index_new();
}

static void close_state(struct host_state *host)
{
    event_queue_free(host->deadlines);
    wr_index_free(host->wr_index);
    g_hash_table_unref(host->wrs);
    sender_free(host->sender);
    responder_free(host->responder);
    receiver_free(host->receiver);
    deliveries_free(host->deliveries);
    resources_free(host->resources);
}

static void free_host(void *pointer)
{
    struct host_state *host = pointer;

    if (!host)
        return;
    close_state(host);
    g_hash_table_unref(host->used_values);
    g_free(host);
}

static void free_monitor(struct monitor *base)
{
    struct srd_monitor *monitor = (struct srd_monitor *)base;

    g_ptr_array_unref(monitor->hosts);
    g_free(monitor);
}

static void check_timer(struct host_state *host, const char *name, uint64_t value, uint64_t least,
                        uint64_t most)
{
    CHECK_ALONE(&host->checker, "SRD-TIME-1", value >= least && value <= most,
                "declared %s as %s, which is not between %s and %s", name, TIME(value), TIME(least),
                TIME(most));
}

static void check_timers(struct host_state *host, const struct srdlab_timers *timers)
{
    uint64_t quarter_rto = timers->rto_max / 4;

    check_timer(host, "deadline", timers->deadline, 100 * MILLISECOND, 60 * SECOND);
    check_timer(host, "idle", timers->idle, 2 * timers->deadline, 3600 * SECOND);
    check_timer(host, "rto_max", timers->rto_max, MILLISECOND, timers->deadline / 16);
    check_timer(host, "ack_delay", timers->ack_delay, 0, MIN(10 * MILLISECOND, quarter_rto));
    check_timer(host, "rnr_min", timers->rnr_min, 10 * MICROSECOND, timers->rnr_max);
    check_timer(host, "rnr_max", timers->rnr_max, timers->rnr_min, SECOND);
    check_timer(host, "latency", timers->latency, 0, quarter_rto);
}

static void start(struct srd_monitor *monitor, const struct event *event)
{
    struct host_state *host = g_new0(struct host_state, 1);
    struct host_state *before = monitor->hosts->pdata[event->host];

    host->checker.log = monitor->log;
    host->checker.host = event->host;
    host->checker.visibility = event->visibility;
    host->checker.address = event->request->address;
    host->max_packet = address_udp_room(&host->checker.address, event->request->mtu);
    host->timers = event->reply->timers;
    host->capabilities = event->reply->capabilities;
    host->extensions = event->reply->extensions;
    host->checker.now = event->latest;
    host->used_values = before ? g_hash_table_ref(before->used_values) : key_table_new(g_free);
    open_state(host);
    free_host(before);
    monitor->hosts->pdata[event->host] = host;
    check_timers(host, &host->timers);
}

/* A requester knows the responder's packets, even if it does not serve the extension itself. */
static const char *decode_as_host(const struct host_state *host, struct srdlab_bytes datagram,
                                  struct wire_packet *packet)
{
    const char *problem =
        wire_decode_with(datagram, host->extensions | host_sender_extensions(host), packet);

    if (!problem && wire_is_request(packet->type) && !(host->extensions & EXTENSION_STATELESS))
        return "type";
    return problem;
}

/* False if the host has to drop it. */
static bool decode_arrival(struct host_state *host, const struct srdlab_request *request,
                           struct wire_packet *packet)
{
    const char *problem = decode_as_host(host, request->data, packet);
    struct srdlab_address source = request->address;

    source.port = 0;
    if (extensions_hide_packet(host, source, request->data, problem))
        host->checker.visibility = VISIBLE_NOTHING;
    if (!problem)
        return true;
    const char *rule = strcmp(problem, "type") == 0 ? "SRD-EXT-3" : "SRD-PKT-5";

    bool is_sure = request->data.size <= WIRE_LEAST_MAX_PACKET;

    host->malformed += is_sure;
    counters_settle(host, RX_DROPS, is_sure ? 1 : 0, true);
    checker_count(&host->checker, rule, VISIBLE_PACKETS);
    host_should_ignore(host, rule);
    return false;
}

/* A device may lose a packet that is longer than it offers to take. */
static void count_arrival(struct host_state *host, uint64_t size)
{
    bool is_sure = size <= WIRE_LEAST_MAX_PACKET;

    counters_add_between(host, RX_PKTS, is_sure, 1);
    counters_add_between(host, RX_BYTES, is_sure ? size : 0, size);
    counters_add_between(host, RX_DROPS, 0, 1);
}

static void dispatch_arrival(struct host_state *host, const struct host_packet *decoded)
{
    switch (decoded->packet.type) {
    case WIRE_OPEN:
        receiver_on_open(host, decoded);
        break;
    case WIRE_GRANT:
        sender_on_grant(host, decoded);
        break;
    case WIRE_RESET:
        sequence_on_reset(host, decoded);
        break;
    case WIRE_ACK:
    case WIRE_RESPONSE:
    case WIRE_STATELESS_REPLY:
        sequence_on_answer(host, decoded);
        break;
    case WIRE_CLOCK:
        sequence_on_clock(host, decoded);
        break;
    case WIRE_STATELESS_WRITE:
    case WIRE_STATELESS_READ:
    case WIRE_PROBE:
        responder_on_request(host, decoded);
        break;
    case WIRE_UD:
        deliveries_on_datagram(host, decoded);
        break;
    default:
        verdicts_on_data(host, decoded);
    }
}

static void on_arrival(struct host_state *host, const struct srdlab_request *request)
{
    struct host_packet decoded = {.peer = request->address,
                                  .port = request->address.port,
                                  .ecn = ecn_from_bits(request->ecn)};
    uint64_t stateless = (host->extensions | host_sender_extensions(host)) & EXTENSION_STATELESS;

    count_arrival(host, request->data.size);
    if (!decode_arrival(host, request, &decoded.packet))
        return;
    extensions_infer(host, &decoded.packet);
    if (decoded.port < FIRST_UNPRIVILEGED_PORT && decoded.port != decoded.packet.f[F_SERVICE_PORT])
        decoded.allowing_rule = "SRD-PKT-7";
    if (!wire_keeps_to(request->data, &decoded.packet, stateless))
        decoded.allowing_rule = wire_has_longer_header(&decoded.packet) ? "SRD-EXT-2" : "SRD-EXT-1";
    host->ignored_by = NULL;
    decoded.peer.port = (uint16_t)decoded.packet.f[F_SERVICE_PORT];
    dispatch_arrival(host, &decoded);
}

/* False if it cannot be read. */
static bool decode_and_check(struct host_state *host, struct srdlab_bytes datagram,
                             struct host_packet *decoded)
{
    const char *problem = wire_decode_with(
        datagram, host->extensions | host_sender_extensions(host), &decoded->packet);
    const uint64_t *f = decoded->packet.f;

    if (extensions_hide_packet(host, decoded->peer, datagram, problem)) {
        host->checker.visibility = VISIBLE_NOTHING;
        checker_cannot_check(&host->checker, "SRD-PKT-1");
        return false;
    }
    if (!problem)
        extensions_infer(host, &decoded->packet);
    if (!packet_check_format(&host->checker, datagram, problem, &decoded->packet,
                             problem ? 0 : extensions_allowed_in(host, decoded->packet.type)))
        return false;
    extensions_check_sent(host, datagram, decoded);
    CHECK_ALONE(&host->checker, "SRD-PKT-3", f[F_SERVICE_PORT] == host->checker.address.port,
                "gave its service port as %" PRIu64 " in %s, but it is %u", f[F_SERVICE_PORT],
                SENT(host, decoded), host->checker.address.port);
    CHECK_ALONE(&host->checker, "SRD-PKT-4", datagram.size <= host->max_packet,
                "sent %zu bytes as %s, and its MTU leaves room for %" PRIu64, datagram.size,
                SENT(host, decoded), host->max_packet);
    return true;
}

static void dispatch_sent(struct host_state *host, const struct host_packet *decoded)
{
    switch (decoded->packet.type) {
    case WIRE_OPEN:
        sender_sent_open(host, decoded);
        break;
    case WIRE_GRANT:
        receiver_sent_grant(host, decoded);
        break;
    case WIRE_RESET:
        if (!responder_sent_reset(host, decoded))
            receiver_sent_reset(host, decoded);
        break;
    case WIRE_STATELESS_REPLY:
    case WIRE_CLOCK:
        responder_sent_reply(host, decoded);
        break;
    case WIRE_PROBE:
        sequence_sent_probe(host, decoded);
        break;
    case WIRE_ACK:
    case WIRE_RESPONSE:
        verdicts_sent(host, decoded);
        break;
    case WIRE_UD:
        wr_packets_sent_datagram(host, decoded);
        break;
    default:
        sequence_sent(host, decoded);
    }
}

static void on_sent(struct host_state *host, const struct srdlab_event *output)
{
    struct host_packet decoded = {
        .peer = output->address, .port = output->source_port, .ecn = ecn_from_bits(output->ecn)};

    counters_add(host, TX_PKTS, 1);
    counters_add(host, TX_BYTES, output->data.size);
    if (decode_and_check(host, output->data, &decoded))
        dispatch_sent(host, &decoded);
}

static void on_output(struct host_state *host, const struct srdlab_event *output)
{
    if (output->event == SRDLAB_SENT)
        on_sent(host, output);
    else if (output->event == SRDLAB_COMPLETED)
        send_wrs_on_completed(host, output);
    else
        deliveries_on_received(host, output);
}

static void on_call(struct host_state *host, const struct event *event)
{
    if (event->request->op == SRDLAB_PACKET) {
        on_arrival(host, event->request);
        return;
    }
    if (event->request->op == SRDLAB_COUNTER)
        counters_check(host, event->request->name, event->reply->value);
    host->has_starved |= event->request->op == SRDLAB_STARVE && event->request->count > 0;
    resources_on_call(host, event->request, event->reply);
    send_wrs_on_call(host, event->request);
}

static void pass_time(struct host_state *host, const struct event *event)
{
    host->slack = MAX(host->slack, host->timers.latency + event->latest - event->earliest);
    host->checker.frame = 0;
    while (event_queue_next(host->deadlines) < event->earliest) {
        host->checker.now = MAX(host->checker.now, event_queue_next(host->deadlines));
        event_queue_run_next(host->deadlines);
    }
    host->checker.now = event->latest;
    host->checker.frame = event->frame;
}

static void feed(struct monitor *base, const struct event *event)
{
    struct srd_monitor *monitor = (struct srd_monitor *)base;

    if (event->host >= monitor->hosts->len)
        g_ptr_array_set_size(monitor->hosts, (int)event->host + 1);
    if (event->request && event->request->op == SRDLAB_CONFIGURE)
        start(monitor, event);
    struct host_state *host = monitor->hosts->pdata[event->host];

    g_return_if_fail(host);
    host->checker.visibility &= event->visibility;
    pass_time(host, event);
    if (event->request)
        on_call(host, event);
    else if (event->output)
        on_output(host, event->output);
    if (receiver_size(host->receiver) + responder_size(host->responder) +
            sender_size(host->sender) >
        MAX_CONTEXTS) {
        close_state(host);
        open_state(host);
        host->checker.visibility = VISIBLE_NOTHING;
    }
}

struct monitor *srd_monitor_new(struct check_log *log)
{
    struct srd_monitor *monitor = g_new0(struct srd_monitor, 1);

    monitor->base = (struct monitor){.feed = feed, .free = free_monitor};
    monitor->log = log;
    monitor->hosts = g_ptr_array_new_with_free_func(free_host);
    return &monitor->base;
}
