#include "backend.h"

#include "iut/protocol.h"

static void run_next_event(struct backend *backend)
{
    struct clock *clock = backend->parts.clock;

    if (backend->ops->note_delay)
        backend->ops->note_delay(backend, clock->now - event_queue_next(clock->events));
    event_queue_run_next(clock->events);
}

bool backend_run(struct backend *backend, uint64_t until, clock_condition_fn *holds, void *context)
{
    const struct clock *clock = backend->parts.clock;
    struct test_status *status = backend->parts.status;
    bool held = false;

    while (!status_is_stopped(status) && !(held = holds && holds(context))) {
        uint64_t due = event_queue_next(clock->events);

        if (due <= clock->now)
            run_next_event(backend);
        else if (clock->now >= until)
            break;
        else if (clock->now >= clock->limit)
            fail_as(&status->error, ERROR_UNSUPPORTED, "it needs more than %s of virtual time",
                    units_show_time(clock->limit).text);
        else
            backend->ops->step(backend, MIN(MIN(due, until), clock->limit));
    }
    recorder_tick(backend->parts.recorder);
    return held && !status_is_stopped(status);
}

struct srdlab_request backend_packet(const struct host *host, const struct srdlab_address *from,
                                     uint16_t port, struct srdlab_bytes datagram,
                                     enum ecn_codepoint ecn)
{
    struct srdlab_request packet = protocol_blank_request(SRDLAB_PACKET);

    packet.address = *from;
    packet.data = datagram;
    packet.ecn = ecn;
    if (port != host->address.port)
        packet.dest_port = port;
    return packet;
}

/* Without a network the scenario plays the peers, so the model has only what the IUT sends to
 * itself. */
void backend_forward(const struct backend *backend, const struct host *host,
                     const struct iut_output *output)
{
    const struct srdlab_event *sent = &output->event;

    if (sent->event != SRDLAB_SENT || backend->kernel_counts)
        return;
    if (backend->parts.scenario->has_network || address_equal(&sent->address, &host->address))
        fabric_send(backend->parts.fabric, host->clock,
                    &(struct fabric_datagram){
                        host->index, (uint16_t)sent->source_port, sent->address, output->bytes,
                        ecn_from_bits(sent->ecn), .protocol = (uint8_t)sent->protocol});
}

void backend_change_model(struct backend *backend, const struct statement *step, uint64_t mtu)
{
    struct fabric *fabric = backend->parts.fabric;

    if (step->verb == DO_NETEM)
        fabric_set_netem(fabric, step->place, step->netem);
    else if (step->verb == DO_TRACE)
        fabric_set_trace(fabric, step->place, step->trace);
    else if (step->verb == DO_PATH_MTU)
        fabric_set_mtu(fabric, mtu);
    else if (step->verb == DO_CHANGE_PORTS)
        switches_change(fabric_switches(fabric), backend->parts.clock->now, step->change);
    else
        fabric_heal(fabric);
}

struct srdlab_timers backend_merge_timers(struct srdlab_timers own,
                                          const struct srdlab_timers *requested)
{
    own.deadline = requested->deadline ? requested->deadline : own.deadline;
    /* What the test does not ask for is kept within the bounds that its requests set. */
    own.idle = requested->idle ? requested->idle : MAX(own.idle, requested->deadline * 2);
    if (requested->deadline)
        own.rto_max = MIN(own.rto_max, requested->deadline / 16);
    own.rto_max = requested->rto_max ? requested->rto_max : own.rto_max;
    if (requested->deadline || requested->rto_max)
        own.ack_delay = MIN(own.ack_delay, own.rto_max / 4);
    own.ack_delay = requested->ack_delay ? requested->ack_delay : own.ack_delay;
    own.rnr_max = requested->rnr_max ? requested->rnr_max : MAX(own.rnr_max, requested->rnr_min);
    if (requested->rnr_max)
        own.rnr_min = MIN(own.rnr_min, requested->rnr_max);
    own.rnr_min = requested->rnr_min ? requested->rnr_min : own.rnr_min;
    return own;
}
