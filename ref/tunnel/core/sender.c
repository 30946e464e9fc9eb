#include "sender.h"

#include "peer.h"
#include "support/number.h"

#include <string.h>

#define FLOW_LIFETIME (2 * SRD_SECOND)
#define BACKLOG_PERIOD SRD_MS

enum {
    LEAST_BACKLOG = 2,
    MOST_BACKLOG = 256,
    SHARE_OF_FREE = 4, /* A peer may have this many times the buffers that are still free. */
    MOST_SHED = 64,
};

/* Flows */

static void use_flow(struct tunnel *tunnel, struct flow *flow)
{
    flow->last_used = tunnel->now;
    srd_list_append(&tunnel->flows_by_use, &flow->use_link);
}

/* Returns NULL if there is no room. */
static struct flow *get_flow(struct tunnel *tunnel, struct peer *peer,
                             const struct ip_packet *packet)
{
    uint64_t key = (uint64_t)packet->source.port << 8 | packet->protocol;
    struct flow *flow =
        SRD_TABLE_FIND(&tunnel->flows, &packet->destination, key, struct flow, entry);
    bool is_unordered = packet->protocol == IP_UDP && tunnel->config.mode & MODE_UDP_UNORDERED;

    if (flow || tunnel->flows.count == tunnel->config.max_flows)
        return flow;
    flow = srd_pool_calloc(&tunnel->pool, sizeof *flow);
    if (!flow)
        return NULL;
    flow->peer = peer;
    flow->type = is_unordered ? MESSAGE_UNORDERED : MESSAGE_ORDERED;
    flow->number = tunnel->next_flow_number++; /* SRD-TUN-8 */
    srd_list_init(&flow->use_link);
    srd_list_init(&flow->posted);
    queue_init_flow(flow);
    flow->destination = packet->destination;
    srd_table_add(&tunnel->flows, &flow->entry, key);
    peer->flows++;
    use_flow(tunnel, flow);
    return flow;
}

static void forget_idle_flows(struct tunnel *tunnel)
{
    struct flow *flow;

    while ((flow = SRD_LIST_FIRST(&tunnel->flows_by_use, struct flow, use_link)) &&
           tunnel->now - flow->last_used >= FLOW_LIFETIME) {
        if (flow->waiting_count > 0 || !srd_list_empty(&flow->posted)) {
            use_flow(tunnel, flow);
            continue;
        }
        flow->peer->flows--;
        srd_list_remove(&flow->use_link);
        srd_list_remove(&flow->turn_link);
        srd_table_remove(&tunnel->flows, &flow->entry);
        srd_pool_free(&tunnel->pool, flow);
    }
}

/* Queueing */

static void put_buffer(struct tunnel *tunnel, struct buffer *buffer)
{
    buffer->sent.flow->peer->buffers--;
    buffer_put(&tunnel->send_buffers, buffer);
}

static void drop(struct tunnel *tunnel, struct buffer *buffer)
{
    tunnel->counters.queue_dropped++;
    put_buffer(tunnel, buffer);
}

/* The longest flow pays for a full queue. The search is linear, so it pays for several packets. */
static bool make_room(struct tunnel *tunnel, struct peer *peer)
{
    const struct buffers *buffers = &tunnel->send_buffers;

    if (peer->buffers < SHARE_OF_FREE * (buffers->count - buffers->in_use))
        return true;
    struct flow *longest = queue_longest(&peer->queue);

    for (size_t n = longest ? srd_min(longest->waiting_count / 2 + 1, MOST_SHED) : 0; n > 0; n--)
        drop(tunnel, queue_take_from(&peer->queue, longest));
    return longest != NULL;
}

static bool enqueue(struct tunnel *tunnel, struct flow *flow, const uint8_t *bytes, size_t size)
{
    struct peer *peer = flow->peer;

    if (!make_room(tunnel, peer))
        return false;
    struct buffer *buffer = buffer_take(&tunnel->send_buffers);

    memcpy(buffer_packet(buffer), bytes, size);
    buffer->size = size;
    buffer->sent.flow = flow;
    peer->buffers++;
    queue_add(&peer->queue, buffer, tunnel->now);
    if (!srd_list_linked(&peer->busy_link))
        srd_list_append(&tunnel->busy, &peer->busy_link);
    return true;
}

