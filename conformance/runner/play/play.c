#include "play.h"

#include "common/text.h"
#include "runner/peers/roce/roce_peers.h"
#include "runner/peers/srd/srd_peers.h"
#include "runner/steps/actions.h"
#include "runner/steps/checks.h"
#include "runner/steps/host_faults.h"
#include "runner/steps/inbox.h"
#include "runner/steps/stream.h"

enum {
    MAX_STEPS = 10000000,
};

static void observe(void *observer, struct host *host, const struct iut_output *output)
{
    struct script *script = observer;
    const struct srdlab_event *event = &output->event;

    if (event->event == SRDLAB_COMPLETED && script->first_failure.status == STATUS_SUCCESS)
        script->first_failure = (struct failed_wr){event->id, event->status, host->clock};
    if (event->event == SRDLAB_SENT ? script->scenario->has_network
                                    : streams_observe(script, host, event))
        return;
    struct record *record = record_of_output(script->testbed, host, output);

    if (!record)
        return;
    record->serial = ++script->last_serial;
    script->peer_ops->observe(script, record);
    inbox_add(script->inbox, record);
    record_unref(record);
}

static void change_network(struct script *script)
{
    const struct statement *step = script->step;
    uint64_t mtu = step->verb == DO_PATH_MTU ? script_evaluate(script, step->left) : 0;

    testbed_change_network(script->testbed, step, mtu);
}

static void restart(struct script *script)
{
    struct host *host = script_acting_host(script);

    if (testbed_restart(script->testbed, host))
        streams_on_restart(script, host);
}

static void jump(struct script *script)
{
    struct testbed *testbed = script->testbed;

    if (script->scenario->has_network || testbed->backend->is_real_time)
        script_error(script, ERROR_UNSUPPORTED, "only a lone IUT in virtual time can jump");
    else if (testbed_jump(testbed, script_evaluate(script, script->step->left)))
        streams_on_restart(script, &testbed->hosts[HOST_IUT]);
}

static void let_time_pass(struct script *script)
{
    uint64_t time = script_evaluate(script, script->step->left);

    if (script->step->verb == DO_AT)
        time -= MIN(time, script->testbed->clock.now);
    testbed_wait(script->testbed, time);
}

/* Packets that were already on their way out go too. */
static void forget(struct script *script)
{
    testbed_wait(script->testbed, script->testbed->hosts[HOST_IUT].timers.latency + 1);
    inbox_forget_packets(script->inbox);
}

static void mark(struct script *script)
{
    recorder_mark(script->testbed->recorder);
    script->first_failure = (struct failed_wr){0};
    *fabric_counts(script->testbed->fabric) = (struct fabric_counts){0};
}

/* Where there is no function, the protocol has one. */
static const struct {
    void (*run)(struct script *script);
    bool acts_on_the_iut;
} verbs[] = {
    [DO_NETEM] = {change_network, false},
    [DO_TRACE] = {change_network, false},
    [DO_PATH_MTU] = {change_network, false},
    [DO_CHANGE_PORTS] = {change_network, false},
    [DO_HEAL] = {change_network, false},
    [DO_POST_SEND] = {action_post, true},
    [DO_POST_WRITE] = {action_post, true},
    [DO_POST_READ] = {action_post, true},
    [DO_POST_ATOMIC] = {action_post, true},
    [DO_POST_RECV] = {action_post_recv, true},
    [DO_CREATE_QP] = {action_create_qp, true},
    [DO_CREATE_REGION] = {action_create_region, true},
    [DO_DESTROY] = {action_destroy_or_fail, true},
    [DO_FAIL] = {action_destroy_or_fail, true},
    [DO_CONNECT] = {action_connect, true},
    [DO_DISCONNECT] = {action_disconnect, true},
    [DO_MODIFY] = {action_modify, true},
    [DO_PAUSE] = {action_pause_or_resume, true},
    [DO_RESUME] = {action_pause_or_resume, true},
    [DO_RESTART] = {restart, true},
    [DO_STARVE] = {action_starve, true},
    [DO_LEAP] = {host_leap_clocks, true},
    [DO_FAULT_SEND] = {host_fail_sockets, true},
    [DO_FAULT_RECEIVE] = {host_fail_sockets, true},
    [DO_FAULT_OFF] = {host_fail_sockets, true},
    [DO_STREAM] = {streams_add, true},
    [DO_OPEN] = {NULL, true},
    [DO_GRANT] = {NULL, true},
    [DO_INJECT] = {NULL, true},
    [DO_INJECT_RAW] = {NULL, true},
    [DO_ANSWER] = {NULL, false},
    [DO_ANSWER_OFF] = {NULL, false},
    [DO_SET_CLOCK] = {NULL, false},
    [DO_EXPECT] = {inbox_expect, false},
    [DO_EXPECT_MEMORY] = {check_memory, false},
    [DO_EXPECT_COUNTER] = {check_counter, false},
    [DO_EXPECT_DRAINED] = {check_drained, false},
    [DO_INSPECT_MEMORY] = {inspect_memory, false},
    [DO_INSPECT_COUNTERS] = {NULL, false},
    [DO_CHECK] = {check_comparison, false},
    [DO_ASSUME] = {check_comparison, false},
    [DO_SETTLE] = {check_settle, false},
    [DO_WAIT] = {let_time_pass, false},
    [DO_AT] = {let_time_pass, false},
    [DO_JUMP] = {jump, false},
    [DO_FORGET] = {forget, false},
    [DO_MARK] = {mark, false},
};

