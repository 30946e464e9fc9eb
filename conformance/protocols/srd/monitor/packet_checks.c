#include "packet_checks.h"

bool grant_offers_type(const struct wire_packet *grant, enum wire_type type)
{
    return type == WIRE_SEND ||
           grant->f[F_CAPABILITIES] & (type == WIRE_READ ? WIRE_CAN_READ : WIRE_CAN_WRITE);
}

void packet_check_against_grant(struct checker *checker, const struct wire_packet *grant,
                                const struct wire_packet *data, uint64_t own_max_packet)
{
    const uint64_t *granted = grant->f;
    const uint64_t *f = data->f;
    uint64_t max_packet = MIN(granted[F_MAX_PACKET], own_max_packet);

    CHECK(checker, "SRD-PKT-4", f[F_LENGTH] <= granted[F_MAX_PACKET],
          "sent %" PRIu64 " bytes, and the GRANT allows %" PRIu64, f[F_LENGTH],
          granted[F_MAX_PACKET]);
    if (data->type == WIRE_READ)
        CHECK(checker, "SRD-PKT-4", f[F_EXTENT] <= wire_room(WIRE_RESPONSE, max_packet),
              "asked for %" PRIu64 " bytes, which do not fit in a packet of %" PRIu64, f[F_EXTENT],
              max_packet);
    if (data->type != WIRE_SEND)
        CHECK(checker, "SRD-EXT-6", grant_offers_type(grant, data->type),
              "sent a %s, which the GRANT did not offer", wire_type_name(data->type));
    CHECK(checker, "SRD-SEQ-5", f[F_LAG] < granted[F_WINDOW],
          "sent PSN %s with its floor at %s and a window of %" PRIu64,
          wire_psn_name(f[F_PSN], granted[F_PSN]).text,
          wire_psn_name(f[F_FLOOR], granted[F_PSN]).text, granted[F_WINDOW]);
}

bool packet_check_format(struct checker *checker, struct srdlab_bytes datagram, const char *problem,
                         const struct wire_packet *packet, uint64_t extensions)
{
    if (!CHECK_ALONE(checker, "SRD-PKT-1", !problem, "sent a malformed packet (cause: %s)",
                     problem))
        return false;
    CHECK_ALONE(checker, "SRD-PKT-2", wire_keeps_to(datagram, packet, extensions),
                "sent %s with a reserved field, flag or value in use",
                wire_type_name(packet->type));
    return true;
}

void packet_check_ce_count_is_there(struct checker *checker, const struct wire_packet *ack,
                                    uint64_t extensions)
{
    if (extensions & EXTENSION_ECN)
        CHECK(checker, "SRD-ECN-4", ack->f[F_FLAGS] & WIRE_COUNTED,
              "sent an ACK without ce_count in a context with ECN echo");
}

void packet_check_granted(struct checker *checker, uint64_t granted, uint64_t asked)
{
    if (granted | asked)
        CHECK(checker, "SRD-EXT-8", (granted & ~asked) == 0,
              "granted the extensions 0x%" PRIx64 ", and the OPEN asked for 0x%" PRIx64, granted,
              asked);
}
