#include "completion.h"

#include "counters.h"

#include <string.h>

static bool has_read_its_bytes(const struct wr *wr, const struct srdlab_event *completed)
{
    struct srdlab_bytes data = completed->data;

    if (wr->request.digest)
        return completed->crc == wire_crc_of((struct srdlab_bytes){wr->bytes, wr->length});
    return data.size == wr->length &&
           (data.size == 0 || memcmp(data.data, wr->bytes, data.size) == 0);
}

static void check_success(struct host_state *host, const struct wr *wr,
                          const struct srdlab_event *completed)
{
    if (wr->type == WIRE_UD)
        return;
    bool succeeded = wr_succeeded(wr);

    if (!CHECK(&host->checker, succeeded ? "SRD-WR-2" : host_rule_to_cite(host, "SRD-WR-2"),
               succeeded, "completed WR %" PRIu64 " with success, and not all of it was accepted",
               wr->key.number))
        return;
    if (wr->qp->has_had_failure)
        checker_count(&host->checker, "SRD-WR-13", VISIBLE_PACKETS);
    if (wr->type == WIRE_READ)
        CHECK(&host->checker, "SRD-RDMA-9", has_read_its_bytes(wr, completed),
              "completed READ %" PRIu64 " with other bytes than its first RESPONSEs held",
              wr->key.number);
}

/* Many WRs may fail for one opening, and one WR for many PSNs. */
static void count_timeout(struct host_state *host, const struct wr *wr)
{
    uint64_t *failed_at = &wr->peer->opening_failed_at;

    if (!wr_timed_out(host, wr)) {
        if (*failed_at != 0 && host->checker.now < *failed_at + host->timers.deadline / 2)
            return;
        *failed_at = host->checker.now;
    }
    counters_settle(host, UNRESPONSIVE_REMOTE_EVENTS, 1, true);
}

static void check_timeout(struct host_state *host, const struct wr *wr, uint64_t status)
{
    bool waited =
        wr_timed_out(host, wr) || (!wr->unresolved.head && sender_opening_expired(host, wr->peer));
    uint64_t granted_at = MAX(wr->peer->granted_at, wr->peer->twin->granted_at);

    count_timeout(host, wr);
    CHECK(&host->checker, "SRD-WR-5", waited, "failed WR %" PRIu64 " as %s before the deadline",
          wr->key.number, wire_status_name(status).text);
    if (status == STATUS_UNRESPONSIVE)
        CHECK(&host->checker, "SRD-WR-6", wr->peer->was_granted || wr->peer->twin->was_granted,
              "failed WR %" PRIu64 " as unresponsive, and the peer had never answered",
              wr->key.number);
    else
        CHECK(&host->checker, "SRD-WR-6", granted_at <= wr->ah->created_at,
              "failed WR %" PRIu64 " as unreachable, and the peer had answered at %s",
              wr->key.number, TIME(granted_at));
}

static bool has_cause(const struct host_state *host, const struct wr *wr, uint64_t status)
{
    switch (status) {
    case STATUS_FLUSHED:
        return wr->cancelled_at != NEVER;
    case STATUS_UNSUPPORTED:
        /* The spec does not say whether a UD WR is a SEND. */
        if (wr->qp->unreliable)
            return wr->type != WIRE_UD || wr->ah->is_stateless;
        return wr->local_faults >> status & 1;
    case STATUS_TOO_LONG:
        return wr_is_too_long(host, wr, sender_terms_since(host, wr->peer, wr->first_posted_at));
    case STATUS_INVALID_AH:
    case STATUS_INVALID_LKEY:
        return wr->local_faults >> status & 1;
    case STATUS_RESET:
        return wr->was_reset;
    case STATUS_RNR:
        return wr->rnr_at != NEVER && !wr_may_retry(wr);
    default:
        if (status == STATUS_MISMATCH &&
            wr_was_refused_in_grant(wr, sender_terms_since(host, wr->peer, wr->first_posted_at)))
            return true;
        return status < STATUS_END && wr->rejections >> status & 1;
    }
}

static const char *rule_for(const struct wr *wr, uint64_t status)
{
    switch (status) {
    case STATUS_FLUSHED:
        return wr->qp->has_had_failure && wr->cancelled_at == NEVER ? "SRD-WR-13" : "SRD-WR-8";
    case STATUS_INVALID_AH:
        return "SRD-WR-15";
    case STATUS_INVALID_LKEY:
        return "SRD-WR-16";
    case STATUS_UNSUPPORTED:
        return wr->ah->is_stateless ? "SRD-STL-10" : "SRD-WR-3";
    case STATUS_TOO_LONG:
        return "SRD-WR-9";
    case STATUS_RESET:
        return "SRD-CTX-7";
    case STATUS_RNR:
        return wr->rnr_count > 0 ? "SRD-RNR-1" : "SRD-WR-3";
    default:
        return "SRD-WR-3";
    }
}

