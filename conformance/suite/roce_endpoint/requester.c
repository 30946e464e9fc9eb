#include "endpoint.h"

#include <string.h>

enum {
    WINDOW = 128,   /* of PSNs */
    ACK_EVERY = 32, /* packets of a long message */
    TIMEOUT_UNIT = 4096,
};

void requester_start(struct qp *qp)
{
    uint32_t psn = (uint32_t)qp->attributes.send_psn;

    qp->requester = (struct requester){.next_free = psn,
                                       .unanswered = psn,
                                       .next = psn,
                                       .unsent = psn,
                                       .timeout_at = SRDLAB_NEVER,
                                       .rnr_ends_at = SRDLAB_NEVER};
}

static void complete(struct qp *qp, enum status status)
{
    struct wr *wr = g_queue_pop_head(&qp->requester.wrs);
    struct srdlab_event event = {SRDLAB_COMPLETED, .id = wr->request.id, .status = status};

    if (status == SUCCESS && is_fetch(wr->operation))
        event.data = (struct srdlab_bytes){wr->bytes->data, wr->bytes->len};
    qp_report(qp, event);
    g_byte_array_unref(wr->bytes);
    g_free(wr);
}

void requester_flush(struct qp *qp)
{
    while (qp->requester.wrs.head)
        complete(qp, FLUSHED);
    qp->requester.timeout_at = qp->requester.rnr_ends_at = SRDLAB_NEVER;
}

static void give_up(struct qp *qp, enum status status)
{
    complete(qp, status);
    qp_fail(qp);
}

static void restart_timer(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    bool is_needed = psn_after(requester->unsent, requester->unanswered) > 0 &&
                     qp->attributes.timeout > 0 && requester->rnr_ends_at == SRDLAB_NEVER;

    requester->timeout_at =
        is_needed ? qp->device->now + ((uint64_t)TIMEOUT_UNIT << qp->attributes.timeout)
                  : SRDLAB_NEVER;
}

/* Sending */

static void send_packet(struct qp *qp, const struct wr *wr, uint32_t index)
{
    uint32_t offset = index * (uint32_t)qp->attributes.path_mtu;
    bool is_last = is_fetch(wr->operation) || index + 1 == wr->packets;
    struct packet packet = {
        .operation = wr->operation,
        .is_first = is_fetch(wr->operation) || index == 0,
        .is_last = is_last,
        .has_immediate = is_last && wr->request.immediate != SRDLAB_NONE,
        .is_swap = wr->operation == ATOMIC && wr->request.data.size > WORD,
        .wants_ack = is_last || index % ACK_EVERY == ACK_EVERY - 1,
        .psn = wr->psn + index,
        .address = wr->request.remote_address + offset,
        .rkey = (uint32_t)wr->request.rkey,
        .length = wr->length - offset,
        .immediate = (uint32_t)wr->request.immediate,
        .operand = GUINT64_FROM_BE(wr->operands[0]),
        .compare = GUINT64_FROM_BE(wr->operands[1]),
    };

    if (!is_fetch(wr->operation) && wr->length > 0)
        packet.payload = (struct srdlab_bytes){wr->bytes->data + offset,
                                               MIN(wr->length - offset, qp->attributes.path_mtu)};
    qp_send(qp, packet);
}

static bool has_to_wait(const struct qp *qp, const struct wr *wr, uint64_t earlier_fetches)
{
    return (wr->request.fence && earlier_fetches > 0) ||
           (is_fetch(wr->operation) && earlier_fetches >= qp->attributes.max_rd_atomic);
}

static void transmit(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    uint64_t fetches = 0;

    for (const GList *link = requester->wrs.head; link && requester->rnr_ends_at == SRDLAB_NEVER;
         link = link->next) {
        const struct wr *wr = link->data;
        uint32_t end = wr->psn + wr->packets;

        while (psn_after(end, requester->next) > 0 && !has_to_wait(qp, wr, fetches) &&
               psn_after(requester->next, requester->unanswered) < WINDOW) {
            send_packet(qp, wr, (uint32_t)psn_after(requester->next, wr->psn));
            requester->next = is_fetch(wr->operation) ? end : requester->next + 1;
        }
        if (psn_after(end, requester->next) > 0)
            break;
        fetches += is_fetch(wr->operation);
    }
    if (psn_after(requester->next, requester->unsent) > 0)
        requester->unsent = requester->next;
    if (requester->timeout_at == SRDLAB_NEVER && qp->state == QP_READY)
        restart_timer(qp);
}

void requester_post(struct qp *qp, const struct srdlab_request *request)
{
    struct wr *wr = g_new(struct wr, 1);

    *wr = (struct wr){*request, SEND, g_byte_array_new(), .length = (uint32_t)request->data.size,
                      .psn = qp->requester.next_free};
    if (request->op == SRDLAB_READ) {
        wr->operation = READ;
        wr->length = (uint32_t)request->length;
    } else if (request->op == SRDLAB_ATOMIC) {
        wr->operation = ATOMIC;
        wr->length = WORD;
        memcpy(wr->operands, request->data.data, MIN(request->data.size, sizeof wr->operands));
    } else {
        wr->operation = request->op == SRDLAB_SEND ? SEND : WRITE;
        g_byte_array_append(wr->bytes, request->data.data, wr->length);
    }
    wr->packets = packets_for(qp, wr->length);
    qp->requester.next_free += wr->packets;
    g_queue_push_tail(&qp->requester.wrs, wr);
    if (qp->state == QP_READY)
        transmit(qp);
    else
        requester_flush(qp);
}

