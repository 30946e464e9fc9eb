/* Compares a responder's packets and receive completions with what its requests called for. */
#include "model.h"

#include <string.h>

/* Settles the requests that were waiting, as far as a response tells their outcome. Returns whether
 * it is the RNR NAK for one of them. */
static bool settle_waiting(struct qp *qp, uint64_t psn, uint64_t verdict)
{
    const struct responder *responder = &qp->responder;

    while (responder->waiting.length > 0 && psn >= responder->expected) {
        if (psn == responder->expected && verdict == ROCE_RNR) {
            responder_refuse_waiting(qp);
            return true;
        }
        if ((psn == responder->expected && verdict == ROCE_SEQUENCE_ERROR) ||
            !responder_accept_waiting(qp))
            break;
    }
    return false;
}

static bool meets(const struct obligation *obligation, const struct wire_packet *response,
                  uint64_t psn)
{
    bool is_nak = response->f[R_VERDICT] != STATUS_SUCCESS;

    switch (obligation->kind) {
    case OWES_ACK:
        return psn >= obligation->psn + is_nak;
    case OWES_DATA:
        return psn >= obligation->first_psn && psn <= obligation->psn && response->type != ROCE_ACK;
    case OWES_NAK:
        return psn == obligation->psn && is_nak;
    default:
        return true;
    }
}

static void discharge(struct qp *qp, const struct wire_packet *response, uint64_t psn)
{
    GQueue *obligations = &qp->responder.obligations;

    for (GList *link = obligations->head, *next; link; link = next) {
        struct obligation *obligation = link->data;

        next = link->next;
        if (meets(obligation, response, psn) && --obligation->packets == 0) {
            checker_count(&qp->device->checker, obligation->rule, VISIBLE_ALL);
            g_free(obligation);
            g_queue_delete_link(obligations, link);
        }
    }
}

static void check_order(struct qp *qp, const struct wire_packet *response, uint64_t psn)
{
    const struct obligation *passed = NULL;

    if (qp->responder.has_duplicates)
        return;
    for (const GList *link = qp->responder.obligations.head; link && !passed; link = link->next) {
        const struct obligation *obligation = link->data;

        if (obligation->kind == OWES_DATA && obligation->psn - obligation->packets + 1 < psn)
            passed = obligation;
    }
    CHECK(&qp->device->checker, "ROCE-RSP-12", !passed,
          "sent its %s for PSN %s before it had answered %s PSN %s", roce_packet_name(response),
          RECEIVED_PSN(qp, psn), passed->request, RECEIVED_PSN(qp, passed->psn));
}

static void check_sequence_nak(struct qp *qp, uint64_t psn)
{
    GArray *allowed = qp->responder.allowed_naks;
    guint index = 0;

    while (index < allowed->len && *AT(allowed, uint64_t, index) != psn)
        index++;
    struct cause cause = psn == qp->responder.expected && !qp->responder.has_sent_nak
                             ? qp->responder.cause
                             : NO_CAUSE;

    if (CHECK_QP(
            qp, cause, "ROCE-RSP-1", index < allowed->len,
            "sent a sequence NAK for PSN %s that no new gap called for; it should expect PSN %s",
            RECEIVED_PSN(qp, psn), RECEIVED_PSN(qp, qp->responder.expected)))
        g_array_remove_range(allowed, 0, index + 1);
}

static void check_fatal_nak(struct qp *qp, uint64_t psn, uint64_t verdict)
{
    const struct responder *responder = &qp->responder;
    const struct accepted *request = responder->cause.rule ? NULL : responder_find(responder, psn);

    CHECK_QP(qp, request ? request->cause : responder->cause, "ROCE-RSP-14",
             responder->fatal >> verdict & 1 && psn == responder->expected,
             "sent the %s for PSN %s", roce_verdict_phrase(verdict), RECEIVED_PSN(qp, psn));
}

/* The answer to a duplicate may count the later messages too. An ACK is for the latest SEND or
 * WRITE, so only READs and atomics can have come after it. */
static void check_msn(struct qp *qp, const struct wire_packet *response,
                      const struct accepted *request)
{
    const struct responder *responder = &qp->responder;
    const struct accepted *end = AT(responder->accepted, struct accepted, responder->accepted->len);
    const struct accepted *latest = request;
    uint64_t msn = response->f[R_MSN];
    /* A READ may count from its first response on (C9-148). */
    int32_t least = response->f[R_PART] == PART_FIRST ? -1 : 0;

    if (responder->has_duplicates && response->type != ROCE_ACK)
        latest = end - 1;
    while (responder->has_duplicates && latest + 1 < end && is_fetch(latest[1].operation))
        latest++;
    CHECK_QP(qp, NO_CAUSE, "ROCE-RSP-7",
             roce_distance(request->msn, msn) >= least && roce_distance(latest->msn, msn) <= 0,
             "sent the MSN %" PRIu64
             " in its %s for PSN %s, where the finished messages make %" PRIu32,
             msn, roce_packet_name(response), RECEIVED_PSN(qp, request->psn), request->msn);
}

