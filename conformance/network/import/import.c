#include "import.h"

#include "common/text.h"
#include "network/model/trace.h"
#include "packet_table.h"
#include "ping.h"
#include "table.h"

#include <string.h>

/* Returns whether the first line that is not blank or a comment could only be from a trace. */
static bool is_a_trace(const char *text)
{
    const char *comments = "\\A(\\s*+#.*+)*+\\s*+";
    const char *outcome = "(\\d+\\h+)?(delay\\h+\\d|(pass|drop|corrupt|duplicate)(\\h|$))";
    g_autofree char *pattern = g_strdup_printf("%s(\\z|format\\h+\\d|%s)", comments, outcome);

    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
}

char *import_text(const char *name, const char *text, const struct csv_options *options,
                  GError **error)
{
    g_autoptr(GArray) probes = probes_new();
    g_autoptr(GString) origin = g_string_new(NULL);
    bool is_table = options->column || options->unit || options->decimal;

    if (!text_check_lines(name, text, "a trace, ping log or table", TRACE_MAX_LINES, TABLE_MAX_ROW,
                          error))
        return NULL;
    if (!is_table && (text_is(strrchr(name, '.'), ".trace") || is_a_trace(text))) {
        struct trace *trace = trace_parse(name, text, error);

        trace_free(trace);
        return trace ? g_strdup(text) : NULL;
    }
    if (!is_table && ping_recognises(text))
        return ping_read(name, text, probes, error)
                   ? probes_to_trace(probes, "From a ping log, with each round trip halved.")
                   : NULL;
    return packet_table_read(name, text, options, probes, origin, error)
               ? probes_to_trace(probes, origin->str)
               : NULL;
}
