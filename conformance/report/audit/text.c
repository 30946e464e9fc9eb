/* An audit as text for people. */
#include "common/text.h"
#include "findings.h"
#include "summary.h"

#include <inttypes.h>

enum {
    CONTEXTS_SHOWN = CONTEXTS_WITH_PATHS,
    PORTS_SHOWN = 8,
    FRAMES_SHOWN = 5,
    CAUSES_SHOWN = 5,
};

#define TIME(time) (units_show_brief_time(time).text)
#define COUNT(count, noun) (counted(count, noun).text)

static struct label counted(uint64_t count, const char *noun)
{
    struct label label;

    g_snprintf(label.text, sizeof label.text, "%" PRIu64 " %s%s", count, noun,
               count == 1 ? "" : "s");
    return label;
}

static void add_head(GString *text, const struct audit *audit)
{
    const struct scan *scan = audit->scan;
    const GArray *files = scan->input->files;
    g_autofree char *name = files->len == 1 ? text_one_line(AT(files, struct input_file, 0)->path)
                                            : g_strdup(COUNT(files->len, "file"));
    uint64_t truncated = scan->taken[PACKET_TRUNCATED] + scan->taken[PACKET_HEADER_TRUNCATED];
    uint64_t damaged = scan->taken[PACKET_DAMAGED];

    g_string_append_printf(text, "%s: %s over %s, with %s in %s\n", name,
                           COUNT(scan->input->frames, "frame"), TIME(scan->duration),
                           COUNT(scan_packets(scan), "SRD packet"),
                           COUNT(audit->summary->contexts, "context"));
    if (audit->ud_packets > 0)
        g_string_append_printf(text, "  %s\n", COUNT(audit->ud_packets, "UD packet"));
    if (audit->findings->tunnel_messages > 0)
        g_string_append_printf(text, "  %s\n",
                               COUNT(audit->findings->tunnel_messages, "tunnel message"));
    if (scan->copies > 0)
        g_string_append_printf(text, "  %s seen again on another interface, and counted once\n",
                               COUNT(scan->copies, "packet"));
    if (truncated > 0)
        g_string_append_printf(
            text, "  %s cut by the snap length, or in IP fragments: counted, but not checkable\n",
            COUNT(truncated, "packet"));
    if (damaged == 0)
        return;
    g_string_append_printf(text, "  %s damaged, by the sender or on the way: frame",
                           COUNT(damaged, "packet"));
    for (guint i = 0; i < MIN(audit->damaged_frames->len, FRAMES_SHOWN); i++)
        g_string_append_printf(text, "%s %" PRIu64, i ? "," : "",
                               *AT(audit->damaged_frames, uint64_t, i));
    g_string_append(text, damaged > FRAMES_SHOWN ? ", ...\n" : "\n");
}

static void add_cause(GString *text, const struct cause *cause)
{
    g_string_append_printf(text,
                           "  %8s  %s, in context %" PRIu64 " from %s to %s\n            %s\n",
                           TIME(cause->cost), cause_names[cause->kind], cause->context,
                           TIME(cause->start), TIME(cause->end), cause->text);
    if (!cause->ports)
        return;
    g_string_append(text, "            Ports:");
    for (guint i = 0; i < MIN(cause->ports->len, PORTS_SHOWN); i++)
        g_string_append_printf(text, "%s %d", i ? "," : "", *AT(cause->ports, int, i));
    if (cause->ports->len > PORTS_SHOWN)
        g_string_append_printf(text, " and %u more", cause->ports->len - PORTS_SHOWN);
    g_string_append_c(text, '\n');
}

static void add_diagnosis(GString *text, const struct summary *summary)
{
    const GArray *causes = summary->diagnosis->causes;
    g_autofree char *limits = diagnosis_limits(summary->diagnosis);

    if (summary_goodput(summary) > 0)
        g_string_append_printf(text, "\nGoodput: %s, with %s accepted in %s\n",
                               units_show_brief_rate(summary_goodput(summary)).text,
                               COUNT(summary->totals.accepted_bytes, "byte"),
                               TIME(summary->last_time - summary->first_time));
    g_string_append(text, causes->len > 0 ? "\nWhat cost the most time\n" : "");
    for (guint i = 0; i < MIN(causes->len, CAUSES_SHOWN); i++)
        add_cause(text, AT(causes, struct cause, i));
    if (limits)
        g_string_append_printf(text, "\n%s\n", limits);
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
            TIME(rtt->least), TIME(time_stats_mean(rtt)), quantiles, TIME(rtt->most));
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
            g_string_append_printf(text, "(%s)", TIME(time_stats_mean(&port->round_trips)));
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
        ", median %s, 99%% %s", TIME(summary->median_round_trip), TIME(summary->p99_round_trip));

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
            TIME(stall_length(stall)), stall->context, units_show_time(stall->start.time).text,
            stall->start.frame, stall->end.frame,
            stall->cause == STALL_SLOW_REPLY ? "a slow reply"
                                             : COUNT(stall->symptoms, symptoms[stall->cause]),
            stall->recovered ? "" : ", which never got through");
}

static void add_violation(GString *text, const struct listed_violation *violation,
                          const struct input *input)
{
    const struct input_file *file = input_file_of(input, violation->frame);
    g_autofree char *name = text_one_line(file->path);

    g_string_append_printf(text, "  frame %" PRIu64, violation->frame);
    if (input->files->len > 1)
        g_string_append_printf(text, " (%" PRIu64 " of %s)", violation->frame - file->frames_before,
                               name);
    if (violation->context != NEVER)
        g_string_append_printf(text, ", context %" PRIu64, violation->context);
    g_string_append_printf(text, ": %s %s\n", address_show(&violation->device).text,
                           violation->message);
}

static void add_rule(GString *text, const struct rule_result *result, const struct input *input)
{
    if (result->broken == 0)
        return;
    g_string_append_printf(text, "\n%s: %s\n", result->rule->id, result->rule->text);
    for (guint i = 0; i < MIN(result->violations->len, FRAMES_SHOWN); i++)
        add_violation(text, AT(result->violations, struct listed_violation, i), input);
    if (result->broken > FRAMES_SHOWN)
        g_string_append_printf(text, "  and %" PRIu64 " more\n", result->broken - FRAMES_SHOWN);
}

static void add_verdict(GString *text, const struct findings *findings, enum conclusion conclusion)
{
    if (findings->rules_broken == 0)
        g_string_append(text, "\nNo rule is broken");
    else
        g_string_append_printf(text, "\n%s: %s broken",
                               conclusion == CONFORMS ? "Conforms, with warnings"
                                                      : "Does not conform",
                               COUNT(findings->rules_broken, "rule"));
    g_string_append_printf(text,
                           ", of %u checked. The other %u are not checkable from this capture.\n",
                           findings->rules_checked, findings->rules->len - findings->rules_checked);
    if (findings->rules_broken == 0 && !findings->complete_at)
        g_string_append(
            text, "If it was taken at a device and lacks nothing, --complete-at checks more.\n");
}

char *audit_text(const struct audit *audit)
{
    const GArray *rules = audit->findings->rules;
    GString *text = g_string_new(NULL);

    add_head(text, audit);
    add_diagnosis(text, audit->summary);
    add_contexts(text, audit->summary);
    add_stalls(text, &audit->summary->stalls);
    for (guint i = 0; i < rules->len; i++)
        add_rule(text, AT(rules, struct rule_result, i), audit->scan->input);
    if (audit->conclusion != NO_VERDICT)
        add_verdict(text, audit->findings, audit->conclusion);
    return g_string_free(text, false);
}
