/* Compares the packets that a requester sends with its WRs, and with the responses that it got. */
#include "model.h"

#include "common/bytes.h"

#include <string.h>

#define TIMEOUT_UNIT UINT64_C(4096) /* nanoseconds */

enum {
    MOST_RETRIES = 7,
    LONGEST_TIMEOUT = 4, /* times the nominal one */
};

/* The packet that the WR has at that PSN. For a READ, that is a request for the rest. */
static struct wire_packet packet_at(const struct qp *qp, const struct wr *wr, uint64_t psn)
{
    const struct srdlab_request *request = &wr->request;
    uint64_t offset = (psn - wr->psn) * qp->attributes.path_mtu;
    bool is_swap = wr->operation == ROCE_ATOMIC && request->data.size > ROCE_ATOMIC_SIZE;
    struct wire_packet packet = {
        wr->operation,
        .f = {
            [F_IMMEDIATE] = request->immediate,
            [F_ADDRESS] = request->remote_address + offset,
            [F_RKEY] = request->rkey,
            [R_LENGTH] = wr->length - offset,
            [R_PART] = is_fetch(wr->operation) ? PART_ONLY
                                               : roce_part_at(psn - wr->psn, wr->end - wr->psn),
        }};

    if (wr->operation == ROCE_ATOMIC)
        packet.f[R_OPERAND] = read_be(request->data.data, ROCE_ATOMIC_SIZE);
    if (is_swap)
        packet.f[R_COMPARE] = read_be(request->data.data + ROCE_ATOMIC_SIZE, ROCE_ATOMIC_SIZE);
    if (!is_fetch(wr->operation) && wr->length > 0)
        packet.body = (struct srdlab_bytes){request->data.data + offset,
                                            MIN(wr->length - offset, qp->attributes.path_mtu)};
    roce_fields_frame(&packet, is_swap);
    return packet;
}

/* What differs, or NULL. An empty READ or WRITE may have any address and key. */
static const char *difference(const struct wire_packet *sent, const struct wire_packet *wanted)
{
    static const struct {
        unsigned field;
        const char *name;
    } compared[] = {
        {R_OPCODE, "opcode"},   {R_LENGTH, "length"},   {F_IMMEDIATE, "immediate value"},
        {R_OPERAND, "operand"}, {F_ADDRESS, "address"}, {F_RKEY, "remote key"}};
    bool is_empty = wanted->type != ROCE_ATOMIC && wanted->f[R_LENGTH] == 0;

    for (size_t i = 0; i < G_N_ELEMENTS(compared); i++) {
        unsigned field = compared[i].field;

        if (roce_packet_has_field(wanted, field) && sent->f[field] != wanted->f[field] &&
            !(is_empty && (field == F_ADDRESS || field == F_RKEY)))
            return compared[i].name;
    }
    if (wanted->f[R_OPCODE] == ROCE_COMPARE_AND_SWAP && sent->f[R_COMPARE] != wanted->f[R_COMPARE])
        return "value to compare";
    if (sent->body.size != wanted->body.size ||
        (sent->body.size > 0 && memcmp(sent->body.data, wanted->body.data, sent->body.size) != 0))
        return "payload";
    return NULL;
}

/* Whether the packet is the one that is next, whatever its PSN says. */
static bool is_next_packet(const struct qp *qp, const struct wire_packet *request)
{
    const struct wr *wr = requester_find(&qp->requester, qp->requester.unsent);

    if (!wr)
        return false;
    struct wire_packet wanted = packet_at(qp, wr, qp->requester.unsent);

    return !difference(request, &wanted);
}

/* False if the PSN is neither the next nor one that was sent before. */
static bool check_psn(struct qp *qp, const struct wire_packet *request, uint64_t psn,
                      bool is_repeat)
{
    const struct requester *requester = &qp->requester;
    const struct wr *latest = requester_find(requester, requester->unsent - 1);
    const char *rule = "ROCE-REQ-1";

    if (psn < requester->unsent && psn >= requester->first &&
        (is_repeat || !is_next_packet(qp, request)))
        return true;
    if (latest && latest->operation == ROCE_READ)
        rule = "ROCE-REQ-2";
    else if (latest && latest->end > requester->unsent)
        rule = "ROCE-REQ-3";
    return CHECK_QP(qp, NO_CAUSE, rule, psn == requester->unsent,
                    "sent a new %s with PSN %s, when the next was %s", roce_packet_name(request),
                    SENT_PSN(qp, psn), SENT_PSN(qp, requester->unsent));
}

