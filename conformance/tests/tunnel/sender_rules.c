/* What an endpoint may post, and what it may send as plain IP. */
#include "simulation.h"

#include <string.h>

struct send {
    struct way *way;
    struct packet *packet;
    uint32_t padding; /* Of a PROBE. */
};

static void *key_of(uint64_t number)
{
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr) */
}

struct packet *identify(struct host *host, const uint8_t *bytes, size_t size, const char *rule)
{
    static uint8_t original[IP_MAX_SIZE];

    REQUIRE(host, rule, plan_id_of(bytes) < host->simulation->packet_count);
    struct packet *packet = &host->simulation->packets[plan_id_of(bytes)];

    if (!packet->is_posted && packet->plan.ecn != SRD_NOT_ECT && packet->plan.ecn != SRD_CE &&
        plan_ecn_of(bytes) == SRD_CE) {
        packet->plan.ecn = SRD_CE;
        host->life.marked++;
    }
    REQUIRE(host, rule, plan_build(&packet->plan, original) == size);
    REQUIRE(host, rule, memcmp(original, bytes, size) == 0);
    return packet;
}

void sender_saw_bypass(void *context, const uint8_t *bytes, size_t size)
{
    struct host *host = context;
    struct packet *packet = identify(host, bytes, size, "SRD-TUN-4");

    REQUIRE(host, "SRD-TUN-6", !packet->is_posted && !packet->is_bypassed);
    packet->is_bypassed = true;
    host->life.bypassed++;
}

static uint32_t own_mtu(const struct host *host)
{
    return MIN(host->mtu - (host->simulation->is_ipv4 ? 84 : 104), SRD_MAX_SEND - MESSAGE_HEADER);
}

static uint64_t flow_of(const struct packet *packet)
{
    const struct packet_plan *plan = &packet->plan;

    return (uint64_t)plan->source.port << 32 | (uint64_t)plan->destination.port << 16 |
           (uint64_t)plan->protocol << 8 | packet->to;
}

static struct stream *stream_of(struct host *host, const struct packet *packet,
                                const struct message *message)
{
    void *key = key_of((uint64_t)message->flow << 16 | host->number << 8 | packet->to);
    struct stream *stream = g_hash_table_lookup(host->simulation->streams, key);

    if (stream)
        return stream;
    stream = g_new0(struct stream, 1);
    *stream = (struct stream){packet, .next_posted = message->sequence};
    g_hash_table_insert(host->simulation->streams, key, stream);
    return stream;
}

static void check_order(struct host *host, struct packet *packet, const struct message *message)
{
    struct stream *stream = stream_of(host, packet, message);
    void *flow = key_of(flow_of(packet));
    const struct packet *previous = g_hash_table_lookup(host->life.flows, flow);

    REQUIRE(host, "SRD-TUN-8", flow_of(stream->first) == flow_of(packet));
    REQUIRE(host, "SRD-TUN-7", message->sequence == stream->next_posted);
    REQUIRE(host, "SRD-TUN-7", !previous || previous < packet);
    REQUIRE(host, "SRD-TUN-7",
            !previous || previous->stream == stream ||
                host->simulation->now - previous->offered_at >= 2 * SRD_SECOND);
    packet->stream = stream;
    packet->sequence = stream->next_posted++;
    g_hash_table_insert(host->life.flows, flow, packet);
    g_queue_push_tail(&stream->pending, packet);
    while (!((struct packet *)g_queue_peek_head(&stream->pending))->is_pending)
        g_queue_pop_head(&stream->pending);
    const struct packet *floor = g_queue_peek_head(&stream->pending);

    REQUIRE(host, "SRD-TUN-9", message->sequence - message->lag == floor->sequence);
}

