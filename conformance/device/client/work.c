/* The data path: posting and polling, which make no system call while the device is awake and has
 * work. */
#include "connection.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_PENDING_SIZE = 256,
    /* Yield after this many empty polls, since the device may be waiting for the same core. */
    YIELD_EVERY = 16,
};

static bool grow_pending(struct srd_device *device)
{
    uint32_t size = device->pending_size ? 2 * device->pending_size : FIRST_PENDING_SIZE;

    if (device->first_free < device->pending_size)
        return true;
    struct pending *larger =
        size <= ABI_MAX_WRS ? realloc(device->pending, size * sizeof *larger) : NULL;

    if (!larger)
        return false;
    for (uint32_t i = device->pending_size; i < size; i++)
        larger[i] = (struct pending){.next_free = i + 1};
    device->pending = larger;
    device->pending_size = size;
    return true;
}

/* Copies a WR into its ring. Both kinds of entry begin with the id, which this fills in. */
static int post(struct srd_qp *qp, enum srd_opcode opcode, uint64_t id, void *entry)
{
    struct srd_device *device = qp->device;
    bool is_send = opcode != SRD_OP_RECV;
    struct abi_queue *queue = is_send ? &qp->sends : &qp->receives;
    uint32_t *count = is_send ? &qp->pending_sends : &qp->pending_receives;
    bool may_post = is_send ? qp->state == SRD_QP_RTS || qp->state == SRD_QP_SQD
                            : qp->state != SRD_QP_RESET && qp->state != SRD_QP_ERROR;

    if (atomic_load(&device->status))
        return atomic_load(&device->status);
    if (!may_post)
        return EINVAL;
    if (*count == (is_send ? qp->config.send_depth : qp->config.recv_depth) ||
        !grow_pending(device))
        return ENOMEM;
    uint64_t index = device->first_free;

    device->first_free = device->pending[index].next_free;
    device->pending[index] = (struct pending){
        .cq = is_send ? qp->config.send_cq : qp->config.recv_cq,
        .opcode = opcode,
        .id = id,
        .qp_serial = qp->serial,
        .qp_handle = qp->handle,
        .qp_context = qp->config.context,
        .qp_number = qp->config.number,
    };
    ++*count;
    memcpy(entry, &index, sizeof index);
    memcpy(abi_next_entry(queue), entry, queue->entry_size);
    atomic_store(&queue->ring->produced, ++queue->next);
    atomic_fetch_or(&device->page->qps[qp->handle / 64], UINT64_C(1) << qp->handle % 64);
    return 0;
}

static int post_and_ring(struct srd_qp *qp, enum srd_opcode opcode, uint64_t id, void *entry)
{
    /* Once the WR is posted, the thread that polls its completion may destroy the QP. */
    struct srd_device *device = qp->device;

    pthread_mutex_lock(&device->lock);
    int error = post(qp, opcode, id, entry);

    pthread_mutex_unlock(&device->lock);
    if (!error)
        connection_ring_doorbell(device);
    return error;
}

int srd_post_send(struct srd_qp *qp, const struct srd_send_wr *request)
{
    struct abi_send send = {
        .remote_address = request->remote_address,
        .ah = request->ah,
        .qkey = request->qkey,
        .immediate = request->immediate,
        .rkey = request->rkey,
        .dest_qp = request->dest_qp,
        .opcode = (uint8_t)request->opcode,
        .sge_count = (uint8_t)request->sge_count,
        .inline_size = request->inline_data ? (uint8_t)request->inline_size : 0,
        .has_immediate = request->has_immediate,
    };

    if (!srd_send_wr_is_valid(request))
        return EINVAL;
    for (size_t i = 0; i < request->sge_count; i++)
        send.sges[i] = request->sges[i];
    if (request->inline_data)
        memcpy(send.inline_data, request->inline_data, request->inline_size);
    return post_and_ring(qp, request->opcode, request->id, &send);
}

int srd_post_recv(struct srd_qp *qp, uint64_t id, const struct srd_sge *sges, size_t sge_count)
{
    struct abi_recv receive = {.sge_count = sge_count};

    if (sge_count > SRD_MAX_RECV_SGE)
        return EINVAL;
    for (size_t i = 0; i < sge_count; i++)
        receive.sges[i] = sges[i];
    return post_and_ring(qp, SRD_OP_RECV, id, &receive);
}

uint32_t srd_qp_send_room(struct srd_qp *qp)
{
    pthread_mutex_lock(&qp->device->lock);
    uint32_t room = qp->config.send_depth - qp->pending_sends;

    pthread_mutex_unlock(&qp->device->lock);
    return room;
}

/* Returns the WR's QP, or NULL if that has been destroyed. */
static struct srd_qp *qp_of(const struct srd_device *device, const struct pending *wr)
{
    struct srd_qp *qp = device->qps[wr->qp_handle];

