#include "convert.h"

#include "common/text.h"
#include "network/import/ping.h"
#include "network/import/table.h"
#include "protocols/srd/replay/outcomes.h"

#include <string.h>

enum {
    MAX_LINES = 5000000,
};

/* Whether the first line that says something is one that only a trace would have. */
static bool is_a_trace(const char *text)
{
    const char *comments = "\\A(\\s*+#.*+)*+\\s*+";
    const char *outcome = "(\\d+\\h+)?(delay\\h+\\d|(pass|drop|corrupt|duplicate)(\\h|$))";
    g_autofree char *pattern = g_strdup_printf("%s(\\z|format\\h+\\d|%s)", comments, outcome);

    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
}

static char *read_text(struct source *source, const char *name, GError **error)
{
    const uint8_t *start = source_peek(source, TEXT_START);

    if (start && !text_check_start(name, (const char *)start, TEXT_START, error))
        return NULL;
    struct srdlab_bytes bytes = source_rest(source, TEXT_MAX_SIZE + 1);

    if (source_error(source)) {
        fail(error, "%s: %s", name, source_error(source));
        return NULL;
    }
    return text_decode(name, (const char *)bytes.data, bytes.size, error);
}

static char *convert_text(const char *name, const char *text, const struct csv_options *options,
                          GError **error)
{
    g_autoptr(GArray) probes = probes_new();
    g_autoptr(GString) origin = g_string_new(NULL);
    bool is_table = options->column || options->unit || options->decimal;

    if (!text_check_lines(name, text, "a trace, ping log or table", MAX_LINES, TABLE_MAX_ROW,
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
    return csv_read(name, text, options, probes, origin, error)
               ? probes_to_trace(probes, origin->str)
               : NULL;
}

char *convert_to_trace(char *const *paths, const struct convert_options *options,
                       GPtrArray *warnings, GError **error)
{
    const struct selectors *selectors = &options->selectors;
    /* Opened here and handed on, since a pipe cannot be looked at twice. */
    struct source *source = paths[1] ? NULL : source_open(*paths, error);
    g_autoptr(GArray) probes = probes_new();
    g_autofree char *text = NULL;

    if (!paths[1] && !source)
        return NULL;
    if (!source || reader_recognises(source)) {
        struct scan_options scan = {paths, selectors, .opened = source};

        return outcomes_read(scan, probes, warnings, error)
                   ? probes_to_trace(probes, "From an SRD capture, with each round trip halved.")
                   : NULL;
    }
    if (selectors->contexts || selectors->from || selectors->to)
        fail(error, "%s is no capture, so --context, --from and --to do not apply", *paths);
    else
        text = read_text(source, *paths, error);
    source_close(source);
    return text ? convert_text(*paths, text, &options->csv, error) : NULL;
}

struct trace *convert_and_load(const char *path, GPtrArray *warnings, GError **error)
{
    g_autofree char *text = convert_to_trace((char *[]){(char *)path, NULL},
                                             &(struct convert_options){0}, warnings, error);

    return text ? trace_parse(path, text, error) : NULL;
}