static void check_limits(struct qp *qp, const struct wr *wr)
{
    const struct requester *requester = &qp->requester;
    uint64_t fetches = 0;

    for (const struct wr *earlier = requester_find(requester, requester->unanswered); earlier != wr;
         earlier = requester_find(requester, earlier->end))
        fetches += is_fetch(earlier->operation);
    if (is_fetch(wr->operation))
        CHECK(&qp->device->checker, "ROCE-REQ-12", fetches < qp->attributes.max_rd_atomic,
              "sent a READ or an atomic while %" PRIu64
              " were unanswered, and its max_rd_atomic is %" PRIu64,
              fetches, qp->attributes.max_rd_atomic);
    if (wr->request.fence)
        CHECK(&qp->device->checker, "ROCE-REQ-16", fetches == 0,
              "began the fenced WR %" PRIu64 " while an earlier READ or atomic was unanswered",
              wr->request.id);
}

static void check_new(struct qp *qp, const struct wire_packet *request,
                      const struct wire_packet *wanted, const struct wr *wr)
{
    const char *what = difference(request, wanted);
    struct label label = wire_psn_name(qp->requester.unsent, qp->requester.first);
    const char *psn = label.text;

    if (CHECK_QP(qp, NO_CAUSE, "ROCE-FMT-5",
                 request->type != wanted->type ||
                     (request->body.size == wanted->body.size &&
                      !((request->f[R_PART] ^ wanted->f[R_PART]) & PART_LAST)),
                 "sent a %s of %zu bytes with PSN %s, where WR %" PRIu64
                 " has a %s of %zu at an MTU of %" PRIu64,
                 roce_packet_name(request), request->body.size, psn, wr->request.id,
                 roce_packet_name(wanted), wanted->body.size, qp->attributes.path_mtu) &&
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-3",
                 qp->requester.unsent == wr->psn
                     ? request->f[R_PART] & PART_FIRST
                     : request->type == wanted->type && request->f[R_PART] == wanted->f[R_PART],
                 "sent a %s with PSN %s, where WR %" PRIu64 " has a %s", roce_packet_name(request),
                 psn, wr->request.id, roce_packet_name(wanted)))
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-18", !what,
                 "sent a %s with PSN %s whose %s is not that of WR %" PRIu64,
                 roce_packet_name(request), psn, what, wr->request.id);
    if (qp->requester.unsent == wr->psn)
        check_limits(qp, wr);
}

static uint64_t timeout_of(const struct qp *qp)
{
    return TIMEOUT_UNIT << qp->attributes.timeout;
}

static void check_going_back(struct qp *qp, const struct wr *wr, uint64_t psn)
{
    struct requester *requester = &qp->requester;
    struct checker *checker = &qp->device->checker;
    uint64_t waited = checker->now - wr->sent_at;
    uint64_t limit = qp->attributes.retry_cnt;

    requester->retries++;
    requester->silent_retries++;
    if (!requester->has_had_nak && qp->attributes.timeout > 0)
        CHECK(checker, "ROCE-REQ-8", waited >= timeout_of(qp),
              "sent PSN %s again after %s with no NAK, and its timeout is %s", SENT_PSN(qp, psn),
              TIME(waited), TIME(timeout_of(qp)));
    /* One retry may be the reaction to the latest response. */
    CHECK(checker, limit == MOST_RETRIES ? "ROCE-REQ-19" : "ROCE-REQ-9",
          requester->silent_retries <= limit + requester->has_had_response,
          "sent PSN %s again %" PRIu64 " times without a response, and its retry_cnt is %" PRIu64,
          SENT_PSN(qp, psn), requester->silent_retries, limit);
}

