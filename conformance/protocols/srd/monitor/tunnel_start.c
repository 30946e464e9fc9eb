#include "tunnel_start.h"

enum {
    MAX_PEERS = 1 << 16,
};

/* One that has sent a HELLO. */
struct tunnel_peer {
    struct key key;
    uint16_t mtu;  /* the largest in its HELLOs */
    uint8_t modes; /* those of any of them */
    size_t probed; /* the size of the largest PROBE that may have succeeded */
    struct {
        uint64_t token;
        uint64_t psn;
        size_t size; /* 0 once it has a verdict */
    } probe;         /* the latest */
};

struct tunnel_start {
    struct srdlab_address device;
    GHashTable *peers;
};

struct tunnel_start *tunnel_start_new(const struct srdlab_address *device)
{
    struct tunnel_start *start = g_new0(struct tunnel_start, 1);

    start->device = *device;
    start->peers = key_table_new(g_free);
    return start;
}

void tunnel_start_free(struct tunnel_start *start)
{
    g_hash_table_unref(start->peers);
    g_free(start);
}

static bool is_full(const struct tunnel_start *start)
{
    return g_hash_table_size(start->peers) == MAX_PEERS;
}

static void take_hello(struct tunnel_start *start, const struct srdlab_address *from,
                       const struct tunnel_message *hello)
{
    struct tunnel_peer *peer = key_table_get(start->peers, from, 0, sizeof *peer);

    peer->mtu = MAX(peer->mtu, hello->mtu);
    peer->modes |= hello->mode;
}

static void take_probe(struct tunnel_peer *peer, const struct wire_packet *send, size_t size)
{
    if (peer->probe.token == send->f[F_TOKEN] && peer->probe.psn == send->f[F_PSN])
        return;
    /* The verdict on the one before is no longer followed, so it gets the benefit of the doubt. */
    peer->probed = MAX(peer->probed, peer->probe.size);
    peer->probe.token = send->f[F_TOKEN];
    peer->probe.psn = send->f[F_PSN];
    peer->probe.size = size;
}

static void check_inner_packet(struct checker *checker, const struct tunnel_peer *peer,
                               const struct observation *send, const struct tunnel_message *message)
{
    size_t size = message->rest.size;
    const char *reason = NULL;

    if (!peer)
        reason = "had sent no HELLO";
    else if (size > peer->mtu)
        reason = "had given a smaller mtu";
    else if (message->inner.protocol == IPPROTO_UDP && !(peer->modes & TUNNEL_TAKES_UDP))
        reason = "does not take UDP";
    else if (size > peer->probed)
        reason = "had accepted no PROBE of that size since its HELLO";
    CHECK(checker, "SRD-TUN-4", !reason, "sent an inner packet of %zu bytes to %s, which %s", size,
          address_show(&send->to).text, reason);
}

void tunnel_start_take_message(struct tunnel_start *start, struct checker *checker,
                               const struct observation *send, const struct tunnel_message *message)
{
    if (is_full(start) || address_equal(&send->from, &send->to))
        return;
    if (message->type == TUNNEL_HELLO && address_equal(&send->to, &start->device))
        take_hello(start, &send->from, message);
    if (!address_equal(&send->from, &start->device))
        return;
    struct tunnel_peer *peer = key_table_find(start->peers, &send->to, 0);

    if (message->type == TUNNEL_PROBE && peer)
        take_probe(peer, &send->packet, message->rest.size);
    if (tunnel_has_inner_packet(message))
        check_inner_packet(checker, peer, send, message);
}

void tunnel_start_take_ack(struct tunnel_start *start, const struct observation *ack)
{
    struct tunnel_peer *peer = key_table_find(start->peers, &ack->from, 0);
    uint64_t verdict;

    if (!peer || !address_equal(&ack->to, &start->device) ||
        peer->probe.token != ack->packet.f[F_TOKEN] ||
        !wire_verdict_for(&ack->packet, peer->probe.psn, &verdict))
        return;
    if (verdict == WIRE_ACCEPTED)
        peer->probed = MAX(peer->probed, peer->probe.size);
    peer->probe.size = 0;
}
