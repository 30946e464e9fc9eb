/* An audit as text for people, from its JSON. */
#include "audit.h"

#include "common/text.h"

enum {
    CONTEXTS_SHOWN = 10,
    PORTS_SHOWN = 8,
    FRAMES_SHOWN = 5,
};

#define TIME(object, member) (units_show_brief_time((uint64_t)json_integer_of(object, member)).text)
#define COUNT(object, member, noun) (counted(json_integer_of(object, member), noun).text)

static struct label counted(long long count, const char *noun)
{
    struct label label;

    g_snprintf(label.text, sizeof label.text, "%lld %s%s", count, noun, count == 1 ? "" : "s");
    return label;
}

static size_t size_of(const json_t *object, const char *member)
{
    const json_t *value = json_object_get(object, member);

    return json_array_size(value) + json_object_size(value);
}

static const json_t *item(const json_t *object, const char *member, size_t index)
{
    return json_array_get(json_object_get(object, member), index);
}

static void add_head(GString *text, const json_t *audit)
{
    size_t files = size_of(audit, "files");

    g_string_append(text, files == 1 ? json_text_of(item(audit, "files", 0), "name")
                                     : counted((long long)files, "file").text);
    g_string_append_printf(text, ": %s over %s, with %s in %s\n", COUNT(audit, "frames", "frame"),
                           TIME(audit, "duration_ns"), COUNT(audit, "srd_packets", "SRD packet"),
                           COUNT(json_object_get(audit, "totals"), "contexts", "context"));
    if (json_integer_of(audit, "ud") > 0)
        g_string_append_printf(text, "  %s\n", COUNT(audit, "ud", "UD packet"));
    if (json_integer_of(audit, "copies") > 0)
        g_string_append_printf(text, "  %s seen again on another interface, and counted once\n",
                               COUNT(audit, "copies", "packet"));
    if (json_integer_of(audit, "cut") > 0)
        g_string_append_printf(
            text, "  %s cut by the snap length, or in IP fragments: counted, but not checkable\n",
            COUNT(audit, "cut", "packet"));
    if (json_integer_of(audit, "damaged") == 0)
        return;
    g_string_append_printf(text, "  %s damaged, by the sender or on the way: frame",
                           COUNT(audit, "damaged", "packet"));
    for (size_t i = 0; i < MIN(size_of(audit, "damaged_frames"), FRAMES_SHOWN); i++)
        g_string_append_printf(text, "%s %lld", i ? "," : "",
                               json_integer_value(item(audit, "damaged_frames", i)));
    g_string_append(text, json_integer_of(audit, "damaged") > FRAMES_SHOWN ? ", ...\n" : "\n");
}

static void add_if_any(GString *text, const json_t *metrics, const char *member)
{
    if (json_integer_of(metrics, member) > 0)
        g_string_append_printf(text, ", %lld %s", json_integer_of(metrics, member), member);
}

static void add_figures(GString *text, const json_t *metrics)
{
    long long resent = json_integer_of(metrics, "retransmissions");
    long long sent = json_integer_of(metrics, "psns") + resent;
    long long lost = json_integer_of(metrics, "lost");
    const json_t *rtt = json_object_get(metrics, "rtt_ns");
    const char *verdict;
    json_t *count;

    g_string_append_printf(text, "  %s, %s, %lld lost", COUNT(metrics, "psns", "PSN"),
                           counted(resent, "retransmission").text, lost);
    if (lost > 0)
        g_string_append_printf(text, " (%.3g%%)", 100 * (double)lost / (double)sent);
    add_if_any(text, metrics, "spurious");
    add_if_any(text, metrics, "duplicates");
    add_if_any(text, metrics, "reordered");
    add_if_any(text, metrics, "unanswered");
    g_string_append_c(text, '\n');
    json_object_foreach (json_object_get(metrics, "rejections"), verdict, count)
        g_string_append_printf(text, "  rejected as %s: %s\n", verdict,
                               counted(json_integer_value(count), "PSN").text);
    if (json_integer_of(metrics, "resets") > 0)
        g_string_append_printf(text, "  %s: the receiver did not know the context\n",
                               COUNT(metrics, "resets", "RESET"));
    if (json_integer_of(rtt, "most") == 0)
        return;
    g_string_append_printf(text, "  round trip from the capture point: least %s, mean %s",
                           TIME(rtt, "least"), TIME(rtt, "mean"));
    if (json_object_get(rtt, "p99"))
        g_string_append_printf(text, ", median %s, 99%% %s", TIME(rtt, "median"), TIME(rtt, "p99"));
    g_string_append_printf(text, ", most %s\n", TIME(rtt, "most"));
}

