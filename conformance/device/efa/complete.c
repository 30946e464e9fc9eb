#include "complete.h"

#include "ring.h"
#include "warning.h"

#include <string.h>
#include <unistd.h>

enum {
    /* How long completions wait for a CQ that seems full. */
    PATIENCE_MICROSECONDS = 100000,
    LENGTH_BITS = 16,
};

/* `consumed` is only the least that the program is known to have polled. */
static void note_polled(struct efa_ring *ring, uint32_t count)
{
    if (count - ring->consumed <= ring->produced - ring->consumed)
        ring->consumed = count;
}

/* libefa does not ring after every poll, but it reuses an id only once that has been polled. */
void complete_note_reuse(const struct efa_queue *queue, uint16_t request_id)
{
    note_polled(&queue->cq->ring, queue->completed_at[request_id & (queue->ring.capacity - 1)]);
}

/* Arming a CQ and polling it write the same word, so a poll can hide that it was armed. Hence any
 * write arms it, once its last event has been read. */
static void take_doorbell(struct efa_cq *cq)
{
    struct efa_ring *ring = &cq->ring;
    uint32_t value;

    if (!efa_ring_take_doorbell(ring, &value))
        return;
    uint32_t unread_events = cq->events_sent - (value >> EFA_DOORBELL_EVENTS_SHIFT);

    note_polled(ring, ring->produced - (uint16_t)(ring->produced - value));
    cq->may_be_armed = (unread_events & EFA_DOORBELL_EVENTS_MASK) == 0;
}

static bool has_room(const struct efa_cq *cq)
{
    return cq->most_completions <= cq->ring.capacity || cq->may_overflow ||
           cq->ring.produced - cq->ring.consumed < cq->ring.capacity;
}

static void describe_receive(const struct efa_qp *qp, const struct srd_completion *completion,
                             struct efa_completion *entry)
{
    const struct efa_ah *ah =
        g_hash_table_lookup(qp->pd->context->card->ahs_by_engine_number, &completion->ah);
    uint32_t length = completion->length + (qp->is_unreliable ? GRH_SIZE : 0);

    entry->flags |= (completion->has_immediate ? EFA_COMPLETION_HAS_IMMEDIATE : 0) |
                    (completion->unsolicited ? EFA_COMPLETION_IS_UNSOLICITED : 0);
    entry->length = (uint16_t)length;
    entry->ah = ah ? ah->number : SRD_NO_AH;
    entry->src_qp = completion->src_qp;
    entry->immediate = completion->immediate;
    if (completion->opcode == SRD_OP_RECV_WRITE)
        entry->length_high = (uint16_t)(length >> LENGTH_BITS);
    else if (!ah && qp->receives.cq->wants_source)
        memcpy(entry->source, completion->source.ip, sizeof entry->source);
}

static bool is_of_a_receive(enum srd_opcode opcode)
{
    return opcode == SRD_OP_RECV || opcode == SRD_OP_RECV_WRITE;
}

static struct efa_completion describe(const struct efa_qp *qp,
                                      const struct srd_completion *completion)
{
    static const uint8_t operations[] = {
        [SRD_OP_SEND] = EFA_OP_SEND,        [SRD_OP_WRITE] = EFA_OP_WRITE,
        [SRD_OP_READ] = EFA_OP_READ,        [SRD_OP_RECV] = EFA_OP_SEND,
        [SRD_OP_RECV_WRITE] = EFA_OP_WRITE,
    };
    bool is_receive = is_of_a_receive(completion->opcode);
    bool is_lost = completion->status == SRD_FLUSHED && qp->pd->context->is_lost;
    struct efa_completion entry = {
        .request_id = (uint16_t)completion->id,
        .status = (uint8_t)(is_lost ? SRD_INTERNAL : completion->status),
        .flags = (uint8_t)((is_receive ? EFA_COMPLETION_OF_RECEIVE : EFA_COMPLETION_OF_SEND) |
                           operations[completion->opcode] << EFA_COMPLETION_OPERATION_SHIFT),
        .qp_number = qp->number,
        .source = {0},
    };

    if (is_receive && completion->status == SRD_SUCCESS)
        describe_receive(qp, completion, &entry);
    return entry;
}

