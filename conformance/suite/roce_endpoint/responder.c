#include "endpoint.h"

#include <string.h>

#define LONGEST_MESSAGE (UINT32_C(1) << 31)

void responder_start(struct qp *qp)
{
    uint32_t psn = (uint32_t)qp->attributes.receive_psn;

    qp->responder = (struct responder){qp->responder.buffers, psn, .ack_psn = psn - 1,
                                       .message = qp->responder.message};
}

static void complete(struct qp *qp, struct srdlab_event event)
{
    g_autofree struct srdlab_request *buffer = g_queue_pop_head(&qp->responder.buffers);

    event.event = SRDLAB_RECEIVED;
    event.id = buffer->id;
    qp_report(qp, event);
}

void responder_flush(struct qp *qp)
{
    while (qp->responder.buffers.head)
        complete(qp, (struct srdlab_event){
                         .status = FLUSHED, .immediate = SRDLAB_NONE, .written = SRDLAB_NONE});
    g_byte_array_set_size(qp->responder.message, 0);
}

static void acknowledge(struct qp *qp, uint32_t psn, uint8_t syndrome)
{
    qp_send(qp, (struct packet){ACK, true, true, .psn = psn, .syndrome = syndrome,
                                .msn = qp->responder.msn});
}

static void refuse(struct qp *qp, const struct packet *request, uint8_t syndrome)
{
    acknowledge(qp, request->psn, syndrome);
    qp_fail(qp);
}

/* The memory that a request is for, or NULL. */
static uint8_t *memory_of(const struct qp *qp, const struct packet *request)
{
    uint32_t length = request->operation == ATOMIC ? WORD : request->length;

    return device_memory(qp->device, request->rkey, request->address, length,
                         request->operation != READ);
}

static void answer_read(struct qp *qp, const struct packet *read)
{
    const uint8_t *bytes = memory_of(qp, read);
    uint32_t mtu = (uint32_t)qp->attributes.path_mtu;
    uint32_t packets = packets_for(qp, read->length);

    for (uint32_t i = 0; i < packets; i++) {
        struct packet response = {READ_RESPONSE,        i == 0,
                                  i + 1 == packets,     .psn = read->psn + i,
                                  .syndrome = POSITIVE, .msn = qp->responder.msn};

        if (read->length > 0)
            response.payload =
                (struct srdlab_bytes){bytes + (size_t)i * mtu, MIN(read->length - i * mtu, mtu)};
        qp_send(qp, response);
    }
}

static void answer_atomic(struct qp *qp, const struct fetch *fetch)
{
    qp_send(qp,
            (struct packet){ATOMIC_ACK, true, true, .psn = fetch->psn, .operand = fetch->original,
                            .syndrome = POSITIVE, .msn = qp->responder.msn});
}

static uint64_t apply_atomic(const struct qp *qp, const struct packet *atomic)
{
    uint8_t *bytes = memory_of(qp, atomic);
    uint64_t original;

    memcpy(&original, bytes, WORD);
    original = GUINT64_FROM_LE(original);
    uint64_t value = GUINT64_TO_LE(atomic->is_swap ? atomic->operand : original + atomic->operand);

    if (!atomic->is_swap || original == atomic->compare)
        memcpy(bytes, &value, WORD);
    return original;
}

/* Requests that are behind */

static const struct fetch *find_fetch(const struct qp *qp, uint32_t psn)
{
    const struct responder *responder = &qp->responder;

    for (uint64_t age = 1; age <= MIN(responder->fetch_count, qp->attributes.max_rd_atomic);
         age++) {
        const struct fetch *fetch =
            &responder->fetches[(responder->fetch_count - age) % MOST_FETCHES];

        if ((uint32_t)psn_after(psn, fetch->psn) < fetch->packets)
            return fetch;
    }
    return NULL;
}

static void take_duplicate(struct qp *qp, const struct packet *request)
{
    const struct fetch *fetch = find_fetch(qp, request->psn);

    if (!is_fetch(request->operation))
        acknowledge(qp, qp->responder.ack_psn, POSITIVE);
    else if (fetch && request->operation == ATOMIC)
        answer_atomic(qp, fetch);
    else if (fetch && (request->length == 0 || memory_of(qp, request)))
        answer_read(qp, request);
}

/* The expected request */

static bool needs_buffer(const struct packet *request)
{
    return request->operation == SEND ? request->is_first : request->has_immediate;
}

