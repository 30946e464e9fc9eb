/* SRD's part of an audit, as text for people. */
#include "state.h"

enum {
    CONTEXTS_SHOWN = CONTEXTS_WITH_PATHS,
    PORTS_SHOWN = 8,
};

void srd_add_counts(const struct auditor *base, GString *phrase, GString *lines)
{
    const struct srd_auditor *auditor = (const struct srd_auditor *)base;
    uint64_t tunnel_messages = checks_tunnel_messages(auditor->checks);

    g_string_append_printf(phrase, "%s in %s", COUNT(scan_packets(auditor->scan), "SRD packet"),
                           COUNT(auditor->summary->contexts, "context"));
    if (auditor->ud_packets > 0)
        g_string_append_printf(lines, "  %s\n", COUNT(auditor->ud_packets, "UD packet"));
    if (tunnel_messages > 0)
        g_string_append_printf(lines, "  %s\n", COUNT(tunnel_messages, "tunnel message"));
}

/* `quantiles` is text for the line of round trips. */
static void add_metrics(GString *text, const struct metrics *metrics, const char *quantiles)
{
    const uint64_t *counts = metrics->counts;
    const struct time_stats *rtt = &metrics->round_trips;
    uint64_t sent = counts[COUNT_PSNS] + counts[COUNT_RETRANSMISSIONS];

    g_string_append_printf(text, "  %s, %s, %" PRIu64 " lost", COUNT(counts[COUNT_PSNS], "PSN"),
                           COUNT(counts[COUNT_RETRANSMISSIONS], "retransmission"),
                           counts[COUNT_LOST]);
    if (counts[COUNT_LOST] > 0)
        g_string_append_printf(text, " (%.3g%%)", 100 * (double)counts[COUNT_LOST] / (double)sent);
    for (enum count count = COUNT_SPURIOUS; count <= COUNT_UNANSWERED; count++) {
        if (counts[count] > 0)
            g_string_append_printf(text, ", %" PRIu64 " %s", counts[count], count_names[count]);
    }
    g_string_append_c(text, '\n');
    if (counts[COUNT_EXPIRED] + counts[COUNT_PROBES] > 0)
        g_string_append_printf(text, "  leases: %s sent again as expired, %s\n",
                               COUNT(counts[COUNT_EXPIRED], "WRITE packet"),
                               COUNT(counts[COUNT_PROBES], "PROBE"));
    for (uint64_t verdict = 0; verdict <= STATUS_END; verdict++) {
        if (metrics->rejections[verdict] > 0)
            g_string_append_printf(text, "  rejected as %s: %s\n",
                                   summary_rejection_name(verdict).text,
                                   COUNT(metrics->rejections[verdict], "PSN"));
    }
    if (counts[COUNT_RESETS] > 0)
        g_string_append_printf(text, "  %s: the receiver did not know the context\n",
                               COUNT(counts[COUNT_RESETS], "RESET"));
    if (rtt->most > 0)
        g_string_append_printf(
            text, "  round trip from the capture point: least %s, mean %s%s, most %s\n",
            BRIEF(rtt->least), BRIEF(time_stats_mean(rtt)), quantiles, BRIEF(rtt->most));
}

static void add_ports(GString *text, const struct listed_context *listed, enum port_state state)
{
    size_t found = 0;

    for (guint i = 0; i < listed->context.ports->len; i++) {
        const struct port_metrics *port = AT(listed->context.ports, struct port_metrics, i);

        if (listed->port_states[i] != state || ++found > PORTS_SHOWN)
            continue;
        if (found == 1)
            g_string_append(text, state == PORT_SLOW ? "    slow:" : "    failing:");
        g_string_append_printf(text, "%s %d ", found == 1 ? "" : ",", port->port);
        if (state == PORT_SLOW)
            g_string_append_printf(text, "(%s)", BRIEF(time_stats_mean(&port->round_trips)));
        else
            g_string_append_printf(text, "(lost %" PRIu64 "/%" PRIu64 ")", port->lost,
                                   port->packets);
    }
    if (found > PORTS_SHOWN)
        g_string_append_printf(text, " and %zu more", found - PORTS_SHOWN);
    g_string_append(text, found > 0 ? "\n" : "");
}

