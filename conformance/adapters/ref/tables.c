/* The adapter's tables, and the objects that every test starts with. */
#include "adapter.h"

static GHashTable *table_new(GDestroyNotify free_entry)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, free_entry, NULL);
}

struct adapter *verbs_new(void)
{
    struct adapter *adapter = g_new0(struct adapter, 1);

    adapter->own_cqs = g_ptr_array_new();
    adapter->domains = table_new(g_free);
    adapter->qps = table_new(g_free);
    adapter->peers = table_new(g_free);
    adapter->regions = table_new(g_free);
    adapter->buffers = table_new(g_free);
    adapter->peers_by_ah = table_new(NULL);
    adapter->memory = table_new(NULL);
    return adapter;
}

void verbs_free(struct adapter *adapter)
{
    g_ptr_array_unref(adapter->own_cqs);
    g_hash_table_unref(adapter->domains);
    g_hash_table_unref(adapter->qps);
    g_hash_table_unref(adapter->peers);
    g_hash_table_unref(adapter->regions);
    g_hash_table_unref(adapter->buffers);
    g_hash_table_unref(adapter->peers_by_ah);
    g_hash_table_unref(adapter->memory);
    g_free(adapter);
}

struct domain *verbs_domain(struct adapter *adapter, uint64_t number)
{
    struct domain *known = g_hash_table_lookup(adapter->domains, &number);
    struct domain made = {.number = number};

    if (known)
        return known;
    if (srd_pd_create(adapter->device, NULL, &made.pd) ||
        (adapter->is_offloaded &&
         srd_region_register(made.pd, 0, INT64_MAX, SRD_LOCAL_WRITE, &made.local_key)))
        return NULL;
    struct domain *domain = g_memdup2(&made, sizeof made);

    g_hash_table_add(adapter->domains, domain);
    return domain;
}

const char *verbs_begin(struct adapter *adapter, const struct srdlab_request *request,
                        struct srdlab_reply *reply)
{
    struct srdlab_request first_qp = {
        .number = SRDLAB_NONE, .qkey = request->qkey, .rnr_retry = SRD_RNR_FOREVER};

    if (srd_cq_create(adapter->device, SRD_MAX_CQ_DEPTH, &adapter->cq))
        return "out of memory";
    return verbs_operation(SRDLAB_CREATE_QP)(adapter, &first_qp, reply);
}

void verbs_forget(struct adapter *adapter)
{
    g_hash_table_remove_all(adapter->memory);
    g_hash_table_remove_all(adapter->peers_by_ah);
    g_ptr_array_set_size(adapter->own_cqs, 0);
    g_hash_table_remove_all(adapter->domains);
    g_hash_table_remove_all(adapter->qps);
    g_hash_table_remove_all(adapter->peers);
    g_hash_table_remove_all(adapter->regions);
    g_hash_table_remove_all(adapter->buffers);
    adapter->last_block = 0;
}