/* The phase bit tells the program that an entry is new, so its word is written last. */
static void write_entry(struct efa_ring *ring, struct efa_completion entry)
{
    uint8_t *place = efa_ring_entry(ring, ring->produced);
    uint32_t first_word;

    if (!(ring->produced++ & ring->capacity))
        entry.flags |= EFA_COMPLETION_PHASE;
    memcpy(&first_word, &entry, sizeof first_word);
    memcpy(place + sizeof first_word, (uint8_t *)&entry + sizeof first_word,
           ring->entry_size - sizeof first_word);
    atomic_store_explicit((_Atomic uint32_t *)(void *)place, first_word, memory_order_release);
}

/* libefa has forgotten the WRs of a QP that was destroyed or reset. */
static bool is_forgotten(const struct srd_completion *completion)
{
    const struct efa_qp *qp = completion->qp_context;

    return completion->qp_destroyed ||
           (!completion->unsolicited && completion->id >> GENERATION_SHIFT != qp->generation);
}

static void deliver(struct efa_cq *cq, const struct srd_completion *completion)
{
    struct efa_qp *qp = completion->qp_context;

    if (!is_forgotten(completion))
        write_entry(&cq->ring, describe(qp, completion));
    if (completion->qp_destroyed || completion->unsolicited)
        return;
    struct efa_queue *queue = is_of_a_receive(completion->opcode) ? &qp->receives : &qp->sends;

    queue->pending--;
    if (!is_forgotten(completion))
        queue->completed_at[completion->id & (queue->ring.capacity - 1)] = cq->ring.produced;
}

bool complete_with_error(const struct efa_qp *qp, enum srd_opcode opcode, uint16_t request_id,
                         enum srd_status status)
{
    struct efa_cq *cq = (is_of_a_receive(opcode) ? &qp->receives : &qp->sends)->cq;

    if (!has_room(cq))
        return false;
    write_entry(&cq->ring, describe(qp, &(struct srd_completion){request_id, .opcode = opcode,
                                                                 .status = status}));
    return true;
}

/* A real card never waits for room. This one does, since it may deliver in larger bursts. */
static void watch_for_overflow(struct efa_cq *cq, bool has_delivered)
{
    if (!cq->is_holding || has_delivered)
        cq->full_since = 0;
    if (!cq->is_holding)
        return;
    int64_t now = g_get_monotonic_time();

    if (cq->full_since == 0)
        cq->full_since = now;
    cq->may_overflow = now - cq->full_since > PATIENCE_MICROSECONDS;
    if (cq->may_overflow)
        efa_warn(cq->context, WARNING_CQ_OVERFLOW,
                 "a CQ of %u entries seems to be full. Like a real card, this one now overwrites "
                 "completions that were not polled. Make the CQ as large as its queues together.",
                 cq->ring.capacity);
}

static void notify(struct efa_cq *cq)
{
    if (cq->channel < 0 || !cq->may_be_armed || cq->ring.produced == cq->ring.consumed ||
        write(cq->channel, &cq->cookie, sizeof cq->cookie) < 0)
        return;
    cq->events_sent++;
    cq->may_be_armed = false;
}

/* Keeps the next completion in `held`, so that it knows whether one waits for room. */
static bool hold_next(struct efa_cq *cq)
{
    if (!cq->is_holding && cq->cq && srd_cq_poll(cq->cq, &cq->held, 1) == 1) {
        cq->is_holding = true;
        traps_override_status(&cq->held);
    }
    return cq->is_holding;
}

bool complete_from_engine(struct efa_cq *cq)
{
    uint32_t first = cq->ring.produced;

    take_doorbell(cq);
    while (hold_next(cq) && (has_room(cq) || is_forgotten(&cq->held))) {
        cq->is_holding = false;
        deliver(cq, &cq->held);
    }
    watch_for_overflow(cq, cq->ring.produced != first);
    notify(cq);
    return cq->ring.produced != first;
}
