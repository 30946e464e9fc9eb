#include "terms.h"

bool terms_offer(const struct wire_packet *grant, enum wire_type type)
{
    return type == WIRE_SEND ||
           grant->f[F_CAPABILITIES] & (type == WIRE_READ ? WIRE_CAN_READ : WIRE_CAN_WRITE);
}

void terms_judge_data(struct view *view, const struct wire_packet *grant,
                      const struct wire_packet *data)
{
    const uint64_t *terms = grant->f;
    const uint64_t *f = data->f;
    uint64_t max_packet = MIN(terms[F_MAX_PACKET], view->max_packet);

    JUDGE(view, "SRD-PKT-4", f[F_LENGTH] <= terms[F_MAX_PACKET],
          "sent %" PRIu64 " bytes, and the GRANT allows %" PRIu64, f[F_LENGTH],
          terms[F_MAX_PACKET]);
    if (data->type == WIRE_READ)
        JUDGE(view, "SRD-PKT-4", f[F_EXTENT] <= wire_room(WIRE_RESPONSE, max_packet),
              "asked for %" PRIu64 " bytes, which do not fit in a packet of %" PRIu64, f[F_EXTENT],
              max_packet);
    if (data->type != WIRE_SEND)
        JUDGE(view, "SRD-EXT-6", terms_offer(grant, data->type),
              "sent a %s, which the GRANT did not offer", wire_type_name(data->type));
    JUDGE(view, "SRD-SEQ-5", f[F_LAG] < terms[F_WINDOW],
          "sent PSN %s with its floor at %s and a window of %" PRIu64,
          wire_psn_name(f[F_PSN], terms[F_PSN]).text, wire_psn_name(f[F_FLOOR], terms[F_PSN]).text,
          terms[F_WINDOW]);
}