    return qp && qp->serial == wr->qp_serial ? qp : NULL;
}

/* Fills in the completion's id and QP from the pending WR, and frees that entry. */
static void complete_wr(struct srd_device *device, uint32_t index,
                        struct srd_completion *completion)
{
    struct pending *wr = &device->pending[index];
    struct srd_qp *qp = qp_of(device, wr);

    completion->id = wr->id;
    completion->qp_context = wr->qp_context;
    completion->qp_number = wr->qp_number;
    completion->qp_destroyed = !qp;
    if (qp)
        --*(wr->opcode == SRD_OP_RECV ? &qp->pending_receives : &qp->pending_sends);
    *wr = (struct pending){.next_free = device->first_free};
    device->first_free = index;
}

static size_t take_from_ring(struct srd_cq *cq, struct srd_completion *completions, size_t capacity)
{
    struct abi_queue *queue = &cq->queue;
    uint32_t produced = atomic_load(&queue->ring->produced);
    size_t count = 0;

    for (; count < capacity && queue->next != produced; count++, queue->next++) {
        struct srd_completion *completion = &completions[count];

        *completion = *(const struct srd_completion *)abi_next_entry(queue);
        if (!completion->unsolicited)
            complete_wr(cq->device, (uint32_t)completion->id, completion);
    }
    if (count > 0)
        atomic_store(&queue->ring->consumed, queue->next);
    return count;
}

static size_t fail_pending(struct srd_cq *cq, struct srd_completion *completions, size_t capacity)
{
    struct srd_device *device = cq->device;
    size_t count = 0;

    for (; count < capacity && cq->failed_up_to < device->pending_size; cq->failed_up_to++) {
        const struct pending *wr = &device->pending[cq->failed_up_to];

        if (wr->cq != cq)
            continue;
        completions[count] = (struct srd_completion){.opcode = wr->opcode, .status = SRD_INTERNAL};
        complete_wr(device, cq->failed_up_to, &completions[count++]);
    }
    return count;
}

/* An empty poll checks for a lost device once in each tick of the coarse clock. Counting polls
 * instead would be slow to tell a caller that polls seldom. */
static bool is_time_to_check(struct srd_cq *cq)
{
    srd_time now = connection_now();
    bool has_ticked = now != cq->checked_at;

    cq->checked_at = now;
    if (has_ticked)
        cq->empty_polls = 0; /* only a caller that spins should yield */
    return has_ticked;
}

size_t srd_cq_poll(struct srd_cq *cq, struct srd_completion *completions, size_t capacity)
{
    struct srd_device *device = cq->device;
    struct abi_ring *ring = cq->queue.ring;

    pthread_mutex_lock(&device->lock);
    if (cq->queue.next == atomic_load(&ring->produced) && is_time_to_check(cq))
        srd_client_status(device);
    bool is_lost = atomic_load(&device->status) != 0;
    size_t count = cq->failed_up_to == 0 ? take_from_ring(cq, completions, capacity) : 0;
    bool should_yield = count == 0 && ++cq->empty_polls % YIELD_EVERY == 0;

    if (count == 0 && is_lost)
        count = fail_pending(cq, completions, capacity);
    if (count > 0 && atomic_load(&ring->wants_space) && atomic_exchange(&ring->wants_space, false))
        connection_ring_doorbell(device);
    pthread_mutex_unlock(&device->lock);
    if (should_yield)
        sched_yield();
    return count;
}

void srd_cq_arm(struct srd_cq *cq)
{
    atomic_store(&cq->queue.ring->is_armed, true);
}

static void mark_destroyed(const struct abi_queue *queue, uint16_t qp_number)
{
    uint32_t unread = atomic_load(&queue->ring->produced) - queue->next;

    for (uint32_t i = 0; i < unread && i < queue->capacity; i++) {
        struct srd_completion *entry = abi_entry(queue, queue->next + i);

        entry->qp_destroyed |= entry->qp_number == qp_number;
    }
}

/* Sets qp_destroyed in the QP's unsolicited completions that are already in the ring, since they
 * have no pending WR to find the QP by. The device marks those that it still holds. */
void work_forget_qp(struct srd_qp *qp)
{
    struct srd_device *device = qp->device;
    struct srd_cq *cq = qp->config.unsolicited ? device->cqs[qp->recv_cq] : NULL;

    pthread_mutex_lock(&device->lock);
    device->qps[qp->handle] = NULL;
    if (cq)
        mark_destroyed(&cq->queue, qp->config.number);
    pthread_mutex_unlock(&device->lock);
}

void work_forget_cq(struct srd_cq *cq)
{
    struct srd_completion unread;

    pthread_mutex_lock(&cq->device->lock);
    for (cq->failed_up_to = 0; fail_pending(cq, &unread, 1) > 0;)
        continue;
    pthread_mutex_unlock(&cq->device->lock);
}
