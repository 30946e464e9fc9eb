#include "psn_history.h"

#include <inttypes.h>

struct history *psn_history_new(guint most_rows)
{
    static const struct history_words words = {
        "Packets",
        "PSN",
        "Round trip",
        "Goodput",
        {"sent", "retransmitted", "retransmitted needlessly", "accepted", "rejected"},
    };

    return history_new(&words, most_rows);
}

static void describe_flow(struct history_flow *flow, const struct context *context, uint64_t psn)
{
    flow->name =
        g_strdup_printf("context %" PRIu64 ", %s to %s", context->number,
                        address_show(&context->sender).text, address_show(&context->receiver).text);
    flow->token = context->token;
    flow->base = context_first_psn(context) == NEVER ? psn : context_first_psn(context);
}

static struct history_row row_of(const struct psn_record *record,
                                 const struct transmission *transmission)
{
    unsigned losses = psn_record_losses(record);
    enum history_kind repeat = transmission->attempt > losses ? HISTORY_SPURIOUS : HISTORY_RESENT;

    return (struct history_row){
        .time = transmission->time,
        .frame = transmission->frame,
        .delay = transmission->round_trip,
        .port = transmission->port,
        .kind = (uint8_t)(transmission->attempt == 0 ? HISTORY_SENT : repeat),
        .is_lost = psn_record_was_lost(record, transmission),
    };
}

struct history_flow *psn_history_add(struct history *history, const struct context *context,
                                     const struct psn_record *record)
{
    struct history_flow *flow = history_flow(history, context->number);

    if (!flow)
        return NULL;
    if (!flow->name)
        describe_flow(flow, context, record->psn);
    int64_t sequence = (int64_t)(record->psn - flow->base);
    int64_t in_flight = 0;

    for (unsigned i = 0; i < record->count; i++) {
        struct history_row row = row_of(record, psn_record_transmission(record, i));

        if (row.frame == 0)
            continue;
        row.sequence = sequence;
        row.flight = record->size_in_flight - in_flight;
        in_flight = record->size_in_flight;
        if (row.kind == HISTORY_SENT && row.time < flow->anchor_time) {
            flow->anchor_sequence = record->psn;
            flow->anchor_time = row.time;
        }
        history_add(history, flow, row);
    }
    if (record->verdict_frame)
        history_add(
            history, flow,
            (struct history_row){
                record->verdict_time, record->verdict_frame, sequence, NEVER, -in_flight,
                .kind = record->verdict == WIRE_ACCEPTED ? HISTORY_ACCEPTED : HISTORY_REJECTED});
    return flow;
}
