#include "transport/peer.h"

#include "support/assert.h"

struct srd_peer *srd_peer_get(struct srd_device *device, const struct srd_address *address,
                              bool is_stateless)
{
    struct srd_peer *peer = srd_peer_find(device, address, is_stateless);

    if (!peer) {
        peer = srd_pool_calloc(&device->pool, sizeof *peer);
        if (!peer)
            return NULL;
        peer->device = device;
        srd_list_init(&peer->flows);
        peer->address = *address;
        srd_table_add(&device->peers, &peer->entry, is_stateless);
    }
    peer->references++;
    return peer;
}

void srd_peer_put(struct srd_peer *peer)
{
    SRD_ASSERT(peer->references > 0);
    if (--peer->references > 0)
        return;
    SRD_ASSERT(!peer->current && srd_list_empty(&peer->flows));
    srd_table_remove(&peer->device->peers, &peer->entry);
    srd_pool_free(&peer->device->pool, peer);
}

/* The twin gets a copy, since it may outlive this peer. */
void srd_peer_on_grant(struct srd_peer *peer)
{
    struct srd_peer *twin =
        srd_peer_find(peer->device, &peer->address, !srd_peer_is_stateless(peer));

    peer->has_answered = true;
    if (twin)
        twin->has_answered = true;
}

enum srd_status srd_peer_timeout_status(const struct srd_peer *peer)
{
    return peer->has_answered ? SRD_UNRESPONSIVE : SRD_UNREACHABLE;
}

struct srd_flow *srd_flow_get(struct srd_peer *peer, uint32_t ah, uint16_t qp_number)
{
    struct srd_device *device = peer->device;
    uint64_t key = (uint64_t)qp_number << 32 | ah;
    struct srd_flow *flow = SRD_TABLE_FIND(&device->flows, NULL, key, struct srd_flow, entry);

    if (!flow) {
        flow = srd_pool_calloc(&device->pool, sizeof *flow);
        if (!flow)
            return NULL;
        flow->peer = peer;
        srd_list_init(&flow->link);
        srd_list_init(&flow->wrs);
        srd_list_init(&flow->resumed);
        srd_table_add(&device->flows, &flow->entry, key);
    }
    flow->references++;
    return flow;
}

void srd_flow_put(struct srd_flow *flow)
{
    SRD_ASSERT(flow->references > 0);
    struct srd_device *device = flow->peer->device;

    if (--flow->references > 0)
        return;
    SRD_ASSERT(srd_list_empty(&flow->wrs) && srd_list_empty(&flow->resumed));
    srd_list_remove(&flow->link);
    srd_table_remove(&device->flows, &flow->entry);
    srd_pool_free(&device->pool, flow);
}
