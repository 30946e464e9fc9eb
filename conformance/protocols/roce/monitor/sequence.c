/* The rules that relate a PSN to those before it. They are checked as records are forgotten, which
 * is in the order of the PSNs. So the order in which the capture had the packets does not matter.
 */
#include "checks.h"

/* One record, and what is needed to judge it. */
struct step {
    const struct roce_checker *passive;
    const struct roce_metrics *metrics;
    struct sequence *sequence;
    uint64_t psn;
    uint32_t mtu; /* 0 if it is not known */
};

static struct checker blame(const struct step *step, const struct roce_observation *packet)
{
    bool is_request = roce_is_request(packet->opcode->operation);

    return checker_for(step->passive,
                       is_request ? &step->metrics->requester : &step->metrics->responder,
                       packet->frame, packet->time);
}

/* Whether the latest READ certainly uses this PSN. */
static bool is_in_read(const struct step *step)
{
    const struct sequence *sequence = step->sequence;

    return sequence->read.frame &&
           step->psn - sequence->read_psn <
               roce_packets_for(sequence->read.length, step->mtu ? step->mtu : ROCE_MOST_MTU);
}

/* Requests */

static void check_suffix(const struct step *step, const struct roce_observation *request)
{
    const struct roce_observation *read = &step->sequence->read;
    uint64_t read_psn = step->sequence->read_psn;
    struct checker checker = blame(step, request);
    uint64_t offset = request->address - read->address;

    if (!CHECK_ALONE(&checker, "ROCE-REQ-2", request->opcode->operation == ROCE_READ,
                     "sent a %s with PSN %u, which belongs to the READ of %" PRIu32
                     " bytes at PSN %u",
                     request->opcode->name, PSN(step->psn), read->length, PSN(read_psn)))
        return;
    CHECK_ALONE(&checker, "ROCE-REQ-4",
                offset + request->length == read->length &&
                    (step->mtu ? offset == (step->psn - read_psn) * step->mtu : offset > 0),
                "asked at PSN %u for %" PRIu32 " bytes at offset %" PRId64
                ", which are not the rest of the READ of %" PRIu32 " bytes in frame %" PRIu64,
                PSN(step->psn), request->length, (int64_t)offset, read->length, read->frame);
}

static void check_order(const struct step *step, const struct roce_observation *request)
{
    const struct roce_observation *before = &step->sequence->request;
    const struct roce_opcode *opcode = request->opcode;
    struct checker checker = blame(step, request);

    CHECK_ALONE(&checker, "ROCE-REQ-3",
                before->opcode->is_last
                    ? opcode->is_first
                    : !opcode->is_first && opcode->operation == before->opcode->operation,
                "sent a %s with PSN %u, after the %s in frame %" PRIu64, opcode->name,
                PSN(step->psn), before->opcode->name, before->frame);
}

static void follow_write(const struct step *step, const struct roce_observation *request,
                         bool follows)
{
    const struct roce_opcode *opcode = request->opcode;
    uint64_t left = opcode->is_first ? request->length : step->sequence->write_left;
    struct checker checker = blame(step, request);

    step->sequence->write_left = NEVER;
    if (opcode->operation != ROCE_WRITE || left == NEVER || (!opcode->is_first && !follows))
        return;
    if (!opcode->is_first)
        CHECK_ALONE(&checker, "ROCE-FMT-7",
                    opcode->is_last ? request->size == left : request->size < left,
                    "sent a %s with %" PRIu32 " bytes, when its RETH had %" PRIu64 " left",
                    opcode->name, request->size, left);
    if (!opcode->is_last && request->size < left)
        step->sequence->write_left = left - request->size;
}

/* Returns the PSN after those that the request uses, or 0 if that is not known. */
static uint64_t psn_after(const struct step *step, const struct roce_observation *request)
{
    if (request->opcode->operation != ROCE_READ || request->length <= ROCE_LEAST_MTU)
        return step->psn + 1;
    return step->mtu ? step->psn + roce_packets_for(request->length, step->mtu) : 0;
}

/* Responses */

