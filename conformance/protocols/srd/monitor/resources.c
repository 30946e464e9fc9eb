#include "resources.h"

#include "terms.h"

struct region {
    struct key key; /* the handle */
    uint64_t rkey;
    uint64_t address;
    uint64_t length;
    bool readable;
    bool writable;
};

struct receive {
    struct key key; /* the id */
    const struct qp *qp;
    uint64_t length;
};

/* What a packet names, and the handle that it stands for now. */
struct alias {
    struct key key;
    uint64_t handle;
};

struct resources {
    GHashTable *qps;
    GHashTable *ahs;
    GHashTable *regions;
    GHashTable *receives;
    GHashTable *qp_numbers;
    GHashTable *ah_addresses;
    GHashTable *rkeys;
    uint64_t changed_at;
};

struct resources *resources_new(void)
{
    struct resources *resources = g_new0(struct resources, 1);

    resources->qps = key_table_new(g_free);
    resources->ahs = key_table_new(g_free);
    resources->regions = key_table_new(g_free);
    resources->receives = key_table_new(g_free);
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
    g_hash_table_unref(resources->receives);
    g_hash_table_unref(resources->qp_numbers);
    g_hash_table_unref(resources->ah_addresses);
    g_hash_table_unref(resources->rkeys);
    g_free(resources);
}

static void set_alias(GHashTable *table, const struct srdlab_address *address, uint64_t number,
                      uint64_t handle)
{
    struct alias *alias = key_table_get(table, address, number, sizeof *alias);

    alias->handle = handle;
}

static uint64_t handle_of(GHashTable *table, const struct srdlab_address *address, uint64_t number)
{
    const struct alias *alias = key_table_find(table, address, number);

    return alias ? alias->handle : SRDLAB_NONE;
}

struct qp *resources_qp(const struct view *view, uint64_t handle)
{
    return key_table_find(view->resources->qps, NULL, handle);
}

const struct ah *resources_ah(const struct view *view, uint64_t handle)
{
    return key_table_find(view->resources->ahs, NULL, handle);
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
    qp->shortest = UINT64_MAX;
    set_alias(resources->qp_numbers, NULL, number, qp->key.number);
}

static void add_ah(struct view *view, const struct srdlab_request *request)
{
    struct ah *ah = key_table_get(view->resources->ahs, NULL, request->peer, sizeof *ah);

    ah->address = request->address;
    ah->created_at = view->now;
    set_alias(view->resources->ah_addresses, &ah->address, 0, request->peer);
}

static void add_region(struct resources *resources, const struct srdlab_request *request,
                       const struct srdlab_reply *reply)
{
    struct region *region =
        key_table_get(resources->regions, NULL, request->region, sizeof *region);

    region->rkey = reply->rkey;
    region->address = reply->remote_address;
    region->length = request->data.size;
    region->readable = request->readable;
    region->writable = request->writable;
    set_alias(resources->rkeys, NULL, reply->rkey, request->region);
}

static void add_receive(struct view *view, const struct srdlab_request *request)
{
    struct qp *qp = resources_qp(view, request->qp);
    struct receive *receive =
        key_table_get(view->resources->receives, NULL, request->id, sizeof *receive);

    receive->qp = qp;
    receive->length = request->length;
    qp->posted++;
    qp->shortest = MIN(qp->shortest, request->length);
    qp->last_posted_at = view->now;
}

static void check_receives_flushed(void *owner, void *subject, uint64_t unused)
{
    const struct qp *qp = subject;

    (void)unused;
    JUDGE(owner, "SRD-WR-8", qp->used == qp->posted,
          "had not flushed %" PRIu64 " receive WRs of QP %" PRIu64, qp->posted - qp->used,
          qp->number);
}

static void end_qp(struct view *view, struct qp *qp)
{
    qp->usable = false;
    view_due(view, view->now, check_receives_flushed, qp, 0);
}

