/* Creates an endpoint and drives it. */
#include "peer.h"
#include "receiver.h"
#include "sender.h"
#include "support/number.h"

#include <errno.h>
#include <string.h>

enum {
    LEAST_BUFFERS = 16,
    POLL_BATCH = 64,
    PERCENT = 100,
};

static const struct srd_address *peer_key(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct peer, entry)->shown.address;
}

static const struct srd_address *flow_key(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct flow, entry)->destination;
}

static void init_containers(struct tunnel *tunnel)
{
    const struct reorder_config reorder = {tunnel->config.max_flows, tunnel->config.buffers,
                                           receiver_release, tunnel};
    uint64_t secret = tunnel->env.random(tunnel->env.context);

    srd_pool_init(&tunnel->pool, &tunnel->env);
    srd_wheel_init(&tunnel->wheel);
    srd_table_init(&tunnel->peers, &tunnel->pool, secret, peer_key);
    srd_table_init(&tunnel->flows, &tunnel->pool, secret, flow_key);
    srd_list_init(&tunnel->peers_by_use);
    srd_list_init(&tunnel->flows_by_use);
    srd_list_init(&tunnel->busy);
    reorder_init(&tunnel->reorder, &reorder, &tunnel->pool, secret);
    tunnel->next_flow_number = (uint32_t)tunnel->env.random(tunnel->env.context);
}

static int create_qp(struct tunnel *tunnel, uint16_t number, struct srd_qp **qp)
{
    const struct srd_qp_config config = {
        tunnel->cq,         tunnel->cq,   SRD_MAX_SEND_DEPTH,
        SRD_MAX_RECV_DEPTH, MESSAGE_QKEY, .number = number,
    };
    int error = srd_qp_create(tunnel->pd, &config, qp);

    return error ? error : srd_qp_start(*qp);
}

/* Besides those that are posted or held, one receive buffer is the padding. */
static int create_buffers(struct tunnel *tunnel)
{
    size_t count = tunnel->config.buffers;
    size_t room = MESSAGE_HEADER + peer_inner_mtu(&tunnel->config.address, tunnel->config.mtu);
    int error = buffers_init(&tunnel->send_buffers, &tunnel->pool, tunnel->pd, count, room);

    if (!error)
        error = buffers_init(&tunnel->receive_buffers, &tunnel->pool, tunnel->pd,
                             count + count / 2 + 1, room);
    if (error)
        return error;
    tunnel->padding = buffer_take(&tunnel->receive_buffers);
    memset(tunnel->padding->message, 0, room);
    message_encode(&(struct message){.type = MESSAGE_PROBE}, tunnel->padding->message);
    receiver_refill(tunnel);
    return 0;
}

static int create_objects(struct tunnel *tunnel, struct srd_device *device)
{
    int error = srd_pd_create(device, NULL, &tunnel->pd);

    if (!error)
        error = srd_cq_create(device, SRD_MAX_CQ_DEPTH, &tunnel->cq);
    if (!error)
        error = create_qp(tunnel, MESSAGE_QP, &tunnel->qp);
    if (!error)
        error = create_qp(tunnel, 0, &tunnel->control_qp);
    return error ? error : create_buffers(tunnel);
}

int tunnel_create(struct srd_device *device, const struct srd_env *env,
                  const struct tunnel_config *config, const struct tunnel_host *host,
                  struct tunnel **tunnel)
{
    if (config->buffers < LEAST_BUFFERS || config->buffers > SRD_MAX_SEND_DEPTH ||
        config->max_peers == 0 || config->max_flows == 0 || !(config->mode & MODE_TCP))
        return EINVAL;
    struct tunnel *created = env->allocate(env->context, sizeof *created);

    if (!created)
        return ENOMEM;
    memset(created, 0, sizeof *created);
    created->config = *config;
    created->host = *host;
    created->env = *env;
    init_containers(created);
    int error = create_objects(created, device);

    if (error)
        tunnel_destroy(created);
    else
        *tunnel = created;
    return error;
}

