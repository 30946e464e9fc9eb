#include "results.h"

#include "common/units.h"

#include <string.h>

json_t *bench_results_new(void)
{
    return json_pack("{si s[] s[] s[] s[]}", "format", 1, "results", "beside", "curves", "errors");
}

static json_t *figure_for(json_t *results, json_t *sample)
{
    json_t *list =
        json_object_get(results, json_object_get(sample, "bound") ? "results" : "beside");

    for (size_t i = 0; i < json_array_size(list); i++) {
        if (strcmp(json_text_of(json_array_get(list, i), "name"), json_text_of(sample, "name")) ==
            0)
            return json_array_get(list, i);
    }
    json_object_set_new(sample, "samples", json_array());
    json_array_append(list, sample);
    return sample;
}

static void add_sample(json_t *results, json_t *sample)
{
    json_t *figure = figure_for(results, sample);
    json_t *samples = json_object_get(figure, "samples");
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));

    json_array_append(samples, json_object_get(sample, "value"));
    for (size_t i = 0; i < json_array_size(samples); i++)
        g_array_append_vals(values, &(double){json_number_value(json_array_get(samples, i))}, 1);
    double median = units_quantile(values, 0.5);
    double target = json_number_of(figure, "target");
    const char *bound = json_text_of(figure, "bound");

    json_object_set_new(figure, "value", json_real(median));
    json_object_set_new(figure, "least", json_real(units_quantile(values, 0)));
    json_object_set_new(figure, "most", json_real(units_quantile(values, 1)));
    if (*bound)
        json_object_set_new(
            figure, "met",
            json_boolean(strcmp(bound, "at most") == 0 ? median <= target : median >= target));
}

bool bench_results_add(json_t *results, const char *output, bool is_first, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", 0);
    size_t count = 0;

    for (char **line = lines; *line && **line; line++) {
        g_autoptr(json_t) item = json_loads(*line, 0, NULL);

        if (json_object_get(item, "name") && json_object_get(item, "unit") &&
            json_is_number(json_object_get(item, "value"))) {
            add_sample(results, item);
            count++;
        } else if (json_object_get(item, "name") && json_object_get(item, "reason")) {
            if (is_first)
                json_array_append(json_object_get(results, "errors"), item);
        } else if (!json_object_get(item, "plot")) {
            return fail(error, "it printed '%s', which is no figure", *line);
        } else if (is_first) {
            json_array_append(json_object_get(results, "curves"), item);
        }
    }
    return count > 0 || fail(error, "it measured nothing");
}

static void print_figure(FILE *stream, const json_t *figure)
{
    g_autofree char *spread = g_strdup_printf("(%.4g to %.4g)", json_number_of(figure, "least"),
                                              json_number_of(figure, "most"));

    (void)fprintf(stream, "%-54s %8.4g %-18s %s", json_text_of(figure, "name"),
                  json_number_of(figure, "value"), spread, json_text_of(figure, "unit"));
    if (json_object_get(figure, "bound"))
        (void)fprintf(stream, "; %s %g: %s", json_text_of(figure, "bound"),
                      json_number_of(figure, "target"),
                      json_is_true(json_object_get(figure, "met")) ? "met" : "MISSED");
    (void)fputc('\n', stream);
}

void bench_results_print(FILE *stream, const json_t *results, const char *prefix)
{
    for (const char *const *kind = (const char *const[]){"results", "beside", NULL}; *kind;
         kind++) {
        const json_t *list = json_object_get(results, *kind);

        for (size_t i = 0; i < json_array_size(list); i++) {
            if (g_str_has_prefix(json_text_of(json_array_get(list, i), "name"), prefix))
                print_figure(stream, json_array_get(list, i));
        }
    }
}

size_t bench_results_missed(const json_t *results)
{
    const json_t *targets = json_object_get(results, "results");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(targets); i++)
        count += !json_is_true(json_object_get(json_array_get(targets, i), "met"));
    return count;
}