void resources_on_call(struct view *view, const struct srdlab_request *request,
                       const struct srdlab_reply *reply)
{
    struct resources *resources = view->resources;

    if (!(view->sight & SIGHT_CALLS))
        return;
    switch (request->op) {
    case SRDLAB_CONFIGURE:
    case SRDLAB_CREATE_QP:
        add_qp(resources, request, reply->number);
        break;
    case SRDLAB_DESTROY_QP:
    case SRDLAB_FAIL_QP:
        end_qp(view, resources_qp(view, request->qp));
        break;
    case SRDLAB_CONNECT:
        add_ah(view, request);
        break;
    case SRDLAB_DISCONNECT:
        set_alias(resources->ah_addresses, &resources_ah(view, request->peer)->address, 0,
                  SRDLAB_NONE);
        break;
    case SRDLAB_REGISTER:
        add_region(resources, request, reply);
        break;
    case SRDLAB_DEREGISTER:
        g_hash_table_remove(resources->regions, &(struct key){.number = request->region});
        break;
    case SRDLAB_RECV:
        add_receive(view, request);
        return;
    default:
        return;
    }
    resources->changed_at = view->now;
}

struct qp *resources_destination(const struct view *view, const struct wire_packet *packet)
{
    struct qp *qp =
        resources_qp(view, handle_of(view->resources->qp_numbers, NULL, packet->f[F_DEST_QP]));

    if (!qp || !qp->usable || qp->qkey != packet->f[F_QKEY])
        return NULL;
    return qp->unreliable == (packet->type == WIRE_UD) ? qp : NULL;
}

void resources_judge_source(struct view *view, const struct srdlab_event *received)
{
    uint64_t handle = handle_of(view->resources->ah_addresses, &received->address, 0);

    if (!(view->capabilities & SRDLAB_CAN_AHS) ||
        !view_must_know(view, view->resources->changed_at))
        return;
    JUDGE(view, "SRD-RCV-8", received->peer == handle,
          "named %s in the completion of a message from %s, for which it has %s",
          received->peer == SRDLAB_NONE ? "no AH" : "the wrong AH",
          address_show(&received->address).text, handle == SRDLAB_NONE ? "none" : "one");
}

void resources_use_receive(struct view *view, struct qp *qp, const struct srdlab_event *received)
{
    struct receive *receive = key_table_find(view->resources->receives, NULL, received->id);
    bool is_write = received->written != SRDLAB_NONE;

    if (is_write && qp->unsolicited) {
        JUDGE(view, "SRD-RDMA-6", received->id == SRDLAB_NONE,
              "used a receive WR for an unsolicited WRITE");
        return;
    }
    if (!(view->capabilities & SRDLAB_CAN_RECEIVES))
        return;
    if (!JUDGE(view, is_write ? "SRD-RDMA-6" : "SRD-WR-1", receive && receive->qp == qp,
               "made a receive completion on QP %" PRIu64 " without a WR that was pending there",
               qp->number))
        return;
    JUDGE(view, "SRD-RCV-9", received->data.size <= receive->length,
          "delivered %zu bytes into a buffer of %" PRIu64, received->data.size, receive->length);
    qp->used++;
    g_hash_table_remove(view->resources->receives, receive);
}

static bool region_allows(const struct resources *resources, const struct wire_packet *packet)
{
    bool is_read = packet->type == WIRE_READ;
    uint64_t size = wire_data_size(packet);
    const struct region *region = key_table_find(
        resources->regions, NULL, handle_of(resources->rkeys, NULL, packet->f[F_RKEY]));

    if (size == 0)
        return true;
    if (!region || !(is_read ? region->readable : region->writable))
        return false;
    uint64_t offset = packet->f[F_ADDRESS] - region->address;

    return offset <= region->length && size <= region->length - offset;
}

