#include "rows.h"

#include <inttypes.h>

static void add_row(struct history *history, const struct roce_connection *connection, uint64_t psn,
                    struct history_row row)
{
    const struct roce_metrics *metrics = &connection->metrics;
    struct history_flow *flow = history_flow(history, roce_flow_id(metrics));

    if (!flow)
        return;
    if (!flow->name) {
        flow->name = g_strdup_printf("connection %" PRIu64 ", %s to %s", metrics->number,
                                     roce_show_device(&metrics->requester).text,
                                     roce_show_device(&metrics->responder).text);
        flow->base = connection->first % ROCE_WRAP;
    }
    row.sequence = (int64_t)(psn - connection->first);
    history_add(history, flow, row);
}

void roce_add_transmission(struct history *history, const struct roce_connection *connection,
                           const struct roce_transmission *transmission)
{
    if (transmission->frame)
        add_row(history, connection, transmission->psn,
                (struct history_row){
                    .time = transmission->time,
                    .frame = transmission->frame,
                    .delay = transmission->round_trip,
                    .flight = transmission->flight,
                    .port = transmission->port,
                    .kind = transmission->is_repeat ? HISTORY_RESENT : HISTORY_SENT,
                    .is_lost = transmission->is_lost,
                });
}

/* The plot of goodput counts the bytes that leave the flight with an acceptance. Each PSN gets a
 * row of its own, so that the flight still adds up in a sample of the PSNs. */
void roce_add_response(struct history *history, const struct roce_connection *connection,
                       const struct roce_packet *packet, uint64_t bytes)
{
    uint64_t psn = roce_extend(connection, packet->psn);
    bool is_nak = packet->answer != ROCE_POSITIVE;
    struct history_row row = {packet->time, packet->frame, .delay = NEVER,
                              .kind = HISTORY_ACCEPTED};
    const struct roce_record *record;

    for (uint64_t at = connection->acknowledged;
         at > connection->acknowledged_before && (record = roce_find_record(connection, at));
         at--) {
        if (at == psn || record->latest.bytes == 0)
            continue;
        row.flight = -(int64_t)record->latest.bytes;
        bytes = time_since(record->latest.bytes, bytes);
        add_row(history, connection, at, row);
    }
    row.flight = -(int64_t)bytes;
    row.kind = is_nak ? HISTORY_REJECTED : HISTORY_ACCEPTED;
    add_row(history, connection, psn, row);
}
