#include "runner/clock.h"

#include "runner/wall.h"

/* Among several IUTs, one that makes no promise of quiet is looked at this often. */
#define LOCKSTEP (100 * MICROSECOND)

enum {
    /* A promise that keeps ending without an event is not worth a round trip each. */
    EMPTY_WAKES_BELIEVED = 16,
};

static void advance(struct world *world, struct host *host, uint64_t until)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_ADVANCE);

    request.until = until;
    world_call(world, host, &request, NULL);
}

static bool may_act_by(const struct host *host, uint64_t time)
{
    return host->next == SRDLAB_NONE || host->next <= time;
}

/* Nothing else can happen before `until`, so it may run freely to its first event. */
static void step_alone(struct world *world, struct host *host, uint64_t until)
{
    if (may_act_by(host, until)) {
        advance(world, host, until);
        until = host->clock;
    }
    if (!world->error)
        world->now = MAX(world->now, until);
}

/* No host may run past a time at which another could send it something. */
static void step_together(struct world *world, uint64_t until)
{
    for (unsigned i = 0; i < world->scenario->hosts; i++) {
        const struct host *host = &world->hosts[i];
        uint64_t next = host->next == SRDLAB_NONE ? 0 : host->next;
        bool believed = host->next != SRDLAB_NONE && host->empty_wakes < EMPTY_WAKES_BELIEVED;

        until = MIN(until, MAX(next, world->now + (believed ? 0 : LOCKSTEP)));
    }
    for (unsigned i = 0; i < world->scenario->hosts; i++) {
        struct host *host = &world->hosts[i];

        while (may_act_by(host, until) && !world_stopped(world)) {
            advance(world, host, until);
            if (host->clock == until)
                break;
        }
    }
    world->now = until;
}

bool clock_run(struct world *world, uint64_t until, clock_condition_fn *holds, void *context)
{
    bool held = false;

    while (!world_stopped(world) && !(held = holds && holds(context))) {
        uint64_t due = agenda_next(world->agenda);
        uint64_t horizon = MIN(MIN(due, until), world->time_limit);

        if (due <= world->now && world->wall)
            wall_note_due(world, due);
        if (due <= world->now)
            agenda_run_next(world->agenda);
        else if (world->now >= until)
            break;
        else if (world->now >= world->time_limit)
            fail_as(&world->error, ERROR_UNSUPPORTED, "it needs more than %s of virtual time",
                    units_show_time(world->time_limit).text);
        else if (world->wall)
            wall_step(world, horizon);
        else if (world->scenario->has_network)
            step_together(world, horizon);
        else
            step_alone(world, &world->hosts[HOST_IUT], horizon);
    }
    world_tick(world);
    return held && !world_stopped(world);
}

bool clock_wait(struct world *world, uint64_t duration)
{
    clock_run(world, world->now + MIN(duration, SRDLAB_NEVER), NULL, NULL);
    return !world_stopped(world);
}
