#include "captures.h"

#include "capture/input.h"
#include "common/text.h"
#include "protocols/traces/convert.h"
#include "report/formats/report.h"

static bool convert(char **words, const struct convert_options *options, const char *out,
                    GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    char **paths = captures_paths(words, error);

    for (char **path = paths; out && path && *path; path++) {
        if (input_is_same_file(*path, out))
            return fail(error, "--out would overwrite %s, which is being read", out);
    }
    g_autofree char *text = paths ? convert_to_trace(paths, options, warnings, error) : NULL;

    cli_warn_all(warnings);
    if (!text)
        return false;
    const char *interruption = captures_interruption();
    g_autofree char *marked =
        interruption ? g_strconcat("# Warning: ", interruption, ".\n", text, NULL) : NULL;

    if (interruption)
        cli_warn(interruption);
    if (out)
        return text_write(out, marked ? marked : text, error);
    return fputs(marked ? marked : text, stdout) != EOF;
}

int command_trace(char ***words, GError **error)
{
    struct convert_options options = {0};
    g_autofree char *out = NULL;
    g_autofree GOptionEntry *selectors = captures_entries(&options.selectors);
    const GOptionEntry own[] = {
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &out, "Write it there (default: standard output)",
         "FILE"},
        {"column", 0, 0, G_OPTION_ARG_FILENAME, &options.csv.column,
         "Of a CSV file: the column that has the delays", "NAME"},
        {"unit", 0, 0, G_OPTION_ARG_FILENAME, &options.csv.unit, "Their unit", "ns|us|ms|s"},
        {"round-trip", 0, 0, G_OPTION_ARG_NONE, &options.csv.round_trip,
         "They are round trips, whatever the column's name", NULL},
        {"decimal", 0, 0, G_OPTION_ARG_FILENAME, &options.csv.decimal, "Their decimal mark",
         "point|comma"},
        {0},
    };
    bool converted =
        cli_parse(
            words, "INPUT...",
            "Makes an impairment trace from an SRD capture, a ping log, or a CSV file of each "
            "packet's delay and loss. - is standard input.",
            (const GOptionEntry *[]){own, selectors, NULL}, error) &&
        convert(*words, &options, out, error);

    selectors_clear(&options.selectors);
    g_free(options.csv.column);
    g_free(options.csv.unit);
    g_free(options.csv.decimal);
    return converted ? 0 : NO_VERDICT;
}
