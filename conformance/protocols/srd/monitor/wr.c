#include "wr.h"

#include "common/text.h"
#include "counters.h"
#include "progress.h"

#include <string.h>

struct span {
    uint64_t start;
    uint64_t end;
};

static void free_wr(void *pointer)
{
    struct wr *wr = pointer;

    g_free(wr->bytes);
    g_array_unref(wr->spans);
    g_ptr_array_unref(wr->sent_packets);
    g_free(wr);
}

GHashTable *wr_table_new(void)
{
    return key_table_new(free_wr);
}

struct wr *wr_find(const struct host_state *host, uint64_t id)
{
    return key_table_find(host->wrs, NULL, id);
}

/* Whether one of its packets stands out as its end: see end_was_sent. */
static bool wr_has_end_mark(const struct wr *wr)
{
    return wr->type == WIRE_SEND || wr->length == 0 || wr->request.immediate != SRDLAB_NONE;
}

bool wr_is_rdma(const struct wr *wr)
{
    return wr->type == WIRE_WRITE || wr->type == WIRE_READ;
}

bool wr_succeeded(const struct wr *wr)
{
    return wr->accepted_bytes == wr->length && (wr->end_was_accepted || !wr_has_end_mark(wr));
}

bool wr_is_too_long(const struct host_state *host, const struct wr *wr, struct terms terms)
{
    uint64_t granted = terms.smallest_max_packet;

    if (wr->type == WIRE_UD)
        return wr->length > wire_room(WIRE_UD, host->max_packet);
    return wr->type == WIRE_SEND &&
           wr->length > wire_room(WIRE_SEND, MIN(host->max_packet, granted ? granted : NEVER));
}

bool wr_was_refused_in_grant(const struct wr *wr, struct terms terms)
{
    uint64_t needed = wr->type == WIRE_READ ? WIRE_CAN_READ : WIRE_CAN_WRITE;

    return wr->type != WIRE_SEND && terms.refused_capabilities & needed;
}

bool wr_is_ready(const struct host_state *host, const struct wr *wr)
{
    return wr->unsent_link.data && !wr->is_ambiguous && wr->destination->retried_wrs == 0 &&
           !wr_is_too_long(host, wr, wr->peer->terms) &&
           !wr_was_refused_in_grant(wr, wr->peer->terms);
}

void wr_leave_unsent(struct wr *wr)
{
    if (wr->unsent_link.data)
        g_queue_unlink(&wr->peer->unsent, &wr->unsent_link);
    wr->unsent_link.data = NULL;
}

void wr_leave_retrying(struct wr *wr)
{
    if (wr->retry_link.data)
        g_queue_unlink(&wr->peer->retrying, &wr->retry_link);
    wr->retry_link.data = NULL;
}

bool wr_may_retry(const struct wr *wr)
{
    return wr->qp->rnr_retry == WIRE_RNR_FOREVER || wr->rnr_count <= wr->qp->rnr_retry;
}

static bool is_overdue(const struct host_state *host, const struct sent_packet *sent)
{
    return host->checker.now + host->slack >= sent->first_sent + host->timers.deadline;
}

/* A reply may arrive after the host has given the PSN up, and before the completion shows. */
bool wr_timed_out(const struct host_state *host, const struct wr *wr)
{
    if (wr->overdue_at != NEVER && !host_must_know(host, wr->overdue_at))
        return true;
    return wr->was_given_up || (wr->unresolved.head && is_overdue(host, wr->unresolved.head->data));
}

bool wr_may_have_failed(const struct host_state *host, const struct wr *wr)
{
    return wr_timed_out(host, wr) || (wr->type == WIRE_READ && wr->rejections);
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
    else if (after < wr->spans->len && span_at(wr, after)->start == span.end)
        span_at(wr, after)->start = span.start;
    else
        g_array_insert_val(wr->spans, after, span);
    return true;
}

static void resolve(struct host_state *host, struct sent_packet *sent)
{
    if (sent->resolved_at != NEVER)
        return;
    sent->resolved_at = host->checker.now;
    sent->context->unresolved_bytes -= sent->size;
    g_queue_unlink(&sent->context->unresolved, &sent->context_link);
    if (!sent->context->unresolved.head)
        silence_on_nothing_unresolved(host, &sent->context->silence);
    sent->context->peer->unresolved--;
    progress_on_activity(host, sent->context->peer);
    if (!is_overdue(host, sent))
        counters_settle(host, UNRESPONSIVE_REMOTE_EVENTS, 1, false);
    if (!sent->wr)
        return;
    g_queue_unlink(&sent->wr->unresolved, &sent->wr_link);
    if (is_overdue(host, sent))
        sent->wr->overdue_at = host->checker.now;
}

