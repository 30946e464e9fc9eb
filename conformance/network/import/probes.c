#include "probes.h"

#include "common/text.h"

#include <inttypes.h>

#define LONGEST_DELAY (3600 * SECOND)

GArray *probes_new(void)
{
    return g_array_new(false, true, sizeof(struct probe));
}

struct probe *probes_at(GArray *probes, uint64_t index, GError **error)
{
    if (index >= MAX_PROBES) {
        fail(error, "a trace has at most %d packets", MAX_PROBES);
        return NULL;
    }
    if (index >= probes->len)
        g_array_set_size(probes, (guint)index + 1);
    return AT(probes, struct probe, index);
}

void probe_arrive(struct probe *probe, uint64_t delay)
{
    if (!probe->arrived) {
        probe->arrived = true;
        probe->delay = delay;
    } else if (!probe->duplicated) {
        probe->duplicated = true;
        probe->copy_delay = MAX(probe->delay, delay) - MIN(probe->delay, delay);
        probe->delay = MIN(probe->delay, delay);
    }
}

/* Writes the time without rounding, in milliseconds from 1 ms up and otherwise in microseconds. */
static void append_time(GString *text, uint64_t time)
{
    uint64_t unit = time >= MILLISECOND ? MILLISECOND : MICROSECOND;

    time = MIN(time, LONGEST_DELAY);
    g_string_append_printf(text, " %" PRIu64 ".%0*" PRIu64, time / unit,
                           unit == MILLISECOND ? 6 : 3, time % unit);
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    g_string_truncate(text, text->len - (text->str[text->len - 1] == '.'));
    g_string_append(text, unit == MILLISECOND ? "ms" : "us");
}

static void append_outcome(GString *text, const struct probe *probe)
{
    if (!probe->arrived) {
        g_string_append(text, "drop\n");
        return;
    }
    g_string_append(text, probe->delay > 0 ? "delay" : "pass");
    if (probe->delay > 0)
        append_time(text, probe->delay);
    if (probe->corrupted)
        g_string_append(text, " corrupt");
    if (probe->duplicated)
        g_string_append(text, " duplicate");
    if (probe->copy_delay > 0)
        append_time(text, probe->copy_delay);
    g_string_append_c(text, '\n');
}

static bool are_alike(const struct probe *a, const struct probe *b)
{
    return a->arrived == b->arrived && a->corrupted == b->corrupted && a->delay == b->delay &&
           a->duplicated == b->duplicated && a->copy_delay == b->copy_delay;
}

char *probes_to_trace(const GArray *probes, const char *origin)
{
    GString *text = g_string_new(NULL);
    const struct probe *all = AT(probes, struct probe, 0);
    guint lost = 0;
    guint duplicated = 0;

    for (guint i = 0; i < probes->len; i++) {
        lost += !all[i].arrived;
        duplicated += all[i].duplicated;
    }
    g_string_append_printf(text, "# %s\n# packets: %u, lost: %u, duplicated: %u\nformat 1\n",
                           origin, probes->len, lost, duplicated);
    for (guint i = 0, count; i < probes->len; i += count) {
        for (count = 1; i + count < probes->len && are_alike(&all[i], &all[i + count]);)
            count++;
        if (count > 1)
            g_string_append_printf(text, "%u ", count);
        append_outcome(text, &all[i]);
    }
    return g_string_free(text, false);
}