void tunnel_destroy(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    srd_pool_clear(&tunnel->pool);
    tunnel->env.release(tunnel->env.context, tunnel);
}

void tunnel_notice(struct tunnel *tunnel, srd_time now, const struct srd_address *address)
{
    tunnel->now = srd_max(tunnel->now, now);
    struct peer *peer = peer_get(tunnel, address);

    if (peer)
        peer_greet(tunnel, peer);
}

void tunnel_send(struct tunnel *tunnel, srd_time now, const uint8_t *packet, size_t size)
{
    tunnel->now = srd_max(tunnel->now, now);
    if (!sender_take(tunnel, packet, size))
        tunnel->host.bypass(tunnel->host.context, packet, size);
}

static void take_completions(struct tunnel *tunnel)
{
    struct srd_completion batch[POLL_BATCH];

    for (size_t count; (count = srd_cq_poll(tunnel->cq, batch, POLL_BATCH)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            if (batch[i].qp_number != MESSAGE_QP)
                peer_on_control_completion(tunnel, &batch[i]);
            else if (batch[i].opcode == SRD_OP_SEND)
                sender_on_completion(tunnel, &batch[i]);
            else
                receiver_on_completion(tunnel, &batch[i]);
        }
    }
}

/* Completions come before timers, so that an endpoint that was held up blames no peer for it. */
bool tunnel_poll(struct tunnel *tunnel, srd_time now)
{
    struct srd_timer *timer;

    tunnel->now = srd_max(tunnel->now, now);
    take_completions(tunnel);
    while ((timer = srd_wheel_expire(&tunnel->wheel, now)))
        timer->fire(tunnel, timer);
    take_completions(tunnel);
    reorder_expire(&tunnel->reorder, now);
    receiver_refill(tunnel);
    sender_poll(tunnel);
    bool has_posted = tunnel->has_posted;

    tunnel->has_posted = false;
    return has_posted;
}

srd_time tunnel_deadline(const struct tunnel *tunnel)
{
    return srd_min(srd_wheel_next(&tunnel->wheel), reorder_deadline(&tunnel->reorder));
}

static struct peer *peer_at(const struct tunnel *tunnel, struct srd_list *link)
{
    return link == &tunnel->peers_by_use ? NULL : SRD_CONTAINER(link, struct peer, use_link);
}

void tunnel_stop(struct tunnel *tunnel, srd_time now)
{
    tunnel_poll(tunnel, now);
    reorder_expire(&tunnel->reorder, SRD_NEVER);
    for (struct peer *peer = peer_at(tunnel, tunnel->peers_by_use.next); peer;
         peer = peer_at(tunnel, peer->use_link.next))
        peer_say_bye(tunnel, peer);
}

const struct tunnel_peer *tunnel_find(const struct tunnel *tunnel, const struct srd_address *peer)
{
    const struct peer *found = peer_find(tunnel, peer);

    return found ? &found->shown : NULL;
}

const struct tunnel_peer *tunnel_next_peer(const struct tunnel *tunnel,
                                           const struct tunnel_peer *previous)
{
    const struct srd_list *link =
        previous ? &((const struct peer *)previous)->use_link : &tunnel->peers_by_use;
    const struct peer *next = peer_at(tunnel, link->next);

    return next ? &next->shown : NULL;
}

struct tunnel_counters tunnel_counters(const struct tunnel *tunnel)
{
    struct tunnel_counters counters = tunnel->counters;

    counters.rx_skipped = tunnel->reorder.skipped;
    return counters;
}

static uint64_t percent_of(size_t used, size_t room)
{
    return (used * PERCENT + room - 1) / room;
}

unsigned tunnel_utilization(const struct tunnel *tunnel)
{
    size_t flows = srd_max(tunnel->flows.count, tunnel->reorder.flows.count);

    return (unsigned)srd_max(percent_of(tunnel->peers.count, tunnel->config.max_peers),
                             percent_of(flows, tunnel->config.max_flows));
}
