#include "rings.h"

#include "traps.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static int post_send(struct tenant *tenant, struct tenant_qp *qp, const void *entry)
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

    return traps_post(tenant, qp, &wr);
}

static int post_receive(struct srd_qp *qp, const void *entry)
{
    struct abi_recv receive;

    memcpy(&receive, entry, sizeof receive);
    return srd_post_recv(qp, receive.id, receive.sges, receive.sge_count);
}

/* False if some have to stay in the ring, until completions make room. */
static bool take_queue(struct tenant *tenant, struct tenant_qp *qp, bool is_send)
{
    struct abi_queue *queue = is_send ? &qp->sends : &qp->receives;
    uint32_t produced = atomic_load(&queue->ring->produced);

    if (produced - queue->next > queue->capacity)
        tenant->offence = "it overran a work queue";
    while (queue->next != produced && !tenant->offence) {
        int error = ENOMEM;

        if (tenant->wrs < ABI_MAX_WRS)
            error = is_send ? post_send(tenant, qp, abi_next_entry(queue))
                            : post_receive(qp->qp, abi_next_entry(queue));
        if (error == ENOMEM)
            return false;
        if (error) {
            tenant->offence = "it posted a WR that is not valid";
            break;
        }
        tenant->wrs++;
        (is_send ? qp->send_cq : qp->recv_cq)->wrs++;
        queue->next++;
    }
    return true;
}

static void take_from(struct tenant *tenant, size_t word, uint64_t rung)
{
    for (; rung; rung &= rung - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(rung);
        struct tenant_qp *qp = tenant->qps[word * 64 + bit];
        bool took_receives = !qp || take_queue(tenant, qp, false);

        if ((qp && !take_queue(tenant, qp, true)) || !took_receives) {
            tenant->waiting_qps[word] |= UINT64_C(1) << bit;
            tenant->has_waiting_qps = true;
        }
    }
}

void rings_take_all_work(struct tenant *tenant)
{
    struct abi_page *page = tenant->page;

    atomic_store(&page->has_rung, false);
    if (atomic_load(&page->has_given_up))
        return;
    tenant->has_waiting_qps = false;
    for (size_t word = 0; word < ABI_MAX_QPS / 64; word++) {
        uint64_t rung = tenant->waiting_qps[word];

        tenant->waiting_qps[word] = 0;
        if (atomic_load(&page->qps[word]))
            rung |= atomic_exchange(&page->qps[word], 0);
        take_from(tenant, word, rung);
    }
}

void rings_take_work(struct tenant *tenant)
{
    if (tenant->page && (atomic_load(&tenant->page->has_rung) || tenant->has_waiting_qps))
        rings_take_all_work(tenant);
}

/* Asks to be told of room before it looks again, so that a poll in between is not missed. */
static bool has_room(struct tenant *tenant, struct abi_queue *queue)
{
    if (queue->next - atomic_load(&queue->ring->consumed) < queue->capacity)
        return true;
    atomic_store(&queue->ring->wants_room, true);
    uint32_t unread = queue->next - atomic_load(&queue->ring->consumed);

    if (unread > queue->capacity)
        tenant->offence = "it overran a completion queue";
    return unread < queue->capacity;
}

/* Member by member, so that none of the device's own bytes go along as padding. */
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

static bool send_event(const struct tenant_cq *cq)
{
    return abi_send_message(cq->channel->socket, &cq->cookie, sizeof cq->cookie, -1,
                            MSG_DONTWAIT) == 0;
}

/* As for a ring, it asks to be told of room before it tries again. */
static void give_events(struct tenant *tenant, struct tenant_cq *cq)
{
    for (; cq->owed_events > 0; cq->owed_events--) {
        if (send_event(cq))
            continue;
        atomic_store(&tenant->page->owes_events, true);
        if (!send_event(cq))
            return;
    }
}

static bool give_to(struct tenant *tenant, struct tenant_cq *cq)
{
    struct abi_queue *queue = &cq->queue;
    uint32_t first = queue->next;
    struct srd_completion completion;

    while (has_room(tenant, queue) && srd_cq_poll(cq->cq, &completion, 1) == 1) {
        traps_amend(&completion);
        copy_completion(abi_next_entry(queue), &completion);
        tenant->wrs -= !completion.unsolicited;
        cq->wrs -= !completion.unsolicited;
        queue->next++;
    }
    bool gave = queue->next != first;

    if (gave)
        atomic_store(&queue->ring->produced, queue->next);
    if (cq->channel) {
        cq->owed_events += gave && atomic_exchange(&queue->ring->is_armed, false);
        give_events(tenant, cq);
    }
    return gave;
}

bool rings_give_completions(struct tenant *tenant)
{
    bool gave = false;

    for (uint32_t i = 0; i < tenant->cqs_end && !tenant->offence; i++)
        gave |= tenant->cqs[i] && give_to(tenant, tenant->cqs[i]);
    return gave && tenant->has_waiting_qps;
}
