#include "convert.h"

#include "common/text.h"
#include "protocols/roce/flows/outcomes.h"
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

/* A capture of both protocols gives SRD's trace, if that has any packet. */
static char *convert_capture(const struct pass_options *options, GPtrArray *warnings,
                             GError **error)
{
    struct pass *pass = pass_open(options, error);

    if (!pass)
        return NULL;
    g_autoptr(GArray) probes = probes_new();
    struct outcomes *srd = outcomes_new(pass);
    struct roce_outcomes *roce = roce_outcomes_new(pass);
    struct listener *listeners[] = {&srd->scan->listener, &roce->scan->listener, NULL};
    bool is_read = pass_run(pass, listeners, error);
    bool has_srd = scan_packets(srd->scan) > 0;
    bool has_roce =
        roce_scan_packets(roce->scan) > 0 || (srd->scan->found == 0 && roce->scan->found > 0);

    if (is_read && (has_srd || !has_roce))
        is_read = outcomes_finish(srd, probes, error);
    bool is_roce = has_roce && probes->len == 0;

    if (is_read && is_roce)
        is_read = roce_outcomes_finish(roce, probes, error);
    else if (has_roce)
        input_warn(pass->input, "the trace is of the SRD packets, and leaves out those of RoCE");
    input_copy_warnings(pass->input, warnings);
    roce_outcomes_free(roce);
    outcomes_free(srd);
    pass_free(pass);
    if (is_read && probes->len == 0)
        fail(error, "the capture does not show whether any data packet arrived");
    if (!is_read || probes->len == 0)
        return NULL;
    return probes_to_trace(probes, is_roce ? "From a RoCE capture, with each round trip halved."
                                           : "From an SRD capture, with each round trip halved.");
}

char *convert_to_trace(char *const *paths, const struct convert_options *options,
                       GPtrArray *warnings, GError **error)
{
    const struct selectors *selectors = &options->selectors;
    const struct csv_options *csv = &options->csv;
    /* Opened here and handed on, since a pipe cannot be looked at twice. */
    struct source *source = paths[1] ? NULL : source_open(*paths, error);
    g_autofree char *text = NULL;

    if (!paths[1] && !source)
        return NULL;
    if (!source || reader_recognises(source)) {
        if (csv->column || csv->unit || csv->decimal || csv->round_trip)
            g_ptr_array_add(warnings,
                            g_strdup("the options for a table do not apply to a capture"));
        return convert_capture(&(struct pass_options){paths, selectors, .opened = source}, warnings,
                               error);
    }
    if (selectors->contexts || selectors->from || selectors->to)
        fail(error, "%s is no capture, so --context, --from and --to do not apply", *paths);
    else
        text = read_text(source, *paths, error);
    source_close(source);
    return text ? import_text(*paths, text, csv, error) : NULL;
}

struct trace *convert_and_load(const char *path, GPtrArray *warnings, GError **error)
{
    g_autofree char *text = convert_to_trace((char *[]){(char *)path, NULL},
                                             &(struct convert_options){0}, warnings, error);

    return text ? trace_parse(path, text, error) : NULL;
}
