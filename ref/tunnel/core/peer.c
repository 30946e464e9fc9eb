#include "peer.h"

#include "support/number.h"

#define HANDSHAKE_TIMEOUT (1500 * SRD_MS)
#define LEAST_PATIENCE (150 * SRD_MS) /* TCP's least timeout is 200 ms. */
#define MOST_PATIENCE SRD_SECOND      /* SRD-TUN-5, SRD-TUN-12 */
/* This keeps the context open, and finds a dead peer before a connection does. */
#define KEEPALIVE_PERIOD SRD_SECOND
#define IDLE_TIMEOUT (60 * SRD_SECOND)
#define FIRST_RETRY (SRD_SECOND / 2)
#define LONGEST_RETRY (30 * SRD_SECOND)
#define STABLE_TIME (10 * SRD_SECOND) /* Up for this long, its earlier failures are forgotten. */

enum {
    SEND_OVERHEAD = UDP_HEADER + 44, /* With SRD's header and CRC. */
    PATIENCE_IN_RTTS = 4,
    MAX_CONTROLS = 8,
    EVICTION_TRIES = 8,
};

/* A message other than an inner packet, from its post to its completion. */
struct control {
    struct peer *peer;
    uint32_t generation;
    srd_time posted_at;
    bool is_full_probe;
};

uint32_t peer_inner_mtu(const struct srd_address *address, uint32_t mtu)
{
    uint32_t overhead = SEND_OVERHEAD + (srd_address_is_ipv4(address) ? IPV4_HEADER : IPV6_HEADER);

    if (mtu < overhead + MESSAGE_HEADER + MESSAGE_LEAST_MTU)
        return 0;
    return (uint32_t)srd_min(mtu - overhead, SRD_MAX_SEND) - MESSAGE_HEADER;
}

/* Returns 0 if the tunnel is not for that peer. */
static uint32_t own_mtu_for(const struct tunnel *tunnel, const struct srd_address *address)
{
    uint32_t path_mtu = tunnel->host.path_mtu(tunnel->host.context, address);

    return peer_inner_mtu(address, (uint32_t)srd_min(path_mtu, tunnel->config.mtu));
}

srd_time peer_patience(const struct peer *peer)
{
    return srd_min(LEAST_PATIENCE + PATIENCE_IN_RTTS * peer->shown.rtt, MOST_PATIENCE);
}

static bool is_plain(const struct peer *peer)
{
    return peer->shown.state > TUNNEL_PROBING;
}

/* Posting */

bool peer_post(struct tunnel *tunnel, struct peer *peer, struct srd_qp *qp,
               struct srd_send_wr request)
{
    if (!peer->has_ah && srd_ah_create(tunnel->pd, &peer->shown.address, &peer->ah) != 0)
        return false;
    peer->has_ah = true;
    request.opcode = SRD_OP_SEND;
    request.ah = peer->ah;
    request.dest_qp = MESSAGE_QP;
    request.qkey = MESSAGE_QKEY;
    if (srd_post_send(qp, &request) != 0)
        return false;
    tunnel->has_posted = true;
    if (peer->pending++ > 0)
        return true;
    peer->last_progress = tunnel->now;
    if (peer->shown.state == TUNNEL_UP && peer->timer.due > tunnel->now + peer_patience(peer))
        srd_timer_set(&tunnel->wheel, &peer->timer, tunnel->now + peer_patience(peer));
    return true;
}

/* A message that cannot be posted is like one that is lost: a timer will notice. */
static void post_control(struct tunnel *tunnel, struct peer *peer, struct srd_send_wr request)
{
    struct control *control =
        peer->controls < MAX_CONTROLS ? srd_pool_alloc(&tunnel->pool, sizeof *control) : NULL;

    if (!control)
        return;
    *control = (struct control){peer, peer->generation, tunnel->now, request.sge_count > 0};
    request.id = (uintptr_t)control;
    if (peer_post(tunnel, peer, tunnel->control_qp, request))
        peer->controls++;
    else
        srd_pool_free(&tunnel->pool, control);
}

static void send_short(struct tunnel *tunnel, struct peer *peer, enum message_type type,
                       bool wants_answer)
{
    const struct message message = {type, wants_answer, tunnel->config.mode,
                                    .mtu = (uint16_t)peer->own_mtu};
    uint8_t header[MESSAGE_HEADER];

    message_encode(&message, header);
    post_control(tunnel, peer,
                 (struct srd_send_wr){.inline_data = header, .inline_size = sizeof header});
}

static void send_full_probe(struct tunnel *tunnel, struct peer *peer)
{
    struct srd_sge sge =
        buffer_sge(&tunnel->receive_buffers, tunnel->padding, MESSAGE_HEADER + peer->shown.mtu);

    post_control(tunnel, peer, (struct srd_send_wr){.sges = &sge, .sge_count = 1});
}

