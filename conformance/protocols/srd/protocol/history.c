/* The history of a test's PSNs. */
#include "srd_protocol.h"

#include "common/text.h"
#include "protocols/srd/flows/psn_history.h"

struct psn_pass {
    const struct packet_log *log;
    struct history *history;
};

static void on_psn_final(void *owner, const struct context *context,
                         const struct psn_record *record)
{
    const struct psn_pass *pass = owner;
    guint known = pass->history->flows->len;
    struct history_flow *flow = psn_history_add(pass->history, context, record);

    if (flow && flow->index >= known)
        packet_log_name_flow(pass->log, flow, &context->sender, &context->receiver);
}

static void track_packet(struct flow_tracker *tracker, const struct packet_log *log,
                         const struct logged_packet *logged)
{
    struct observation seen = {
        .frame = logged->frame,
        .time = logged->time,
        .from = logged->from,
        .to = logged->to,
        .port = logged->from.port,
        .bytes = logged->bytes,
    };

    if (wire_decode_with(seen.bytes, log->extensions, &seen.packet) ||
        !packet_log_shows(log, logged, wire_is_reply(seen.packet.type)))
        return;
    seen.from.port = (uint16_t)seen.packet.f[F_SERVICE_PORT];
    flow_tracker_identify(tracker, &seen);
    flow_tracker_record(tracker, &seen);
}

struct history *srd_history(const struct packet_log *log)
{
    struct psn_pass pass = {log, psn_history_new(log->most_rows)};
    struct flow_tracker *tracker =
        flow_tracker_new((struct flow_tracker_hooks){.on_psn_final = on_psn_final, .owner = &pass});

    for (guint i = 0; i < log->packets->len; i++)
        track_packet(tracker, log, AT(log->packets, struct logged_packet, i));
    flow_tracker_close(tracker);
    flow_tracker_free(tracker);
    return pass.history;
}
