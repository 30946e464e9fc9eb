/* Protection domains and address handles. */
#include "commands.h"

#include <string.h>

struct efa_pd *efa_pd_find(const struct efa_context *context, uint32_t handle)
{
    struct efa_pd *pd = handle < EFA_MAX_PDS ? context->card->pds[handle] : NULL;

    return pd && pd->context == context ? pd : NULL;
}

int efa_pd_create(struct efa_call *call)
{
    struct efa_context *context = call->context;
    struct efa_card *card = context->card;
    unsigned handle = efa_free_handle(card->pds, EFA_MAX_PDS);
    struct efa_pd pd = {.context = context};

    if (handle == EFA_MAX_PDS || srd_pd_create(card->engine, &context->memory, &pd.pd) != 0)
        return ENOMEM;
    card->pds[handle] = g_memdup2(&pd, sizeof pd);
    CORE_RESPONSE(call, ib_uverbs_alloc_pd_resp).pd_handle = handle;
    DRIVER_RESPONSE(call, efa_ibv_alloc_pd_resp).pdn = (uint16_t)handle;
    return 0;
}

static int remove_pd(struct efa_context *context, uint32_t handle)
{
    struct efa_pd *pd = efa_pd_find(context, handle);

    if (!pd || pd->users > 0)
        return pd ? EBUSY : EINVAL;
    if (!context->is_lost)
        srd_pd_destroy(pd->pd);
    g_clear_pointer(&context->card->pds[handle], g_free);
    return 0;
}

int efa_pd_destroy(struct efa_call *call)
{
    const struct ib_uverbs_dealloc_pd *request = CORE_REQUEST(call);

    return remove_pd(call->context, request->pd_handle);
}

/* The engine's numbers are too wide for a descriptor. These are assigned in a cycle, so that a WR
 * with a destroyed AH is seldom sent to another peer. Returns NULL if all are in use. */
static struct efa_ah *add_ah(struct efa_card *card, struct efa_ah ah)
{
    for (unsigned i = 0; i < EFA_MAX_AHS; i++) {
        ah.number = (uint16_t)(card->last_ah++ % EFA_MAX_AHS);
        if (card->ahs[ah.number])
            continue;
        struct efa_ah *added = card->ahs[ah.number] = g_memdup2(&ah, sizeof ah);

        g_hash_table_insert(card->ahs_by_engine_number, &added->engine_number, added);
        ah.pd->users++;
        return added;
    }
    return NULL;
}

int efa_ah_create(struct efa_call *call)
{
    const struct ib_uverbs_create_ah *request = CORE_REQUEST(call);
    const struct ib_uverbs_ah_attr *attr = &request->attr;
    struct efa_card *card = call->context->card;
    struct efa_ah wanted = {efa_pd_find(call->context, request->pd_handle),
                            .peer = card->config.address};

    if (!wanted.pd || attr->port_num != EFA_ONLY_PORT || !attr->is_global ||
        attr->grh.sgid_index != 0)
        return EINVAL;
    memcpy(wanted.peer.ip, attr->grh.dgid, sizeof wanted.peer.ip);
    int error = srd_ah_create(wanted.pd->pd, &wanted.peer, &wanted.engine_number);

    if (error)
        return error;
    struct efa_ah *ah = g_hash_table_lookup(card->ahs_by_engine_number, &wanted.engine_number);

    if (!ah)
        ah = add_ah(card, wanted);
    if (!ah || ah->users > 0) /* The card keeps one reference of the engine's. */
        srd_ah_destroy(wanted.pd->pd, wanted.engine_number);
    if (!ah)
        return ENOMEM;
    ah->users++;
    CORE_RESPONSE(call, ib_uverbs_create_ah_resp).ah_handle = ah->number;
    DRIVER_RESPONSE(call, efa_ibv_create_ah_resp).efa_address_handle = ah->number;
    return 0;
}

static struct efa_ah *ah_find(const struct efa_context *context, uint32_t handle)
{
    struct efa_ah *ah = handle < EFA_MAX_AHS ? context->card->ahs[handle] : NULL;

    return ah && ah->pd->context == context ? ah : NULL;
}

static void remove_ah(struct efa_context *context, struct efa_ah *ah)
{
    if (!context->is_lost) {
        srd_ah_destroy(ah->pd->pd, ah->engine_number);
        g_hash_table_remove(context->card->ahs_by_engine_number, &ah->engine_number);
    }
    ah->pd->users--;
    context->card->ahs[ah->number] = NULL;
    g_free(ah);
}

int efa_ah_destroy(struct efa_call *call)
{
    const struct ib_uverbs_destroy_ah *request = CORE_REQUEST(call);
    struct efa_ah *ah = ah_find(call->context, request->ah_handle);

    if (!ah)
        return EINVAL;
    if (--ah->users == 0)
        remove_ah(call->context, ah);
    return 0;
}

void efa_domain_destroy_all(struct efa_context *context)
{
    for (uint32_t i = 0; i < EFA_MAX_AHS; i++) {
        struct efa_ah *ah = ah_find(context, i);

        if (ah)
            remove_ah(context, ah);
    }
    for (uint32_t i = 0; i < EFA_MAX_PDS; i++)
        (void)remove_pd(context, i);
}
