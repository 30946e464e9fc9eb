#include "result_builder.h"

#include "common/text.h"

#include <inttypes.h>

static struct result *result_new(const struct test *test)
{
    return SCHEMA_NEW(result, .name = g_strdup(test->label ? test->label : test->name),
                      .verdict = VERDICT_PASS, .title = g_strdup(test->scenario->title),
                      .file = g_strdup(test->scenario->file),
                      .requirements = suite_requirement_ids(test),
                      .violations = g_ptr_array_new_with_free_func(result_violation_free),
                      .checked = g_new0(uint64_t, requirements_all()->len), .virtual_ns = NEVER,
                      .slack_ns = NEVER, .skipped_steps = NEVER);
}

static void add_finding(struct result *result, const struct finding *finding)
{
    const struct requirement *rule = finding->requirement;
    bool is_must = !rule || rule->is_must;
    struct result_violation *violation = SCHEMA_NEW(
        result_violation, .requirement = g_strdup(rule ? rule->id : ""),
        .level = is_must ? LEVEL_MUST : LEVEL_SHOULD, .text = g_strdup(rule ? rule->text : ""),
        .message = result_text(finding->message),
        .host = g_strdup(finding->host ? finding->host->name : ""), .time_ns = finding->time,
        .frame = finding->frame, .line = finding->line);

    if (finding->is_statistical)
        violation->statistic = g_strdup(finding->subject ? finding->subject : "other");
    g_ptr_array_add(result->violations, violation);
    if (result->verdict != VERDICT_FAIL)
        result->verdict = is_must ? VERDICT_FAIL : VERDICT_WARN;
}

/* `where` gives the host, time and line. */
static void add_error(struct result *result, const GError *error, struct finding where)
{
    if (error->code == ERROR_IUT_BROKE || error->code == ERROR_IUT_HUNG) {
        where.requirement = requirements_find("SRD-IUT-1");
        where.message = error->message;
        add_finding(result, &where);
    } else if (result->verdict != VERDICT_FAIL) {
        result->verdict = error->code == ERROR_INPUT ? VERDICT_ERROR : VERDICT_UNSUPPORTED;
        result->reason = result_text(error->message);
    }
}

struct result *result_of_error(const struct test *test, const GError *error)
{
    struct result *result = result_new(test);

    add_error(result, error, (struct finding){0});
    return result;
}

/* Returns whether the test checked anything beyond the timers and the adapter, which every test
 * checks just by starting the IUT. */
static bool add_checks(struct result *result, const struct script *script)
{
    const GPtrArray *all = requirements_all();
    const struct requirement *timers = requirements_find("SRD-TIME-1");
    const struct requirement *adapter = requirements_find("SRD-IUT-1");
    bool any = g_hash_table_size(script->checks) > 0;

    for (guint i = 0; i < all->len; i++) {
        const struct requirement *rule = all->pdata[i];
        const uint64_t *expected = g_hash_table_lookup(script->checks, rule);
        uint64_t count = check_log_count(script->testbed->recorder->check_log, rule).checked +
                         (expected ? *expected : 0);

        if (rule == adapter)
            count += script->testbed->recorder->calls;
        any |= count > 0 && rule != timers && rule != adapter;
        result->checked[i] = count;
    }
    return any;
}

static struct traffic *describe_traffic(const struct testbed *testbed)
{
    const struct fabric_counts *counts = fabric_counts(testbed->fabric);
    const struct backend *backend = testbed->backend;
    struct traffic *traffic =
        SCHEMA_NEW(traffic, .latency_ns = g_array_new(false, false, sizeof(uint64_t)),
                   .paths = g_array_new(false, false, sizeof(uint64_t)), .dropped = counts->dropped,
                   .duplicated = counts->duplicated, .corrupted = counts->corrupted,
                   .reordered = counts->reordered, .marked = NEVER);
    uint64_t percentiles[LATENCY_PERCENTILES];

    if (statistics_latencies(&testbed->recorder->statistics, percentiles))
        g_array_append_vals(traffic->latency_ns, percentiles, LATENCY_PERCENTILES);
    g_array_append_vals(traffic->paths, counts->forward, testbed->scenario->paths);
    if (backend->kernel_counts) {
        traffic->netem = SCHEMA_NEW(netem_totals, backend->kernel_counts->passed,
                                    backend->kernel_counts->dropped);
    } else if (backend->sees_packets) {
        traffic->marked = counts->marked;
        traffic->drops = drops_sorted(testbed->recorder->statistics.drops);
    }
    return traffic;
}

static void add_circumstance(struct result *result, const char *circumstance)
{
    if (!circumstance || result->verdict != VERDICT_FAIL)
        return;
    struct result_violation *last = result->violations->pdata[result->violations->len - 1];
    g_autofree char *message = last->message;

    last->message = g_strjoin("\n", message, circumstance, NULL);
}

/* A thread may have died while its process lives. A supervised program is started for each test, so
 * whatever it wrote is about this one. */
static void add_standard_errors(struct result *result, const struct testbed *testbed)
{
    for (unsigned i = 0; result->verdict == VERDICT_FAIL && i < testbed->scenario->hosts; i++) {
        const struct host *host = &testbed->hosts[i];

        if (!host->iut || iut_identity(host->iut)->host != IUT_SUPERVISED)
            continue;
        g_autofree char *tail = iut_stderr_tail(host->iut);
        g_autofree char *text =
            tail ? g_strdup_printf("Host %s's standard error ends with:\n%s", host->name, tail)
                 : NULL;

        add_circumstance(result, text);
    }
}

struct result *result_of_play(const struct test *test, const struct script *script)
{
    const struct testbed *testbed = script->testbed;
    struct result *result = result_new(test);
    g_autoptr(GError) nothing_checked = NULL;

    result->virtual_ns = testbed->clock.now;
    if (script->skipped_steps > 0)
        result->skipped_steps = script->skipped_steps;
    if (testbed->options.profile == PROFILE_SERVICE && !testbed->backend->is_real_time)
        result->fingerprint = g_strdup_printf("%016" PRIx64, testbed->recorder->fingerprint);
    if (testbed->scenario->has_network)
        result->traffic = describe_traffic(testbed);
    for (guint i = 0; i < testbed->status.findings->len; i++)
        add_finding(result, AT(testbed->status.findings, struct finding, i));
    if (!add_checks(result, script))
        fail(&nothing_checked, "%s: the scenario put nothing to the test", test->scenario->file);
    if (testbed->status.error || nothing_checked)
        add_error(result, testbed->status.error ? testbed->status.error : nothing_checked,
                  (struct finding){.host = testbed->status.dead_host,
                                   .time = testbed->clock.now,
                                   .line = testbed->status.line});
    add_circumstance(result, testbed->status.circumstance);
    if (!testbed->status.dead_host)
        add_standard_errors(result, testbed);
    return result;
}
