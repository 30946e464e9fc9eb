/* Creates and destroys completion queues and their channels. */
#include "commands.h"
#include "events.h"
#include "ring.h"

#include <stddef.h>
#include <unistd.h>

struct efa_cq *efa_cq_find(const struct efa_context *context, uint32_t handle)
{
    struct efa_cq *cq = handle < EFA_MAX_CQS ? context->card->cqs[handle] : NULL;

    return cq && cq->context == context ? cq : NULL;
}

int efa_channel_create(struct efa_call *call)
{
    call->returned = events_create();
    return call->returned < 0 ? EMFILE : 0;
}

static int check_request(const struct ib_uverbs_ex_create_cq *request,
                         const struct efa_ibv_create_cq *efa)
{
    bool is_short = efa->cq_entry_size == offsetof(struct efa_completion, source) &&
                    !(efa->flags & EFA_CREATE_CQ_WITH_SGID);

    if (request->flags)
        return EOPNOTSUPP;
    if (request->comp_mask || request->comp_vector >= EFA_COMPLETION_VECTORS || efa->comp_mask ||
        efa->num_sub_cqs != 1 || !efa_ring_can_have(request->cqe))
        return EINVAL;
    return is_short || efa->cq_entry_size == sizeof(struct efa_completion) ? 0 : EINVAL;
}

static void free_cq(struct efa_cq *cq)
{
    if (cq->cq)
        srd_cq_destroy(cq->cq);
    if (cq->channel >= 0)
        close(cq->channel);
    efa_ring_close(&cq->ring, cq->context);
    g_free(cq);
}

static int set_up(struct efa_cq *cq, const struct efa_call *call, bool has_channel, unsigned handle)
{
    int error = srd_cq_create(cq->context->card->engine, cq->ring.capacity, &cq->cq);

    if (error)
        return error;
    if (has_channel && (cq->channel = events_attach(call->given)) < 0)
        return EBADF;
    return handle < EFA_MAX_CQS && efa_ring_open(&cq->ring, cq->context, RING_OF_CQ, handle)
               ? 0
               : ENOMEM;
}

static int create(struct efa_call *call, const struct ib_uverbs_ex_create_cq *request)
{
    const struct efa_ibv_create_cq *efa = DRIVER_REQUEST(call);
    struct efa_card *card = call->context->card;
    unsigned handle = efa_free_handle(card->cqs, EFA_MAX_CQS);
    struct efa_cq *cq = g_new(struct efa_cq, 1);
    int error = check_request(request, efa);

    *cq = (struct efa_cq){
        .context = call->context,
        .ring = {.capacity = request->cqe, .entry_size = efa->cq_entry_size},
        .wants_source = efa->flags & EFA_CREATE_CQ_WITH_SGID,
        .channel = -1,
        .cookie = request->user_handle,
    };
    if (error || (error = set_up(cq, call, request->comp_channel >= 0, handle))) {
        free_cq(cq);
        return error;
    }
    card->cqs[handle] = cq;
    card->cqs_end = MAX(card->cqs_end, handle + 1);
    CORE_RESPONSE(call, ib_uverbs_create_cq_resp) =
        (struct ib_uverbs_create_cq_resp){.cq_handle = handle, .cqe = request->cqe};
    DRIVER_RESPONSE(call, efa_ibv_create_cq_resp) = (struct efa_ibv_create_cq_resp){
        .comp_mask = EFA_CREATE_CQ_RESP_DB_OFF,
        .q_mmap_key = efa_ring_entries_offset(&cq->ring),
        .q_mmap_size = efa_ring_entries_size(&cq->ring),
        .cq_idx = (uint16_t)handle,
        .db_mmap_key = cq->ring.offset,
    };
    return 0;
}

int efa_cq_create(struct efa_call *call)
{
    const struct ib_uverbs_create_cq *request = CORE_REQUEST(call);

    return create(call, &(struct ib_uverbs_ex_create_cq){request->user_handle, request->cqe,
                                                         request->comp_vector,
                                                         .comp_channel = request->comp_channel});
}

int efa_cq_create_extended(struct efa_call *call)
{
    return create(call, CORE_REQUEST(call));
}

static void remove_cq(struct efa_card *card, uint32_t handle)
{
    g_clear_pointer(&card->cqs[handle], free_cq);
    while (card->cqs_end > 0 && !card->cqs[card->cqs_end - 1])
        card->cqs_end--;
}

int efa_cq_destroy(struct efa_call *call)
{
    const struct ib_uverbs_destroy_cq *request = CORE_REQUEST(call);
    const struct efa_cq *cq = efa_cq_find(call->context, request->cq_handle);

    if (!cq || cq->users > 0)
        return cq ? EBUSY : EINVAL;
    /* libibverbs waits until the program has acknowledged this many. */
    if (cq->channel >= 0)
        CORE_RESPONSE(call, ib_uverbs_destroy_cq_resp).comp_events_reported =
            cq->events_sent - events_withdraw(cq->channel, cq->cookie);
    remove_cq(call->context->card, request->cq_handle);
    return 0;
}

void efa_cq_destroy_all(struct efa_context *context)
{
    for (uint32_t i = 0; i < EFA_MAX_CQS; i++) {
        if (efa_cq_find(context, i))
            remove_cq(context->card, i);
    }
}