/* States */

/* What has been posted may have been delivered, so only the rest goes as plain IP (SRD-TUN-6). */
static void flush(struct tunnel *tunnel, struct peer *peer)
{
    if (peer->has_ah)
        srd_ah_destroy(tunnel->pd, peer->ah);
    peer->has_ah = false;
    peer->generation++;
    peer->pending = 0;
    peer->limit = (struct backlog_limit){0};
    while (peer->queue.count > 0) {
        struct buffer *buffer = queue_take(&peer->queue);

        tunnel->counters.plain_peer_down++;
        tunnel->host.bypass(tunnel->host.context, buffer_packet(buffer), buffer->size);
        buffer_put(&tunnel->send_buffers, buffer);
        peer->buffers--;
    }
}

static void set_state(struct tunnel *tunnel, struct peer *peer, enum tunnel_state state,
                      srd_time timeout)
{
    bool changes_way = (peer->shown.state == TUNNEL_UP) != (state == TUNNEL_UP);

    peer->shown.state = state;
    if (timeout == SRD_NEVER)
        srd_timer_cancel(&tunnel->wheel, &peer->timer);
    else
        srd_timer_set(&tunnel->wheel, &peer->timer, tunnel->now + timeout);
    if (changes_way)
        tunnel->host.on_change(tunnel->host.context, &peer->shown.address);
}

void peer_fail(struct tunnel *tunnel, struct peer *peer, enum tunnel_state why)
{
    if (peer->shown.state == TUNNEL_UP && tunnel->now - peer->up_since >= STABLE_TIME)
        peer->failures = 0;
    peer->retry_at = tunnel->now;
    if (peer->failures > 0)
        peer->retry_at += srd_backoff(FIRST_RETRY, peer->failures - 1, LONGEST_RETRY);
    peer->failures++;
    peer->shown.last_failure = why;
    flush(tunnel, peer);
    set_state(tunnel, peer, why, SRD_NEVER);
}

void peer_greet(struct tunnel *tunnel, struct peer *peer)
{
    if (!is_plain(peer) || tunnel->now < peer->retry_at)
        return;
    peer->own_mtu = own_mtu_for(tunnel, &peer->shown.address);
    if (peer->own_mtu == 0) {
        peer_fail(tunnel, peer, TUNNEL_PROBE_FAILED);
        return;
    }
    set_state(tunnel, peer, TUNNEL_GREETING, HANDSHAKE_TIMEOUT);
    send_short(tunnel, peer, MESSAGE_HELLO, true);
}

/* A HELLO with other terms comes from a new process, or follows a change in the network. */
void peer_on_hello(struct tunnel *tunnel, struct peer *peer, const struct message *hello)
{
    if (is_plain(peer))
        peer->own_mtu = own_mtu_for(tunnel, &peer->shown.address);
    if (peer->own_mtu == 0)
        return;
    uint32_t mtu = (uint32_t)srd_min(peer->own_mtu, hello->mtu);
    bool takes_udp = hello->mode & tunnel->config.mode & MODE_UDP;
    bool has_terms = peer->shown.state == TUNNEL_UP || peer->shown.state == TUNNEL_PROBING;
    bool is_news = !has_terms || mtu != peer->shown.mtu || takes_udp != peer->shown.takes_udp;

    if (has_terms && is_news)
        flush(tunnel, peer);
    if (hello->wants_answer)
        send_short(tunnel, peer, MESSAGE_HELLO, false);
    if (!is_news)
        return;
    peer->shown.mtu = mtu;
    peer->shown.takes_udp = takes_udp;
    set_state(tunnel, peer, TUNNEL_PROBING, HANDSHAKE_TIMEOUT);
    send_full_probe(tunnel, peer); /* SRD-TUN-4 */
}

void peer_say_bye(struct tunnel *tunnel, struct peer *peer)
{
    if (is_plain(peer))
        return;
    peer_fail(tunnel, peer, TUNNEL_STOPPED);
    send_short(tunnel, peer, MESSAGE_BYE, false);
}

static enum tunnel_state silence_in(enum tunnel_state state)
{
    if (state == TUNNEL_GREETING)
        return TUNNEL_NO_ANSWER;
    return state == TUNNEL_PROBING ? TUNNEL_PROBE_FAILED : TUNNEL_SILENT;
}

