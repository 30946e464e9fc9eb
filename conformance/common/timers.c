#include "timers.h"

#include "text.h"
#include "units.h"

const struct srdlab_timers timers_default = {
    2 * SECOND, 10 * SECOND, 100 * MILLISECOND, 0, 100 * MICROSECOND, 10 * MILLISECOND, 0,
};

bool timers_parse(char **words, struct srdlab_timers *timers, GError **error)
{
    static const char *const names[] = {"deadline", "idle",    "rto_max", "ack_delay",
                                        "rnr_min",  "rnr_max", "latency", NULL};
    uint64_t *const fields[] = {&timers->deadline,  &timers->idle,    &timers->rto_max,
                                &timers->ack_delay, &timers->rnr_min, &timers->rnr_max,
                                &timers->latency};

    do {
        g_auto(GStrv) parts = g_strsplit(*words ? *words : "", "=", 2);
        int index = text_index(parts[0], names);

        if (index < 0 || !parts[1])
            return fail(error, "'timers' takes NAME=TIME for deadline, idle, rto_max, ack_delay, "
                               "rnr_min, rnr_max or latency");
        if (!units_time(parts[1], 0, fields[index], error))
            return false;
    } while (*++words);
    return true;
}

bool timers_parse_text(const char *text, struct srdlab_timers *timers, GError **error)
{
    g_autofree char *spaced = g_strdelimit(g_strdup(text), ",", ' ');
    g_auto(GStrv) words = text_words(spaced);

    return timers_parse(words, timers, error);
}
