#include "resources.h"

#include "memory.h"

/* Maps a QP number or R_Key in a packet to the handle that has it at present. */
struct alias {
    struct key key;
    uint64_t handle;
};

struct ah_count {
    struct key key; /* the address and the domain */
    uint64_t count;
};

struct resources {
    GHashTable *qps;
    GHashTable *ahs;
    GHashTable *regions;
    GHashTable *qp_numbers;
    GHashTable *ah_addresses;
    GHashTable *rkeys;
    uint64_t changed_at;
};

static void free_qp(void *qp)
{
    receive_queue_clear(&((struct qp *)qp)->receives);
    g_free(qp);
}

static void free_region(void *region)
{
    memory_free(((struct region *)region)->memory);
    g_free(region);
}

struct resources *resources_new(void)
{
    struct resources *resources = g_new0(struct resources, 1);

    resources->qps = key_table_new(free_qp);
    resources->ahs = key_table_new(g_free);
    resources->regions = key_table_new(free_region);
    resources->qp_numbers = key_table_new(g_free);
    resources->ah_addresses = key_table_new(g_free);
    resources->rkeys = key_table_new(g_free);
    return resources;
}

void resources_free(struct resources *resources)
{
    g_hash_table_unref(resources->qps);
    g_hash_table_unref(resources->ahs);
    g_hash_table_unref(resources->regions);
    g_hash_table_unref(resources->qp_numbers);
    g_hash_table_unref(resources->ah_addresses);
    g_hash_table_unref(resources->rkeys);
    g_free(resources);
}

static void set_alias(GHashTable *table, uint64_t number, uint64_t handle)
{
    struct alias *alias = key_table_get(table, NULL, number, sizeof *alias);

    alias->handle = handle;
}

static uint64_t handle_of(GHashTable *table, uint64_t number)
{
    const struct alias *alias = key_table_find(table, NULL, number);

    return alias ? alias->handle : SRDLAB_NONE;
}

struct qp *resources_qp(const struct host_state *host, uint64_t handle)
{
    return key_table_find(host->resources->qps, NULL, handle);
}

uint64_t resources_qp_count(const struct host_state *host)
{
    return g_hash_table_size(host->resources->qps);
}

uint64_t resources_changed_at(const struct host_state *host)
{
    return host->resources->changed_at;
}

struct ah *resources_ah(const struct host_state *host, uint64_t handle)
{
    return key_table_find(host->resources->ahs, NULL, handle);
}

static void add_qp(struct resources *resources, const struct srdlab_request *request,
                   uint64_t number)
{
    bool is_first = request->op == SRDLAB_CONFIGURE;
    struct qp *qp = key_table_get(resources->qps, NULL, is_first ? 0 : request->qp, sizeof *qp);

    qp->number = number;
    qp->qkey = request->qkey;
    qp->rnr_retry = is_first ? WIRE_RNR_FOREVER : request->rnr_retry;
    qp->unreliable = request->unreliable;
    qp->unsolicited = request->unsolicited;
    qp->usable = true;
    qp->domain = request->domain;
    qp->state = request->state;
    qp->has_own_cq = request->cq_depth > 0;
    qp->receives = receive_queue_new();
    set_alias(resources->qp_numbers, number, qp->key.number);
}

static struct ah_count *ah_count_of(const struct resources *resources, const struct ah *ah)
{
    return key_table_get(resources->ah_addresses, &ah->address, ah->domain,
                         sizeof(struct ah_count));
}

static void add_ah(struct host_state *host, const struct srdlab_request *request)
{
    struct ah *ah = key_table_get(host->resources->ahs, NULL, request->peer, sizeof *ah);

    ah->address = request->address;
    ah->domain = request->domain;
    ah->is_stateless = request->stateless;
    host->has_stateless_ah |= request->stateless;
    ah->created_at = host->checker.now;
    ah_count_of(host->resources, ah)->count++;
}

static void destroy_ah(const struct resources *resources, struct ah *ah)
{
    ah->may_live_on = --ah_count_of(resources, ah)->count > 0;
}

static void add_region(struct resources *resources, const struct srdlab_request *request,
                       const struct srdlab_reply *reply)
{
    struct region *region =
        key_table_get(resources->regions, NULL, request->region, sizeof *region);

    region->domain = request->domain;
    region->memory = memory_new(request->data);
    region->address = reply->remote_address;
    region->length = request->data.size;
    region->readable = request->readable;
    region->writable = request->writable;
    region->has_stateless_access = request->stateless;
    set_alias(resources->rkeys, reply->rkey, request->region);
}

