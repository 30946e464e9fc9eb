#include "attempts.h"

#include "common/text.h"
#include "result.h"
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

static void note_setback(struct attempts *attempts, const json_t *result, const char *disturbance)
{
    const json_t *first = json_array_get(json_object_get(result, "violations"), 0);

    if (!attempts->setbacks)
        attempts->setbacks = json_array();
    json_array_append_new(attempts->setbacks,
                          json_pack("{sO sO* sO* ss*}", "verdict",
                                    json_object_get(result, "verdict"), "requirement",
                                    json_object_get(first, "requirement"), "message",
                                    json_object_get(first, "message"), "disturbance", disturbance));
}

static void give_up(const struct attempts *attempts, json_t *result)
{
    const char *disturbance = NULL;

    for (size_t i = 0; i < json_array_size(attempts->setbacks); i++) {
        const json_t *text = json_object_get(json_array_get(attempts->setbacks, i), "disturbance");

        disturbance = text ? json_string_value(text) : disturbance;
    }
    json_object_set_new(result, "verdict", json_string("error"));
    json_object_set_new(result, "reason",
                        json_sprintf("%u of %u attempts were disturbed, and none passed: %s",
                                     attempts->count - attempts->clean_failures, attempts->count,
                                     disturbance));
    json_array_clear(json_object_get(result, "violations"));
}

bool attempts_settle(struct attempts *attempts, json_t *result, const struct testbed *testbed)
{
    bool has_failed = result_is(result, "fail") || result_is(result, "warn");
    bool is_open = has_failed ? !is_certain(testbed) : result_is(result, "unsupported");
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
    json_object_set_new(result, "slack_ns", json_count(testbed->recorder->slack));
    if (attempts->setbacks)
        json_object_set_new(result, "setbacks", g_steal_pointer(&attempts->setbacks));
    return true;
}