static bool needs_counts(const struct statement *step)
{
    bool compares = step->verb == DO_CHECK || step->verb == DO_ASSUME || step->verb == DO_UNTIL;

    return step->verb == DO_MARK ||
           (compares && (expression_has_counts(step->left) || expression_has_counts(step->right)));
}

/* Gives the index of the next step. */
static unsigned take_step(struct script *script, unsigned index)
{
    const struct statement *step = script->step;
    struct testbed *testbed = script->testbed;

    if (step->verb == DO_REPEAT) {
        uint64_t count = script_evaluate(script, step->left);

        if (count == 0)
            return step->target + 1;
        script->iteration_limits[script->nesting] = count;
        script->iterations[script->nesting++] = 0;
    } else if (step->verb == DO_UNTIL) {
        if (comparison_holds(script_evaluate(script, step->left), step->comparison,
                             script_evaluate(script, step->right))) {
            script->nesting--;
            return AT(script->scenario->statements, struct statement, step->target)->target + 1;
        }
    } else if (step->verb == DO_END) {
        if (++script->iterations[script->nesting - 1] <
            script->iteration_limits[script->nesting - 1])
            return step->target + 1;
        script->nesting--;
    } else {
        if (testbed->recorder->journal)
            journal_note(testbed->recorder->journal, testbed->clock.now, "line %u: %s", step->line,
                         step->text);
        if (verbs[step->verb].acts_on_the_iut)
            script->action_serial = script->last_serial;
        (script->peer_ops->steps[step->verb] ? script->peer_ops->steps[step->verb]
                                             : verbs[step->verb].run)(script);
    }
    return index + 1;
}

static void pass_over_failed_step(struct script *script)
{
    struct testbed *testbed = script->testbed;
    const GError *error = testbed->status.error;

    if (!error || testbed->status.dead_host ||
        !(script->step_has_failed || error->code == ERROR_AT_LIMIT))
        return;
    if (testbed->recorder->journal)
        journal_note(testbed->recorder->journal, testbed->clock.now, "skipped: %s", error->message);
    g_clear_error(&testbed->status.error);
    script->step_has_failed = false;
    script->skipped_steps++;
}

static void take_steps(struct script *script)
{
    const GArray *steps = script->scenario->statements;
    const struct srdlab_timers *timers = &script->testbed->hosts[HOST_IUT].timers;
    uint64_t taken = 0;

    for (unsigned i = 0;
         i < steps->len && !testbed_stopped(script->testbed) && !script->has_ended;) {
        script->step = AT(steps, struct statement, i);
        script->testbed->status.line = script->step->line;
        if (++taken > MAX_STEPS)
            script_error(script, ERROR_INPUT, "a scenario takes at most %d steps", MAX_STEPS);
        if (needs_counts(script->step))
            testbed_update_counts(script->testbed);
        status_count_work(&script->testbed->status, 0);
        i = take_step(script, i);
        if (script->step->is_lenient)
            pass_over_failed_step(script);
    }
    /* Let the replies that the last step called for fall due. */
    testbed_wait(script->testbed, timers->ack_delay + 2 * timers->latency + MICROSECOND);
    testbed_update_counts(script->testbed);
}

uint64_t play_seed(uint64_t seed, const char *name)
{
    for (; *name; name++)
        seed = prng_mix(seed, (unsigned char)*name);
    return seed;
}

struct script *play(const struct scenario *scenario, struct iut **iuts,
                    const struct testbed_options *options)
{
    struct script *script = g_new0(struct script, 1);
    struct testbed *testbed = testbed_new(scenario, iuts, options, observe, script);

    script->testbed = testbed;
    script->scenario = scenario;
    script->step = AT(scenario->statements, struct statement, 0);
    script->records = g_new0(struct record *, names_count(scenario->names));
    script->records[HOST_IUT] = record_new(testbed, &testbed->hosts[HOST_IUT], 0);
    script->checks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    script->inbox = inbox_new();
    script->peer_ops = scenario->protocol->profile == PROFILE_ROCE ? &roce_peer_ops : &srd_peer_ops;
    script->peers = script->peer_ops->create(scenario);
    script->streams = streams_new();
    script->has_added_impairment = scenario->has_network && (options->netem || options->trace);
    testbed_start(testbed);
    take_steps(script);
    testbed_finish(testbed);
    return script;
}

void play_free(struct script *script)
{
    for (unsigned i = 0; i < names_count(script->scenario->names); i++)
        record_unref(script->records[i]);
    g_free(script->records);
    g_hash_table_unref(script->checks);
    inbox_free(script->inbox);
    script->peer_ops->free(script->peers);
    streams_free(script->streams);
    testbed_free(script->testbed);
    g_free(script);
}