/* Within its latency, a device may send a packet again for an older reason than the RNR NAK. */
static bool may_precede_rnr_nak(const struct qp *qp)
{
    const struct requester *requester = &qp->requester;
    const struct wr *first = requester->wrs->pdata[0];
    bool may_have_timed_out =
        qp->attributes.timeout > 0 && qp->device->checker.now - first->sent_at >= timeout_of(qp);

    return qp->device->earliest < requester->rnr_from &&
           (!requester->is_rnr_first || may_have_timed_out);
}

static void check_rnr_wait(struct qp *qp, uint64_t psn)
{
    struct requester *requester = &qp->requester;
    const struct device *device = qp->device;

    if (psn != requester->rnr_psn)
        return;
    requester->rnr_psn = 0;
    if (!may_precede_rnr_nak(qp))
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-10", device->checker.now >= requester->rnr_until,
                 "sent PSN %s again %s before the end of an RNR wait of %s", SENT_PSN(qp, psn),
                 TIME(requester->rnr_until - device->checker.now), TIME(requester->rnr_wait));
}

/* After an implied NAK, the SENDs and WRITEs that a response has covered need not go again. */
static bool skips_only_covered(const struct requester *requester, uint64_t psn)
{
    if (psn < requester->next || psn > requester->covered)
        return false;
    for (uint64_t skipped = requester->next; skipped < psn; skipped++) {
        const struct wr *wr = requester_find(requester, skipped);

        if (wr->has_response && !wr->has_response[skipped - wr->psn])
            return false;
    }
    return true;
}

static void check_place(struct qp *qp, const struct wr *wr, uint64_t psn)
{
    const struct requester *requester = &qp->requester;

    if (psn != requester->next &&
        !CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-5",
                  psn <= requester->unanswered || skips_only_covered(requester, psn),
                  "sent PSN %s out of turn, though PSN %s was unanswered and PSN %s was next",
                  SENT_PSN(qp, psn), SENT_PSN(qp, requester->unanswered),
                  SENT_PSN(qp, requester->next)))
        return;
    if (psn < requester->next)
        check_going_back(qp, wr, psn);
    check_rnr_wait(qp, psn);
}

void requester_check_request(struct qp *qp, const struct wire_packet *request)
{
    struct requester *requester = &qp->requester;
    uint64_t psn = extend(requester->unsent, request->f[F_PSN]);
    struct wr *wr = requester_find(requester, psn);
    struct wire_packet wanted = wr ? packet_at(qp, wr, psn) : *request;
    const char *what = difference(request, &wanted);
    bool is_new = psn >= requester->unsent;

    if (!check_psn(qp, request, psn, wr && !what) ||
        !CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-18", wr, "sent a %s with PSN %s that no WR asked for",
                  roce_packet_name(request), SENT_PSN(qp, psn)))
        return;
    if (is_new)
        check_new(qp, request, &wanted, wr);
    else
        CHECK_QP(qp, NO_CAUSE, "ROCE-REQ-4", !what, "sent PSN %s again as a %s with a wrong %s",
                 SENT_PSN(qp, psn), roce_packet_name(request), what);
    if (!qp->is_unchecked)
        check_place(qp, wr, psn);
    if (psn == wr->psn)
        wr->sent_at = qp->device->earliest;
    wr->was_repeated |= !is_new;
    requester->next = is_fetch(wr->operation) ? wr->end : psn + 1;
    requester->unsent = MAX(requester->unsent, requester->next);
    requester->active_at = qp->device->checker.now;
}

void requester_check_time(struct qp *qp)
{
    const struct requester *requester = &qp->requester;
    struct device *device = qp->device;

    if (qp->attributes.timeout == 0 || requester->unanswered == requester->unsent ||
        requester->may_fail)
        return;
    uint64_t since = MAX(requester->active_at,
                         requester->rnr_naks ? requester->rnr_from + requester->rnr_wait : 0);

    if (device->earliest > since + LONGEST_TIMEOUT * timeout_of(qp) + device->latency)
        checker_report(&device->checker, "ROCE-REQ-8", VISIBLE_ALL,
                       "has not sent the unanswered PSN %s again after %s, and its timeout is %s",
                       SENT_PSN(qp, requester->unanswered), TIME(device->earliest - since),
                       TIME(timeout_of(qp)));
}