void wr_give_up(struct host_state *host, struct wr *wr)
{
    /* The packets of an ambiguous WR may belong to another, so they stay unresolved. */
    while (wr->unresolved.head && !wr->is_ambiguous)
        resolve(host, wr->unresolved.head->data);
    if (wr->unresolved.head) {
        const struct sent_packet *sent = wr->unresolved.head->data;

        silence_on_nothing_unresolved(host, &sent->context->silence);
    }
}

static void check_completed(void *owner, void *rule, uint64_t id)
{
    struct host_state *host = owner;
    const struct wr *wr = wr_find(host, id);

    if (!wr || (!wr->is_ambiguous && wr->due_at <= host->checker.now - host->slack))
        CHECK(&host->checker, rule, !wr || wr->completed_at != NEVER,
              "had not completed WR %" PRIu64 ", whose outcome it knew", id);
}

void wr_expect_completion(struct host_state *host, struct wr *wr, const char *rule)
{
    wr->due_at = MIN(wr->due_at, host->checker.now);
    host_set_deadline(host, host->checker.now, check_completed, (char *)rule, wr->key.number);
}

/* The verdicts have decided its outcome. */
static void on_decided(struct host_state *host, struct wr *wr, const char *rule)
{
    if (wr->lease.has_begun)
        leases_on_verdicts(host, wr);
    else
        wr_expect_completion(host, wr, rule);
}

static uint64_t status_of(const struct sent_packet *sent, uint64_t verdict,
                          struct srdlab_bytes body)
{
    if (!wire_verdict_is_known(verdict) || (verdict == STATUS_RNR && !sent->needs_receive_wr))
        return STATUS_BAD_RESPONSE;
    if (verdict == WIRE_ACCEPTED && sent->type == WIRE_READ && body.size != sent->size)
        return STATUS_BAD_RESPONSE;
    return verdict;
}

static void on_accepted(struct host_state *host, struct wr *wr, const struct sent_packet *sent,
                        struct srdlab_bytes body)
{
    wr->accepted_bytes += sent->size;
    wr->end_was_accepted |= sent->needs_receive_wr || wr->length == 0;
    if (sent->type == WIRE_READ && sent->size > 0)
        memcpy(wr->bytes + sent->offset, body.data, sent->size);
    if (wr_succeeded(wr))
        on_decided(host, wr, "SRD-WR-4");
}

static void on_rnr(struct host_state *host, struct wr *wr)
{
    bool is_pending = wr->completed_at == NEVER;

    wr->destination->retried_wrs += is_pending && wr->rnr_count == 0;
    wr->rnr_count++;
    wr->rnr_at = host->checker.now;
    if (!wr_may_retry(wr)) {
        wr_expect_completion(host, wr, "SRD-RNR-1");
    } else if (is_pending && wr->cancelled_at == NEVER && !wr->retry_link.data) {
        wr->retry_link.data = wr;
        g_queue_push_tail_link(&wr->peer->retrying, &wr->retry_link);
        progress_on_activity(host, wr->peer);
    }
}

uint64_t sent_packet_on_verdict(struct host_state *host, struct sent_packet *sent, uint64_t verdict,
                                struct srdlab_bytes body)
{
    struct wr *wr = sent->wr;
    uint64_t status = status_of(sent, verdict, body);

    if (!wire_verdict_is_known(verdict))
        host_should_ignore(host, "SRD-EXT-5");
    resolve(host, sent);
    if (!wr)
        return status;
    if (status == STATUS_SUCCESS)
        on_accepted(host, wr, sent, body);
    else if (status == STATUS_RNR)
        on_rnr(host, wr);
    else
        wr->rejections |= UINT64_C(1) << status;
    if (wr->rejections && !wr->unresolved.head)
        on_decided(host, wr, wire_verdict_is_known(verdict) ? "SRD-WR-4" : "SRD-EXT-5");
    return status;
}

void sent_packet_on_reset(struct host_state *host, struct sent_packet *sent)
{
    struct wr *wr = sent->wr;

    resolve(host, sent);
    if (!wr || wr->was_reset)
        return;
    wr->was_reset = true;
    wr_expect_completion(host, wr, "SRD-CTX-6");
}

void sent_packet_forget(struct host_state *host, struct sent_packet *sent)
{
    struct wr *wr = sent->wr;

    if (wr && sent->resolved_at == NEVER) {
        wr->was_given_up = wr_timed_out(host, wr);
        wr_expect_completion(host, wr, "SRD-SEQ-8");
    }
    resolve(host, sent);
    if (wr)
        g_ptr_array_remove_fast(wr->sent_packets, sent);
}
