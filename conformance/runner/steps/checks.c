#include "checks.h"

#include "actions.h"
#include "common/text.h"
#include "comparison_text.h"
#include "stream.h"
#include "wording.h"

#include <inttypes.h>

enum {
    /* A sender may retry the WRs that wait for one QP singly, each after its longest wait. */
    RNR_WAITS = 256,
};

struct drain {
    struct script *script;
    uint64_t progress;
};

static bool lies_in(struct script *script, const struct record *region, uint64_t offset,
                    uint64_t size)
{
    uint64_t length = region->packet.body.size;

    if (offset > length || size > length - offset || region->host_starts != region->host->starts)
        script_error(script, ERROR_INPUT, "those bytes lie outside the region, or it is gone");
    return !testbed_stopped(script->testbed);
}

void check_memory(struct script *script)
{
    const struct record *region = script_record(script, K_REGION);
    uint64_t offset = script_number(script, K_OFFSET, 0);
    g_autoptr(GBytes) data = script_bytes(script, K_DATA);
    uint64_t size = data ? g_bytes_get_size(data)
                         : script_number(script, K_SIZE, region->packet.body.size - offset);

    if (size > MAX_LITERAL_SIZE)
        script_error(script, ERROR_INPUT,
                     "this compares at most %d MiB; 'inspect memory' has no limit",
                     MAX_LITERAL_SIZE >> 20);
    if (!lies_in(script, region, offset, size))
        return;
    if (!data)
        data = g_bytes_new_from_bytes(region->bytes, offset, size);
    script_expect(script, script->step->rule, region->host,
                  region_compare(script->testbed, region, offset, bytes_view(data)));
}

void inspect_memory(struct script *script)
{
    const struct record *region = script_record(script, K_REGION);
    const struct srdlab_timers *timers = &region->host->timers;
    uint64_t offset = script_number(script, K_OFFSET, 0);
    uint64_t size = script_number(script, K_SIZE, region->packet.body.size - offset);

    /* Bytes that a WRITE may still be changing cannot be checked. */
    testbed_wait(script->testbed, timers->ack_delay + 2 * timers->latency + MICROSECOND);
    if (lies_in(script, region, offset, size))
        region_inspect(script->testbed, region, offset, size);
}

static char *describe_counter(struct script *script, const struct argument *bound, uint64_t value)
{
    GString *text = g_string_new(NULL);

    wording_append_iut(text, script, script_acting_host(script));
    g_string_append_printf(text, " gave the counter %s as %s; it should be %s%s",
                           statement_argument(script->step, K_NAME)->word,
                           wording_count(value).text, wording_comparison(bound->comparison),
                           wording_count(script_value(script, bound)).text);
    return g_string_free(text, false);
}

void check_counter(struct script *script)
{
    const struct statement *step = script->step;
    struct host *host = script_acting_host(script);
    struct srdlab_request request = protocol_blank_request(SRDLAB_COUNTER);
    struct srdlab_reply reply;

    request.name = statement_argument(step, K_NAME)->word;
    testbed_wait(script->testbed, host->timers.latency);
    testbed_call(script->testbed, host, &request, &reply);
    for (guint i = 0; i < step->arguments->len; i++) {
        const struct argument *argument = AT(step->arguments, struct argument, i);

        if (argument->key != K_VALUE)
            continue;
        bool holds =
            comparison_holds(reply.value, argument->comparison, script_value(script, argument));

        script_expect(script, step->rule, host,
                      holds ? NULL : describe_counter(script, argument, reply.value));
    }
}

/* It grows with each completion, and with each part of a long READ or WRITE. A WR that starts again
 * and again makes it grow only for a while. */
static uint64_t progress(const struct testbed *testbed)
{
    const struct statistics *statistics = &testbed->recorder->statistics;

    return statistics->counts[V_SUCCEEDED] + statistics->counts[V_FAILED] +
           MIN(statistics->rdma_bytes_sent, 2 * statistics->rdma_bytes_posted);
}

/* The first host that has send WRs pending, or NULL. */
static const struct host *busy_host(const struct testbed *testbed)
{
    for (unsigned i = 0; i < testbed->scenario->hosts && testbed->hosts[i].iut; i++) {
        if (testbed->hosts[i].pending > 0)
            return &testbed->hosts[i];
    }
    return NULL;
}

static bool is_drained(const struct script *script)
{
    return streams_are_done(script->streams) && !busy_host(script->testbed) &&
           !monitor_awaits_deliveries(script->testbed->recorder->monitor);
}

