#include "resources.h"

#include "packet_checks.h"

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

/* Maps a QP number, address or R_Key in a packet to the handle that has it at present. */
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

struct qp *resources_qp(const struct host_state *host, uint64_t handle)
{
    return key_table_find(host->resources->qps, NULL, handle);
}

const struct ah *resources_ah(const struct host_state *host, uint64_t handle)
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
    qp->shortest = UINT64_MAX;
    set_alias(resources->qp_numbers, NULL, number, qp->key.number);
}

static void add_ah(struct host_state *host, const struct srdlab_request *request)
{
    struct ah *ah = key_table_get(host->resources->ahs, NULL, request->peer, sizeof *ah);

    ah->address = request->address;
    ah->created_at = host->checker.now;
    set_alias(host->resources->ah_addresses, &ah->address, 0, request->peer);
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

static void add_receive(struct host_state *host, const struct srdlab_request *request)
{
    struct qp *qp = resources_qp(host, request->qp);
    struct receive *receive =
        key_table_get(host->resources->receives, NULL, request->id, sizeof *receive);

    receive->qp = qp;
    receive->length = request->length;
    qp->posted++;
    qp->shortest = MIN(qp->shortest, request->length);
    qp->last_posted_at = host->checker.now;
}

static void check_receives_flushed(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    const struct qp *qp = subject;

    (void)unused;
    CHECK(&host->checker, "SRD-WR-8", qp->used == qp->posted,
          "had not flushed %" PRIu64 " receive WRs of QP %" PRIu64, qp->posted - qp->used,
          qp->number);
}

static void end_qp(struct host_state *host, struct qp *qp)
{
    qp->usable = false;
    host_set_deadline(host, host->checker.now, check_receives_flushed, qp, 0);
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
        end_qp(host, resources_qp(host, request->qp));
        break;
    case SRDLAB_CONNECT:
        add_ah(host, request);
        break;
    case SRDLAB_DISCONNECT:
        set_alias(resources->ah_addresses, &resources_ah(host, request->peer)->address, 0,
                  SRDLAB_NONE);
        break;
    case SRDLAB_REGISTER:
        add_region(resources, request, reply);
        break;
    case SRDLAB_DEREGISTER:
        g_hash_table_remove(resources->regions, &(struct key){.number = request->region});
        break;
    case SRDLAB_RECV:
        add_receive(host, request);
        return;
    default:
        return;
    }
    resources->changed_at = host->checker.now;
}

struct qp *resources_destination(const struct host_state *host, const struct wire_packet *packet)
{
    struct qp *qp =
        resources_qp(host, handle_of(host->resources->qp_numbers, NULL, packet->f[F_DEST_QP]));

    if (!qp || !qp->usable || qp->qkey != packet->f[F_QKEY])
        return NULL;
    return qp->unreliable == (packet->type == WIRE_UD) ? qp : NULL;
}

void resources_check_source(struct host_state *host, const struct srdlab_event *received)
{
    uint64_t handle = handle_of(host->resources->ah_addresses, &received->address, 0);

    if (!(host->capabilities & SRDLAB_CAN_AHS) ||
        !host_must_know(host, host->resources->changed_at))
        return;
    CHECK(&host->checker, "SRD-RCV-8", received->peer == handle,
          "named %s in the completion of a message from %s, for which it has %s",
          received->peer == SRDLAB_NONE ? "no AH" : "the wrong AH",
          address_show(&received->address).text, handle == SRDLAB_NONE ? "none" : "one");
}