/* SRD-TUN-2, SRD-TUN-4 */
bool sender_take(struct tunnel *tunnel, const uint8_t *bytes, size_t size)
{
    struct ip_packet packet;

    if (ip_parse(bytes, size, &packet) != IP_FITS ||
        ip_is_version_4(bytes) != srd_address_is_ipv4(&tunnel->config.address) ||
        !ip_equal(&packet.source, &tunnel->config.address))
        return false;
    struct peer *peer = peer_get(tunnel, &packet.destination);

    if (peer && peer->shown.state != TUNNEL_UP)
        peer_greet(tunnel, peer);
    if (!peer || peer->shown.state != TUNNEL_UP ||
        (packet.protocol == IP_UDP && !peer->shown.takes_udp))
        return false;
    tunnel->counters.ena_srd_eligible_tx_pkts++;
    if (size > peer->shown.mtu) {
        tunnel->counters.plain_too_large++;
        return false;
    }
    struct flow *flow = get_flow(tunnel, peer, &packet);
    bool is_queued = flow && enqueue(tunnel, flow, bytes, size);

    tunnel->counters.plain_no_room += !is_queued;
    return is_queued;
}

/* Posting */

/* SRD-TUN-7, SRD-TUN-9 */
static bool post(struct tunnel *tunnel, struct buffer *buffer)
{
    struct flow *flow = buffer->sent.flow;
    const struct buffer *oldest = SRD_LIST_FIRST(&flow->posted, struct buffer, sent.link);
    uint32_t lag = oldest ? flow->next_sequence - oldest->sent.sequence : 0;
    struct srd_sge sge = buffer_sge(&tunnel->send_buffers, buffer, MESSAGE_HEADER + buffer->size);

    message_encode(&(struct message){flow->type, .lag = (uint16_t)lag, .flow = flow->number,
                                     .sequence = flow->next_sequence},
                   buffer->message);
    if (lag > UINT16_MAX ||
        !peer_post(tunnel, flow->peer, tunnel->qp,
                   (struct srd_send_wr){buffer_id(&tunnel->send_buffers, buffer), .sges = &sge,
                                        .sge_count = 1}))
        return false;
    buffer->sent.since = tunnel->now;
    buffer->sent.generation = flow->peer->generation;
    buffer->sent.sequence = flow->next_sequence++;
    srd_list_append(&flow->posted, &buffer->sent.link);
    flow->peer->shown.sent++;
    tunnel->counters.ena_srd_tx_pkts++;
    return true;
}

/* Returns false if the packet was dropped instead (SRD-TUN-13). */
static bool post_next(struct tunnel *tunnel, struct peer *peer)
{
    struct buffer *buffer = queue_take(&peer->queue);
    enum queue_verdict verdict = queue_judge(buffer, tunnel->now, peer->shown.rtt);
    bool is_marked = verdict == QUEUE_SIGNAL && ip_mark_congestion(buffer_packet(buffer));

    tunnel->counters.queue_marked += is_marked;
    if ((verdict == QUEUE_SEND || is_marked) && post(tunnel, buffer))
        return true;
    drop(tunnel, buffer);
    return false;
}

/* Takes note of the device's backlog, and returns how long it may be. */
static size_t update_limit(struct backlog_limit *limit, size_t backlog, srd_time now)
{
    if (now >= limit->period_end) {
        limit->drained_before = now < limit->period_end + BACKLOG_PERIOD ? limit->drained : 0;
        limit->drained = 0;
        limit->period_end = now + BACKLOG_PERIOD;
    }
    limit->drained += limit->backlog - srd_min(backlog, limit->backlog);
    limit->backlog = backlog;
    return srd_min(LEAST_BACKLOG + srd_max(limit->drained, limit->drained_before), MOST_BACKLOG);
}

static void serve(struct tunnel *tunnel, struct peer *peer)
{
    size_t backlog = peer->has_ah ? srd_ah_backlog(tunnel->pd, peer->ah) : 0;
    size_t most = update_limit(&peer->limit, backlog, tunnel->now);

    while (peer->queue.count > 0 && peer->limit.backlog < most)
        peer->limit.backlog += post_next(tunnel, peer);
    if (peer->queue.count == 0)
        srd_list_remove(&peer->busy_link);
}

void sender_poll(struct tunnel *tunnel)
{
    for (struct srd_list *link = tunnel->busy.next, *next; link != &tunnel->busy; link = next) {
        next = link->next;
        serve(tunnel, SRD_CONTAINER(link, struct peer, busy_link));
    }
    forget_idle_flows(tunnel);
}

void sender_on_completion(struct tunnel *tunnel, const struct srd_completion *completion)
{
    struct buffer *buffer = buffer_with_id(&tunnel->send_buffers, completion->id);
    struct flow *flow = buffer->sent.flow;

    tunnel->counters.tx_failed += completion->status != SRD_SUCCESS;
    srd_list_remove(&buffer->sent.link);
    use_flow(tunnel, flow);
    peer_on_completion(tunnel, flow->peer, buffer->sent.generation, buffer->sent.since,
                       completion->status);
    put_buffer(tunnel, buffer);
}
