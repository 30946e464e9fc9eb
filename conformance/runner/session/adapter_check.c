#include "adapter_check.h"

#include "common/text.h"

static const char *advice_for(const struct test *test)
{
    static const char *const advice[][2] = {
        {"1-message", "Compare its replies and events with spec/adapter.md."},
        {"2-drop", "Do the stack's timers run, and on the clock that it reads?"},
        {"3-silence",
         "Does it make completions up? Without any, declare \"completions\":\"none\"."},
        {"4-reset", "Does 'reset' forget everything, and release the ports?"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(advice); i++) {
        if (text_is(test->name, advice[i][0]))
            return advice[i][1];
    }
    return "";
}

static bool check_one(struct session *session, const struct test *test, struct adapter_check *check,
                      GError **error)
{
    g_autoptr(result_t) first = session_run(session, test);
    const struct result_violation *violation = result_first_violation(first);

    /* The later checks need a network that the runner controls, which not every run has. */
    if (first->verdict == VERDICT_UNSUPPORTED && !text_is(test->name, "1-message")) {
        g_string_append_printf(check->passed, "NOT CHECKED  %s: %s\n", test->scenario->title,
                               first->reason);
        return true;
    }
    if (first->verdict != VERDICT_PASS)
        return fail(error,
                    "the adapter fails its check, so nothing is said of its protocol.\n"
                    "  wanted: %s\n  got: %s\n  %s",
                    test->scenario->title, violation ? violation->message : first->reason,
                    advice_for(test));
    g_string_append_printf(check->passed, "ok  %s\n", test->scenario->title);
    if (!first->fingerprint || !text_is(test->name, "2-drop"))
        return true;
    g_autoptr(result_t) second = session_run(session, test);

    if (text_is(second->fingerprint, first->fingerprint))
        g_string_append(check->passed, "ok  The same seed gives the same packets\n");
    else
        check->instability =
            g_strdup("one seed gave two different runs, so a failure may not come again. Does the "
                     "IUT draw on addresses in memory, or keep something over a reset?");
    return true;
}

bool adapter_check_run(struct session *session, const char *folder, struct adapter_check *check,
                       GError **error)
{
    g_autoptr(GPtrArray) suite = suite_new();
    bool is_ok = suite_add_path(suite, folder, folder, error);

    *check = (struct adapter_check){g_string_new(NULL), NULL};
    for (guint i = 0; is_ok && i < suite->len; i++)
        is_ok = check_one(session, suite->pdata[i], check, error);
    return is_ok;
}

void adapter_check_clear(struct adapter_check *check)
{
    if (check->passed)
        g_string_free(check->passed, true);
    g_free(check->instability);
}