void resources_use_receive(struct host_state *host, struct qp *qp,
                           const struct srdlab_event *received)
{
    struct receive *receive = key_table_find(host->resources->receives, NULL, received->id);
    bool is_write = received->written != SRDLAB_NONE;

    if (is_write && qp->unsolicited) {
        CHECK(&host->checker, "SRD-RDMA-6", received->id == SRDLAB_NONE,
              "used a receive WR for an unsolicited WRITE");
        return;
    }
    if (!(host->capabilities & SRDLAB_CAN_RECEIVES))
        return;
    if (!CHECK(&host->checker, is_write ? "SRD-RDMA-6" : "SRD-WR-1", receive && receive->qp == qp,
               "made a receive completion on QP %" PRIu64 " without a WR that was pending there",
               qp->number))
        return;
    CHECK(&host->checker, "SRD-RCV-9", received->data.size <= receive->length,
          "delivered %zu bytes into a buffer of %" PRIu64, received->data.size, receive->length);
    qp->used++;
    g_hash_table_remove(host->resources->receives, receive);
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

/* Steps 7 to 11 of the receive checks (SRD-RCV-5), and step 13 for a READ. */
static uint64_t verdict_without_receive_wrs(const struct host_state *host,
                                            const struct host_packet *decoded,
                                            const struct wire_packet *grant, const struct qp *qp)
{
    const struct wire_packet *packet = &decoded->packet;

    if (packet->type == WIRE_SEND)
        return qp ? WIRE_ACCEPTED : STATUS_BAD_QP;
    if (!grant_offers_type(grant, packet->type))
        return STATUS_MISMATCH;
    if (!qp)
        return STATUS_BAD_QP;
    if (handle_of(host->resources->ah_addresses, &decoded->peer, 0) == SRDLAB_NONE)
        return STATUS_NO_AH;
    if (packet->f[F_FLAGS] && !!(packet->f[F_FLAGS] & WIRE_UNSOLICITED) != qp->unsolicited)
        return STATUS_MISMATCH;
    if (!region_allows(host->resources, packet))
        return STATUS_BAD_RKEY;
    if (packet->type == WIRE_READ &&
        packet->f[F_EXTENT] > wire_room(WIRE_RESPONSE, grant->f[F_MAX_PACKET]))
        return STATUS_TOO_SHORT;
    return WIRE_ACCEPTED;
}

struct prediction prediction_make(struct host_state *host, const struct host_packet *decoded,
                                  const struct wire_packet *grant)
{
    const struct wire_packet *packet = &decoded->packet;
    struct qp *qp = resources_destination(host, packet);
    struct prediction prediction = {
        .at = host->checker.now,
        .verdict = verdict_without_receive_wrs(host, decoded, grant, qp),
        .is_read = packet->type == WIRE_READ,
        .size = packet->type == WIRE_SEND ? packet->body.size : 0,
    };
    bool needs_wr = packet->type == WIRE_SEND || packet->f[F_FLAGS] == WIRE_IMMEDIATE;

    if (qp && prediction.verdict == WIRE_ACCEPTED && needs_wr &&
        host->capabilities & SRDLAB_CAN_RECEIVES) {
        bool knows_all_wrs = host->slack == 0 || host_must_know(host, qp->last_posted_at);

        prediction.needs_wr_of = qp;
        prediction.wrs_posted = knows_all_wrs ? qp->posted : 0;
        qp->undecided++;
    }
    return prediction;
}

static void decide(struct prediction *prediction, bool took_a_wr)
{
    if (prediction->needs_wr_of) {
        prediction->needs_wr_of->undecided--;
        prediction->needs_wr_of->taken += took_a_wr;
    }
    prediction->needs_wr_of = NULL;
}

/* Its verdict was never shown. It may have taken a WR whose completion is yet to be seen. */
void prediction_drop(const struct host_state *host, struct prediction *prediction)
{
    decide(prediction, host->slack > 0);
}

/* An acceptance without a WR, or into one that is too short, shows in the receive completion. */
static bool allows(const struct prediction *prediction, uint64_t verdict)
{
    const struct qp *qp = prediction->needs_wr_of;

    if (qp && verdict == STATUS_RNR)
        return prediction->wrs_posted < MAX(qp->used, qp->taken) + qp->undecided;
    if (qp && verdict == STATUS_TOO_SHORT)
        return prediction->size > qp->shortest;
    return verdict == prediction->verdict;
}

void prediction_check(struct host_state *host, struct prediction *prediction, uint64_t verdict,
                      const char *psn)
{
    /* A READ may be checked as late as its RESPONSE leaves. */
    bool may_have_raced = (host->slack > 0 || prediction->is_read) &&
                          host->resources->changed_at + host->slack >= prediction->at;

    if (may_have_raced || !(host->checker.visibility & VISIBLE_CALLS))
        checker_cannot_check(&host->checker, "SRD-RCV-5");
    else
        CHECK(&host->checker, "SRD-RCV-5", allows(prediction, verdict),
              "gave PSN %s the verdict %s, where the checks give %s", psn, VERDICT(verdict),
              VERDICT(prediction->verdict));
    decide(prediction, verdict == WIRE_ACCEPTED || verdict == STATUS_TOO_SHORT);
}