static bool has_progressed(void *context)
{
    const struct drain *drain = context;

    return progress(drain->script->testbed) != drain->progress || is_drained(drain->script);
}

/* However slow the network, some WR ends within this: its context retires, and its opening fails.
 */
static uint64_t longest_stall(const struct script *script)
{
    const struct testbed *testbed = script->testbed;
    bool may_have_had_rnr = testbed->options.profile == PROFILE_WIRE &&
                            (script->rnrs_sent > 0 || script->scenario->has_network);
    uint64_t longest = 0;

    for (unsigned i = 0; i < testbed->scenario->hosts && testbed->hosts[i].iut; i++) {
        const struct srdlab_timers *timers = &testbed->hosts[i].timers;
        uint64_t rnr_waits = may_have_had_rnr ? RNR_WAITS * (timers->rnr_max + timers->latency) : 0;

        longest = MAX(longest, timers->idle + 3 * timers->deadline + rnr_waits);
    }
    return longest;
}

/* A restart leaves WRs that never complete, and then the oldest is not known. */
static void append_oldest_pending(GString *text, const struct testbed *testbed, uint64_t pending)
{
    GHashTable *posts = testbed->recorder->statistics.posts;
    uint64_t oldest = NEVER;
    GHashTableIter iterator;
    void *key;

    if (pending == 0 || g_hash_table_size(posts) != pending)
        return;
    g_hash_table_iter_init(&iterator, posts);
    while (g_hash_table_iter_next(&iterator, &key, NULL))
        oldest = MIN(oldest, ((const struct key *)key)->number);
    g_string_append_printf(text, "; the oldest is WR %" PRIu64, oldest);
}

static char *describe_stall(const struct testbed *testbed, const struct host *busy,
                            uint64_t timeout)
{
    const struct evidence *evidence = testbed->recorder->evidence;
    bool reports_each = !busy || iut_identity(busy->iut)->completions == COMPLETIONS_EACH;
    uint64_t pending = 0;
    GString *text = g_string_new(NULL);

    for (unsigned i = 0; i < testbed->scenario->hosts; i++)
        pending += testbed->hosts[i].pending;
    g_string_printf(text, "no %s for %s, with %" PRIu64 " pending",
                    reports_each ? "WR completed" : "message arrived or was given up",
                    units_show_time(timeout).text, pending);
    if (!evidence)
        append_oldest_pending(text, testbed, pending);
    if (!evidence || explain_messages(text, evidence, MESSAGE_PENDING))
        return g_string_free(text, false);
    g_string_append(text, "\nA sender answered \"again\" to a new message for all that time.");
    explain_traffic(text, evidence, &testbed->hosts[HOST_IUT], &testbed->hosts[HOST_PEER],
                    time_since(timeout, testbed->clock.now));
    return g_string_free(text, false);
}

static bool posts_wrs(enum verb verb)
{
    return verb == DO_STREAM || (verb >= DO_POST_SEND && verb <= DO_POST_ATOMIC);
}

/* Whether a `heal` comes before any further WRs or check of failures. The latest WRs may then be
 * meant to fail. */
static bool is_in_planned_outage(const struct script *script)
{
    const GArray *statements = script->scenario->statements;
    bool heals = false;

    for (guint i = 0; i < statements->len; i++) {
        const struct statement *step = AT(statements, struct statement, i);

        if (posts_wrs(step->verb) && step > script->step)
            break;
        if (step > script->step && step->verb == DO_CHECK && statement_reads(step, V_FAILED))
            return false;
        heals = step->verb == DO_HEAL || (heals && !posts_wrs(step->verb));
    }
    return heals;
}

static bool has_impairment_stopped_all(const struct script *script)
{
    const struct statistics *statistics = &script->testbed->recorder->statistics;

    return script->has_added_impairment && !statistics->has_succeeded &&
           statistics->counts[V_FAILED] > 0 && !is_in_planned_outage(script);
}