bool peer_on_completion(struct tunnel *tunnel, struct peer *peer, uint32_t generation,
                        srd_time posted_at, enum srd_status status)
{
    if (generation != peer->generation)
        return false;
    peer->pending--;
    if (status != SRD_SUCCESS) {
        peer_fail(tunnel, peer,
                  status == SRD_RESET ? TUNNEL_RESTARTED : silence_in(peer->shown.state));
        return false;
    }
    peer->last_progress = tunnel->now;
    peer->shown.rtt = srd_min(peer->shown.rtt, tunnel->now - posted_at);
    return true;
}

void peer_on_control_completion(struct tunnel *tunnel, const struct srd_completion *completion)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct control *control = (struct control *)(uintptr_t)completion->id;
    struct peer *peer = control->peer;

    peer->controls--;
    if (peer_on_completion(tunnel, peer, control->generation, control->posted_at,
                           completion->status) &&
        control->is_full_probe && peer->shown.state == TUNNEL_PROBING) {
        peer->shown.rtt = tunnel->now - control->posted_at;
        peer->shown.last_failure = TUNNEL_UP;
        peer->up_since = tunnel->now;
        set_state(tunnel, peer, TUNNEL_UP, peer_patience(peer));
    }
    srd_pool_free(&tunnel->pool, control);
}

static void on_timer(void *owner, struct srd_timer *timer)
{
    struct tunnel *tunnel = owner;
    struct peer *peer = SRD_CONTAINER(timer, struct peer, timer);
    srd_time due =
        peer->last_progress + (peer->pending > 0 ? peer_patience(peer) : KEEPALIVE_PERIOD);

    if (peer->shown.state != TUNNEL_UP || (peer->pending > 0 && tunnel->now >= due)) {
        peer_fail(tunnel, peer, silence_in(peer->shown.state));
    } else if (tunnel->now < due) {
        srd_timer_set(&tunnel->wheel, timer, due);
    } else if (tunnel->now - peer->last_used >= IDLE_TIMEOUT) {
        peer_fail(tunnel, peer, TUNNEL_IDLE);
    } else {
        send_short(tunnel, peer, MESSAGE_PROBE, false);
        srd_timer_set(&tunnel->wheel, timer, tunnel->now + peer_patience(peer));
    }
}

/* The table */

static struct srd_address with_port(const struct tunnel *tunnel, const struct srd_address *address)
{
    struct srd_address peer = *address;

    peer.port = tunnel->config.address.port;
    return peer;
}

struct peer *peer_find(const struct tunnel *tunnel, const struct srd_address *address)
{
    struct srd_address key = with_port(tunnel, address);

    return SRD_TABLE_FIND(&tunnel->peers, &key, 0, struct peer, entry);
}

/* A peer in use goes to the back, so that the search stays short. */
static bool make_room(struct tunnel *tunnel)
{
    for (int i = 0; i < EVICTION_TRIES && tunnel->peers.count == tunnel->config.max_peers; i++) {
        struct peer *peer = SRD_LIST_FIRST(&tunnel->peers_by_use, struct peer, use_link);

        if (!is_plain(peer) || peer->has_ah || peer->controls + peer->flows > 0 ||
            tunnel->now < peer->retry_at) {
            srd_list_append(&tunnel->peers_by_use, &peer->use_link);
            continue;
        }
        srd_list_remove(&peer->use_link);
        srd_list_remove(&peer->busy_link);
        srd_table_remove(&tunnel->peers, &peer->entry);
        srd_pool_free(&tunnel->pool, peer);
    }
    return tunnel->peers.count < tunnel->config.max_peers;
}

static struct peer *add_peer(struct tunnel *tunnel, const struct srd_address *address)
{
    struct peer *peer = make_room(tunnel) ? srd_pool_calloc(&tunnel->pool, sizeof *peer) : NULL;

    if (!peer) {
        tunnel->counters.peer_table_full++;
        return NULL;
    }
    peer->shown = (struct tunnel_peer){*address, .state = TUNNEL_IDLE};
    srd_list_init(&peer->use_link);
    srd_list_init(&peer->busy_link);
    srd_timer_init(&peer->timer, on_timer);
    queue_init(&peer->queue);
    srd_table_add(&tunnel->peers, &peer->entry, 0);
    return peer;
}

struct peer *peer_get(struct tunnel *tunnel, const struct srd_address *address)
{
    const struct srd_address *own = &tunnel->config.address;
    struct srd_address key = with_port(tunnel, address);
    struct peer *peer = peer_find(tunnel, &key);

    if (!peer && srd_address_is_ipv4(&key) == srd_address_is_ipv4(own) && !ip_equal(&key, own) &&
        own_mtu_for(tunnel, &key) > 0)
        peer = add_peer(tunnel, &key);
    if (!peer)
        return NULL;
    peer->last_used = tunnel->now;
    srd_list_append(&tunnel->peers_by_use, &peer->use_link);
    return peer;
}
