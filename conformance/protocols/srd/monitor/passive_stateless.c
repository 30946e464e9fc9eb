#include "passive_stateless.h"

#include "packet_checks.h"

#define NAME(observation) \
    (packet_name(&(observation)->packet, context_first_psn((observation)->context)).text)

enum {
    LEAST_IDLE_PER_LATENCY = 128, /* by the bounds in spec/timers.md */
};

void passive_stateless_check_grant(struct checker *checker, const struct observation *grant)
{
    const struct asking *asking = &grant->context->asking;
    const uint64_t *f = grant->packet.f;
    uint64_t granted = wire_extensions(&grant->packet);

    if (!(granted & EXTENSION_STATELESS))
        return;
    CHECK(checker, "SRD-STL-1",
          f[F_HLEN] == WIRE_STATELESS_HANDSHAKE ||
              (f[F_HLEN] > WIRE_STATELESS_HANDSHAKE && extensions_have_unknown(granted)),
          "granted stateless RDMA with an hlen of %" PRIu64, f[F_HLEN]);
    CHECK(checker, "SRD-STL-1", !(granted & EXTENSION_ECN),
          "granted ECN echo along with stateless RDMA");
    CHECK(checker, "SRD-STL-1",
          f[F_CAPABILITIES] & WIRE_CAN_READ && f[F_CAPABILITIES] & WIRE_CAN_WRITE,
          "granted stateless RDMA, and did not offer both READ and WRITE");
    if (asking->frame > 0 && asking->first & EXTENSION_STATELESS)
        CHECK(checker, "SRD-STL-1", asking->is_stateless,
              "granted stateless RDMA to the OPEN of frame %" PRIu64 ", whose hlen is below %d",
              asking->frame, WIRE_STATELESS_HANDSHAKE);
}

bool passive_stateless_check_type(struct checker *checker, const struct observation *observation)
{
    const struct context *context = observation->context;
    enum wire_type type = observation->packet.type;

    if (!context || !context->grant_is_verified)
        return true;
    if (wire_is_request(type))
        return CHECK(checker, "SRD-STL-10", context->is_stateless,
                     "sent a %s in the ordinary context that frame %" PRIu64 " granted",
                     TYPE(observation), context->grant_frame);
    if (wire_is_stateless(type))
        return CHECK(checker, "SRD-EXT-9", context->is_stateless,
                     "sent a %s in the ordinary context that frame %" PRIu64 " granted",
                     TYPE(observation), context->grant_frame);
    /* A sender that did not ask takes the context for an ordinary one. */
    if (wire_is_data(type) && context->is_stateless && context->asking.is_stateless &&
        context->asking.frame > 0)
        return CHECK(checker, "SRD-STL-10", false,
                     "sent %s in the stateless context that frame %" PRIu64 " granted",
                     NAME(observation), context->grant_frame);
    return true;
}

/* Whether the responder's steps can lead from that request to that verdict. */
static bool is_possible(const struct psn_record *record, uint64_t verdict)
{
    switch (verdict) {
    case WIRE_EXPIRED:
        return record->type == WIRE_STATELESS_WRITE;
    case STATUS_TOO_SHORT:
        return record->type == WIRE_STATELESS_READ;
    case STATUS_BAD_RKEY:
        return record->size > 0;
    default: /* An unknown verdict is left to SRD-PKT-2. */
        return verdict == WIRE_ACCEPTED || verdict == STATUS_BAD_QP ||
               !wire_verdict_is_known(verdict);
    }
}

/* The reply's clock is that of its departure. The WRITE came earlier by `hold_ns`, which may fall
 * short by `latency` (SRD-ACK-6), and the GRANT's `idle` bounds that. A clock need not keep to real
 * time, so it is allowed twice as much. */
static void check_placement(struct checker *checker, const struct observation *reply,
                            const struct transmission *write)
{
    const uint64_t *f = reply->packet.f;
    uint64_t latency = reply->context->grant.f[F_IDLE_MS] * MILLISECOND / LEAST_IDLE_PER_LATENCY;
    uint64_t late = time_since(write->expires, f[F_CLOCK]);

    if (reply->context->grant_is_verified && f[F_HOLD_NS] < UINT32_MAX)
        CHECK(checker, "SRD-STL-8", late <= 2 * (f[F_HOLD_NS] + latency),
              "accepted the STATELESS_WRITE of frame %" PRIu64
              " with its clock %s past the lease, having held it for %s",
              write->frame, TIME(late), TIME(f[F_HOLD_NS]));
}

void passive_stateless_check_reply(struct checker *checker, const struct observation *reply,
                                   const struct psn_record *record,
                                   const struct transmission *trigger)
{
    const uint64_t *f = reply->packet.f;
    const struct clock_sample *earlier = context_earlier_clock(reply->context, reply->time);
    bool is_write = record->type == WIRE_STATELESS_WRITE;

    if (earlier && !trigger->is_answered && trigger->attempt == record->last_attempt)
        CHECK(checker, "SRD-STL-7", f[F_CLOCK] >= earlier->clock,
              "gave a clock that is %s behind that of frame %" PRIu64,
              TIME(earlier->clock - f[F_CLOCK]), earlier->frame);
    if (record->has_two_contents || !wire_is_stateless(record->type) ||
        !CHECK(checker, "SRD-STL-6", is_possible(record, f[F_VERDICT]),
               "gave the verdict %s to the %s of frame %" PRIu64 ", which no step can give it",
               VERDICT(f[F_VERDICT]), wire_type_name(record->type), trigger->frame))
        return;
    if (f[F_VERDICT] == WIRE_EXPIRED)
        CHECK(checker, "SRD-STL-6", f[F_CLOCK] >= trigger->expires,
              "refused the STATELESS_WRITE of frame %" PRIu64
              " as expired, with its clock %s short of that",
              trigger->frame, TIME(trigger->expires - f[F_CLOCK]));
    if (f[F_VERDICT] != WIRE_ACCEPTED)
        return;
    CHECK(checker, "SRD-STL-6", reply->packet.body.size == (is_write ? 0 : record->size),
          "answered the %s of %u bytes in frame %" PRIu64 " with a body of %zu",
          wire_type_name(record->type), record->size, trigger->frame, reply->packet.body.size);
    if (is_write)
        check_placement(checker, reply, trigger);
}