static void add_ports(GString *text, const json_t *context, const char *state)
{
    size_t found = 0;

    for (size_t i = 0; i < size_of(context, "paths"); i++) {
        const json_t *path = item(context, "paths", i);

        if (!text_is(json_text_of(path, "state"), state) || ++found > PORTS_SHOWN)
            continue;
        if (found == 1)
            g_string_append_printf(text, "    %s:", state);
        g_string_append_printf(text, "%s %lld ", found == 1 ? "" : ",",
                               json_integer_of(path, "port"));
        if (text_is(state, "slow"))
            g_string_append_printf(text, "(%s)", TIME(json_object_get(path, "rtt_ns"), "mean"));
        else
            g_string_append_printf(text, "(lost %lld/%lld)", json_integer_of(path, "lost"),
                                   json_integer_of(path, "packets"));
    }
    if (found > PORTS_SHOWN)
        g_string_append_printf(text, " and %zu more", found - PORTS_SHOWN);
    g_string_append(text, found > 0 ? "\n" : "");
}

static void add_gaps(GString *text, const json_t *context)
{
    static const char *const names[] = {"no_grant", "no_replies", "no_data", "missed_frames", NULL};
    static const char *const phrases[] = {
        "its GRANT",
        "every reply, if there was any",
        "every data packet",
        "packets that were answered",
    };

    for (size_t i = 0; i < size_of(context, "gaps"); i++)
        g_string_append_printf(
            text, "%s %s", i == 0 ? "  partly not checkable: the capture lacks" : ", and",
            phrases[text_index(json_string_value(item(context, "gaps", i)), names)]);
    g_string_append(text, size_of(context, "gaps") > 0 ? "\n" : "");
}

static void add_context(GString *text, const json_t *context)
{
    g_string_append_printf(
        text, "\nContext %lld: %s -> %s, frames %lld to %lld\n", json_integer_of(context, "number"),
        json_text_of(context, "sender"), json_text_of(context, "receiver"),
        json_integer_of(context, "first_frame"), json_integer_of(context, "last_frame"));
    if (json_integer_of(context, "psns") + json_integer_of(context, "resets") == 0) {
        g_string_append_printf(text, "  %s and %s\n", COUNT(context, "opens", "OPEN"),
                               *json_text_of(context, "token") ? "a GRANT, but no data"
                                                               : "no GRANT");
        return;
    }
    add_figures(text, context);
    if (size_of(context, "paths") > 0)
        g_string_append_printf(text, "  paths: %s\n",
                               counted((long long)size_of(context, "paths"), "source port").text);
    add_ports(text, context, "failing");
    add_ports(text, context, "slow");
    add_gaps(text, context);
}

static void add_contexts(GString *text, const json_t *audit)
{
    const json_t *totals = json_object_get(audit, "totals");
    long long all = json_integer_of(totals, "contexts");

    for (size_t i = 0; i < MIN(size_of(audit, "contexts"), CONTEXTS_SHOWN); i++)
        add_context(text, item(audit, "contexts", i));
    if (all < 2)
        return;
    g_string_append_printf(text, "\nAll %lld contexts", all);
    if (all > CONTEXTS_SHOWN)
        g_string_append_printf(text, ", of which those above are the %d most troubled",
                               CONTEXTS_SHOWN);
    g_string_append_c(text, '\n');
    add_figures(text, totals);
}