static void deregister(struct region *region)
{
    region->readable = false;
    region->writable = false;
}

static struct region *region_with(const struct resources *resources, uint64_t handle)
{
    return key_table_find(resources->regions, NULL, handle);
}

/* For a call that changes no QP, AH or region. */
static void on_other_call(struct host_state *host, const struct srdlab_request *request,
                          const struct srdlab_reply *reply)
{
    if (request->op == SRDLAB_RECV)
        receive_queue_post(host, resources_qp(host, request->qp), request);
    else if (request->op == SRDLAB_PAUSE || request->op == SRDLAB_RESUME)
        receive_queue_pause(host, resources_qp(host, request->qp), request->op == SRDLAB_PAUSE);
    else if (request->op == SRDLAB_PEEK)
        memory_check_peek(host, region_with(host->resources, request->region)->memory, request,
                          reply);
}

void resources_on_call(struct host_state *host, const struct srdlab_request *request,
                       const struct srdlab_reply *reply)
{
    struct resources *resources = host->resources;

    if (!(host->checker.visibility & VISIBLE_CALLS))
        return;
    switch (request->op) {
    case SRDLAB_CONFIGURE:
    case SRDLAB_CREATE_QP:
        add_qp(resources, request, reply->number);
        break;
    case SRDLAB_DESTROY_QP:
    case SRDLAB_FAIL_QP:
        resources_qp(host, request->qp)->usable = false;
        receive_queue_flush(host, resources_qp(host, request->qp));
        break;
    case SRDLAB_MODIFY_QP:
        resources_qp(host, request->qp)->state = request->state;
        break;
    case SRDLAB_CONNECT:
        add_ah(host, request);
        break;
    case SRDLAB_DISCONNECT:
        destroy_ah(resources, resources_ah(host, request->peer));
        break;
    case SRDLAB_REGISTER:
        add_region(resources, request, reply);
        break;
    case SRDLAB_DEREGISTER:
        deregister(region_with(resources, request->region));
        break;
    default:
        on_other_call(host, request, reply);
        return;
    }
    resources->changed_at = host->checker.now;
}

struct qp *resources_destination(const struct host_state *host, const struct wire_packet *packet)
{
    struct qp *qp =
        resources_qp(host, handle_of(host->resources->qp_numbers, packet->f[F_DEST_QP]));

    if (!qp || !qp->usable || qp->state == SRDLAB_QP_INIT || qp->qkey != packet->f[F_QKEY])
        return NULL;
    return qp->unreliable == (packet->type == WIRE_UD) ? qp : NULL;
}

bool resources_has_ah(const struct host_state *host, const struct qp *qp,
                      const struct srdlab_address *address)
{
    const struct ah_count *ahs = key_table_find(host->resources->ah_addresses, address, qp->domain);

    return ahs && ahs->count > 0;
}

const struct region *resources_region_of(const struct host_state *host,
                                         const struct wire_packet *packet)
{
    const struct region *region =
        region_with(host->resources, handle_of(host->resources->rkeys, packet->f[F_RKEY]));

    if (!region)
        return NULL;
    uint64_t offset = packet->f[F_ADDRESS] - region->address;

    return offset <= region->length && wire_data_size(packet) <= region->length - offset ? region
                                                                                         : NULL;
}

void resources_check_source(struct host_state *host, const struct qp *qp,
                            const struct srdlab_event *received)
{
    const struct ah *named = resources_ah(host, received->peer);
    bool has_one = resources_has_ah(host, qp, &received->address);
    bool is_right = named ? has_one && named->domain == qp->domain &&
                                address_equal(&named->address, &received->address)
                          : !has_one && received->peer == SRDLAB_NONE;

    if (!(host->capabilities & SRDLAB_CAN_AHS) || qp->has_own_cq ||
        !host_must_know(host, host->resources->changed_at))
        return;
    CHECK(&host->checker, "SRD-RCV-8", is_right,
          "named %s in the completion of a message from %s on QP %" PRIu64
          ", and it has %s for that peer",
          received->peer == SRDLAB_NONE ? "no AH" : "the wrong AH",
          address_show(&received->address).text, qp->number, has_one ? "one" : "none");
}
