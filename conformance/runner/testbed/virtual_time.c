#include "virtual_time.h"

#include "common/text.h"
#include "iut/protocol.h"

/* Among several IUTs, one that does not give its next timer is advanced by this much at a time. */
#define LOCKSTEP (100 * MICROSECOND)

enum {
    /* So is one whose timers have come this often in a row without an output, since they are not
     * worth a call each. */
    MAX_EMPTY_ADVANCES = 16,
};

struct schedule {
    uint64_t next; /* the host has said that it does nothing before this; or SRDLAB_NONE */
    unsigned empty_advances;
};

struct virtual_time {
    struct backend backend;
    struct schedule schedules[MAX_HOSTS];
};

static struct schedule *schedule_of(struct backend *backend, const struct host *host)
{
    return &((struct virtual_time *)backend)->schedules[host->index];
}

static bool call(struct backend *backend, struct host *host, struct srdlab_request *request,
                 struct srdlab_reply *reply)
{
    struct recorder *recorder = backend->parts.recorder;
    struct test_status *status = backend->parts.status;
    struct schedule *schedule = schedule_of(backend, host);

    if (!recorder_begin_call(recorder, host, request))
        return false;
    const GArray *outputs = iut_call(host->iut, request, reply, &status->error);

    recorder_end_call(recorder, host, request, reply, outputs != NULL);
    if (!outputs)
        return false;
    bool was_empty = request->op == SRDLAB_ADVANCE && outputs->len == 0;

    schedule->next = reply->next;
    schedule->empty_advances = was_empty ? schedule->empty_advances + 1 : 0;
    if (request->op == SRDLAB_RESET) {
        recorder_add_last_outputs(recorder, host, outputs);
        return !status_is_stopped(status);
    }
    for (guint i = 0; i < outputs->len && !status_is_stopped(status); i++) {
        const struct iut_output *output = AT(outputs, struct iut_output, i);

        if (recorder_add_output(recorder, host, output))
            backend_forward(backend, host, output);
    }
    return !status_is_stopped(status);
}

static void call_without_reply(struct backend *backend, struct host *host,
                               struct srdlab_request *request)
{
    struct srdlab_reply reply = protocol_blank_reply();

    call(backend, host, request, &reply);
}

static bool stop_host(struct backend *backend, struct host *host)
{
    struct srdlab_request reset = protocol_blank_request(SRDLAB_RESET);
    struct srdlab_reply reply = protocol_blank_reply();

    return call(backend, host, &reset, &reply);
}

static bool configure_host(struct backend *backend, struct host *host,
                           struct srdlab_request *configure, struct srdlab_reply *reply)
{
    configure->timers = backend_merge_timers(iut_identity(host->iut)->timers, &configure->timers);
    return call(backend, host, configure, reply);
}

static void advance(struct backend *backend, struct host *host, uint64_t until)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_ADVANCE);

    request.until = until;
    call_without_reply(backend, host, &request);
}

uint64_t virtual_time_next(struct backend *backend, const struct host *host)
{
    return schedule_of(backend, host)->next;
}

static bool may_act_by(struct backend *backend, const struct host *host, uint64_t time)
{
    uint64_t next = schedule_of(backend, host)->next;

    return next == SRDLAB_NONE || next <= time;
}

/* Nothing else can happen before `until`, so a lone IUT may run freely to its first output. */
static void step_alone(struct backend *backend, uint64_t until)
{
    struct host *host = &backend->parts.hosts[HOST_IUT];
    struct clock *clock = backend->parts.clock;

    if (may_act_by(backend, host, until)) {
        advance(backend, host, until);
        until = host->clock;
    }
    if (!backend->parts.status->error)
        clock->now = MAX(clock->now, until);
}

/* No host may run past a time at which another could send it something. This is conservative
 * synchronisation, as parallel discrete-event simulators have it. */
static void step_together(struct backend *backend, uint64_t until)
{
    struct host *hosts = backend->parts.hosts;
    struct host *end = hosts + backend->parts.scenario->hosts;
    struct clock *clock = backend->parts.clock;

    for (const struct host *host = hosts; host < end; host++) {
        const struct schedule *schedule = schedule_of(backend, host);
        bool is_known = schedule->next != SRDLAB_NONE;
        bool is_exact = is_known && schedule->empty_advances < MAX_EMPTY_ADVANCES;
        uint64_t soonest = clock->now + (is_exact ? 0 : LOCKSTEP);

        until = MIN(until, MAX(is_known ? schedule->next : 0, soonest));
    }
    for (struct host *host = hosts; host < end; host++) {
        while (may_act_by(backend, host, until) && !status_is_stopped(backend->parts.status)) {
            advance(backend, host, until);
            if (host->clock == until)
                break;
        }
    }
    clock->now = until;
}

static void step(struct backend *backend, uint64_t until)
{
    if (backend->parts.scenario->has_network)
        step_together(backend, until);
    else
        step_alone(backend, until);
}

static void free_backend(struct backend *backend)
{
    g_free(backend);
}

struct backend *virtual_time_new(struct backend_parts parts)
{
    static const struct backend_ops ops = {
        .call = call,
        .deliver = call_without_reply,
        .stop_host = stop_host,
        .configure_host = configure_host,
        .step = step,
        .change_network = backend_change_model,
        .free = free_backend,
    };
    struct virtual_time *self = g_new0(struct virtual_time, 1);

    self->backend = (struct backend){&ops, parts, .sees_packets = true};
    return &self->backend;
}