void check_drained(struct script *script)
{
    struct testbed *testbed = script->testbed;
    const struct host *first = &testbed->hosts[HOST_IUT];
    struct drain drain = {script, progress(testbed)};
    uint64_t timeout = 0;

    /* The first RNR may come only during the wait. */
    while (!is_drained(script) && timeout != longest_stall(script)) {
        timeout = longest_stall(script);
        while (!is_drained(script) &&
               testbed_run(testbed, testbed->clock.now + timeout, has_progressed, &drain))
            drain.progress = progress(testbed);
    }
    const struct host *busy = busy_host(testbed);
    bool reports_each = !busy || iut_identity(busy->iut)->completions == COMPLETIONS_EACH;

    if (!testbed_stopped(testbed))
        monitor_expire_deliveries(testbed->recorder->monitor, testbed->clock.now);

    if (is_drained(script) && has_impairment_stopped_all(script))
        script_error(script, ERROR_INPUT,
                     "no WR got through the added impairment, so little was tested");
    script_expect(script,
                  requirements_find(reports_each ? script->scenario->protocol->rules->of_progress
                                                 : "SRD-SVC-1"),
                  busy ? busy : first,
                  is_drained(script) ? NULL : describe_stall(testbed, busy, timeout));
    streams_check_memory(script);
}

/* Tells of the messages that a failed check counts, or else of the first host's traffic. */
static void explain_comparison(GString *text, const struct script *script)
{
    const struct testbed *testbed = script->testbed;
    const struct evidence *evidence = testbed->recorder->evidence;
    const struct statement *step = script->step;
    const struct host *first = &testbed->hosts[HOST_IUT];
    const struct host *second = &testbed->hosts[HOST_PEER];
    bool counts_arrivals = statement_reads(step, V_DELIVERED) || statement_reads(step, V_SUCCEEDED);

    if (statement_reads(step, V_FAILED) && explain_messages(text, evidence, MESSAGE_FAILED))
        return;
    if (counts_arrivals && (explain_messages(text, evidence, MESSAGE_UNDELIVERED) ||
                            explain_messages(text, evidence, MESSAGE_PENDING)))
        return;
    explain_traffic(text, evidence, first, second, testbed->recorder->statistics.marked_at);
}

static char *describe_failed_check(struct script *script)
{
    GString *text = g_string_new(NULL);

    comparison_append_failure(text, script);
    if (script->step->verb == DO_CHECK && script->testbed->recorder->evidence &&
        script->scenario->has_network)
        explain_comparison(text, script);
    return g_string_free(text, false);
}

static bool step_holds(void *context)
{
    struct script *script = context;
    const struct statement *step = script->step;

    return comparison_holds(script_evaluate(script, step->left), step->comparison,
                            script_evaluate(script, step->right));
}

/* No message is given up within half the deadline, so a stack that is stuck stays so. */
void check_settle(struct script *script)
{
    struct testbed *testbed = script->testbed;
    const struct statistics *statistics = &testbed->recorder->statistics;
    uint64_t patience = testbed->hosts[HOST_IUT].timers.deadline / 2;

    while (testbed->backend->is_real_time && !testbed_stopped(testbed) && !step_holds(script) &&
           testbed->clock.now < statistics->progress_at + patience)
        testbed_run(testbed, statistics->progress_at + patience, step_holds, script);
}

/* Two implementations may differ so much that one forgets a context while the other still tries,
 * which spec/timers.md allows. */
static bool may_have_met_expiry(const struct script *script)
{
    const struct host *hosts = script->testbed->hosts;
    uint64_t status = script->first_failure.status;
    uint64_t least_idle = NEVER;
    uint64_t longest_deadline = 0;

    if (!script->scenario->has_network || status == STATUS_SUCCESS ||
        status != script->scenario->protocol->status_expired)
        return false;
    for (unsigned i = 0; i < script->scenario->hosts; i++) {
        least_idle = MIN(least_idle, hosts[i].timers.idle);
        longest_deadline = MAX(longest_deadline, hosts[i].timers.deadline);
    }
    return script->testbed->recorder->options.profile == PROFILE_WIRE &&
           least_idle < 2 * longest_deadline;
}

void check_comparison(struct script *script)
{
    const struct statement *step = script->step;
    bool holds = step_holds(script);

    /* A scenario's figures are about its own network. */
    if (script->has_added_impairment &&
        (expression_has_counts(step->left) || expression_has_counts(step->right)))
        return;
    g_autofree char *message =
        holds || testbed_stopped(script->testbed) ? NULL : describe_failed_check(script);

    if (message && statement_reads(step, V_FAILED) && may_have_met_expiry(script))
        script_error(script, ERROR_UNSUPPORTED,
                     "WRs were reset, as they may be where one host's idle is less than twice "
                     "another's deadline");
    else if (step->verb == DO_CHECK)
        script_expect(script, step->rule, &script->testbed->hosts[HOST_IUT],
                      g_steal_pointer(&message));
    else if (message)
        script_error(script, ERROR_UNSUPPORTED, "the test does not apply: %s", message);
}
