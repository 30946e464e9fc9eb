#include "convert.h"

#include "common/text.h"
#include "protocols/srd/replay/outcomes.h"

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
    return text ? import_text(*paths, text, &options->csv, error) : NULL;
}

struct trace *convert_and_load(const char *path, GPtrArray *warnings, GError **error)
{
    g_autofree char *text = convert_to_trace((char *[]){(char *)path, NULL},
                                             &(struct convert_options){0}, warnings, error);

    return text ? trace_parse(path, text, error) : NULL;
}
