#include "result.h"

#include "common/text.h"
#include "runner/testbed/real_time.h"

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
        uint64_t count =
            monitor_tally(script->testbed->monitor, rule).checked + (expected ? *expected : 0);

        if (rule == adapter)
            count += script->testbed->calls;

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

    for (unsigned i = 0; i < testbed->scenario->paths; i++)
        json_array_append_new(paths, json_count(counts->forward[i]));
    if (testbed_has_netem(testbed))
        netem = json_pack("{so so}", "passed", json_count(testbed->wall->netem.passed), "dropped",
                          json_count(testbed->wall->netem.dropped));
    return json_pack("{so so so so so so so*}", "latency_ns", traffic_percentiles(testbed->traffic),
                     "paths", paths, "dropped", json_count(counts->dropped), "duplicated",
                     json_count(counts->duplicated), "corrupted", json_count(counts->corrupted),
                     "reordered", json_count(counts->reordered), "netem", netem);
}

json_t *result_of_play(const struct test *test, const struct script *script)
{
    const struct testbed *testbed = script->testbed;
    json_t *result = result_new(test);
    g_autoptr(GError) idle = NULL;

    json_object_set_new(result, "virtual_ns", json_integer((json_int_t)testbed->now));
    if (testbed->profile == PROFILE_SERVICE && !testbed->wall)
        json_object_set_new(result, "fingerprint",
                            json_sprintf("%016" PRIx64, testbed->fingerprint));
    if (testbed->scenario->has_network)
        json_object_set_new(result, "traffic", describe_traffic(testbed));
    for (guint i = 0; i < testbed->findings->len; i++)
        add_finding(result, AT(testbed->findings, struct finding, i));
    if (!add_checks(result, script))
        fail(&idle, "%s: the scenario put nothing to the test", test->scenario->file);
    if (testbed->error || idle)
        add_error(
            result, testbed->error ? testbed->error : idle,
            (struct finding){.host = testbed->broken, .time = testbed->now, .line = testbed->line});
    return result;
}

bool result_save_evidence(json_t *result, const struct testbed *testbed, const char *folder,
                          GError **error)
{
    const char *name = json_string_value(json_object_get(result, "name"));
    const struct host *host = testbed->broken ? testbed->broken : &testbed->hosts[HOST_IUT];
    g_autofree char *transcript = g_strconcat(name, ".txt", NULL);
    g_autofree char *capture = g_strconcat(name, ".pcap", NULL);
    g_autofree char *transcript_path = g_build_filename(folder, transcript, NULL);
    g_autofree char *capture_path = g_build_filename(folder, capture, NULL);
    g_autofree char *events = journal_transcript(testbed->journal);

    if (testbed->findings->len > 0) {
        const struct finding *first = AT(testbed->findings, struct finding, 0);

        host = first->host;
        json_object_set_new(
            result, "exchange",
            journal_exchange(testbed->journal, host->name, first->time, first->frame));
    } else if (testbed->broken) {
        json_object_set_new(result, "exchange",
                            journal_exchange(testbed->journal, host->name, testbed->now, 0));
    }
    g_autofree char *text =
        g_strdup_printf("# %s: %s. The capture is host %s's view.\n%s%s%s", name,
                        json_string_value(json_object_get(result, "verdict")), host->name, events,
                        testbed->error ? testbed->error->message : "", testbed->error ? "\n" : "");

    if (!text_write(transcript_path, text, error) ||
        !journal_write_capture(testbed->journal, host->name, &host->address, capture_path, error))
        return false;
    json_object_set_new(result, "transcript", json_string(transcript));
    json_object_set_new(result, "capture", json_string(capture));
    return true;
}