static bool check_ack(struct qp *qp, const struct accepted *request, uint64_t psn)
{
    uint64_t highest = qp->responder.highest_ack;

    qp->responder.highest_ack = MAX(highest, psn);
    return CHECK_QP(qp, NO_CAUSE, "ROCE-RSP-3", !request || request->operation != ROCE_READ,
                    "sent an ACK for PSN %s, which belongs to a READ", RECEIVED_PSN(qp, psn)) &&
           CHECK_QP(qp, NO_CAUSE, "ROCE-RSP-6", psn >= highest,
                    "sent an ACK for PSN %s, after one for PSN %s", RECEIVED_PSN(qp, psn),
                    RECEIVED_PSN(qp, highest));
}

static bool check_read_response(struct qp *qp, const struct wire_packet *response,
                                const struct accepted *read, uint64_t psn)
{
    uint64_t offset = (psn - read->psn) * qp->attributes.path_mtu;
    uint64_t size = MIN(read->length - offset, qp->attributes.path_mtu);
    uint64_t part = roce_part_at(psn - read->psn, read->end - read->psn);
    /* The response to the rest of a READ may begin anew. */
    uint64_t free_bits = psn > read->psn && psn <= read->repeated_at ? PART_FIRST : 0;
    bool is_repeated = read->repeated_at > 0;

    if (!CHECK_QP(qp, NO_CAUSE, "ROCE-FMT-7",
                  response->body.size == size && (response->f[R_PART] & ~free_bits) == part,
                  "sent a %s of %zu bytes at offset %" PRIu64 " of a READ of %" PRIu64 " bytes",
                  roce_packet_name(response), response->body.size, offset, read->length))
        return false;
    /* A later WRITE may come before the READ, or after it. */
    return !read->region ||
           regions_has_changed(read->region, read->address + offset, size, read->changes) ||
           CHECK_QP(qp, NO_CAUSE, is_repeated ? "ROCE-RSP-4" : "ROCE-RSP-14",
                    regions_differs_at(read->region, read->address + offset, response->body) ==
                        NEVER,
                    "answered a READ with other bytes than the region holds, at PSN %s",
                    RECEIVED_PSN(qp, psn));
}

static bool check_atomic_ack(struct qp *qp, const struct wire_packet *response,
                             const struct accepted *atomic)
{
    return !atomic->knows_original ||
           CHECK_QP(qp, NO_CAUSE, atomic->repeated_at > 0 ? "ROCE-RSP-5" : "ROCE-RSP-14",
                    response->f[R_ORIGINAL] == atomic->original,
                    "answered the atomic with PSN %s with 0x%" PRIx64 ", where it found 0x%" PRIx64,
                    RECEIVED_PSN(qp, atomic->psn), response->f[R_ORIGINAL], atomic->original);
}

static void check_positive(struct qp *qp, const struct wire_packet *response, uint64_t psn)
{
    const struct responder *responder = &qp->responder;
    const struct accepted *request = responder_find(responder, psn);
    enum roce_operation wanted = response->type == ROCE_ATOMIC_ACK ? ROCE_ATOMIC : ROCE_READ;
    bool is_right;

    if (!CHECK_QP(qp, responder->cause, "ROCE-RSP-6", psn < responder->expected,
                  "sent its %s for PSN %s while it should still expect PSN %s",
                  roce_packet_name(response), RECEIVED_PSN(qp, psn),
                  RECEIVED_PSN(qp, responder->expected)))
        return;
    if (response->type == ROCE_ACK)
        is_right = check_ack(qp, request, psn);
    else if (!CHECK_QP(qp, NO_CAUSE, "ROCE-RSP-14", request && request->operation == wanted,
                       "sent its %s for PSN %s, which did not ask for one",
                       roce_packet_name(response), RECEIVED_PSN(qp, psn)))
        return;
    else if (wanted == ROCE_READ)
        is_right = check_read_response(qp, response, request, psn);
    else
        is_right = check_atomic_ack(qp, response, request);
    if (is_right && request && roce_packet_has_field(response, R_MSN))
        check_msn(qp, response, request);
}

