#include "explore.h"

#include "plan.h"

#include <inttypes.h>

struct search {
    struct session *session;
    struct plan *plan;
    char *name;
    char *file;
};

static json_t *run_without(const struct search *search, unsigned first, unsigned count)
{
    static const char *const no_folders[] = {NULL};
    g_autofree char *text = plan_text(search->plan, first, count);
    GError *error = NULL;
    struct test test = {search->name, scenario_parse(search->file, text, no_folders, &error), NULL,
                        NULL};

    if (!test.scenario)
        g_error("a generated scenario is wrong: %s", error->message);
    json_t *result = session_run(search->session, &test);

    scenario_free(test.scenario);
    return result;
}

static json_t *first_requirement(const json_t *result)
{
    return json_object_get(json_array_get(json_object_get(result, "violations"), 0), "requirement");
}

/* Drops ever smaller runs of events, as long as the same requirement is still broken. */
static void shrink(const struct search *search, const json_t *failure)
{
    GPtrArray *events = search->plan->events;

    for (unsigned count = events->len; count > 0;) {
        bool dropped_any = false;

        for (unsigned first = 0; first + count <= events->len;) {
            g_autoptr(json_t) result = run_without(search, first, count);

            if (json_equal(first_requirement(result), first_requirement(failure))) {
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

json_t *explore_seed(struct session *session, uint64_t seed, const char *folder)
{
    g_autofree char *name = g_strdup_printf("explore-%" PRIu64, seed);
    g_autofree char *base = g_strconcat(name, ".srd", NULL);
    g_autofree char *file = g_build_filename(folder, base, NULL);
    struct search search = {session,
                            plan_new(seed, session_identity(session), session_capabilities(session),
                                     session_profile(session)),
                            name, file};
    json_t *result = run_without(&search, 0, 0);

    /* Each try at a hang would cost the whole timeout. */
    if (first_requirement(result) && session_hangs(session) == 0) {
        shrink(&search, result);
        g_autoptr(json_t) shrunk = run_without(&search, 0, 0);

        /* An IUT that does not repeat itself keeps its first failure. */
        if (first_requirement(shrunk))
            json_object_update(result, shrunk);
    }
    if (!result_is(result, "pass")) {
        g_autofree char *text = plan_text(search.plan, 0, 0);

        json_object_set_new(result, "scenario", json_string(text));
    }
    plan_free(search.plan);
    return result;
}
