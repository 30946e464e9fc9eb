/* Compares a requester's completions with the responses that it got. */
#include "model.h"

#include <string.h>

static void check_success(struct qp *qp, const struct wr *wr, struct srdlab_bytes data)
{
    const struct requester *requester = &qp->requester;
    uint64_t id = wr->request.id;

    if (!CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-15", !wr->fatal,
                  "completed WR %" PRIu64 " with success, after its %s", id,
                  roce_verdict_phrase(wr->fatal)) ||
        !CHECK_QP(qp, requester->cause, "ROCE-REQ-14", requester->unanswered >= wr->end,
                  "completed WR %" PRIu64 " with success while PSN %s was unanswered", id,
                  SENT_PSN(qp, requester->unanswered)))
        return;
    if (wr->fetched)
        CHECK_QP(qp, requester->cause, "ROCE-REQ-18",
                 data.size == wr->length &&
                     (data.size == 0 || memcmp(data.data, wr->fetched, data.size) == 0),
                 "completed WR %" PRIu64 " with other bytes than its responses had", id);
}

/* The counts of retries are totals for the connection, since a device may start its own anew at
 * any sign of progress. */
static void check_failure(struct qp *qp, const struct wr *wr, uint64_t status)
{
    const struct requester *requester = &qp->requester;
    const struct srdlab_request *attributes = &qp->attributes;
    uint64_t id = wr->request.id;

    if (status == ROCE_FLUSHED && qp->responder.fatal)
        return;
    if (wr->fatal)
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-15", status == wr->fatal,
                 "completed WR %" PRIu64 " with status %" PRIu64 ", after its %s", id, status,
                 roce_verdict_phrase(wr->fatal));
    else if (status == ROCE_SEQUENCE_ERROR)
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-9", requester->retries >= attributes->retry_cnt,
                 "gave WR %" PRIu64 " up after %" PRIu64 " retries, and its retry_cnt is %" PRIu64,
                 id, requester->retries, attributes->retry_cnt);
    else if (status == ROCE_RNR)
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-11",
                 attributes->rnr_retry != ROCE_FOREVER &&
                     requester->rnr_naks > attributes->rnr_retry,
                 "gave WR %" PRIu64 " up after %" PRIu64 " RNR NAKs, and its rnr_retry is %" PRIu64,
                 id, requester->rnr_naks, attributes->rnr_retry);
    else
        qp_violation(qp, requester->cause, "ROCE-REQ-18",
                     "failed WR %" PRIu64 " with status %" PRIu64 ", which no NAK called for", id,
                     status);
}

void requester_check_completion(struct qp *qp, const struct srdlab_event *completed)
{
    struct requester *requester = &qp->requester;
    const GPtrArray *wrs = requester->wrs;
    const struct wr *wr = requester->completed < wrs->len ? wrs->pdata[requester->completed] : NULL;

    if (!CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-14", wr && wr->request.id == completed->id,
                  "completed WR %" PRIu64 ", which was not the oldest pending one", completed->id))
        return;
    requester->completed++;
    if (qp->is_in_error) {
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-15",
                 completed->status == ROCE_FLUSHED ||
                     (completed->status == STATUS_SUCCESS && qp->was_failed_by_call),
                 "completed WR %" PRIu64 " with status %" PRIu64 ", though its QP was in error",
                 completed->id, completed->status);
    } else if (completed->status == STATUS_SUCCESS) {
        check_success(qp, wr, completed->data);
    } else {
        check_failure(qp, wr, completed->status);
        qp->is_in_error = true;
        regions_forget(qp->device); /* The latest requests may have come too late. */
    }
}
