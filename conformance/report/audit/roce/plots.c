/* A RoCE connection as rows of the history. */
#include "state.h"

static void add_row(const struct roce_auditor *auditor, const struct roce_connection *connection,
                    uint64_t psn, struct history_row row)
{
    const struct roce_metrics *metrics = &connection->metrics;
    struct history_flow *flow = history_flow(auditor->results->history, flow_of(metrics));

    if (!flow)
        return;
    if (!flow->name) {
        flow->name = g_strdup_printf("connection %" PRIu64 ", %s to %s", metrics->number,
                                     roce_show_device(&metrics->requester).text,
                                     roce_show_device(&metrics->responder).text);
        flow->base = connection->first % ROCE_WRAP;
    }
    row.sequence = (int64_t)(psn - connection->first);
    history_add(auditor->results->history, flow, row);
}

void roce_plot_transmission(void *owner, const struct roce_connection *connection,
                            const struct roce_transmission *transmission)
{
    if (transmission->frame)
        add_row(owner, connection, transmission->psn,
                (struct history_row){
                    .time = transmission->time,
                    .frame = transmission->frame,
                    .delay = transmission->round_trip,
                    .flight = transmission->is_repeat ? 0 : transmission->bytes,
                    .port = transmission->port,
                    .kind = transmission->is_repeat ? HISTORY_RESENT : HISTORY_SENT,
                    .is_lost = transmission->is_lost,
                });
}

/* The plot of goodput counts the bytes that leave the flight with an acceptance. A READ's bytes
 * enter it only with their response, and a NAK accepts what came before it. */
void roce_plot_response(void *owner, const struct roce_connection *connection,
                        const struct roce_packet *packet, uint64_t bytes)
{
    uint64_t psn = roce_extend(connection, packet->psn);
    bool is_nak = packet->answer != ROCE_POSITIVE;
    struct history_row row = {packet->time, packet->frame, .delay = NEVER};

    if (packet->size > 0) {
        row.flight = (int64_t)packet->size;
        add_row(owner, connection, psn, row);
    }
    row.kind = HISTORY_ACCEPTED;
    row.flight = -(int64_t)(bytes + packet->size);
    if (!is_nak || bytes > 0)
        add_row(owner, connection, psn - is_nak, row);
    row.kind = HISTORY_REJECTED;
    row.flight = 0;
    if (is_nak)
        add_row(owner, connection, psn, row);
}
