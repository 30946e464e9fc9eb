#include "clock.h"

#include "real_time.h"

/* Among several IUTs, one that makes no promise of quiet is looked at this often. */
#define LOCKSTEP (100 * MICROSECOND)

enum {
    /* A promise that keeps ending without an event is not worth a round trip each. */
    EMPTY_WAKES_BELIEVED = 16,
};

static void advance(struct testbed *testbed, struct host *host, uint64_t until)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_ADVANCE);

    request.until = until;
    testbed_call(testbed, host, &request, NULL);
}

static bool may_act_by(const struct host *host, uint64_t time)
{
    return host->next == SRDLAB_NONE || host->next <= time;
}

/* Nothing else can happen before `until`, so it may run freely to its first event. */
static void step_alone(struct testbed *testbed, struct host *host, uint64_t until)
{
    if (may_act_by(host, until)) {
        advance(testbed, host, until);
        until = host->clock;
    }
    if (!testbed->error)
        testbed->now = MAX(testbed->now, until);
}

/* No host may run past a time at which another could send it something. */
static void step_together(struct testbed *testbed, uint64_t until)
{
    for (unsigned i = 0; i < testbed->scenario->hosts; i++) {
        const struct host *host = &testbed->hosts[i];
        uint64_t next = host->next == SRDLAB_NONE ? 0 : host->next;
        bool believed = host->next != SRDLAB_NONE && host->empty_wakes < EMPTY_WAKES_BELIEVED;

        until = MIN(until, MAX(next, testbed->now + (believed ? 0 : LOCKSTEP)));
    }
    for (unsigned i = 0; i < testbed->scenario->hosts; i++) {
        struct host *host = &testbed->hosts[i];

        while (may_act_by(host, until) && !testbed_stopped(testbed)) {
            advance(testbed, host, until);
            if (host->clock == until)
                break;
        }
    }
    testbed->now = until;
}

bool clock_run(struct testbed *testbed, uint64_t until, clock_condition_fn *holds, void *context)
{
    bool held = false;

    while (!testbed_stopped(testbed) && !(held = holds && holds(context))) {
        uint64_t due = event_queue_next(testbed->events);
        uint64_t horizon = MIN(MIN(due, until), testbed->time_limit);

        if (due <= testbed->now && testbed->wall)
            wall_note_due(testbed, due);
        if (due <= testbed->now)
            event_queue_run_next(testbed->events);
        else if (testbed->now >= until)
            break;
        else if (testbed->now >= testbed->time_limit)
            fail_as(&testbed->error, ERROR_UNSUPPORTED, "it needs more than %s of virtual time",
                    units_show_time(testbed->time_limit).text);
        else if (testbed->wall)
            wall_step(testbed, horizon);
        else if (testbed->scenario->has_network)
            step_together(testbed, horizon);
        else
            step_alone(testbed, &testbed->hosts[HOST_IUT], horizon);
    }
    testbed_tick(testbed);
    return held && !testbed_stopped(testbed);
}

bool clock_wait(struct testbed *testbed, uint64_t duration)
{
    clock_run(testbed, testbed->now + MIN(duration, SRDLAB_NEVER), NULL, NULL);
    return !testbed_stopped(testbed);
}