static void check_inner(struct host *host, const struct send *send, const struct message *message)
{
    struct packet *packet = send->packet;
    const struct packet_plan *plan = &packet->plan;
    const struct way *way = send->way;
    uint8_t mode = host->life.config.mode;
    bool is_udp = plan->protocol == IP_UDP;

    REQUIRE(host, "SRD-TUN-2", plan->is_ipv4 == host->simulation->is_ipv4);
    REQUIRE(host, "SRD-TUN-2", ip_equal(&plan->source, &host->address));
    REQUIRE(host, "SRD-TUN-2", way == &host->life.ways[packet->to]);
    REQUIRE(host, "SRD-TUN-4", way->proven_mtu == MIN(own_mtu(host), way->hello.mtu));
    REQUIRE(host, "SRD-TUN-4", plan_headers(plan) + plan->payload <= way->proven_mtu);
    REQUIRE(host, "SRD-TUN-4", !is_udp || mode & way->hello.mode & MODE_UDP);
    REQUIRE(host, "SRD-TUN-6", !packet->is_posted && !packet->is_bypassed);
    REQUIRE(host, "SRD-TUN-13", host->simulation->now - packet->offered_at <= SRD_SECOND);
    REQUIRE(host, "the mode",
            (message->type == MESSAGE_UNORDERED) == (is_udp && mode & MODE_UDP_UNORDERED));
    packet->is_posted = true;
    packet->is_pending = true;
    host->life.expected.ena_srd_tx_pkts++;
    if (message->type == MESSAGE_ORDERED)
        check_order(host, packet, message);
}

static struct message check_form(struct host *host, const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[SRD_MAX_SEND];
    uint8_t canonical[MESSAGE_HEADER];
    struct message message;

    REQUIRE(host, "SRD-TUN-1", message_decode(bytes, size, &message) == NULL);
    message_encode(&message, canonical);
    REQUIRE(host, "SRD-TUN-1", memcmp(bytes, canonical, sizeof canonical) == 0);
    REQUIRE(host, "SRD-TUN-1",
            message.type >= MESSAGE_ORDERED ||
                memcmp(bytes + MESSAGE_HEADER, zeros, size - MESSAGE_HEADER) == 0);
    REQUIRE(host, "the HELLO",
            message.type != MESSAGE_HELLO ||
                (message.mtu == own_mtu(host) && message.mode == host->life.config.mode));
    return message;
}

void sender_saw_post(struct host *host, const struct srd_send_wr *request)
{
    const uint8_t *bytes =
        request->sge_count ? key_of(request->sges->address) : request->inline_data;
    size_t size = request->sge_count ? request->sges->length : request->inline_size;
    struct message message = check_form(host, bytes, size);
    struct send *send = g_new0(struct send, 1);

    g_hash_table_insert(host->life.sends, key_of(request->id), send);
    for (send->way = host->life.ways; send->way->ah != request->ah;)
        send->way++;
    if (send->way->pending++ == 0)
        send->way->last_progress = host->simulation->now;
    if (message.type == MESSAGE_PROBE)
        send->padding = (uint32_t)(size - MESSAGE_HEADER);
    if (message.type < MESSAGE_ORDERED)
        return;
    send->packet = identify(host, bytes + MESSAGE_HEADER, size - MESSAGE_HEADER, "SRD-TUN-10");
    check_inner(host, send, &message);
}

void sender_saw_completion(struct host *host, const struct srd_completion *completion)
{
    const struct send *send = g_hash_table_lookup(host->life.sends, key_of(completion->id));
    bool has_failed = completion->status != SRD_SUCCESS;

    send->way->pending--;
    send->way->last_progress = host->simulation->now;
    if (has_failed || send->padding > 0)
        send->way->proven_mtu = has_failed ? 0 : send->padding;
    if (send->packet) {
        send->packet->is_pending = false;
        host->life.expected.tx_failed += has_failed;
    }
    g_hash_table_remove(host->life.sends, key_of(completion->id));
}

void sender_check_times(const struct host *host)
{
    for (const struct way *way = host->life.ways; way < host->life.ways + MOST_HOSTS; way++) {
        srd_time silence = host->simulation->now - MAX(way->last_progress, host->stalled_until);

        REQUIRE(host, "SRD-TUN-5", !way->is_up || way->pending == 0 || silence <= SRD_SECOND);
    }
}

void sender_check_counters(const struct host *host)
{
    const struct life *life = &host->life;
    struct tunnel_counters shown = tunnel_counters(life->tunnel);
    uint64_t taken = shown.ena_srd_tx_pkts + shown.queue_dropped;
    uint64_t plain = shown.plain_too_large + shown.plain_no_room + shown.plain_peer_down;

    REQUIRE(host, "the counters", shown.ena_srd_tx_pkts == life->expected.ena_srd_tx_pkts);
    REQUIRE(host, "the counters", shown.tx_failed == life->expected.tx_failed);
    REQUIRE(host, "the counters", shown.queue_marked >= life->marked);
    REQUIRE(host, "the counters", life->offered == taken + life->bypassed);
    REQUIRE(host, "the counters", shown.ena_srd_eligible_tx_pkts == taken + plain);
}
