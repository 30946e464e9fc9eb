#include "rings.h"

#include "keys.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static int post_send(struct client *client, struct client_qp *qp, const void *entry)
{
    struct abi_send send;

    memcpy(&send, entry, sizeof send);
    if (send.opcode > SRD_OP_READ || send.sge_count > SRD_MAX_SEND_SGE ||
        send.inline_size > SRD_MAX_INLINE)
        return EINVAL;
    struct srd_send_wr wr = {
        .id = send.id,
        .opcode = send.opcode,
        .sges = send.sges,
        .sge_count = send.sge_count,
        .inline_data = send.inline_size > 0 ? send.inline_data : NULL,
        .inline_size = send.inline_size,
        .ah = send.ah,
        .dest_qp = send.dest_qp,
        .qkey = send.qkey,
        .has_immediate = send.has_immediate,
        .immediate = send.immediate,
        .remote_address = send.remote_address,
        .rkey = send.rkey,
    };
    const struct srd_address peer = keys_peer_of(qp->pd, send.ah);

    return traps_post(client->traps, &qp->trapped, &wr, &peer);
}

static int post_receive(struct srd_qp *qp, const void *entry)
{
    struct abi_recv receive;

    memcpy(&receive, entry, sizeof receive);
    return srd_post_recv(qp, receive.id, receive.sges, receive.sge_count);
}

/* Returns false if some WRs have to stay in the ring until completions make room. */
static bool post_from_ring(struct client *client, struct client_qp *qp, bool is_send)
{
    struct abi_queue *queue = is_send ? &qp->sends : &qp->receives;
    uint32_t produced = atomic_load(&queue->ring->produced);

    if (produced - queue->next > queue->capacity)
        client->violation = "it overran a work queue";
    while (queue->next != produced && !client->violation) {
        int error = ENOMEM;

        if (client->wrs < ABI_MAX_WRS)
            error = is_send ? post_send(client, qp, abi_next_entry(queue))
                            : post_receive(qp->qp, abi_next_entry(queue));
        if (error == ENOMEM)
            return false;
        if (error) {
            client->violation = "it posted a WR that is not valid";
            break;
        }
        client->wrs++;
        (is_send ? qp->send_cq : qp->recv_cq)->wrs++;
        queue->next++;
    }
    return true;
}

static void post_from_qps(struct client *client, size_t word, uint64_t rung)
{
    for (; rung; rung &= rung - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(rung);
        struct client_qp *qp = client->qps[word * 64 + bit];
        bool posted_receives = !qp || post_from_ring(client, qp, false);

        if ((qp && !post_from_ring(client, qp, true)) || !posted_receives) {
            client->waiting_qps[word] |= UINT64_C(1) << bit;
            client->has_waiting_qps = true;
        }
    }
}

void rings_post_all_wrs(struct client *client)
{
    struct abi_page *page = client->page;

    atomic_store(&page->doorbell_pending, false);
    if (atomic_load(&page->has_given_up))
        return;
    client->has_waiting_qps = false;
    for (size_t word = 0; word < ABI_MAX_QPS / 64; word++) {
        uint64_t rung = client->waiting_qps[word];

        client->waiting_qps[word] = 0;
        if (atomic_load(&page->qps[word]))
            rung |= atomic_exchange(&page->qps[word], 0);
        post_from_qps(client, word, rung);
    }
}

void rings_post_rung_wrs(struct client *client)
{
    if (client->page && (atomic_load(&client->page->doorbell_pending) || client->has_waiting_qps))
        rings_post_all_wrs(client);
}

/* On a full ring, this asks for a doorbell and then checks again, so that a poll in between is not
 * missed. */
static bool has_room(struct client *client, struct abi_queue *queue)
{
    if (queue->next - atomic_load(&queue->ring->consumed) < queue->capacity)
        return true;
    atomic_store(&queue->ring->wants_space, true);
    uint32_t unread = queue->next - atomic_load(&queue->ring->consumed);

    if (unread > queue->capacity)
        client->violation = "it overran a completion queue";
    return unread < queue->capacity;
}

/* Copies member by member, so that padding leaks none of the device's memory to the client. */
static void copy_completion(struct srd_completion *to, const struct srd_completion *from)
{
    memset(to, 0, sizeof *to);
    to->id = from->id;
    to->qp_context = from->qp_context;
    to->opcode = from->opcode;
    to->status = from->status;
    to->length = from->length;
    to->qp_number = from->qp_number;
    to->qp_destroyed = from->qp_destroyed;
    to->unsolicited = from->unsolicited;
    to->has_immediate = from->has_immediate;
    to->immediate = from->immediate;
    to->ah = from->ah;
    to->source = from->source;
    to->src_qp = from->src_qp;
}

static bool send_event(const struct client_cq *cq)
{
    return abi_send_message(cq->channel->socket, &cq->cookie, sizeof cq->cookie, -1,
                            MSG_DONTWAIT) == 0;
}

/* On a full channel, this asks for a doorbell and then tries again, as has_room does. */
static void deliver_events(struct client *client, struct client_cq *cq)
{
    for (; cq->pending_events > 0; cq->pending_events--) {
        if (send_event(cq))
            continue;
        atomic_store(&client->page->has_pending_events, true);
        if (!send_event(cq))
            return;
    }
}

static bool deliver_to_cq(struct client *client, struct client_cq *cq)
{
    struct abi_queue *queue = &cq->queue;
    uint32_t first = queue->next;
    struct srd_completion completion;

    while (has_room(client, queue) && srd_cq_poll(cq->cq, &completion, 1) == 1) {
        traps_override_status(&completion);
        copy_completion(abi_next_entry(queue), &completion);
        client->wrs -= !completion.unsolicited;
        cq->wrs -= !completion.unsolicited;
        queue->next++;
    }
    bool delivered = queue->next != first;

    if (delivered)
        atomic_store(&queue->ring->produced, queue->next);
    if (cq->channel) {
        cq->pending_events += delivered && atomic_exchange(&queue->ring->is_armed, false);
        deliver_events(client, cq);
    }
    return delivered;
}

bool rings_deliver_completions(struct client *client)
{
    bool delivered = false;

    for (uint32_t i = 0; i < client->cqs_end && !client->violation; i++)
        delivered |= client->cqs[i] && deliver_to_cq(client, client->cqs[i]);
    return delivered && client->has_waiting_qps;
}
