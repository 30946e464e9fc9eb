/* Runs the tests of a suite, and records their results. */
#include "test_run.h"

#include "common/text.h"

#include <inttypes.h>

struct suite_run {
    struct test_run *test_run;
    const GPtrArray *suite;
    uint64_t first_seed;
    uint64_t count; /* of tests times seeds */
    GError **error;
};

static json_t *run_test(void *context, struct session *session, uint64_t index)
{
    const struct suite_run *run = context;
    struct test test = *(const struct test *)run->suite->pdata[index % run->suite->len];

    test.repetition = index / run->suite->len;
    g_autofree char *label =
        g_strdup_printf("%s/seed-%" PRIu64, test.name, run->first_seed + test.repetition);

    test.label = run->count > run->suite->len ? label : NULL;
    return result_into_json(session_run(session, &test));
}

static bool take_result(void *context, json_t *json, uint64_t index)
{
    struct result *result = result_from_json(json);
    const struct suite_run *run = context;
    const struct run_options *run_options = run->test_run->run_options;
    const struct test *test = run->suite->pdata[index % run->suite->len];

    run->test_run->seed = run->first_seed + index / run->suite->len;
    if (!test_run_record(run->test_run, result, test->selection,
                         run_options->verbose || run->count <= 2, run->error))
        return false;
    test_run_show_progress(index + 1, run->count);
    return !run_options->fail_fast || result->verdict != VERDICT_FAIL || result->deviation;
}

static bool select_profile_and_shard(GPtrArray *suite, const struct test_run *test_run,
                                     GError **error)
{
    const struct run_options *run_options = test_run->run_options;
    const char *profile = profile_names[session_profile(test_run->session)];

    for (guint i = suite->len; i-- > 0;) {
        const struct test *test = suite->pdata[i];

        if (test->profile && !text_is(test->profile, profile))
            g_ptr_array_remove_index(suite, i);
    }
    if (suite->len == 0)
        return fail(error, "none of those tests is of the profile '%s'; see 'srdlab list'",
                    profile);
    for (guint i = suite->len; run_options->shards > 0 && i-- > 0;) {
        if (i % run_options->shards != run_options->shard - 1)
            g_ptr_array_remove_index(suite, i);
    }
    return suite->len > 0 || fail(error, "shard %" PRIu64 "/%" PRIu64 " has no test",
                                  run_options->shard, run_options->shards);
}

int test_run_suite(const struct run_options *run_options, GPtrArray *suite, GError **error)
{
    struct suite_run run = {test_run_open(run_options, error), suite, .error = error};

    if (run.test_run && select_profile_and_shard(suite, run.test_run, error)) {
        run.first_seed = run.test_run->seed;
        run.count = suite->len * MAX(run_options->seeds, 1);
        worker_pool_run(run.test_run->session, (unsigned)MIN(run.test_run->jobs, run.count),
                        &(struct worker_pool_work){run.count, run_test, take_result, &run}, error);
    }
    return test_run_close(run.test_run, error);
}
