#include "transport/ecn.h"

void srd_ecn_echo(struct srd_packet *reply, const struct srd_packet *trigger)
{
    reply->ecn = SRD_ECT_0; /* SRD-ECN-1 */
    if (trigger->ecn == SRD_CE)
        reply->flags |= SRD_FLAG_MARKED; /* SRD-ECN-3 */
    if (reply->type == SRD_TYPE_ACK)
        reply->flags |= SRD_FLAG_COUNTED; /* SRD-ECN-4 */
}

/* The count wraps (RFC 1982). One that lies behind comes from an ACK that was overtaken. */
static uint32_t take_count(struct srd_ecn_feedback *feedback, const struct srd_packet *ack)
{
    uint32_t increase = ack->ce_count - feedback->ce_count;

    if (!(ack->flags & SRD_FLAG_COUNTED) || increase > INT32_MAX)
        return 0;
    feedback->ce_count = ack->ce_count;
    return increase;
}

void srd_ecn_on_reply(struct srd_ecn_feedback *feedback, const struct srd_packet *reply)
{
    if (!feedback->is_negotiated)
        return; /* SRD-EXT-1 */
    feedback->marked = reply->flags & SRD_FLAG_MARKED;
    if (reply->type == SRD_TYPE_ACK) {
        feedback->new_marks = take_count(feedback, reply);
        return;
    }
    /* A READ's bytes travel in the RESPONSE, so the sender sees their marks for itself. */
    feedback->marked |= reply->ecn == SRD_CE;
    feedback->new_marks = feedback->marked;
}
