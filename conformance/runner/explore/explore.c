#include "explore.h"

#include "plan.h"

#include <inttypes.h>

struct search {
    struct session *session;
    struct plan *plan;
    char *name;
    char *file;
};

static struct result *run_without(const struct search *search, unsigned first, unsigned count)
{
    static const char *const no_folders[] = {NULL};
    g_autofree char *text = plan_text(search->plan, first, count);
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

/* Drops ever smaller runs of events, as long as the same requirement is still broken. */
static void shrink(const struct search *search, const struct result *failure)
{
    GPtrArray *events = search->plan->events;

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
                            plan_new(seed, session_identity(session), session_capabilities(session),
                                     session_profile(session)),
                            name, file};
    struct result *result = run_without(&search, 0, 0);

    /* Each try at a hang would cost the whole timeout. */
    if (first_requirement(result) && session_hangs(session) == 0) {
        shrink(&search, result);
        g_autoptr(result_t) shrunk = run_without(&search, 0, 0);

        /* An IUT that does not repeat itself keeps its first failure. */
        if (first_requirement(shrunk)) {
            result_free(result);
            result = g_steal_pointer(&shrunk);
        }
    }
    if (result->verdict != VERDICT_PASS)
        result->scenario = plan_text(search.plan, 0, 0);
    plan_free(search.plan);
    return result;
}
