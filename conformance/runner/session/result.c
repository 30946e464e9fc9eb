#include "result.h"

#include "common/json.h"
#include "common/text.h"

#include <inttypes.h>

bool result_is(const json_t *result, const char *verdict)
{
    return text_is(json_string_value(json_object_get(result, "verdict")), verdict);
}

static json_t *result_new(const struct test *test)
{
    const struct scenario *scenario = test->scenario;

    return json_pack("{ss ss ss ss so s[] s{}}", "name", test->name, "verdict", "pass", "title",
                     scenario->title, "file", scenario->file, "requirements",
                     suite_requirement_ids(test), "violations", "checked");
}

static void set_verdict(json_t *result, const char *verdict)
{
    json_object_set_new(result, "verdict", json_string(verdict));
}

static void add_finding(json_t *result, const struct finding *finding)
{
    const struct requirement *rule = finding->requirement;
    bool is_must = !rule || rule->is_must;
    json_t *violation =
        json_pack("{ss? ss ss? so ss? sI sI si}", "requirement", rule ? rule->id : NULL, "level",
                  is_must ? "MUST" : "SHOULD", "text", rule ? rule->text : NULL, "message",
                  protocol_text(finding->message), "host",
                  finding->host ? finding->host->name : NULL, "time_ns", (json_int_t)finding->time,
                  "frame", (json_int_t)finding->frame, "line", finding->line);

    json_array_append_new(json_object_get(result, "violations"), violation);
    if (!result_is(result, "fail"))
        set_verdict(result, is_must ? "fail" : "warn");
}

/* `where` gives the host, time and line. */
static void add_error(json_t *result, const GError *error, struct finding where)
{
    if (error->code == ERROR_IUT_BROKE || error->code == ERROR_IUT_HUNG) {
        where.requirement = requirements_find("SRD-IUT-1");
        where.message = error->message;
        add_finding(result, &where);
    } else if (!result_is(result, "fail")) {
        set_verdict(result, error->code == ERROR_UNSUPPORTED ? "unsupported" : "error");
        json_object_set_new(result, "reason", protocol_text(error->message));
    }
}

json_t *result_of_error(const struct test *test, const GError *error)
{
    json_t *result = result_new(test);

    add_error(result, error, (struct finding){0});
    return result;
}

/* Gives whether anything was put to the test but the timers and the adapter, which every start
 * tests. */
static bool add_checks(json_t *result, const struct script *script)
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

        if (count == 0)
            continue;
        any |= rule != timers && rule != adapter;
        json_object_set_new(json_object_get(result, "checked"), rule->id,
                            json_integer((json_int_t)count));
    }
    return any;
}

static json_t *describe_traffic(const struct testbed *testbed)
{
    const struct fabric_counts *counts = fabric_counts(testbed->fabric);
    json_t *paths = json_array();
    json_t *netem = NULL;
    json_t *latencies = json_array();
    uint64_t percentiles[LATENCY_PERCENTILES];

    if (statistics_latencies(&testbed->recorder->statistics, percentiles)) {
        for (size_t i = 0; i < LATENCY_PERCENTILES; i++)
            json_array_append_new(latencies, json_count(percentiles[i]));
    }

    for (unsigned i = 0; i < testbed->scenario->paths; i++)
        json_array_append_new(paths, json_count(counts->forward[i]));
    if (testbed->backend->kernel_counts)
        netem = json_pack("{so so}", "passed", json_count(testbed->backend->kernel_counts->passed),
                          "dropped", json_count(testbed->backend->kernel_counts->dropped));
    return json_pack("{so so so so so so so*}", "latency_ns", latencies, "paths", paths, "dropped",
                     json_count(counts->dropped), "duplicated", json_count(counts->duplicated),
                     "corrupted", json_count(counts->corrupted), "reordered",
                     json_count(counts->reordered), "netem", netem);
}

json_t *result_of_play(const struct test *test, const struct script *script)
{
    const struct testbed *testbed = script->testbed;
    json_t *result = result_new(test);
    g_autoptr(GError) idle = NULL;

    json_object_set_new(result, "virtual_ns", json_integer((json_int_t)testbed->clock.now));
    if (testbed->options.profile == PROFILE_SERVICE && !testbed->backend->is_real_time)
        json_object_set_new(result, "fingerprint",
                            json_sprintf("%016" PRIx64, testbed->recorder->fingerprint));
    if (testbed->scenario->has_network)
        json_object_set_new(result, "traffic", describe_traffic(testbed));
    for (guint i = 0; i < testbed->status.findings->len; i++)
        add_finding(result, AT(testbed->status.findings, struct finding, i));
    if (!add_checks(result, script))
        fail(&idle, "%s: the scenario put nothing to the test", test->scenario->file);
    if (testbed->status.error || idle)
        add_error(result, testbed->status.error ? testbed->status.error : idle,
                  (struct finding){.host = testbed->status.broken,
                                   .time = testbed->clock.now,
                                   .line = testbed->status.line});
    return result;
}

bool result_save_evidence(json_t *result, const struct testbed *testbed, const char *folder,
                          GError **error)
{
    const char *name = json_string_value(json_object_get(result, "name"));
    const struct host *host =
        testbed->status.broken ? testbed->status.broken : &testbed->hosts[HOST_IUT];
    g_autofree char *transcript = g_strconcat(name, ".txt", NULL);
    g_autofree char *capture = g_strconcat(name, ".pcap", NULL);
    g_autofree char *transcript_path = g_build_filename(folder, transcript, NULL);
    g_autofree char *capture_path = g_build_filename(folder, capture, NULL);
    g_autofree char *events = journal_transcript(testbed->recorder->journal);

    if (testbed->status.findings->len > 0) {
        const struct finding *first = AT(testbed->status.findings, struct finding, 0);

        host = first->host;
        json_object_set_new(
            result, "exchange",
            journal_exchange(testbed->recorder->journal, host->name, first->time, first->frame));
    } else if (testbed->status.broken) {
        json_object_set_new(
            result, "exchange",
            journal_exchange(testbed->recorder->journal, host->name, testbed->clock.now, 0));
    }
    g_autofree char *text =
        g_strdup_printf("# %s: %s. The capture is host %s's view.\n%s%s%s", name,
                        json_string_value(json_object_get(result, "verdict")), host->name, events,
                        testbed->status.error ? testbed->status.error->message : "",
                        testbed->status.error ? "\n" : "");

    if (!text_write(transcript_path, text, error) ||
        !journal_write_capture(testbed->recorder->journal, host->name, &host->address, capture_path,
                               error))
        return false;
    json_object_set_new(result, "transcript", json_string(transcript));
    json_object_set_new(result, "capture", json_string(capture));
    return true;
}
