/* The history of a test's PSNs. */
#include "roce_protocol.h"

#include "common/text.h"
#include "protocols/roce/flows/rows.h"
#include "protocols/roce/flows/tracker.h"

struct psn_pass {
    const struct packet_log *log;
    struct history *history;
};

static void on_transmission(void *owner, const struct roce_connection *connection,
                            const struct roce_transmission *transmission)
{
    roce_add_transmission(((const struct psn_pass *)owner)->history, connection, transmission);
}

static void on_response(void *owner, const struct roce_connection *connection,
                        const struct roce_packet *packet, uint64_t bytes)
{
    roce_add_response(((const struct psn_pass *)owner)->history, connection, packet, bytes);
}

static void on_closed(void *owner, struct roce_connection *connection)
{
    const struct psn_pass *pass = owner;
    const struct roce_metrics *metrics = &connection->metrics;
    struct history_flow *flow = history_flow(pass->history, roce_flow_id(metrics));

    if (flow)
        packet_log_name_flow(pass->log, flow, &metrics->requester, &metrics->responder);
}

static void track_packet(struct roce_tracker *tracker, const struct packet_log *log,
                         const struct logged_packet *logged)
{
    struct roce_packet packet;

    if (!roce_decode_payload(logged->bytes, &logged->from, &logged->to, &packet) ||
        packet.condition != ROCE_WHOLE || packet.lacks_headers ||
        !packet_log_shows(log, logged, !roce_is_request(packet.opcode->operation)))
        return;
    packet.frame = logged->frame;
    packet.time = logged->time;
    struct roce_connection *connection = roce_tracker_identify(tracker, &packet);

    if (connection)
        roce_connection_record(connection, &packet);
}

struct history *roce_history(const struct packet_log *log)
{
    static const struct history_words words = {
        "Packets",
        "PSN",
        "Round trip",
        "Goodput",
        {"sent", "sent again", [HISTORY_ACCEPTED] = "acknowledged", "NAK"},
    };
    struct psn_pass pass = {log, history_new(&words, log->most_rows)};
    const struct roce_hooks hooks = {.on_transmission = on_transmission,
                                     .on_response = on_response,
                                     .on_closed = on_closed,
                                     .owner = &pass};
    struct roce_tracker *tracker = roce_tracker_new(&hooks);

    for (guint i = 0; i < log->packets->len; i++)
        track_packet(tracker, log, AT(log->packets, struct logged_packet, i));
    roce_tracker_close(tracker);
    roce_tracker_free(tracker);
    return pass.history;
}
