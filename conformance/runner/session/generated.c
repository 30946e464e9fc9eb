#include "generated.h"

#include "result_builder.h"
#include "runner/play/play.h"

#include <inttypes.h>

enum {
    /* Shrinking one failure stops after this many calls to the IUT, or this many tries. */
    MOST_CALLS = 200000,
    MOST_TRIES = 200,
};

struct search {
    struct session *session;
    const struct test *test;
    struct draft *draft;
    char *file;
    uint64_t calls;
    unsigned tries;
};

/* NULL if a case that is left needs one that is left out. */
static struct result *run_without(struct search *search, unsigned first, unsigned count,
                                  bool is_scratch, GError **error)
{
    static const char *const no_folders[] = {NULL};
    g_autofree char *text = draft_text(search->draft, first, count);
    struct test test = *search->test;

    test.sweep = NULL;
    test.is_scratch = is_scratch;
    test.scenario = scenario_parse(search->file, text, no_folders, error);
    struct result *result = test.scenario ? session_run(search->session, &test) : NULL;

    scenario_free(test.scenario);
    return result;
}

static struct result *run_whole(struct search *search, bool is_scratch)
{
    GError *error = NULL;
    struct result *result = run_without(search, 0, 0, is_scratch, &error);

    if (!result)
        g_error("a generated scenario is wrong: %s", error->message);
    return result;
}

static uint64_t calls_of(const struct result *result)
{
    guint index = 0;

    g_ptr_array_find((GPtrArray *)requirements_all(), requirements_find("SRD-IUT-1"), &index);
    return result->checked[index];
}

static bool may_go_on(const struct search *search)
{
    return search->calls < MOST_CALLS && search->tries < MOST_TRIES;
}

/* Removes those cases if the same requirement is still broken without them. */
static bool try_without(struct search *search, unsigned first, unsigned count,
                        const struct result_violation *wanted)
{
    if (count == 0 || !may_go_on(search))
        return false;
    g_autoptr(result_t) result = run_without(search, first, count, true, NULL);
    const struct result_violation *found = result ? result_gravest_violation(result) : NULL;

    search->tries++;
    search->calls += result ? calls_of(result) : 0;
    if (!found || !g_str_equal(found->requirement, wanted->requirement))
        return false;
    g_ptr_array_remove_range(search->draft->cases, first, count);
    return true;
}

/* Most failures need only the case in which they happen. For the others, delta debugging removes
 * ever shorter sequences of cases. */
static void shrink(struct search *search, const struct result_violation *wanted)
{
    const GPtrArray *cases = search->draft->cases;
    unsigned reached = draft_cases_up_to(search->draft, (unsigned)wanted->line);

    try_without(search, reached, cases->len - reached, wanted);
    try_without(search, 0, MAX(cases->len, 1) - 1, wanted);
    for (unsigned count = cases->len / 2; count > 0 && may_go_on(search);) {
        bool dropped_any = false;

        for (unsigned first = 0; first + count <= cases->len;) {
            if (try_without(search, first, count, wanted))
                dropped_any = true;
            else
                first += count;
        }
        if (count > 1 || !dropped_any)
            count /= 2;
    }
}

/* The first run keeps no journal, which would slow a long scenario down. A hang is not run again,
 * because each try would cost the whole timeout. */
static struct result *run_and_shrink(struct search *search)
{
    const struct session_options *options = session_options(search->session);
    unsigned hangs = session_hangs(search->session);
    struct result *result = run_whole(search, !options->keep && !options->network);

    if (!options->out || !result_is_problem(result))
        return result;
    if (session_hangs(search->session) == hangs) {
        if (result_gravest_violation(result))
            shrink(search, result_gravest_violation(result));
        struct result *again = run_whole(search, false);
        /* If the IUT is not deterministic and now passes, the first failure stands. */
        bool is_repeated = again->verdict == result->verdict;

        result_free(is_repeated ? result : again);
        result = is_repeated ? again : result;
    }
    result->scenario = draft_text(search->draft, 0, 0);
    return result;
}

static struct result *run_draft(struct session *session, const struct test *test,
                                struct draft *draft)
{
    const char *out = session_options(session)->out;
    g_autofree char *base = g_strconcat(test->label ? test->label : test->name, ".srd", NULL);
    g_autofree char *file = out ? g_build_filename(out, base, NULL) : g_strdup(base);
    struct search search = {session, test, draft, .file = file};
    struct result *result = run_and_shrink(&search);

    /* A report names only files that exist. */
    if (!result->scenario) {
        g_free(result->file);
        result->file = g_strdup(GENERATED_FILE);
    }
    return result;
}

static struct generator_target target_of(const struct session *session)
{
    return (struct generator_target){session_identity(session), session_capabilities(session),
                                     session_profile(session),
                                     session_options(session)->network != NULL};
}

struct result *generated_run_sweep(struct session *session, const struct test *test)
{
    struct generator_target target = target_of(session);
    uint64_t seed = play_seed(session_options(session)->seed + test->repetition, test->name);
    g_autoptr(draft_t) draft = sweep_generate(test->sweep, &target, seed);

    return run_draft(session, test, draft);
}

static char *name_of_sample(uint64_t seed)
{
    return g_strdup_printf("explore-%" PRIu64, seed);
}

struct result *generated_run_sample(struct session *session, uint64_t seed)
{
    struct generator_target target = target_of(session);
    g_autofree char *name = name_of_sample(seed);
    g_autoptr(draft_t) draft = sweep_sample(&target, seed);

    return run_draft(session, &(struct test){.name = name}, draft);
}

struct result *generated_lose_sample(uint64_t seed, const GError *cause)
{
    static const char *const no_folders[] = {NULL};
    g_autofree char *name = name_of_sample(seed);
    struct test test = {name,
                        .scenario = scenario_parse(GENERATED_FILE, "wait 0", no_folders, NULL)};
    struct result *result = result_of_error(&test, cause);

    scenario_free(test.scenario);
    return result;
}
