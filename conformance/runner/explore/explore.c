#include "explore.h"

#include "random_scenario.h"

#include <inttypes.h>

struct search {
    struct session *session;
    struct random_scenario *scenario;
    char *name;
    char *file;
};

static struct result *run_without(const struct search *search, unsigned first, unsigned count)
{
    static const char *const no_folders[] = {NULL};
    g_autofree char *text = random_scenario_text(search->scenario, first, count);
    GError *error = NULL;
    struct test test = {search->name, scenario_parse(search->file, text, no_folders, &error), NULL,
                        NULL};

    if (!test.scenario)
        g_error("a generated scenario is wrong: %s", error->message);
    struct result *result = session_run(search->session, &test);

    scenario_free(test.scenario);
    return result;
}

/* NULL if there is no violation. */
static const char *first_requirement(const struct result *result)
{
    const struct result_violation *first = result_first_violation(result);

    return first ? first->requirement : NULL;
}

/* Delta debugging: removes ever shorter sequences of events, as long as the same requirement is
 * still broken. */
static void shrink(const struct search *search, const struct result *failure)
{
    GPtrArray *events = search->scenario->events;

    for (unsigned count = events->len; count > 0;) {
        bool dropped_any = false;

        for (unsigned first = 0; first + count <= events->len;) {
            g_autoptr(result_t) result = run_without(search, first, count);

            if (g_strcmp0(first_requirement(result), first_requirement(failure)) == 0) {
                g_ptr_array_remove_range(events, first, count);
                dropped_any = true;
            } else {
                first += count;
            }
        }
        if (count > 1 || !dropped_any)
            count /= 2;
    }
}

struct result *explore_seed(struct session *session, uint64_t seed, const char *folder)
{
    g_autofree char *name = g_strdup_printf("explore-%" PRIu64, seed);
    g_autofree char *base = g_strconcat(name, ".srd", NULL);
    g_autofree char *file = g_build_filename(folder, base, NULL);
    struct search search = {session,
                            random_scenario_new(seed, session_identity(session),
                                                session_capabilities(session),
                                                session_profile(session)),
                            name, file};
    struct result *result = run_without(&search, 0, 0);

    /* A hang is not shrunk, because each try would cost the whole timeout. */
    if (first_requirement(result) && session_hangs(session) == 0) {
        shrink(&search, result);
        g_autoptr(result_t) shrunk = run_without(&search, 0, 0);

        /* If the IUT is not deterministic and passes the shrunk scenario, the first failure stands.
         */
        if (first_requirement(shrunk)) {
            result_free(result);
            result = g_steal_pointer(&shrunk);
        }
    }
    if (result->verdict != VERDICT_PASS)
        result->scenario = random_scenario_text(search.scenario, 0, 0);
    random_scenario_free(search.scenario);
    return result;
}