static bool is_in_order(const struct responder *responder, const struct packet *request)
{
    return responder->open == (request->is_first ? NO_OPERATION : request->operation);
}

static bool suits_the_mtu(const struct qp *qp, const struct packet *request)
{
    size_t size = request->payload.size;

    if (!request->is_last)
        return size == qp->attributes.path_mtu;
    return size <= qp->attributes.path_mtu && (size > 0 || request->is_first);
}

static bool has_right_length(struct responder *responder, const struct packet *request)
{
    const struct srdlab_request *buffer = g_queue_peek_head(&responder->buffers);
    uint32_t left =
        request->is_first ? request->length : responder->write.length - responder->written;
    size_t size = request->payload.size;

    if (request->operation == SEND)
        return responder->message->len + size <= buffer->length;
    if (request->operation == ATOMIC)
        return request->address % WORD == 0;
    return left <= LONGEST_MESSAGE &&
           (request->operation == READ || (request->is_last ? size == left : size < left));
}

static bool has_access(const struct qp *qp, const struct packet *request)
{
    const struct packet *first = request->is_first ? request : &qp->responder.write;

    return request->operation == SEND || (request->operation != ATOMIC && first->length == 0) ||
           memory_of(qp, first);
}

static void take_payload(struct qp *qp, const struct packet *request)
{
    struct responder *responder = &qp->responder;
    struct srdlab_event event = {.immediate =
                                     request->has_immediate ? request->immediate : SRDLAB_NONE,
                                 .written = SRDLAB_NONE};

    if (request->operation == SEND) {
        g_byte_array_append(responder->message, request->payload.data,
                            (guint)request->payload.size);
        event.data = (struct srdlab_bytes){responder->message->data, responder->message->len};
    } else {
        responder->write = request->is_first ? *request : responder->write;
        responder->written = request->is_first ? 0 : responder->written;
        if (request->payload.size > 0)
            memcpy(memory_of(qp, &responder->write) + responder->written, request->payload.data,
                   request->payload.size);
        event.written = responder->written += (uint32_t)request->payload.size;
    }
    if (request->is_last && (request->operation == SEND || request->has_immediate)) {
        complete(qp, event);
        g_byte_array_set_size(responder->message, 0);
    }
    if (request->wants_ack)
        acknowledge(qp, request->psn, POSITIVE);
}

static void take_fetch(struct qp *qp, const struct packet *request, uint32_t packets)
{
    struct fetch *fetch = &qp->responder.fetches[qp->responder.fetch_count++ % MOST_FETCHES];

    *fetch = (struct fetch){request->psn, .packets = packets};
    if (request->operation == READ) {
        answer_read(qp, request);
        return;
    }
    fetch->original = apply_atomic(qp, request);
    answer_atomic(qp, fetch);
}

static void carry_out(struct qp *qp, const struct packet *request)
{
    struct responder *responder = &qp->responder;
    uint32_t packets = request->operation == READ ? packets_for(qp, request->length) : 1;

    responder->expected += packets;
    responder->msn += request->is_last;
    responder->open = request->is_last ? NO_OPERATION : request->operation;
    if (request->operation != READ)
        responder->ack_psn = request->psn;
    if (is_fetch(request->operation))
        take_fetch(qp, request, packets);
    else
        take_payload(qp, request);
}

static void take_expected(struct qp *qp, const struct packet *request)
{
    struct responder *responder = &qp->responder;
    bool is_well_formed = is_in_order(responder, request) && suits_the_mtu(qp, request);

    responder->has_sent_nak = false;
    if (is_well_formed && needs_buffer(request) && !responder->buffers.head) {
        acknowledge(qp, request->psn, (uint8_t)(RNR_NAK | qp->attributes.min_rnr_timer));
        responder->has_sent_nak = true;
    } else if (!is_well_formed || !has_right_length(responder, request)) {
        refuse(qp, request, INVALID_NAK);
    } else if (!has_access(qp, request)) {
        refuse(qp, request, ACCESS_NAK);
    } else {
        carry_out(qp, request);
    }
}

void responder_take(struct qp *qp, const struct packet *request)
{
    struct responder *responder = &qp->responder;
    int32_t ahead = psn_after(request->psn, responder->expected);

    if (ahead == 0) {
        take_expected(qp, request);
    } else if (ahead < 0) {
        take_duplicate(qp, request);
    } else if (!responder->has_sent_nak) {
        responder->has_sent_nak = true;
        acknowledge(qp, responder->expected, SEQUENCE_NAK);
    }
}
