/* What an endpoint has to deliver, hold and discard. */
#include "simulation.h"

static bool is_before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

/* Each of these is to be refused (SRD-TUN-3). */
static void forge(struct host *host, struct srd_completion *completion, uint8_t *bytes)
{
    struct simulation *simulation = host->simulation;
    struct packet_plan plan = {completion->source, host->address, simulation->is_ipv4, IP_TCP,
                               .id = MOST_PACKETS};
    uint64_t flaw = draw(simulation, 7);

    plan.source.ip[15] ^= flaw == 0;
    plan.destination.ip[15] ^= flaw == 1;
    plan.is_ipv4 ^= flaw == 2;
    completion->source.port ^= flaw == 3;
    completion->has_immediate = flaw == 4;
    completion->opcode = flaw == 5 ? SRD_OP_RECV_WRITE : SRD_OP_RECV;
    message_encode(&(struct message){.type = MESSAGE_ORDERED}, bytes);
    completion->length =
        (uint32_t)(MESSAGE_HEADER + plan_build(&plan, bytes + MESSAGE_HEADER) - (flaw == 6));
    host->life.expected.rx_refused++;
}

static void on_ordered(struct host *host, struct packet *packet, uint32_t floor)
{
    struct life *life = &host->life;
    struct stream *stream = packet->stream;

    if (stream->receiver_life != host->lives) {
        stream->receiver_life = host->lives;
        stream->awaited = floor;
        stream->is_forgotten = false;
        life->streams_seen++;
    } else if (host->simulation->now - stream->last_arrival >= 4 * SRD_SECOND) {
        stream->was_idle |= is_before(floor, stream->awaited);
    }
    stream->last_arrival = host->simulation->now;
    life->is_arrival_late = is_before(packet->sequence, stream->awaited);
    if (is_before(stream->awaited, floor))
        stream->awaited = floor;
}

void receiver_saw_completion(struct host *host, struct srd_completion *completion, uint8_t *bytes)
{
    struct life *life = &host->life;
    struct message message;

    if (completion->status != SRD_SUCCESS) {
        life->expected.rx_refused++;
        return;
    }
    REQUIRE(host, "SRD-TUN-1", message_decode(bytes, completion->length, &message) == NULL);
    if (message.type == MESSAGE_HELLO)
        life->ways[host_at(&completion->source)].hello = message;
    if (message.type == MESSAGE_PROBE && draw(host->simulation, 4) == 0)
        forge(host, completion, bytes);
    if (message.type < MESSAGE_ORDERED)
        return;
    if (message.inner.protocol == IP_UDP && !(life->config.mode & MODE_UDP)) {
        life->expected.rx_refused++;
        return;
    }
    life->arrival = &host->simulation->packets[plan_id_of(bytes + MESSAGE_HEADER)];
    REQUIRE(host, "SRD-TUN-6", life->arrival->arrived_at == SRD_NEVER);
    life->arrival->arrived_at = host->simulation->now;
    const struct tunnel_peer *peer = tunnel_find(life->tunnel, &completion->source);

    life->longest_rtt = MAX(life->longest_rtt, peer ? peer->rtt : 0);
    life->failures_before = host->heap.failures;
    g_queue_push_tail(&life->held, life->arrival);
    if (message.type == MESSAGE_ORDERED)
        on_ordered(host, life->arrival, message.sequence - message.lag);
}

/* The spec promises less for a flow that has lost its place in the table. */
static bool may_be_forgotten(const struct host *host, const struct stream *stream)
{
    return stream->is_forgotten || host->life.streams_seen > host->life.config.max_flows;
}

void receiver_saw_delivery(void *context, const uint8_t *bytes, size_t size)
{
    struct host *host = context;

    REQUIRE(host, "SRD-TUN-3", plan_id_of(bytes) != MOST_PACKETS);
    struct packet *packet = identify(host, bytes, size, "SRD-TUN-10");
    struct stream *stream = packet->stream;

    REQUIRE(host, "SRD-TUN-10", g_queue_remove(&host->life.held, packet));
    REQUIRE(host, "SRD-TUN-3", packet->to == host->number);
    packet->is_delivered = true;
    host->life.expected.ena_srd_rx_pkts++;
    if (!stream || may_be_forgotten(host, stream))
        return;
    REQUIRE(host, "SRD-TUN-10", packet != host->life.arrival || !host->life.is_arrival_late);
    for (const GList *link = host->life.held.head; link; link = link->next) {
        const struct packet *held = link->data;

        REQUIRE(host, "SRD-TUN-10",
                held->stream != stream || is_before(packet->sequence, held->sequence));
    }
    if (!is_before(packet->sequence, stream->awaited))
        stream->awaited = packet->sequence + 1;
}

static void on_discard(struct host *host, struct packet *packet)
{
    struct life *life = &host->life;

    REQUIRE(host, "SRD-TUN-11", packet->stream && g_queue_remove(&life->held, packet));
    packet->stream->is_forgotten |= host->heap.failures > life->failures_before;
    REQUIRE(host, "SRD-TUN-11", life->is_arrival_late || may_be_forgotten(host, packet->stream));
    life->expected.rx_late++;
}

void receiver_check_arrival(struct host *host)
{
    struct life *life = &host->life;
    struct tunnel_counters shown = tunnel_counters(life->tunnel);

    if (life->arrival && shown.rx_late > life->expected.rx_late)
        on_discard(host, life->arrival);
    life->arrival = NULL;
    REQUIRE(host, "SRD-TUN-3", shown.rx_refused == life->expected.rx_refused);
    REQUIRE(host, "the counters", shown.rx_late == life->expected.rx_late);
    REQUIRE(host, "the counters", shown.ena_srd_rx_pkts == life->expected.ena_srd_rx_pkts);
}

void receiver_check_held(const struct host *host)
{
    REQUIRE(host, "the limit on held packets", host->life.held.length <= host->life.config.buffers);
    for (const GList *link = host->life.held.head; link; link = link->next) {
        const struct packet *packet = link->data;
        srd_time waited = host->simulation->now - MAX(packet->arrived_at, host->stalled_until);

        REQUIRE(host, "SRD-TUN-12", waited <= SRD_SECOND);
        REQUIRE(host, "the manual's time of holding",
                waited <= 150 * SRD_MS + 4 * host->life.longest_rtt);
        REQUIRE(host, "SRD-TUN-11",
                packet->stream &&
                    (packet->stream->was_idle || may_be_forgotten(host, packet->stream) ||
                     is_before(packet->stream->awaited, packet->sequence)));
    }
}