static void report_msn(const struct step *step, const struct roce_observation *ack, uint32_t due)
{
    struct checker checker = blame(step, ack);

    CHECK_ALONE(&checker, "ROCE-RSP-7", ack->msn == due,
                "sent the MSN %" PRIu32
                ", where the messages since its last Acknowledge make %" PRIu32,
                ack->msn, due);
}

/* An Acknowledge of a duplicate names the last SEND or WRITE, but its MSN may count the READs and
 * atomics after that too. So its MSN is exact only if another SEND or WRITE comes next. */
static void settle_ack(const struct step *step, const struct roce_observation *request)
{
    struct sequence *sequence = step->sequence;
    enum roce_operation operation = request->opcode->operation;

    if (!sequence->ack.frame || sequence->ack_psn + 1 != step->psn ||
        (operation != ROCE_SEND && operation != ROCE_WRITE))
        return;
    if (sequence->is_counting && roce_distance(sequence->msn, sequence->ack.msn) > 0)
        report_msn(step, &sequence->ack, sequence->msn);
    sequence->msn = sequence->ack.msn;
    sequence->is_counting = true;
}

static void check_ack(const struct step *step, const struct roce_record *record)
{
    struct sequence *sequence = step->sequence;
    struct checker checker = blame(step, &record->ack);

    CHECK_ALONE(&checker, "ROCE-RSP-3", !is_in_read(step),
                "sent an Acknowledge with PSN %u, which belongs to the READ in frame %" PRIu64,
                PSN(step->psn), sequence->read.frame);
    if (!record->request.frame || record->request.opcode->operation == ROCE_READ)
        return;
    if (sequence->is_counting && roce_distance(sequence->msn, record->ack.msn) <= 0)
        report_msn(step, &record->ack, sequence->msn);
    sequence->ack = record->ack;
    sequence->ack_psn = step->psn;
}

static void check_read_response(const struct step *step, const struct roce_observation *response)
{
    const struct roce_observation *read = &step->sequence->read;
    uint64_t left = read->length - (step->psn - step->sequence->read_psn) * step->mtu;
    struct checker checker = blame(step, response);

    if (!is_in_read(step) || (!step->mtu && step->psn != step->sequence->read_psn))
        return;
    CHECK_ALONE(&checker, "ROCE-FMT-7",
                response->opcode->is_last ? response->size == left : response->size < left,
                "sent a %s with %" PRIu32 " bytes, when the READ in frame %" PRIu64 " had %" PRIu64
                " left",
                response->opcode->name, response->size, read->frame, left);
}

static void take_request(const struct step *step, const struct roce_observation *request)
{
    struct sequence *sequence = step->sequence;
    bool follows = sequence->request.frame && sequence->psn + 1 == step->psn;

    if (is_in_read(step)) {
        check_suffix(step, request);
        return;
    }
    if (follows)
        check_order(step, request);
    follow_write(step, request, follows);
    sequence->is_counting &= sequence->next == step->psn;
    if (!step->metrics->is_uncertain)
        settle_ack(step, request);
    sequence->msn = (sequence->msn + request->opcode->is_last) % ROCE_WRAP;
    sequence->next = psn_after(step, request);
    sequence->psn = step->psn;
    sequence->request = *request;
    if (request->opcode->operation == ROCE_READ) {
        sequence->read = *request;
        sequence->read_psn = step->psn;
    }
}

void roce_check_record(const struct roce_checker *passive, struct roce_connection *connection,
                       uint64_t psn, const struct roce_record *record)
{
    struct checks *checks = checks_of(connection);
    bool is_certain = !connection->metrics.is_uncertain;
    uint32_t mtu = is_certain && checks->full_size[1] ? checks->full_size[1] : checks->full_size[0];
    const struct step step = {passive, &connection->metrics, &checks->sequence, psn, mtu};

    if (record->request.frame)
        take_request(&step, &record->request);
    if (is_certain && record->ack.frame)
        check_ack(&step, record);
    if (is_certain && record->response.frame &&
        record->response.opcode->operation == ROCE_READ_RESPONSE)
        check_read_response(&step, &record->response);
}
