/* How a run was set up, in words. */
#include "render.h"

#include <inttypes.h>

static void add_setting(GString *text, const char *label, const char *value)
{
    if (*or_empty(value))
        g_string_append_printf(text, "%s%s", label, value);
}

char *report_settings(const struct report *report)
{
    const struct report_run *run = report->run;
    char **filters = report->selection ? report->selection->filters : NULL;
    g_autofree char *filter = filters ? g_strjoinv(" ", filters) : NULL;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "srdlab %s, profile %s, fabric %s", run->srdlab, run->profile,
                    run->fabric);
    add_setting(text, " on ", run->kernel);
    g_string_append_printf(text, ", seed %" PRIu64, run->seed);
    if (run->seeds != NEVER)
        g_string_append_printf(text, ", %" PRIu64 " seeds", run->seeds);
    add_setting(text, ", peer ", run->peer);
    add_setting(text, ", extensions ", run->extensions);
    add_setting(text, ", virtual time up to ", run->max_virtual_time);
    add_setting(text, ", netem ", run->netem);
    add_setting(text, ", trace ", run->trace);
    add_setting(text, ", depth ", run->depth);
    add_setting(text, ", subset ", run->subset);
    add_setting(text, ", only ", filter);
    add_setting(text, ", excluding ", run->excluded);
    return g_string_free(text, false);
}
