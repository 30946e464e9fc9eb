#include "status.h"

#include "common/text.h"

enum {
    BYTES_AS_COSTLY_AS_A_CALL = 4096,
};

static void clear_finding(void *pointer)
{
    g_free(((struct finding *)pointer)->message);
}

struct test_status status_new(uint64_t work_limit)
{
    struct test_status status = {
        .findings = g_array_new(false, false, sizeof(struct finding)),
        .work_left = work_limit ? work_limit : UINT64_MAX,
    };

    g_array_set_clear_func(status.findings, clear_finding);
    return status;
}

void status_clear(struct test_status *status)
{
    g_array_unref(status->findings);
    g_clear_error(&status->error);
    g_free(status->circumstance);
}

bool status_add_finding(struct test_status *status, struct finding finding)
{
    const struct requirement *rule = finding.requirement;

    finding.line = status->line;
    status->has_failed |= !rule || rule->is_must;
    for (guint i = 0; i < status->findings->len; i++) {
        if (AT(status->findings, struct finding, i)->requirement == rule) {
            g_free(finding.message);
            return false;
        }
    }
    g_array_append_val(status->findings, finding);
    return true;
}

void status_set_circumstance(struct test_status *status, char *sentence)
{
    g_free(status->circumstance);
    status->circumstance = sentence;
}

bool status_count_work(struct test_status *status, uint64_t bytes)
{
    status->work_left -= MIN(status->work_left, 1 + bytes / BYTES_AS_COSTLY_AS_A_CALL);
    if (status->work_left == 0 && !status_is_stopped(status))
        fail_as(&status->error, ERROR_UNSUPPORTED, "it takes more work than it may");
    return !status_is_stopped(status);
}
