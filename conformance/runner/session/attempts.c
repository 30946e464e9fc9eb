#include "attempts.h"

#include "common/text.h"
#include "runner/testbed/real_time.h"

enum {
    MAX_ATTEMPTS = 6,
    STRICT_ATTEMPTS = 2,
    FAILURES_TO_CONVICT = 3,
};

bool attempts_should_widen_slack(const struct attempts *attempts)
{
    return attempts->count - attempts->clean_failures >= STRICT_ATTEMPTS;
}

/* When the monitor cites one of these, it has two things in hand that the IUT itself said. */
static bool is_certain(const struct testbed *testbed)
{
    static const char *const timeless[] = {
        "SRD-PKT-1", "SRD-PKT-2", "SRD-PKT-4", "SRD-EXT-6",  "SRD-CTX-2",
        "SRD-SEQ-5", "SRD-ACK-2", "SRD-ACK-3", "SRD-TIME-1", NULL,
    };

    if (testbed->status.broken)
        return true;
    for (guint i = 0; i < testbed->status.findings->len; i++) {
        const struct finding *finding = AT(testbed->status.findings, struct finding, i);

        if (finding->is_from_monitor && text_index(finding->requirement->id, timeless) >= 0)
            return true;
    }
    return false;
}

static void note_setback(struct attempts *attempts, const struct result *result,
                         const char *disturbance)
{
    const struct result_violation *first = result_first_violation(result);

    if (!attempts->setbacks)
        attempts->setbacks = g_ptr_array_new_with_free_func(attempt_free);
    g_ptr_array_add(attempts->setbacks,
                    SCHEMA_NEW(attempt, result->verdict,
                               g_strdup(first ? first->requirement : NULL),
                               g_strdup(first ? first->message : NULL), g_strdup(disturbance)));
}

static void give_up(const struct attempts *attempts, struct result *result)
{
    const char *disturbance = NULL;

    for (guint i = attempts->setbacks->len; !disturbance && i-- > 0;)
        disturbance = ((const struct attempt *)attempts->setbacks->pdata[i])->disturbance;
    result->verdict = VERDICT_ERROR;
    g_free(result->reason);
    result->reason =
        g_strdup_printf("%u of %u attempts were disturbed, and none passed: %s",
                        attempts->count - attempts->clean_failures, attempts->count, disturbance);
    g_ptr_array_set_size(result->violations, 0);
}

bool attempts_settle(struct attempts *attempts, struct result *result,
                     const struct testbed *testbed)
{
    bool has_failed = result->verdict == VERDICT_FAIL || result->verdict == VERDICT_WARN;
    bool is_open = has_failed ? !is_certain(testbed) : result->verdict == VERDICT_UNSUPPORTED;
    g_autofree char *disturbance =
        is_open && testbed->clock.now > 0 ? real_time_disturbance(testbed->backend) : NULL;

    attempts->count++;
    attempts->clean_failures += has_failed && !disturbance;
    is_open &= disturbance || (has_failed && attempts->clean_failures < FAILURES_TO_CONVICT);
    if (is_open)
        note_setback(attempts, result, disturbance);
    if (is_open && attempts->count < MAX_ATTEMPTS)
        return false;
    if (is_open && has_failed)
        give_up(attempts, result);
    result->slack_ns = testbed->recorder->slack;
    result->attempts = g_steal_pointer(&attempts->setbacks);
    return true;
}