static void add_gaps(GString *text, const bool gaps[GAP_END])
{
    static const char *const phrases[GAP_END] = {
        "its GRANT",
        "every reply, if there was any",
        "every data packet",
        "packets that were answered",
    };
    size_t found = 0;

    for (enum gap gap = 0; gap < GAP_END; gap++) {
        if (gaps[gap])
            g_string_append_printf(
                text, "%s %s", found++ == 0 ? "  partly not checkable: the capture lacks" : ", and",
                phrases[gap]);
    }
    g_string_append(text, found > 0 ? "\n" : "");
}

static void add_context(GString *text, const struct listed_context *listed)
{
    const struct context *context = &listed->context;
    const uint64_t *counts = context->metrics.counts;

    g_string_append_printf(
        text, "\nContext %" PRIu64 ": %s -> %s, %sframes %" PRIu64 " to %" PRIu64 "\n",
        context->number, address_show(&context->sender).text, address_show(&context->receiver).text,
        context->is_stateless ? "stateless, " : "", context->first_frame, context->last_frame);
    if (counts[COUNT_PSNS] + counts[COUNT_RESETS] == 0 &&
        (context->grant.type || !context->token)) {
        g_string_append_printf(text, "  %s and %s\n", COUNT(counts[COUNT_OPENS], "OPEN"),
                               context->token ? "a GRANT, but no data" : "no GRANT");
        return;
    }
    add_metrics(text, &context->metrics, "");
    if (context->ports) {
        g_string_append_printf(text, "  paths: %s\n", COUNT(context->ports->len, "source port"));
        add_ports(text, listed, PORT_FAILING);
        add_ports(text, listed, PORT_SLOW);
    }
    add_gaps(text, listed->gaps);
}

static void add_contexts(GString *text, const struct summary *summary)
{
    g_autofree char *quantiles = g_strdup_printf(
        ", median %s, 99%% %s", BRIEF(summary->median_round_trip), BRIEF(summary->p99_round_trip));

    for (guint i = 0; i < MIN(summary->listed->len, CONTEXTS_SHOWN); i++)
        add_context(text, AT(summary->listed, struct listed_context, i));
    if (summary->contexts < 2)
        return;
    g_string_append_printf(text, "\nAll %" PRIu64 " contexts", summary->contexts);
    if (summary->contexts > CONTEXTS_SHOWN)
        g_string_append_printf(text, ", of which those above are the %d most troubled",
                               CONTEXTS_SHOWN);
    g_string_append_c(text, '\n');
    add_metrics(text, &summary->totals, quantiles);
}

static void add_stalls(GString *text, const struct stalls *stalls)
{
    static const char *const symptoms[] = {
        [STALL_OPENING] = "repeated OPEN", [STALL_LOSS] = "retransmission", [STALL_RNR] = "RNR"};

    g_string_append(text, stalls->count > 0 ? "\nWorst stalls\n" : "");
    for (const struct stall *stall = stalls->worst; stall < stalls->worst + stalls->count; stall++)
        g_string_append_printf(
            text, "  %8s  context %" PRIu64 " at %s, frames %" PRIu64 " to %" PRIu64 ": %s%s\n",
            BRIEF(stall_length(stall)), stall->context, units_show_time(stall->start.time).text,
            stall->start.frame, stall->end.frame,
            stall->cause == STALL_SLOW_REPLY ? "a slow reply"
                                             : COUNT(stall->symptoms, symptoms[stall->cause]),
            stall->recovered ? "" : ", which never got through");
}

void srd_add_details(const struct auditor *base, GString *text)
{
    const struct summary *summary = ((const struct srd_auditor *)base)->summary;

    add_contexts(text, summary);
    add_stalls(text, &summary->stalls);
}