/* Steps 7 to 11, and step 13 for a READ. */
static uint64_t standing_verdict(const struct view *view, const struct seen *seen,
                                 const struct wire_packet *grant, const struct qp *qp)
{
    const struct wire_packet *packet = &seen->packet;

    if (packet->type == WIRE_SEND)
        return qp ? WIRE_ACCEPTED : STATUS_BAD_QP;
    if (!terms_offer(grant, packet->type))
        return STATUS_MISMATCH;
    if (!qp)
        return STATUS_BAD_QP;
    if (handle_of(view->resources->ah_addresses, &seen->peer, 0) == SRDLAB_NONE)
        return STATUS_NO_AH;
    if (packet->f[F_FLAGS] && !!(packet->f[F_FLAGS] & WIRE_UNSOLICITED) != qp->unsolicited)
        return STATUS_MISMATCH;
    if (!region_allows(view->resources, packet))
        return STATUS_BAD_RKEY;
    if (packet->type == WIRE_READ &&
        packet->f[F_EXTENT] > wire_room(WIRE_RESPONSE, grant->f[F_MAX_PACKET]))
        return STATUS_TOO_SHORT;
    return WIRE_ACCEPTED;
}

struct forecast forecast_make(struct view *view, const struct seen *seen,
                              const struct wire_packet *grant)
{
    const struct wire_packet *packet = &seen->packet;
    struct qp *qp = resources_destination(view, packet);
    struct forecast forecast = {
        .at = view->now,
        .verdict = standing_verdict(view, seen, grant, qp),
        .is_read = packet->type == WIRE_READ,
        .size = packet->type == WIRE_SEND ? packet->body.size : 0,
    };
    bool needs_wr = packet->type == WIRE_SEND || packet->f[F_FLAGS] == WIRE_IMMEDIATE;

    if (qp && forecast.verdict == WIRE_ACCEPTED && needs_wr &&
        view->capabilities & SRDLAB_CAN_RECEIVES) {
        bool sure = view->slack == 0 || view_must_know(view, qp->last_posted_at);

        forecast.needs_wr_of = qp;
        forecast.wrs_posted = sure ? qp->posted : 0;
        qp->undecided++;
    }
    return forecast;
}

static void decide(struct forecast *forecast, bool took_a_wr)
{
    if (forecast->needs_wr_of) {
        forecast->needs_wr_of->undecided--;
        forecast->needs_wr_of->taken += took_a_wr;
    }
    forecast->needs_wr_of = NULL;
}

/* Its verdict was never shown. It may have taken a WR whose completion is yet to be seen. */
void forecast_drop(const struct view *view, struct forecast *forecast)
{
    decide(forecast, view->slack > 0);
}

/* An acceptance without a WR, or into one that is too short, shows in the receive completion. */
static bool allows(const struct forecast *forecast, uint64_t verdict)
{
    const struct qp *qp = forecast->needs_wr_of;

    if (qp && verdict == STATUS_RNR)
        return forecast->wrs_posted < MAX(qp->used, qp->taken) + qp->undecided;
    if (qp && verdict == STATUS_TOO_SHORT)
        return forecast->size > qp->shortest;
    return verdict == forecast->verdict;
}

void forecast_judge(struct view *view, struct forecast *forecast, uint64_t verdict, const char *psn)
{
    /* A READ may be checked as late as its RESPONSE leaves. */
    bool may_have_raced = (view->slack > 0 || forecast->is_read) &&
                          view->resources->changed_at + view->slack >= forecast->at;

    if (may_have_raced || !(view->sight & SIGHT_CALLS))
        view_cannot_check(view, "SRD-RCV-5");
    else
        JUDGE(view, "SRD-RCV-5", allows(forecast, verdict),
              "gave PSN %s the verdict %s, where the checks give %s", psn, VERDICT(verdict),
              VERDICT(forecast->verdict));
    decide(forecast, verdict == WIRE_ACCEPTED || verdict == STATUS_TOO_SHORT);
}
