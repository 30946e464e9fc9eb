/* Runs the tests of a suite, and records their results. */
#include "test_run.h"

#include "common/text.h"
#include "report/formats/deviations.h"
#include "runner/session/result_builder.h"

#include <inttypes.h>

struct suite_run {
    struct test_run *test_run;
    const GPtrArray *suite;
    uint64_t first_seed;
    uint64_t count; /* of tests times seeds */
    GError **error;
};

/* The caller frees its label. */
static struct test test_at(const struct suite_run *run, uint64_t index, char **label)
{
    struct test test = *(const struct test *)run->suite->pdata[index % run->suite->len];

    test.repetition = index / run->suite->len;
    *label = g_strdup_printf("%s/seed-%" PRIu64, test.name, run->first_seed + test.repetition);
    test.label = run->count > run->suite->len ? *label : NULL;
    return test;
}

static json_t *run_test(void *context, struct session *session, uint64_t index)
{
    g_autofree char *label = NULL;
    struct test test = test_at(context, index, &label);

    return result_into_json(session_run(session, &test));
}

static json_t *lose_test(void *context, uint64_t index, const GError *cause)
{
    g_autofree char *label = NULL;
    struct test test = test_at(context, index, &label);

    return result_into_json(result_of_error(&test, cause));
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
    if (!run_options->fail_fast || result->verdict != VERDICT_FAIL || result->deviation)
        return true;
    test_run_stop(run->test_run, CUT_BY_FAIL_FAST);
    return false;
}

static bool is_of_profile(const struct test *test, const struct test_run *test_run)
{
    return !test->profile || text_is(test->profile, test_run->report->run->profile);
}

static bool is_of_shard(guint index, const struct run_options *run_options)
{
    return run_options->shards == 0 || index % run_options->shards == run_options->shard - 1;
}

/* Tests of another profile do not count as left out, because no run of this one has them. */
static struct test_selection *describe_selection(const struct test_run *test_run,
                                                 const GPtrArray *suite, const GPtrArray *left_out)
{
    g_autoptr(GHashTable) filters = test_selection_new_set();
    g_autoptr(GHashTable) names = test_selection_new_set();

    test_selection_add_all(filters, test_run->run_options->filters);
    for (guint i = 0; left_out && i < left_out->len; i++) {
        const struct test *test = left_out->pdata[i];

        if (is_of_profile(test, test_run))
            g_hash_table_add(names, result_text(test->name));
    }
    for (guint i = 0; i < suite->len; i++) {
        const struct test *test = suite->pdata[i];

        if (!is_of_shard(i, test_run->run_options))
            g_hash_table_add(names, result_text(test->name));
    }
    return test_selection_new(filters, names);
}

static bool select_profile(GPtrArray *suite, const struct test_run *test_run, GError **error)
{
    for (guint i = suite->len; i-- > 0;) {
        if (!is_of_profile(suite->pdata[i], test_run))
            g_ptr_array_remove_index(suite, i);
    }
    return suite->len > 0 ||
           fail(error, "none of those tests is of the profile '%s'; see 'srdlab list'",
                test_run->report->run->profile);
}

static bool select_shard(GPtrArray *suite, const struct run_options *run_options, GError **error)
{
    for (guint i = suite->len; i-- > 0;) {
        if (!is_of_shard(i, run_options))
            g_ptr_array_remove_index(suite, i);
    }
    return suite->len > 0 || fail(error, "shard %" PRIu64 "/%" PRIu64 " has no test",
                                  run_options->shard, run_options->shards);
}

/* Refuses now a report that would be too large to write, or to read again. */
static bool check_size(const GPtrArray *suite, const struct run_options *run_options,
                       GError **error)
{
    return !run_options->out || suite->len * run_options->seeds <= SUITE_MAX_TESTS ||
           fail(error,
                "%u tests with %" PRIu64 " seeds each are more than the %d results that a report "
                "holds; take fewer, or use --shard",
                suite->len, run_options->seeds, SUITE_MAX_TESTS);
}

static void add_names(GPtrArray *names, const GPtrArray *suite)
{
    for (guint i = 0; suite && i < suite->len; i++)
        g_ptr_array_add(names, ((const struct test *)suite->pdata[i])->name);
}

static void check_deviations(const GPtrArray *deviations, const GPtrArray *suite,
                             const GPtrArray *left_out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

    add_names(names, suite);
    add_names(names, left_out);
    deviations_check_names(deviations, names, warnings);
    cli_warn_all(warnings);
}

static int run_suite(const struct run_options *run_options, GPtrArray *suite,
                     const GPtrArray *left_out, GError **error)
{
    struct suite_run run = {test_run_open(run_options, error), suite, .error = error};

    /* Only a full run of the shipped suite knows every test. */
    if (run.test_run && run.test_run->deviations && text_is(run_options->depth, "full"))
        check_deviations(run.test_run->deviations, suite, left_out);
    if (!run.test_run || !select_profile(suite, run.test_run, error))
        return test_run_close(run.test_run, error);
    run.test_run->report->selection = describe_selection(run.test_run, suite, left_out);
    if (select_shard(suite, run_options, error) && check_size(suite, run_options, error)) {
        run.first_seed = run.test_run->seed;
        run.count = suite->len * MAX(run_options->seeds, 1);
        test_run_work(run.test_run,
                      &(struct worker_pool_work){run.count, run_test, take_result, lose_test, &run},
                      error);
    }
    return test_run_close(run.test_run, error);
}

static bool is_all_roce(const GPtrArray *suite)
{
    for (guint i = 0; i < suite->len; i++) {
        if (((const struct test *)suite->pdata[i])->scenario->protocol->profile != PROFILE_ROCE)
            return false;
    }
    return true;
}

int test_run_suite(const struct run_options *run_options, GPtrArray *suite,
                   const GPtrArray *left_out, GError **error)
{
    struct run_options options = *run_options;

    /* Where no IUT is given, the tests choose the default one. */
    if (!options.profile && !options.iut && !options.plugin && !options.listen &&
        is_all_roce(suite))
        options.profile = "roce";
    return run_suite(&options, suite, left_out, error);
}
