#include "attempts.h"

#include "common/text.h"
#include "runner/testbed/real_time.h"

enum {
    MAX_ATTEMPTS = 6,
    STRICT_ATTEMPTS = 2,
    FAILURES_TO_CONFIRM = 3,
};

bool attempts_should_widen_slack(const struct attempts *attempts)
{
    return attempts->count - attempts->undisturbed_failures >= STRICT_ATTEMPTS;
}

/* Whether timing cannot explain the failure: the adapter broke, or the monitor found a violation
 * that follows from the contents of the IUT's own output. */
static bool is_certain(const struct testbed *testbed)
{
    const struct rules *rules = testbed->scenario->protocol->rules;

    if (testbed->status.dead_host)
        return true;
    for (guint i = 0; i < testbed->status.findings->len; i++) {
        const struct finding *finding = AT(testbed->status.findings, struct finding, i);

        if (finding->is_from_monitor &&
            text_index(finding->requirement->id, rules->independent_of_timing) >= 0)
            return true;
    }
    return false;
}

static void record_attempt(struct attempts *attempts, const struct result *result,
                           const char *disturbance)
{
    const struct result_violation *gravest = result_gravest_violation(result);

    if (!attempts->inconclusive)
        attempts->inconclusive = g_ptr_array_new_with_free_func(attempt_free);
    g_ptr_array_add(attempts->inconclusive,
                    SCHEMA_NEW(attempt, result->verdict,
                               g_strdup(gravest ? gravest->requirement : NULL),
                               g_strdup(gravest ? gravest->message : NULL), g_strdup(disturbance)));
}

static void give_up(const struct attempts *attempts, struct result *result)
{
    const char *disturbance = NULL;

    for (guint i = attempts->inconclusive->len; !disturbance && i-- > 0;)
        disturbance = ((const struct attempt *)attempts->inconclusive->pdata[i])->disturbance;
    result->verdict = VERDICT_ERROR;
    g_free(result->reason);
    result->reason = g_strdup_printf("%u of %u attempts were disturbed, and none passed: %s",
                                     attempts->count - attempts->undisturbed_failures,
                                     attempts->count, disturbance);
    g_ptr_array_set_size(result->violations, 0);
}

bool attempts_conclude(struct attempts *attempts, struct result *result,
                       const struct testbed *testbed)
{
    bool has_failed = result->verdict == VERDICT_FAIL || result->verdict == VERDICT_WARN;
    bool is_inconclusive =
        has_failed ? !is_certain(testbed) : result->verdict == VERDICT_UNSUPPORTED;
    g_autofree char *disturbance =
        is_inconclusive && testbed->clock.now > 0 ? real_time_disturbance(testbed->backend) : NULL;

    attempts->count++;
    attempts->undisturbed_failures += has_failed && !disturbance;
    is_inconclusive &=
        disturbance || (has_failed && attempts->undisturbed_failures < FAILURES_TO_CONFIRM);
    if (is_inconclusive)
        record_attempt(attempts, result, disturbance);
    if (is_inconclusive && attempts->count < MAX_ATTEMPTS)
        return false;
    if (is_inconclusive && has_failed)
        give_up(attempts, result);
    result->slack_ns = testbed->recorder->slack;
    result->attempts = g_steal_pointer(&attempts->inconclusive);
    return true;
}