void responder_check_response(struct qp *qp, const struct wire_packet *response)
{
    struct responder *responder = &qp->responder;
    uint64_t psn = extend(responder->expected, response->f[F_PSN]);
    uint64_t verdict = response->f[R_VERDICT];
    bool was_not_ready = settle_waiting(qp, psn, verdict);

    if (qp->is_unchecked && !was_not_ready)
        return;
    if (verdict == ROCE_RNR)
        (void)(CHECK_QP(qp, NO_CAUSE, "ROCE-RSP-8", was_not_ready,
                        "sent an RNR NAK for PSN %s, which lacked no buffer",
                        RECEIVED_PSN(qp, psn)) &&
               CHECK(&qp->device->checker, "ROCE-RSP-8",
                     response->f[R_CODE] == qp->attributes.min_rnr_timer,
                     "sent an RNR NAK with the timer %" PRIu64
                     ", and its min_rnr_timer is %" PRIu64,
                     response->f[R_CODE], qp->attributes.min_rnr_timer));
    else if (verdict == ROCE_SEQUENCE_ERROR)
        check_sequence_nak(qp, psn);
    else if (verdict != STATUS_SUCCESS)
        check_fatal_nak(qp, psn, verdict);
    else
        check_positive(qp, response, psn);
    check_order(qp, response, psn);
    discharge(qp, response, psn);
    responder->answered = MAX(responder->answered, psn + (verdict == STATUS_SUCCESS));
    responder->active_at = qp->device->checker.now;
}

static bool holds(const struct buffer *buffer, const struct srdlab_event *received)
{
    return received->id == buffer->id && received->immediate == buffer->immediate &&
           received->written == buffer->written && received->data.size == buffer->data->len &&
           (buffer->data->len == 0 ||
            memcmp(received->data.data, buffer->data->data, buffer->data->len) == 0);
}

void responder_check_delivery(struct qp *qp, const struct srdlab_event *received)
{
    struct responder *responder = &qp->responder;
    const struct requester *requester = &qp->requester;

    while (responder->deliveries.length == 0 && responder_accept_waiting(qp))
        continue;
    if (qp->is_unchecked)
        return;
    if (received->status != STATUS_SUCCESS) {
        /* The completion of the WR that has failed may come later. */
        CHECK_QP(qp, responder->cause, "ROCE-RSP-14",
                 responder->fatal || qp->is_in_error || requester->completed < requester->wrs->len,
                 "failed receive WR %" PRIu64 " with status %" PRIu64, received->id,
                 received->status);
        return;
    }
    struct buffer *buffer = g_queue_pop_head(&responder->deliveries);

    if (CHECK_QP(qp, responder->cause, "ROCE-RSP-14", buffer,
                 "delivered a message into receive WR %" PRIu64 " though no new one was complete",
                 received->id))
        CHECK_QP(qp, responder->cause, "ROCE-RSP-14", holds(buffer, received),
                 "completed receive WR %" PRIu64 " with other bytes, length or immediate value "
                 "than those of the message for WR %" PRIu64,
                 received->id, buffer->id);
    buffer_free(buffer);
    responder->active_at = qp->device->checker.now;
}

void responder_check_time(struct qp *qp)
{
    struct responder *responder = &qp->responder;
    const struct arrival *arrival = g_queue_peek_head(&responder->waiting);

    if (!qp_is_overdue(qp, responder->active_at))
        return;
    if (arrival && qp_is_overdue(qp, arrival->time) && !responder_accept_waiting(qp))
        qp_violation(qp, NO_CAUSE, "ROCE-RSP-8",
                     "did not answer PSN %s, which found no receive buffer",
                     RECEIVED_PSN(qp, responder->expected));
    const struct obligation *owed = g_queue_peek_head(&responder->obligations);
    const struct buffer *full = g_queue_peek_head(&responder->deliveries);

    if (qp->is_unchecked)
        return;
    if (owed && qp_is_overdue(qp, owed->time))
        qp_violation(qp, NO_CAUSE, owed->rule, "did not answer %s%s PSN %s within %s",
                     owed->request, owed->kind == OWES_NAK && responder->fatal ? ", at" : "",
                     RECEIVED_PSN(qp, owed->psn), TIME(LONGEST_SILENCE));
    else if (full && qp_is_overdue(qp, full->time))
        qp_violation(qp, NO_CAUSE, "ROCE-RSP-14",
                     "did not complete receive WR %" PRIu64 " within %s of its message", full->id,
                     TIME(LONGEST_SILENCE));
}
