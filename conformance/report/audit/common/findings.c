#include "findings.h"

#include "common/text.h"

enum {
    VIOLATIONS_LISTED = 100, /* of each rule */
};

static void clear_violation(void *violation)
{
    g_free(((struct listed_violation *)violation)->message);
}

static void clear_result(void *result)
{
    g_array_unref(((struct rule_result *)result)->violations);
}

struct findings *findings_new(void)
{
    struct findings *findings = g_new0(struct findings, 1);

    findings->rules = g_array_new(false, false, sizeof(struct rule_result));
    g_array_set_clear_func(findings->rules, clear_result);
    return findings;
}

void findings_free(struct findings *findings)
{
    g_array_unref(findings->rules);
    g_free(findings);
}

static guint index_of(const struct findings *findings, const struct requirement *rule)
{
    guint index = 0;

    while (AT(findings->rules, struct rule_result, index)->rule != rule)
        index++;
    return index;
}

void findings_add_rules(struct findings *findings, const GPtrArray *requirements)
{
    for (guint i = 0; i < requirements->len; i++) {
        struct rule_result result = {.rule = requirements->pdata[i]};

        result.violations = g_array_new(false, false, sizeof(struct listed_violation));
        g_array_set_clear_func(result.violations, clear_violation);
        g_array_append_val(findings->rules, result);
    }
}

void findings_remove_rules(struct findings *findings, const GPtrArray *requirements)
{
    g_array_remove_range(findings->rules, index_of(findings, requirements->pdata[0]),
                         requirements->len);
}

void findings_add(struct findings *findings, const struct violation *violation,
                  struct listed_violation listed)
{
    struct rule_result *result =
        AT(findings->rules, struct rule_result, index_of(findings, violation->requirement));

    findings->rules_broken += result->broken == 0;
    findings->breaks_a_must |= result->rule->is_must;
    if (result->broken++ >= VIOLATIONS_LISTED)
        return;
    listed.time = violation->time;
    listed.message = g_strdup(violation->message);
    g_array_append_val(result->violations, listed);
}

void findings_count(struct findings *findings, const struct check_log *log)
{
    for (guint i = 0; i < findings->rules->len; i++) {
        struct rule_result *result = AT(findings->rules, struct rule_result, i);
        uint64_t checked = check_log_count(log, result->rule).checked;

        result->checked += checked;
        findings->rules_checked += checked > 0;
    }
}