/* Going back */

static void go_back(struct qp *qp)
{
    qp->requester.next = qp->requester.unanswered;
    restart_timer(qp);
}

static void retry(struct qp *qp)
{
    if (qp->requester.retries++ == qp->attributes.retry_cnt)
        give_up(qp, RETRY_EXCEEDED);
    else
        go_back(qp);
}

/* In tens of microseconds, the codes run 1, 2, 3, 4, 6, 8, 12 and so on, and 0 comes last. */
static uint64_t rnr_wait(unsigned code)
{
    uint64_t wait = 1;

    for (unsigned step = 1; step < (code ? code : 32); step++)
        wait += step < 3 ? 1 : wait / (step % 2 ? 3 : 2);
    return wait * 10000;
}

static void wait_for_receiver(struct qp *qp, unsigned code)
{
    struct requester *requester = &qp->requester;

    if (qp->attributes.rnr_retry != FOREVER &&
        requester->rnr_retries++ == qp->attributes.rnr_retry) {
        give_up(qp, RNR_RETRY_EXCEEDED);
        return;
    }
    requester->retries = 0;
    requester->rnr_ends_at = qp->device->now + rnr_wait(code);
    go_back(qp);
}

void requester_run_timers(struct qp *qp)
{
    struct requester *requester = &qp->requester;

    if (requester->rnr_ends_at <= qp->device->now)
        requester->rnr_ends_at = SRDLAB_NEVER;
    else if (requester->timeout_at <= qp->device->now)
        retry(qp);
    else
        return;
    transmit(qp);
}

/* Responses */

static void advance(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    const struct wr *wr = g_queue_peek_head(&requester->wrs);

    if (psn_after(++requester->unanswered, requester->next) > 0)
        requester->next = requester->unanswered;
    requester->retries = requester->rnr_retries = 0;
    requester->has_gone_back = false;
    requester->rnr_ends_at = SRDLAB_NEVER;
    restart_timer(qp);
    if (psn_after(requester->unanswered, wr->psn) == (int32_t)wr->packets)
        complete(qp, SUCCESS);
}

/* False if a READ or an atomic before that PSN still lacks its response. */
static bool cover(struct qp *qp, uint32_t end)
{
    while (psn_after(end, qp->requester.unanswered) > 0) {
        const struct wr *wr = g_queue_peek_head(&qp->requester.wrs);

        if (is_fetch(wr->operation))
            return false;
        advance(qp);
    }
    return true;
}

static void take_data(struct qp *qp, const struct packet *response)
{
    struct wr *wr = g_queue_peek_head(&qp->requester.wrs);
    uint64_t original = GUINT64_TO_BE(response->operand);

    if (wr->operation == ATOMIC && response->operation == ATOMIC_ACK)
        g_byte_array_append(wr->bytes, (const uint8_t *)&original, WORD);
    else if (wr->operation == READ && response->operation == READ_RESPONSE &&
             response->payload.size == MIN(wr->length - wr->bytes->len, qp->attributes.path_mtu))
        g_byte_array_append(wr->bytes, response->payload.data, (guint)response->payload.size);
    else
        return;
    advance(qp);
}

static void take_nak(struct qp *qp, uint8_t syndrome)
{
    bool is_waiting = qp->requester.rnr_ends_at != SRDLAB_NEVER;

    if (syndrome > SEQUENCE_NAK)
        give_up(qp, syndrome == INVALID_NAK  ? INVALID_REQUEST
                    : syndrome == ACCESS_NAK ? REMOTE_ACCESS
                                             : REMOTE_OPERATION);
    else if (syndrome == SEQUENCE_NAK && !is_waiting)
        retry(qp);
    else if ((syndrome & KIND_MASK) == RNR_NAK && !is_waiting)
        wait_for_receiver(qp, syndrome & CODE_MASK);
}

void requester_take(struct qp *qp, const struct packet *response)
{
    struct requester *requester = &qp->requester;
    bool is_plain_ack = response->operation == ACK && (response->syndrome & KIND_MASK) == 0;

    if (psn_after(response->psn, requester->unanswered) < 0 ||
        psn_after(response->psn, requester->unsent) >= 0)
        return;
    if (!cover(qp, response->psn + is_plain_ack)) {
        if (!requester->has_gone_back)
            retry(qp);
        requester->has_gone_back = true;
    } else if (response->operation != ACK) {
        take_data(qp, response);
    } else if (!is_plain_ack) {
        take_nak(qp, response->syndrome);
    }
    transmit(qp);
}
