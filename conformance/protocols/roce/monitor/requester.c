/* What a requester was asked to do, and what the responses that reached it have told it. */
#include "model.h"

#include <string.h>

static void free_wr(void *pointer)
{
    struct wr *wr = pointer;

    g_bytes_unref(wr->data);
    g_free(wr->fetched);
    g_free(wr->has_response);
    g_free(wr);
}

void requester_init(struct requester *requester, uint64_t psn)
{
    *requester = (struct requester){psn,
                                    g_ptr_array_new_with_free_func(free_wr),
                                    .unsent = psn,
                                    .next = psn,
                                    .covered = psn,
                                    .unanswered = psn,
                                    .in_order = psn};
}

void requester_clear(struct requester *requester)
{
    g_clear_pointer(&requester->wrs, g_ptr_array_unref);
}

static enum roce_operation operation_of(enum srdlab_op op)
{
    if (op == SRDLAB_SEND || op == SRDLAB_WRITE)
        return op == SRDLAB_SEND ? ROCE_SEND : ROCE_WRITE;
    return op == SRDLAB_READ ? ROCE_READ : ROCE_ATOMIC;
}

void requester_add_wr(struct qp *qp, const struct srdlab_request *request)
{
    GPtrArray *wrs = qp->requester.wrs;
    struct wr *wr = g_new0(struct wr, 1);

    wr->request = *request;
    wr->data = g_bytes_new(request->data.data, request->data.size);
    wr->request.data.data = g_bytes_get_data(wr->data, NULL);
    wr->operation = operation_of(request->op);
    wr->length = wr->operation == ROCE_READ ? request->length : request->data.size;
    if (wr->operation == ROCE_ATOMIC)
        wr->length = ROCE_ATOMIC_SIZE;
    wr->psn = wrs->len ? ((const struct wr *)wrs->pdata[wrs->len - 1])->end : qp->requester.first;
    wr->end = wr->psn + roce_packets_for(wr->length, qp->attributes.path_mtu);
    if (is_fetch(wr->operation)) {
        wr->fetched = g_malloc0(wr->length + 1);
        wr->has_response = g_new0(bool, wr->end - wr->psn);
    }
    g_ptr_array_add(wrs, wr);
    qp->requester.active_at = qp->device->checker.now;
}

static int compare_with_span(const void *psn, const void *element)
{
    const struct wr *wr = *(const struct wr *const *)element;

    return (*(const uint64_t *)psn >= wr->end) - (*(const uint64_t *)psn < wr->psn);
}

struct wr *requester_find(const struct requester *requester, uint64_t psn)
{
    const GPtrArray *wrs = requester->wrs;
    void **found =
        wrs->len ? bsearch(&psn, wrs->pdata, wrs->len, sizeof(void *), compare_with_span) : NULL;

    return found ? *found : NULL;
}

/* A response covers all earlier PSNs, but for those that need a response of their own. */
static void cover(struct qp *qp, uint64_t end)
{
    struct requester *requester = &qp->requester;

    requester->covered = MAX(requester->covered, end);
    while (requester->unanswered < requester->covered) {
        const struct wr *wr = requester_find(requester, requester->unanswered);

        if (wr->has_response && !wr->has_response[requester->unanswered - wr->psn]) {
            qp_note(qp, &requester->cause, "ROCE-REQ-7",
                    "a response that passed an unanswered READ or atomic");
            requester->has_had_nak = true;
            requester->retries++;
            return;
        }
        requester->unanswered++;
    }
    if (requester->unanswered > requester->rnr_psn)
        requester->rnr_psn = 0;
}

static void cover_in_order(struct requester *requester, uint64_t end, bool has_data)
{
    while (requester->in_order < end &&
           (!requester_find(requester, requester->in_order)->has_response ||
            (has_data && requester->in_order + 1 == end)))
        requester->in_order++;
}

