/* What only a stateless context has: the responder's clock, and a floor that is not sent. */
#include "internal.h"

const struct clock_sample *context_earlier_clock(const struct context *context, uint64_t time)
{
    const struct clock_history *clocks = &context->clocks;
    const struct clock_sample *sample =
        time_since(clocks->newer.time, time) >= LONGEST_WAY ? &clocks->newer : &clocks->older;

    return sample->frame > 0 && time_since(sample->time, time) >= LONGEST_WAY ? sample : NULL;
}

static void note_clock(struct clock_history *clocks, const struct observation *reply)
{
    if (clocks->newer.frame > 0 && time_since(clocks->newer.time, reply->time) < LONGEST_WAY)
        return;
    clocks->older = clocks->newer;
    clocks->newer = (struct clock_sample){reply->packet.f[F_CLOCK], reply->frame, reply->time};
}

/* The floor tells the ring which PSNs it may forget. It passes those that have verdicts, and no
 * window lets it lie far behind a PSN that is in use. */
static void infer_floor(struct context *context, uint64_t psn)
{
    uint64_t window = context->grant.type ? context->grant.f[F_WINDOW] : WIRE_MAX_WINDOW;
    const struct psn_record *record;

    if (!context->ring && context->floor == 0)
        context->floor = MIN(psn, context_first_psn(context));
    context->floor = MAX(context->floor, psn - MIN(psn, window));
    while ((record = context_find_psn(context, context->floor)) && record->verdict_frame)
        context->floor++;
}

bool stateless_take(struct context *context, const struct observation *observation)
{
    enum wire_type type = observation->packet.type;

    if (context->grant.type && !context->is_stateless)
        return false;
    context->is_stateless = true;
    if (wire_is_reply(type) && observation->condition == PACKET_WHOLE)
        note_clock(&context->clocks, observation);
    if (wire_has_field(type, F_PSN))
        infer_floor(context, observation->packet.f[F_PSN]);
    return true;
}
