#include "peer.h"

#include "address.h"
#include "context.h"
#include "rnr.h"
#include "sender.h"

struct peer *peer_find(const struct device *device, const struct srdlab_address *address)
{
    return g_hash_table_lookup(device->peers, address);
}

struct peer *peer_obtain(struct device *device, const struct srdlab_address *address)
{
    struct peer *peer = peer_find(device, address);

    if (peer)
        return peer;
    peer = g_new0(struct peer, 1);
    peer->device = device;
    peer->address = *address;
    peer->packet_limit = address_packet_limit(address, device->mtu);
    peer->flows_by_qp = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    peer->rnr_queues = rnr_table_new();
    alarm_init(&peer->pump, &device->clock, sender_pump, peer);
    g_hash_table_insert(device->peers, &peer->address, peer);
    return peer;
}

void peer_free(struct peer *peer)
{
    while (!g_queue_is_empty(&peer->contexts))
        context_free(g_queue_peek_head(&peer->contexts));
    alarm_cancel(&peer->pump);
    g_hash_table_remove(peer->device->peers, &peer->address);
    g_hash_table_destroy(peer->flows_by_qp);
    g_hash_table_destroy(peer->rnr_queues);
    g_free(peer);
}

void peer_wake(struct peer *peer)
{
    alarm_set_by(&peer->pump, peer->device->clock.now);
}

void peer_add_work(struct peer *peer, bool is_rdma)
{
    peer->works++;
    peer->rdma_works += is_rdma;
}

void peer_remove_work(struct peer *peer, bool is_rdma)
{
    peer->works--;
    peer->rdma_works -= is_rdma;
    peer_wake(peer);
}

void peer_make_ready(struct work *work, bool is_first)
{
    struct peer *peer = work->ah->peer;
    struct flow *flow = g_hash_table_lookup(peer->flows_by_qp, work->qp);

    if (!flow) {
        flow = g_new0(struct flow, 1);
        flow->qp = work->qp;
        flow->link.data = flow;
        g_hash_table_insert(peer->flows_by_qp, flow->qp, flow);
        g_queue_push_tail_link(&peer->flows, &flow->link);
    }
    work->flow = flow;
    work_wait_in(work, &flow->works, is_first);
    peer_wake(peer);
}

void peer_leave_flow(struct work *work)
{
    struct peer *peer = work->ah->peer;
    struct flow *flow = work->flow;

    work->flow = NULL;
    rnr_end_release(work);
    if (g_queue_is_empty(&flow->works)) {
        g_queue_unlink(&peer->flows, &flow->link);
        g_hash_table_remove(peer->flows_by_qp, flow->qp);
    }
}

struct work *peer_next_work(const struct peer *peer)
{
    if (!peer->flows.head)
        return NULL;

    struct flow *flow = peer->flows.head->data;

    return g_queue_peek_head(&flow->works);
}

/* SRD-WR-11 */
void peer_use_turn(struct peer *peer)
{
    struct flow *flow = g_queue_peek_head(&peer->flows);

    if (++flow->turn_psns < peer->device->choices->quantum)
        return;
    flow->turn_psns = 0;
    g_queue_push_tail_link(&peer->flows, g_queue_pop_head_link(&peer->flows));
}

/* SRD-WR-6 */
enum status peer_silence_status(const struct work *work)
{
    const struct peer *peer = work->ah->peer;

    if (!peer->has_echoed)
        return STATUS_UNREACHABLE;
    if (peer->used_until > work->ah->created_at)
        return STATUS_UNRESPONSIVE;
    return peer->device->choices->prefers_unreachable ? STATUS_UNREACHABLE : STATUS_UNRESPONSIVE;
}
