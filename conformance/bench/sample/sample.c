#include "sample.h"

#include "common/json.h"
#include "common/text.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

static void print_line(json_t *line)
{
    json_dumpf(line, stdout, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(line);
    if (puts("") < 0 || fflush(stdout) != 0)
        sample_fail("cannot write to standard output");
}

void sample_print(double value, const char *unit, struct target target, const char *name_format,
                  ...)
{
    va_list arguments;

    va_start(arguments, name_format);
    g_autofree char *name = g_strdup_vprintf(name_format, arguments);

    va_end(arguments);
    if (!isfinite(value))
        sample_fail("%s has no value", name);
    print_line(json_pack("{ss sf ss ss* so*}", "name", name, "value", value, "unit", unit, "bound",
                         target.bound, "target", target.bound ? json_real(target.value) : NULL));
}

void sample_curve(const struct plot *plot, const char *label, const GArray *points)
{
    json_t *list = json_array();

    for (guint i = 0; i < points->len; i += 2)
        json_array_append_new(
            list, json_pack("[ff]", *AT(points, double, i), *AT(points, double, i + 1)));
    print_line(json_pack("{ss ss ss sb ss* so}", "plot", plot->name, "x", plot->x, "y", plot->y,
                         "logarithmic", plot->is_logarithmic, "label", label, "points", list));
}

void sample_point(GArray *points, double x, double y)
{
    g_array_append_val(points, x);
    g_array_append_val(points, y);
}

void sample_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    g_printerr("%s\n", cause);
    exit(2);
}

void sample_require(bool holds, const char *what)
{
    if (!holds)
        sample_fail("%s: %s", what, g_strerror(errno));
}

void sample_require_success(bool holds, GError *const *error)
{
    if (!holds)
        sample_fail("%s", (*error)->message);
}

uint64_t sample_seed(int argc, char **argv)
{
    uint64_t seed;

    if (argc != 3 || !units_count(argv[2], UINT64_MAX, &seed, NULL))
        sample_fail("usage: %s NAME SEED; 'srdlab bench' runs it", argv[0]);
    return seed;
}

double sample_log_uniform(struct prng *prng, double least, double most)
{
    return least * pow(most / least, prng_fraction(prng));
}
