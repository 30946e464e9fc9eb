#include "adapter_check.h"

#include "common/text.h"

#define FIRST_CHECK "1-message"
#define REPEATED_CHECK "2-drop"

/* What in an adapter would have that effect. */
static const char *advice_for(const struct test *test)
{
    static const char *const advice[][2] = {
        {REPEATED_CHECK, "check that the stack's timers run, and on the clock that it reads"},
        {"3-silence", "check that it makes no completions up, and uses the addresses it is given"},
        {"4-reset", "check that 'reset' forgets everything, and releases the ports"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(advice); i++) {
        if (text_is(test->name, advice[i][0]))
            return advice[i][1];
    }
    return "compare its replies and events with spec/adapter.md";
}

/* Every test would fail alike if not even one message gets through, and none would mean anything
 * if the packets went round the network. A message that is delivered twice has got through. */
static bool leaves_nothing_to_test(const struct test *test, const struct result *result)
{
    const struct result_violation *violation = result_gravest_violation(result);

    if (text_is(test->name, FIRST_CHECK))
        return !violation || !text_is(violation->requirement, "SRD-RCV-3");
    return violation && !*violation->requirement;
}

static bool take_failure(const struct test *test, const struct result *result,
                         struct adapter_check *check, GError **error)
{
    const struct result_violation *violation = result_gravest_violation(result);
    g_autoptr(GString) details = g_string_new(NULL);

    g_string_printf(details, "  wanted: %s\n  got: %s", test->scenario->title,
                    violation ? violation->message : result->reason);
    if (violation)
        g_string_append_printf(details,
                               "\n  The cause may be in the stack or in its adapter. "
                               "For the adapter, %s.",
                               advice_for(test));
    if (leaves_nothing_to_test(test, result))
        return fail(error, "the IUT fails a basic check, so nothing is said of its protocol.\n%s",
                    details->str);
    check->failure = g_strconcat("the IUT fails a basic check.\n", details->str, NULL);
    return true;
}

static void check_repetition(struct session *session, const struct test *test,
                             const struct result *first, struct adapter_check *check)
{
    g_autoptr(result_t) second = session_run(session, test);

    if (text_is(second->fingerprint, first->fingerprint))
        g_string_append(check->passed, "ok  The same seed gives the same packets\n");
    else
        check->instability =
            g_strdup("one seed gave two different runs, so a failure may not come again. Does the "
                     "IUT draw on addresses in memory, or keep something over a reset?");
}

static bool check_one(struct session *session, const struct test *test, struct adapter_check *check,
                      GError **error)
{
    g_autoptr(result_t) result = session_run(session, test);

    /* The later checks need a network that the runner controls, which not every run has. */
    if (result->verdict == VERDICT_UNSUPPORTED && !text_is(test->name, FIRST_CHECK)) {
        g_string_append_printf(check->passed, "NOT CHECKED  %s: %s\n", test->scenario->title,
                               result->reason);
        return true;
    }
    if (result->verdict != VERDICT_PASS)
        return take_failure(test, result, check, error);
    g_string_append_printf(check->passed, "ok  %s\n", test->scenario->title);
    if (result->fingerprint && text_is(test->name, REPEATED_CHECK))
        check_repetition(session, test, result, check);
    return true;
}

bool adapter_check_run(struct session *session, const char *folder, struct adapter_check *check,
                       GError **error)
{
    g_autoptr(GPtrArray) suite = suite_new();
    bool is_ok = suite_add_path(suite, folder, folder, error);

    *check = (struct adapter_check){.passed = g_string_new(NULL)};
    for (guint i = 0; is_ok && !check->failure && i < suite->len; i++) {
        struct test *test = suite->pdata[i];

        test->is_unimpaired = true;
        is_ok = check_one(session, test, check, error);
    }
    return is_ok;
}

void adapter_check_clear(struct adapter_check *check)
{
    if (check->passed)
        g_string_free(check->passed, true);
    g_free(check->failure);
    g_free(check->instability);
}