static void add_stalls(GString *text, const json_t *audit)
{
    static const char *const causes[] = {"opening", "loss", "rnr", NULL};
    static const char *const symptoms[] = {"repeated OPEN", "retransmission", "RNR"};

    g_string_append(text, size_of(audit, "stalls") > 0 ? "\nWorst stalls\n" : "");
    for (size_t i = 0; i < size_of(audit, "stalls"); i++) {
        const json_t *stall = item(audit, "stalls", i);
        int cause = text_index(json_text_of(stall, "cause"), causes);

        g_string_append_printf(
            text, "  %8s  context %lld at %s, frames %lld to %lld: %s%s\n",
            TIME(stall, "length_ns"), json_integer_of(stall, "context"),
            units_show_time((uint64_t)json_integer_of(stall, "start_ns")).text,
            json_integer_of(stall, "first_frame"), json_integer_of(stall, "last_frame"),
            cause < 0 ? "a slow reply" : COUNT(stall, "signs", symptoms[cause]),
            json_is_true(json_object_get(stall, "recovered")) ? "" : ", which never got through");
    }
}

static void add_violation(GString *text, const json_t *audit, const json_t *violation)
{
    g_string_append_printf(text, "  frame %lld", json_integer_of(violation, "frame"));
    if (size_of(audit, "files") > 1)
        g_string_append_printf(text, " (%lld of %s)", json_integer_of(violation, "file_frame"),
                               json_text_of(violation, "file"));
    if (json_object_get(violation, "context"))
        g_string_append_printf(text, ", context %lld", json_integer_of(violation, "context"));
    g_string_append_printf(text, ": %s %s\n", json_text_of(violation, "device"),
                           json_text_of(violation, "message"));
}

static void add_violations(GString *text, const json_t *audit)
{
    const char *rule = "";
    long long shown = 0;

    for (size_t i = 0; i < size_of(audit, "violations"); i++) {
        const json_t *violation = item(audit, "violations", i);

        if (!text_is(json_text_of(violation, "requirement"), rule)) {
            rule = json_text_of(violation, "requirement");
            shown = 0;
            g_string_append_printf(text, "\n%s: %s\n", rule, json_text_of(violation, "text"));
        }
        if (++shown <= FRAMES_SHOWN)
            add_violation(text, audit, violation);
        else if (shown == FRAMES_SHOWN + 1)
            g_string_append_printf(text, "  and %lld more\n",
                                   json_integer_of(json_object_get(audit, "broken"), rule) -
                                       FRAMES_SHOWN);
    }
}

static void add_verdict(GString *text, const json_t *audit)
{
    size_t broken = size_of(audit, "broken");

    if (broken == 0)
        g_string_append(text, "\nNo rule is broken");
    else
        g_string_append_printf(text, "\n%s: %s broken",
                               audit_conclusion(audit) == CONFORMS ? "Conforms, with warnings"
                                                                   : "Does not conform",
                               counted((long long)broken, "rule").text);
    g_string_append_printf(text,
                           ", of %zu checked. The other %zu are not checkable from this "
                           "capture.\n",
                           size_of(audit, "checked"), size_of(audit, "not_checkable"));
    if (broken == 0 && !*json_text_of(audit, "complete_at"))
        g_string_append(
            text, "If it was taken at a device and lacks nothing, --complete-at checks more.\n");
}

char *audit_text(const json_t *audit)
{
    GString *text = g_string_new(NULL);

    add_head(text, audit);
    add_contexts(text, audit);
    add_stalls(text, audit);
    add_violations(text, audit);
    if (audit_conclusion(audit) != NO_VERDICT)
        add_verdict(text, audit);
    return g_string_free(text, false);
}