static bool suits(const struct qp *qp, const struct wr *wr, const struct wire_packet *response,
                  uint64_t index)
{
    uint64_t mtu = qp->attributes.path_mtu;
    uint64_t free_bits = index > 0 && wr->was_repeated ? PART_FIRST : 0;

    if (response->f[R_VERDICT] != STATUS_SUCCESS)
        return false;
    if (response->type == ROCE_ATOMIC_ACK)
        return wr->operation == ROCE_ATOMIC && response->body.size == 0;
    return wr->operation == ROCE_READ &&
           response->body.size == MIN(wr->length - index * mtu, mtu) &&
           (response->f[R_PART] & ~free_bits) == roce_part_at(index, wr->end - wr->psn);
}

/* Two responses that differ leave open which one the device keeps. */
static void take_data(struct qp *qp, const struct wire_packet *response, uint64_t psn)
{
    struct wr *wr = requester_find(&qp->requester, psn);
    uint64_t original = GUINT64_TO_BE(response->f[R_ORIGINAL]);
    struct srdlab_bytes data =
        response->type == ROCE_ATOMIC_ACK
            ? (struct srdlab_bytes){(const uint8_t *)&original, sizeof original}
            : response->body;

    if (!suits(qp, wr, response, psn - wr->psn)) {
        qp_stop_checking(qp);
        return;
    }
    uint8_t *place = wr->fetched + (psn - wr->psn) * qp->attributes.path_mtu;

    if (wr->has_response[psn - wr->psn] && memcmp(place, data.data, data.size) != 0)
        qp_stop_checking(qp);
    memcpy(place, data.data, data.size);
    wr->has_response[psn - wr->psn] = true;
    if (psn > wr->psn && response->f[R_PART] & PART_FIRST)
        qp_note(qp, &qp->requester.cause, "ROCE-REQ-17",
                "a response to the rest of a READ that began with a First or an Only");
}

static void take_nak(struct qp *qp, const struct wire_packet *nak, uint64_t psn)
{
    struct requester *requester = &qp->requester;
    const struct device *device = qp->device;
    uint64_t verdict = nak->f[R_VERDICT];
    /* Otherwise it may be no more than an implied NAK to the device. */
    bool is_next = psn == requester->unanswered && psn == requester->in_order;
    bool is_first = !requester->has_had_nak && requester->retries == 0;

    requester->has_had_nak = true;
    if (verdict == ROCE_SEQUENCE_ERROR) {
        requester->retries++;
    } else if (verdict == ROCE_RNR) {
        requester->rnr_naks++;
        if (!is_next || requester->rnr_psn != 0)
            return;
        requester->rnr_psn = psn;
        requester->is_rnr_first = is_first;
        requester->rnr_wait = roce_rnr_wait((unsigned)nak->f[R_CODE]);
        requester->rnr_from = device->checker.now + device->latency;
        requester->rnr_until = device->earliest + requester->rnr_wait;
    } else if (verdict == ROCE_BAD_RESPONSE || !is_next) {
        qp_stop_checking(qp);
    } else {
        requester_find(requester, psn)->fatal = verdict;
        requester->may_fail = true;
    }
}

void requester_take_response(struct qp *qp, const struct wire_packet *response)
{
    struct requester *requester = &qp->requester;
    uint64_t psn = extend(requester->unsent, response->f[F_PSN]);
    bool is_nak = response->type == ROCE_ACK && response->f[R_VERDICT] != STATUS_SUCCESS;

    requester->active_at = qp->device->checker.now;
    requester->has_had_response = true;
    requester->silent_retries = 0;
    if (psn >= requester->unsent || psn < requester->first) {
        qp_note(qp, &requester->cause, psn < requester->first ? "ROCE-REQ-13" : "ROCE-REQ-20",
                "a response for a PSN that it had not sent");
        if (is_nak || response->type != ROCE_ACK)
            qp_stop_checking(qp);
        return;
    }
    /* A device may have overlooked an earlier response, and then this one is new to it. */
    if (psn < requester->unanswered)
        qp_note(qp, &requester->cause, "ROCE-REQ-13",
                "a response for a PSN that was already covered");
    else if (!text_is(requester->cause.rule, "ROCE-REQ-17"))
        requester->cause = NO_CAUSE;
    if (response->type != ROCE_ACK)
        take_data(qp, response, psn);
    cover(qp, psn + !is_nak);
    cover_in_order(requester, psn + !is_nak, response->type != ROCE_ACK);
    if (is_nak)
        take_nak(qp, response, psn);
}
