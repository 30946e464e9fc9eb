#include "peer.h"

#include "outbound.h"
#include "wr.h"

struct srd_lane {
    struct srd_entry entry;
    struct srd_list link;
    struct srd_peer *peer;
    size_t references;
    struct srd_list wrs;
    struct srd_list resumed;
    bool is_new_ones_turn;
};

struct srd_peer *srd_peer_get(struct srd_device *device, const struct srd_address *address)
{
    struct srd_peer *peer = SRD_TABLE_FIND(&device->peers, address, 0, struct srd_peer, entry);

    if (!peer) {
        peer = srd_heap_get(&device->heap, sizeof *peer);
        if (!peer)
            return NULL;
        peer->device = device;
        srd_list_init(&peer->lanes);
        srd_table_add(&device->peers, &peer->entry, address, 0);
    }
    peer->references++;
    return peer;
}

void srd_peer_put(struct srd_peer *peer)
{
    if (--peer->references > 0)
        return;
    srd_table_remove(&peer->device->peers, &peer->entry);
    srd_heap_put(&peer->device->heap, peer);
}

struct srd_wr *srd_peer_next_wr(struct srd_peer *peer)
{
    struct srd_lane *lane;

    while ((lane = SRD_LIST_FIRST(&peer->lanes, struct srd_lane, link))) {
        struct srd_wr *fresh = SRD_LIST_FIRST(&lane->wrs, struct srd_wr, link);
        struct srd_wr *resumed = SRD_LIST_FIRST(&lane->resumed, struct srd_wr, link);

        if (fresh || resumed)
            return fresh && (!resumed || lane->is_new_ones_turn) ? fresh : resumed;
        srd_list_remove(&lane->link);
    }
    return NULL;
}

void srd_peer_fail_waiting(struct srd_peer *peer, enum srd_status status)
{
    struct srd_wr *wr;

    while ((wr = srd_peer_next_wr(peer)))
        srd_wr_complete(wr, status);
}

void srd_peer_wake(struct srd_peer *peer)
{
    if (peer->current)
        srd_outbound_wake(peer->current);
    else if (srd_peer_next_wr(peer) && !srd_outbound_open(peer))
        srd_peer_fail_waiting(peer, SRD_INTERNAL);
}

enum srd_status srd_peer_silence_status(const struct srd_peer *peer)
{
    return peer->has_answered ? SRD_UNRESPONSIVE : SRD_UNREACHABLE;
}

struct srd_lane *srd_lane_get(struct srd_peer *peer, uint16_t qp_number)
{
    struct srd_device *device = peer->device;
    const struct srd_address *address = &peer->entry.address;
    struct srd_lane *lane =
        SRD_TABLE_FIND(&device->lanes, address, qp_number, struct srd_lane, entry);

    if (!lane) {
        lane = srd_heap_get(&device->heap, sizeof *lane);
        if (!lane)
            return NULL;
        lane->peer = peer;
        srd_list_init(&lane->link);
        srd_list_init(&lane->wrs);
        srd_list_init(&lane->resumed);
        srd_table_add(&device->lanes, &lane->entry, address, qp_number);
    }
    lane->references++;
    return lane;
}

void srd_lane_put(struct srd_lane *lane)
{
    struct srd_device *device = lane->peer->device;

    if (--lane->references > 0)
        return;
    srd_list_remove(&lane->link);
    srd_table_remove(&device->lanes, &lane->entry);
    srd_heap_put(&device->heap, lane);
}

static void wake(struct srd_lane *lane)
{
    if (!srd_list_linked(&lane->link))
        srd_list_append(&lane->peer->lanes, &lane->link);
    srd_peer_wake(lane->peer);
}

void srd_lane_append(struct srd_wr *wr)
{
    srd_list_append(&wr->lane->wrs, &wr->link);
    wake(wr->lane);
}

void srd_lane_resume(struct srd_wr *wr)
{
    srd_list_append(&wr->lane->resumed, &wr->link);
    wake(wr->lane);
}

void srd_lane_end_turn(struct srd_lane *lane)
{
    lane->is_new_ones_turn = !lane->is_new_ones_turn;
    srd_list_append(&lane->peer->lanes, &lane->link);
}
