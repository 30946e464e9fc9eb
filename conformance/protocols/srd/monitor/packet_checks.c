#include "packet_checks.h"

struct label packet_name(const struct wire_packet *packet, uint64_t first_psn)
{
    const uint64_t *f = packet->f;
    enum wire_type type = packet->type;
    const char *article = type == WIRE_OPEN || type == WIRE_ACK ? "an" : "a";
    struct label name;

    if (type == WIRE_OPEN || type == WIRE_GRANT)
        g_snprintf(name.text, sizeof name.text, "%s %s with the nonce 0x%" PRIx64, article,
                   wire_type_name(type), f[F_NONCE]);
    else if (type == WIRE_RESET)
        g_snprintf(name.text, sizeof name.text, "a RESET of the token 0x%" PRIx64, f[F_TOKEN]);
    else if (type == WIRE_PROBE || type == WIRE_CLOCK)
        g_snprintf(name.text, sizeof name.text, "a %s", wire_type_name(type));
    else if (type == WIRE_UD)
        g_snprintf(name.text, sizeof name.text, "a UD packet for QP %" PRIu64, f[F_DEST_QP]);
    else
        g_snprintf(name.text, sizeof name.text, "%s %s %s PSN %s", article, wire_type_name(type),
                   wire_is_data(type) ? "with" : "for", wire_psn_name(f[F_PSN], first_psn).text);
    return name;
}

bool grant_offers_type(const struct wire_packet *grant, enum wire_type type)
{
    return type == WIRE_SEND ||
           grant->f[F_CAPABILITIES] &
               (wire_plain_type(type) == WIRE_READ ? WIRE_CAN_READ : WIRE_CAN_WRITE);
}

void packet_check_against_grant(struct checker *checker, const struct wire_packet *grant,
                                const struct wire_packet *data, uint64_t own_max_packet)
{
    const uint64_t *granted = grant->f;
    const uint64_t *f = data->f;
    uint64_t max_packet = MIN(granted[F_MAX_PACKET], own_max_packet);
    enum wire_type reply = wire_is_stateless(data->type) ? WIRE_STATELESS_REPLY : WIRE_RESPONSE;

    CHECK(checker, "SRD-PKT-4", f[F_LENGTH] <= granted[F_MAX_PACKET],
          "sent %" PRIu64 " bytes as %s, and the GRANT allows %" PRIu64, f[F_LENGTH],
          packet_name(data, granted[F_PSN]).text, granted[F_MAX_PACKET]);
    if (wire_plain_type(data->type) == WIRE_READ)
        CHECK(checker, "SRD-PKT-4", f[F_EXTENT] <= wire_room(reply, max_packet),
              "asked for %" PRIu64 " bytes in %s, and they do not fit in a packet of %" PRIu64,
              f[F_EXTENT], packet_name(data, granted[F_PSN]).text, max_packet);
    if (data->type != WIRE_SEND)
        CHECK(checker, "SRD-EXT-6", grant_offers_type(grant, data->type),
              "sent %s, and the GRANT did not offer that operation",
              packet_name(data, granted[F_PSN]).text);
    if (!wire_is_stateless(data->type))
        CHECK(checker, "SRD-SEQ-5", f[F_LAG] < granted[F_WINDOW],
              "sent PSN %s with its floor at %s and a window of %" PRIu64,
              wire_psn_name(f[F_PSN], granted[F_PSN]).text,
              wire_psn_name(f[F_FLOOR], granted[F_PSN]).text, granted[F_WINDOW]);
}

bool packet_check_format(struct checker *checker, struct srdlab_bytes datagram, const char *problem,
                         const struct wire_packet *packet, uint64_t extensions)
{
    if (!CHECK_ALONE(checker, "SRD-PKT-1", !problem,
                     "sent a malformed packet of %zu bytes (cause: %s)", datagram.size, problem))
        return false;
    CHECK_ALONE(checker, "SRD-PKT-2", wire_keeps_to(datagram, packet, extensions),
                "used a reserved field, flag or value in %s", packet_name(packet, NEVER).text);
    return true;
}

void packet_check_ce_count_is_there(struct checker *checker, const struct wire_packet *ack,
                                    uint64_t extensions)
{
    if (extensions & EXTENSION_ECN)
        CHECK(checker, "SRD-ECN-4", ack->f[F_FLAGS] & WIRE_COUNTED,
              "left the count of marks out of %s, in a context with ECN echo",
              packet_name(ack, NEVER).text);
}

void packet_check_granted(struct checker *checker, uint64_t granted, uint64_t asked)
{
    if (granted | asked)
        CHECK(checker, "SRD-EXT-8", (granted & ~asked) == 0,
              "granted the extensions 0x%" PRIx64 ", and the OPEN asked for 0x%" PRIx64, granted,
              asked);
}
