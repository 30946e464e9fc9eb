#include "results.h"

#include "common/process.h"
#include "common/text.h"

#include <string.h>

/* The titles and labels need no escaping, because they all come from our own benchmark programs. */
static char *script_for(const json_t *curves, const json_t *first)
{
    GString *script = g_string_new(NULL);
    g_autoptr(GString) plot = g_string_new("plot ");

    g_string_printf(
        script,
        "set terminal svg size 720,400 background 'white' noenhanced\n"
        "set title '%s'\nset xlabel '%s'\nset ylabel '%s'\nset grid\nset key below\n%s\n",
        json_text_of(first, "plot"), json_text_of(first, "x"), json_text_of(first, "y"),
        json_is_true(json_object_get(first, "logarithmic")) ? "set logscale y" : "set yrange [0:]");
    for (size_t i = 0; i < json_array_size(curves); i++) {
        const json_t *curve = json_array_get(curves, i);
        const json_t *points = json_object_get(curve, "points");

        if (strcmp(json_text_of(curve, "plot"), json_text_of(first, "plot")) != 0)
            continue;
        g_string_append_printf(script, "$curve%zu << END\n", i);
        for (size_t j = 0; j < json_array_size(points); j++) {
            const json_t *point = json_array_get(points, j);

            g_string_append_printf(script, "%g %g\n", json_number_value(json_array_get(point, 0)),
                                   json_number_value(json_array_get(point, 1)));
        }
        g_string_append(script, "END\n");
        g_string_append_printf(plot, "$curve%zu with lines title '%s', ", i,
                               json_text_of(curve, "label"));
    }
    g_string_append_printf(script, "%s\n", plot->str);
    return g_string_free(script, false);
}

/* The script is kept beside the picture, so that users can change the plot. */
static bool draw(const json_t *curves, const json_t *first, const char *folder, GError **error)
{
    g_autofree char *name = g_strdelimit(g_strdup(json_text_of(first, "plot")), "/", '-');
    g_autofree char *source = g_strdup_printf("./%s.gnuplot", name);
    g_autofree char *source_path = g_build_filename(folder, source, NULL);
    g_autofree char *picture_path = g_strdup_printf("%s/%s.svg", folder, name);
    g_autofree char *script = script_for(curves, first);
    g_autofree char *picture = NULL;
    char *words[] = {"gnuplot", "--default-settings", source, NULL};
    const struct process_command command = {words, .folder = folder, .flags = G_SPAWN_SEARCH_PATH};
    int status;

    if (!text_write(source_path, script, error))
        return false;
    if (!process_capture(&command, &picture, NULL, &status, NULL))
        return fail(error, "the plots need gnuplot, from the package gnuplot-nox");
    return (status == 0 || fail(error, "gnuplot failed on %s", source_path)) &&
           text_write(picture_path, picture, error);
}

bool bench_results_plot(const json_t *results, const char *folder, GError **error)
{
    const json_t *curves = json_object_get(results, "curves");
    g_autoptr(GHashTable) drawn = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < json_array_size(curves); i++) {
        const json_t *curve = json_array_get(curves, i);

        if (g_hash_table_add(drawn, (char *)json_text_of(curve, "plot")) &&
            !draw(curves, curve, folder, error))
            return false;
    }
    return true;
}
