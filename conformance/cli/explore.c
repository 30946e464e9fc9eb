#include "test_run.h"

#include "common/text.h"
#include "progress.h"
#include "runner/session/generated.h"

enum {
    DEFAULT_SEEDS = 100,
    /* It stops after this many new problems, because more would mostly repeat them. */
    MAX_PROBLEMS = 10,
    MAX_LISTED = 1000, /* counting known deviations and unsupported seeds too */
};

struct search {
    struct test_run *test_run;
    uint64_t first;
    GError **error;
    unsigned problems;
};

static json_t *run_seed(void *context, struct session *session, uint64_t index)
{
    const struct search *search = context;

    return result_into_json(generated_run_sample(session, search->first + index));
}

static json_t *lose_seed(void *context, uint64_t index, const GError *cause)
{
    const struct search *search = context;

    return result_into_json(generated_lose_sample(search->first + index, cause));
}

static bool take_result(void *context, json_t *json, uint64_t index)
{
    struct result *result = result_from_json(json);
    struct search *search = context;
    struct test_run *test_run = search->test_run;

    if (result->verdict == VERDICT_PASS) {
        test_run_count_pass(test_run);
        result_free(result);
        return true;
    }
    test_run->seed = search->first + index;
    if (!test_run_record(test_run, result, "explore --seeds 1", true, search->error))
        return false;
    search->problems += result_is_problem(result) && result->deviation != DEVIATION_EXPECTED;
    if (search->problems < MAX_PROBLEMS && test_run->report->tests->len < MAX_LISTED)
        return true;
    test_run_stop(test_run, CUT_BY_PROBLEMS);
    progress_clear();
    printf("Stopping after %u seeds that did not pass.\n", test_run->report->tests->len);
    return false;
}

static int explore_all(const struct run_options *run_options, uint64_t first, uint64_t count,
                       GError **error)
{
    struct search search = {test_run_open(run_options, error), first, .error = error};
    struct worker_pool_work work = {count, run_seed, take_result, lose_seed, &search};

    if (search.test_run)
        test_run_work(search.test_run, &work, error);
    return test_run_close(search.test_run, error);
}

int command_explore(char ***words, GError **error)
{
    struct run_options run_options = {0};
    g_autofree char *seeds = NULL;
    g_autofree GOptionEntry *shared = run_options_entries(&run_options, OPTION_RUN_ONLY);
    const GOptionEntry own[] = {
        {"seeds", 0, 0, G_OPTION_ARG_FILENAME, &seeds,
         "How many, counting from --seed (default: 100)", "N"},
        {0},
    };
    uint64_t first = 1;
    uint64_t count = DEFAULT_SEEDS;
    int status = NO_VERDICT;

    if (cli_parse(words, "",
                  "Runs random networks and random samples of the sweeps. A failure is shrunk, and "
                  "saved as a scenario in --out (default: out).",
                  (const GOptionEntry *[]){shared, own, NULL}, error) &&
        (!(*words)[1] || fail(error, "'explore' takes no arguments")) &&
        (!run_options.seed || units_count(run_options.seed, SRDLAB_NEVER, &first, error)) &&
        (!seeds || units_count(seeds, SRDLAB_NEVER, &count, error)) &&
        (count > 0 || fail(error, "--seeds is at least 1"))) {
        run_options.out = run_options.out ? run_options.out : g_strdup("out");
        status = explore_all(&run_options, first, count, error);
    }
    cli_clear(shared);
    return status;
}
