#include "prediction.h"

#include "counters.h"
#include "memory.h"

static bool region_allows(const struct region *region, const struct qp *qp,
                          const struct wire_packet *packet)
{
    if (wire_data_size(packet) == 0)
        return true;
    return region && region->domain == qp->domain &&
           (region->has_stateless_access || !wire_is_stateless(packet->type)) &&
           (wire_plain_type(packet->type) == WIRE_READ ? region->readable : region->writable);
}

/* Steps 7 to 11 of the receive checks, and step 13 for a READ; or a responder's steps 4 to 7. */
static uint64_t verdict_without_receive_wrs(const struct host_state *host,
                                            const struct host_packet *decoded,
                                            const struct wire_packet *grant, const struct qp *qp)
{
    const struct wire_packet *packet = &decoded->packet;
    bool is_stateless = wire_is_stateless(packet->type);
    enum wire_type reply = is_stateless ? WIRE_STATELESS_REPLY : WIRE_RESPONSE;

    if (packet->type == WIRE_SEND)
        return qp ? WIRE_ACCEPTED : STATUS_BAD_QP;
    if (!grant_offers_type(grant, packet->type))
        return STATUS_MISMATCH;
    if (!qp)
        return STATUS_BAD_QP;
    if (!is_stateless && !resources_has_ah(host, qp, &decoded->peer))
        return STATUS_NO_AH;
    if (packet->f[F_FLAGS] && !!(packet->f[F_FLAGS] & WIRE_UNSOLICITED) != qp->unsolicited)
        return STATUS_MISMATCH;
    if (!region_allows(resources_region_of(host, packet), qp, packet))
        return STATUS_BAD_RKEY;
    if (wire_plain_type(packet->type) == WIRE_READ &&
        packet->f[F_EXTENT] > wire_room(reply, grant->f[F_MAX_PACKET]))
        return STATUS_TOO_SHORT;
    return WIRE_ACCEPTED;
}

static void add_access(struct host_state *host, struct prediction *prediction,
                       const struct wire_packet *packet)
{
    const struct region *region = resources_region_of(host, packet);

    if (prediction->type == WIRE_WRITE)
        counters_add_between(host, RDMA_WRITE_RECV_BYTES, 0, prediction->size);
    else
        counters_add_between(host, RDMA_READ_RESP_BYTES, 0, prediction->size);
    if (!region || prediction->size == 0)
        return;
    prediction->memory = region->memory;
    prediction->offset = packet->f[F_ADDRESS] - region->address;
    prediction->lacks_stateless_access = !region->has_stateless_access;
    if (prediction->type == WIRE_WRITE)
        prediction->placement = placement_begin(host, region->memory, prediction->offset,
                                                packet->body, prediction->is_stateless);
}

struct prediction prediction_make(struct host_state *host, const struct host_packet *decoded,
                                  const struct wire_packet *grant)
{
    const struct wire_packet *packet = &decoded->packet;
    struct qp *qp = resources_destination(host, packet);
    struct prediction prediction = {
        .at = host->checker.now,
        .verdict = verdict_without_receive_wrs(host, decoded, grant, qp),
        .type = wire_plain_type(packet->type),
        .is_stateless = wire_is_stateless(packet->type),
        .is_open = true,
        .is_unsolicited = packet->f[F_FLAGS] & WIRE_UNSOLICITED,
        .qp = qp,
        .size = wire_data_size(packet),
    };
    bool needs_wr = packet->type == WIRE_SEND || packet->f[F_FLAGS] == WIRE_IMMEDIATE;

    if (packet->type != WIRE_SEND)
        add_access(host, &prediction, packet);
    else if (qp)
        receive_queue_on_message(host, qp, prediction.size);
    if (qp && prediction.verdict == WIRE_ACCEPTED && needs_wr &&
        host->capabilities & SRDLAB_CAN_RECEIVES) {
        bool knows_all_wrs = host->slack == 0 || host_must_know(host, qp->receives.last_posted_at);

        prediction.needs_wr = true;
        prediction.wrs_posted = knows_all_wrs ? qp->receives.posted : 0;
        qp->receives.undecided++;
    }
    return prediction;
}