static void check_failure(struct host_state *host, const struct wr *wr, uint64_t status)
{
    const char *rule = rule_for(wr, status);
    bool caused = has_cause(host, wr, status);

    CHECK(&host->checker, caused ? rule : host_rule_to_cite(host, rule), caused,
          "failed WR %" PRIu64 " as %s, which is not what happened to it", wr->key.number,
          wire_status_name(status).text);
    if (wr->type == WIRE_WRITE && status < STATUS_END && wr->rejections >> status & 1)
        CHECK(&host->checker, "SRD-RDMA-4",
              !wr->unresolved.head && !wr->was_reset && !wr->was_given_up && !wr->was_cut_short,
              "completed WRITE %" PRIu64 " as rejected, and a packet of it has no verdict",
              wr->key.number);
}

/* The spec does not say whether a UD WR is a SEND. */
static void count(struct host_state *host, const struct wr *wr, uint64_t status)
{
    bool is_read = wr->type == WIRE_READ;
    bool is_message = wr->type == WIRE_SEND || wr->type == WIRE_UD;

    if (is_message && status == STATUS_SUCCESS) {
        counters_add_between(host, SEND_WRS, wr->type == WIRE_SEND, 1);
        counters_add_between(host, SEND_BYTES, wr->type == WIRE_SEND ? wr->length : 0, wr->length);
    } else if (status == STATUS_SUCCESS) {
        counters_add(host, is_read ? RDMA_READ_WRS : RDMA_WRITE_WRS, 1);
        counters_add(host, is_read ? RDMA_READ_BYTES : RDMA_WRITE_BYTES, wr->length);
    } else if (!is_message) {
        counters_add(host, is_read ? RDMA_READ_WR_ERR : RDMA_WRITE_WR_ERR, 1);
    }
}

/* A completion may overtake a packet that is on its way out. A RESET may have hit that packet, or a
 * reply may have named it. */
static bool may_be_proven_later(const struct host_state *host, const struct wr *wr, uint64_t status)
{
    if (host->slack == 0 || wr->type == WIRE_UD || status == STATUS_UNRESPONSIVE ||
        status == STATUS_UNREACHABLE)
        return false;
    if (status == STATUS_RESET)
        return !wr->was_reset;
    bool lacks_verdicts = wr->type == WIRE_WRITE && wr->unresolved.head && wr->rejections;
    bool is_proven = status == STATUS_SUCCESS ? wr_succeeded(wr)
                                              : has_cause(host, wr, status) && !lacks_verdicts;

    return !is_proven && host->checker.now <= host->early_reply_until;
}

void completion_check(struct host_state *host, struct wr *wr, const struct srdlab_event *completed)
{
    uint64_t status = completed->status;

    count(host, wr, status);
    if (!wr->is_ambiguous && wr->lease.has_begun && leases_check_completion(host, wr, status))
        return;
    if (wr->is_ambiguous)
        checker_cannot_check(&host->checker, status == STATUS_SUCCESS ? "SRD-WR-2" : "SRD-WR-3");
    else if (may_be_proven_later(host, wr, status))
        wr->is_unproven = true;
    else if (status == STATUS_SUCCESS)
        check_success(host, wr, completed);
    else if (status == STATUS_UNRESPONSIVE || status == STATUS_UNREACHABLE)
        check_timeout(host, wr, status);
    else
        check_failure(host, wr, status);
}

void completion_check_after_slack(struct host_state *host, const struct wr *wr)
{
    bool is_in_doubt = wr->is_unproven && !wr->is_ambiguous;

    if (is_in_doubt && wr->status == STATUS_RESET)
        check_failure(host, wr, STATUS_RESET);
    else if (is_in_doubt)
        CHECK(&host->checker, "SRD-SEQ-9", false,
              "completed WR %" PRIu64
              " as %s, after a reply that named a PSN which it had not sent",
              wr->key.number, wire_status_name(wr->status).text);
    if (wr->type == WIRE_UD && wr->status == STATUS_SUCCESS && !wr->is_ambiguous)
        CHECK(&host->checker, "SRD-UD-1", wr->transmissions > 0,
              "had not sent UD WR %" PRIu64 ", which it completed with success", wr->key.number);
}
