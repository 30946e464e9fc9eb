#include "tunnel_order.h"

#include "protocols/monitor/digest.h"

#include <string.h>

/* A flow number is free again after 10 s. The other half is left for the delay of a packet on its
 * way to the capture point. */
#define MAX_COMPARABLE_TIME (5 * SECOND)

enum {
    MAX_FLOWS = 4096,
    MESSAGES_KEPT = 64, /* of each flow */
};

struct seen_message {
    uint64_t frame; /* 0 if the slot is empty */
    uint64_t time;
    uint64_t digest; /* of the inner packet */
    uint32_t sequence;
    uint32_t floor;
};

struct numbered_flow {
    struct key key; /* the sender, and the peer with the flow number */
    GList link;
    struct inner_packet inner; /* the latest */
    struct seen_message latest;
    struct seen_message by_sequence[MESSAGES_KEPT];
};

struct tunnel_order {
    GHashTable *flows;
    GQueue by_use;
};

struct tunnel_order *tunnel_order_new(void)
{
    struct tunnel_order *order = g_new0(struct tunnel_order, 1);

    order->flows = key_table_new(g_free);
    return order;
}

void tunnel_order_free(struct tunnel_order *order)
{
    g_hash_table_unref(order->flows);
    g_free(order);
}

static struct numbered_flow *flow_of(struct tunnel_order *order, const struct observation *send,
                                     uint32_t number)
{
    struct numbered_flow *flow =
        key_table_get(order->flows, &send->from, address_hash(&send->to) ^ number, sizeof *flow);

    if (flow->link.data)
        g_queue_unlink(&order->by_use, &flow->link);
    flow->link.data = flow;
    g_queue_push_tail_link(&order->by_use, &flow->link);
    if (order->by_use.length > MAX_FLOWS)
        g_hash_table_remove(order->flows, g_queue_pop_head_link(&order->by_use)->data);
    return flow;
}

static bool is_comparable(const struct seen_message *earlier, const struct seen_message *now)
{
    return earlier->frame > 0 && time_since(earlier->time, now->time) < MAX_COMPARABLE_TIME &&
           time_since(now->time, earlier->time) < MAX_COMPARABLE_TIME;
}

/* Numbers that are exactly 2^31 apart prove nothing, since each is before the other. */
static bool is_before(uint32_t a, uint32_t b)
{
    return a != b && b - a <= INT32_MAX;
}

static const char *protocol_name(const struct inner_packet *inner)
{
    return inner->protocol == IPPROTO_TCP ? "TCP" : "UDP";
}

static bool check_same_flow(struct checker *checker, const struct numbered_flow *flow,
                            const struct tunnel_message *message)
{
    const struct inner_packet *was = &flow->inner;
    const struct inner_packet *is = &message->inner;

    return CHECK(checker, "SRD-TUN-8",
                 is->protocol == was->protocol && is->source.port == was->source.port &&
                     is->destination.port == was->destination.port,
                 "gave the flow number 0x%x to %s from port %u to %u, and in frame %" PRIu64
                 " to %s from port %u to %u",
                 message->flow, protocol_name(is), is->source.port, is->destination.port,
                 flow->latest.frame, protocol_name(was), was->source.port, was->destination.port);
}

static bool lowers_floor(const struct seen_message *first, const struct seen_message *second)
{
    return is_before(first->sequence, second->sequence) && is_before(second->floor, first->floor);
}

static void check_sequence(struct checker *checker, const struct numbered_flow *flow,
                           uint32_t number, const struct seen_message *now)
{
    const struct seen_message *twin = &flow->by_sequence[now->sequence % MESSAGES_KEPT];
    bool has_twin = is_comparable(twin, now) && twin->sequence == now->sequence;
    const struct seen_message *conflict = NULL;

    CHECK(checker, "SRD-TUN-7", !has_twin || twin->digest == now->digest,
          "gave the sequence number %u of flow 0x%x to another inner packet than in frame %" PRIu64,
          now->sequence, number, twin->frame);
    if (has_twin)
        return;
    for (size_t i = 0; i < MESSAGES_KEPT && !conflict; i++) {
        const struct seen_message *other = &flow->by_sequence[i];

        if ((lowers_floor(other, now) || lowers_floor(now, other)) && is_comparable(other, now))
            conflict = other;
    }
    CHECK(checker, "SRD-TUN-9", !conflict,
          "gave the floor of flow 0x%x as %u with the sequence number %u, and as %u with %u in "
          "frame %" PRIu64,
          number, now->floor, now->sequence, conflict->floor, conflict->sequence, conflict->frame);
}

void tunnel_order_check(struct tunnel_order *order, struct checker *checker,
                        const struct observation *send, const struct tunnel_message *message)
{
    struct numbered_flow *flow = flow_of(order, send, message->flow);
    struct seen_message now = {
        .frame = send->frame,
        .time = send->time,
        .digest = digest_of(NULL, 0, message->rest),
        .sequence = message->sequence,
        .floor = message->sequence - message->lag,
    };

    if (is_comparable(&flow->latest, &now) && check_same_flow(checker, flow, message))
        check_sequence(checker, flow, message->flow, &now);
    else
        memset(flow->by_sequence, 0, sizeof flow->by_sequence);
    flow->inner = message->inner;
    flow->latest = now;
    flow->by_sequence[now.sequence % MESSAGES_KEPT] = now;
}