/* `verdict` is NEVER if it was not shown. */
static void close_prediction(struct host_state *host, struct prediction *prediction,
                             uint64_t verdict, bool took_a_wr)
{
    if (prediction->qp && prediction->needs_wr) {
        prediction->qp->receives.undecided--;
        prediction->qp->receives.taken += took_a_wr;
    }
    if (prediction->placement)
        placement_end(host, prediction->placement, verdict);
    prediction->is_open = false;
}

void prediction_refuse(struct host_state *host, struct prediction *prediction, uint64_t verdict)
{
    if (prediction->is_open)
        close_prediction(host, prediction, verdict, false);
}

/* The packet may have taken a WR whose completion is yet to be seen. */
void prediction_drop(struct host_state *host, struct prediction *prediction)
{
    if (prediction->is_open)
        close_prediction(host, prediction, NEVER,
                         host->slack > 0 || (prediction->qp && prediction->qp->has_own_cq));
}

/* An acceptance without a WR, or into one that is too short, shows in the receive completion. */
static bool allows(const struct prediction *prediction, uint64_t verdict)
{
    const struct qp *qp = prediction->qp;

    if (!qp)
        return verdict == prediction->verdict;
    if (prediction->needs_wr && verdict == STATUS_RNR)
        return prediction->wrs_posted <
               MAX(qp->receives.used, qp->receives.taken) + qp->receives.undecided;
    if (prediction->needs_wr && verdict == STATUS_TOO_SHORT)
        return prediction->type == WIRE_SEND && prediction->size > qp->receives.shortest;
    /* How full a completion queue is cannot be seen. */
    if (verdict == STATUS_RNR && prediction->type == WIRE_WRITE &&
        prediction->verdict == WIRE_ACCEPTED)
        return prediction->is_unsolicited && qp->has_own_cq;
    return verdict == prediction->verdict;
}

static const char *rule_for(const struct prediction *prediction, uint64_t verdict)
{
    if (!prediction->is_stateless)
        return "SRD-RCV-5";
    return prediction->lacks_stateless_access || verdict == STATUS_NO_AH ? "SRD-STL-9"
                                                                         : "SRD-STL-6";
}

static void check_verdict(struct host_state *host, const struct prediction *prediction,
                          uint64_t verdict, const char *psn)
{
    const struct qp *qp = prediction->qp;

    if (qp && qp->has_had_failure && prediction->verdict != STATUS_MISMATCH)
        CHECK(&host->checker, "SRD-WR-13", verdict != STATUS_BAD_QP,
              "gave PSN %s the verdict bad_qp, after a WR of that QP had failed", psn);
    CHECK(&host->checker, rule_for(prediction, verdict), allows(prediction, verdict),
          "gave PSN %s the verdict %s, and the right one is %s", psn, VERDICT(verdict),
          VERDICT(prediction->verdict));
}

void prediction_check(struct host_state *host, struct prediction *prediction, uint64_t verdict,
                      struct srdlab_bytes body, const char *psn)
{
    /* A READ or a request may be checked as late as its reply leaves. */
    bool may_have_raced =
        (host->slack > 0 || prediction->type == WIRE_READ || prediction->is_stateless) &&
        resources_changed_at(host) + host->slack >= prediction->at;

    if (may_have_raced || !(host->checker.visibility & VISIBLE_CALLS))
        checker_cannot_check(&host->checker, rule_for(prediction, verdict));
    else
        check_verdict(host, prediction, verdict, psn);
    if (prediction->needs_wr && verdict == STATUS_TOO_SHORT)
        receive_queue_on_too_short(host, prediction->qp, prediction->at);
    /* The spec does not say whether a copy that is placed again counts again. */
    if (prediction->type == WIRE_WRITE && !prediction->is_stateless)
        counters_settle(host, RDMA_WRITE_RECV_BYTES, prediction->size, verdict == WIRE_ACCEPTED);
    if (prediction->type == WIRE_READ && prediction->memory && !may_have_raced &&
        body.size == prediction->size)
        memory_check_response(host, prediction->is_stateless ? "SRD-STL-6" : "SRD-RDMA-7",
                              prediction->memory, prediction->offset, body, psn);
    close_prediction(host, prediction, verdict,
                     verdict == WIRE_ACCEPTED || verdict == STATUS_TOO_SHORT);
}
