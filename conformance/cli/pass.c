/* One pass over a suite. */
#include "cli/sitting.h"

#include "base/text.h"
#include "report/report.h"

#include <inttypes.h>

struct pass {
    struct sitting *sitting;
    const GPtrArray *suite;
    GError **error;
};

static json_t *run_test(void *context, struct session *session, uint64_t index)
{
    return session_run(session, ((const struct pass *)context)->suite->pdata[index]);
}

static bool take_result(void *context, json_t *result, uint64_t index)
{
    const struct pass *pass = context;
    const struct trial *trial = pass->sitting->trial;
    const struct test *test = pass->suite->pdata[index];

    if (!sitting_record(pass->sitting, result, test->selection,
                        trial->verbose || pass->suite->len <= 2, pass->error))
        return false;
    sitting_show_progress(index + 1, pass->suite->len);
    return !trial->fail_fast || !result_is(result, "fail") || *json_text_of(result, "deviation");
}

static bool keep_own_tests(GPtrArray *suite, const struct sitting *sitting, GError **error)
{
    const struct trial *trial = sitting->trial;
    const char *profile = profile_names[session_profile(sitting->session)];

    for (guint i = suite->len; i-- > 0;) {
        const struct test *test = suite->pdata[i];

        if (test->profile && !text_is(test->profile, profile))
            g_ptr_array_remove_index(suite, i);
    }
    if (suite->len == 0)
        return fail(error, "none of those tests is of the profile '%s'; see 'srdlab list'",
                    profile);
    for (guint i = suite->len; trial->shards > 0 && i-- > 0;) {
        if (i % trial->shards != trial->shard - 1)
            g_ptr_array_remove_index(suite, i);
    }
    return suite->len > 0 ||
           fail(error, "shard %" PRIu64 "/%" PRIu64 " has no test", trial->shard, trial->shards);
}

int trial_run(const struct trial *trial, GPtrArray *suite, GError **error)
{
    struct pass pass = {sitting_open(trial, error), suite, error};

    if (pass.sitting && keep_own_tests(suite, pass.sitting, error))
        crew_run(pass.sitting->session, (unsigned)MIN(pass.sitting->jobs, suite->len),
                 &(struct crew_work){suite->len, run_test, take_result, &pass}, error);
    return sitting_close(pass.sitting, error);
}
