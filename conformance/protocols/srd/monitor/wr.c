#include "wr.h"

#include "common/text.h"
#include "work.h"

#include <string.h>

struct span {
    uint64_t start;
    uint64_t end;
};

/* Whether one of its packets stands out as its end: see marked_end. */
static bool wr_has_end_mark(const struct wr *wr)
{
    return wr->type == WIRE_SEND || wr->length == 0 || wr->request.immediate != SRDLAB_NONE;
}

bool wr_succeeded(const struct wr *wr)
{
    return wr->accepted_bytes == wr->length && (wr->accepted_end || !wr_has_end_mark(wr));
}

bool wr_may_retry(const struct wr *wr)
{
    return wr->qp->rnr_retry == WIRE_RNR_FOREVER || wr->rnr_count <= wr->qp->rnr_retry;
}

bool wr_timed_out(const struct view *view, const struct wr *wr)
{
    const struct flight *oldest = wr->unresolved.head ? wr->unresolved.head->data : NULL;

    return wr->was_given_up ||
           (oldest && view->now + view->slack >= oldest->first_sent + view->timers.deadline);
}

bool wr_may_have_failed(const struct view *view, const struct wr *wr)
{
    return wr_timed_out(view, wr) || (wr->type == WIRE_READ && wr->rejections);
}

static struct span *span_at(const struct wr *wr, guint index)
{
    return AT(wr->spans, struct span, index);
}

bool wr_claim_span(struct wr *wr, uint64_t offset, uint64_t size)
{
    struct span span = {offset, offset + size};
    guint after = wr->spans->len;

    if (size == 0)
        return true;
    while (after > 0 && span_at(wr, after - 1)->start >= span.end)
        after--;
    if (after > 0 && span_at(wr, after - 1)->end > span.start)
        return false;
    if (after > 0 && span_at(wr, after - 1)->end == span.start)
        span_at(wr, after - 1)->end = span.end;
    else
        g_array_insert_val(wr->spans, after, span);
    return true;
}

static void resolve(struct view *view, struct flight *flight)
{
    if (flight->resolved_at != NEVER)
        return;
    flight->resolved_at = view->now;
    flight->context->unresolved_bytes -= flight->size;
    g_queue_unlink(&flight->context->unresolved, &flight->context_link);
    if (flight->wr)
        g_queue_unlink(&flight->wr->unresolved, &flight->wr_link);
}

void wr_give_up(struct view *view, struct wr *wr)
{
    /* A twin's flights may really be the other's, so they stay unresolved. */
    while (wr->unresolved.head && !wr->has_twin)
        resolve(view, wr->unresolved.head->data);
}

static void check_completed(void *owner, void *rule, uint64_t id)
{
    const struct wr *wr = work_find(owner, id);

    if (!wr || !wr->has_twin)
        JUDGE(owner, rule, !wr || wr->completed_at != NEVER,
              "had not completed WR %" PRIu64 ", whose outcome it knew", id);
}

void wr_expect_completion(struct view *view, const struct wr *wr, const char *rule)
{
    view_due(view, view->now, check_completed, (char *)rule, wr->key.number);
}

static uint64_t status_of(const struct flight *flight, uint64_t verdict, struct srdlab_bytes body)
{
    if (!wire_verdict_is_known(verdict) || (verdict == STATUS_RNR && !flight->needs_receive_wr))
        return STATUS_BAD_RESPONSE;
    if (verdict == WIRE_ACCEPTED && flight->type == WIRE_READ && body.size != flight->size)
        return STATUS_BAD_RESPONSE;
    return verdict;
}

static void on_accepted(struct view *view, struct wr *wr, const struct flight *flight,
                        struct srdlab_bytes body)
{
    wr->accepted_bytes += flight->size;
    wr->accepted_end |= flight->needs_receive_wr || wr->length == 0;
    if (flight->type == WIRE_READ && flight->size > 0)
        memcpy(wr->bytes + flight->offset, body.data, flight->size);
    if (wr_succeeded(wr))
        wr_expect_completion(view, wr, "SRD-WR-4");
}

static void on_rnr(struct view *view, struct wr *wr)
{
    wr->rnr_count++;
    wr->rnr_at = view->now;
    if (!wr_may_retry(wr))
        wr_expect_completion(view, wr, "SRD-RNR-1");
}

void flight_on_verdict(struct view *view, struct flight *flight, uint64_t verdict,
                       struct srdlab_bytes body)
{
    struct wr *wr = flight->wr;
    uint64_t status = status_of(flight, verdict, body);

    flight->has_verdict = true;
    if (!wire_verdict_is_known(verdict))
        view_should_ignore(view, "SRD-EXT-5");
    resolve(view, flight);
    if (flight->needs_receive_wr && (status == STATUS_SUCCESS || status == STATUS_RNR))
        work_on_readiness(view, flight, status == STATUS_SUCCESS);
    if (!wr)
        return;
    if (status == STATUS_SUCCESS)
        on_accepted(view, wr, flight, body);
    else if (status == STATUS_RNR)
        on_rnr(view, wr);
    else
        wr->rejections |= UINT64_C(1) << status;
    if (wr->rejections && !wr->unresolved.head)
        wr_expect_completion(view, wr, wire_verdict_is_known(verdict) ? "SRD-WR-4" : "SRD-EXT-5");
}

void flight_on_reset(struct view *view, struct flight *flight)
{
    struct wr *wr = flight->wr;

    resolve(view, flight);
    if (!wr || wr->was_reset)
        return;
    wr->was_reset = true;
    wr_expect_completion(view, wr, "SRD-CTX-6");
}

void flight_forget(struct view *view, struct flight *flight)
{
    struct wr *wr = flight->wr;

    if (wr && flight->resolved_at == NEVER) {
        wr->was_given_up = wr_timed_out(view, wr);
        wr_expect_completion(view, wr, "SRD-SEQ-8");
    }
    resolve(view, flight);
    if (wr)
        g_ptr_array_remove_fast(wr->flights, flight);
}
