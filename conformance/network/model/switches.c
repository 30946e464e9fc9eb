#include "switches.h"

/* A port has at most two events pending, however many frames it holds. That keeps the event queue
 * short in a large network. */
struct switch_port {
    struct port port;
    struct topology_port ends;
    struct switches *switches;
    /* When those are due, or NEVER. One that comes at another time is from before the link went
     * down. */
    uint64_t transmitter_due;
    uint64_t arrival_due;
};

struct switches {
    struct topology topology;
    struct port_settings initial;
    struct switches_hooks hooks;
    struct event_queue *events;
    struct prng prng;
    unsigned port_count;
    struct switch_port *ports;
};

struct switches *switches_new(const struct topology *topology, const struct port_settings *settings,
                              struct event_queue *events, uint64_t seed,
                              const struct switches_hooks *hooks)
{
    struct switches *switches = g_new(struct switches, 1);
    unsigned count = topology_port_count(topology);

    *switches = (struct switches){
        *topology, *settings, *hooks, events, {seed}, count, g_new(struct switch_port, count),
    };
    for (unsigned i = 0; i < count; i++)
        switches->ports[i] = (struct switch_port){
            {.settings = *settings}, topology_port(topology, i), switches, NEVER, NEVER};
    return switches;
}

void switches_free(struct switches *switches)
{
    if (!switches)
        return;
    for (unsigned i = 0; i < switches->port_count; i++) {
        for (struct port_frame *frame; (frame = port_take(&switches->ports[i].port));)
            switches->hooks.release(frame);
    }
    g_free(switches->ports);
    g_free(switches);
}

static timed_event_fn on_transmitter_free;
static timed_event_fn on_arrival;

static void add_event(struct switch_port *at, uint64_t time, timed_event_fn *run)
{
    event_queue_add(at->switches->events, (struct timed_event){time, run, at, .detail = time});
}

/* Transmits what the port can now, and asks to be woken for the rest. */
static void run_port(struct switch_port *at, uint64_t now)
{
    struct switches *switches = at->switches;
    struct port *port = &at->port;

    while (port->waiting.length > 0 && port->free_at <= now) {
        if (port_transmit(port, &switches->prng))
            switches->hooks.mark(switches->hooks.context);
    }
    if (port->waiting.length > 0 && port->free_at < at->transmitter_due) {
        at->transmitter_due = port->free_at;
        add_event(at, at->transmitter_due, on_transmitter_free);
    }
    if (port_next_arrival(port) < at->arrival_due) {
        at->arrival_due = port_next_arrival(port);
        add_event(at, at->arrival_due, on_arrival);
    }
}

static void forward(struct switches *switches, struct topology_node node, struct port_frame *frame,
                    uint64_t now)
{
    const struct switches_hooks *hooks = &switches->hooks;
    struct switch_port *at =
        &switches->ports[topology_route(&switches->topology, node, frame->to, frame->flow_hash)];
    enum drop_cause cause;

    if (at->ends.to.tier == topology_top(&switches->topology))
        hooks->cross(hooks->context, frame, at->ends.to.index);
    /* A host's clock may be ahead of the event queue, so its port may have some catching up to do.
     */
    run_port(at, now);
    if (port_enqueue(&at->port, frame, now, &switches->prng, &cause))
        run_port(at, now);
    else
        hooks->drop(hooks->context, frame, now, cause, &at->ends);
}

static void on_transmitter_free(void *owner, void *subject, uint64_t now)
{
    struct switch_port *at = subject;

    (void)owner;
    if (at->transmitter_due == now)
        at->transmitter_due = NEVER;
    run_port(at, now);
}

/* The frame that this was meant for is gone if the link has been down meanwhile. */
static void on_arrival(void *owner, void *subject, uint64_t now)
{
    struct switch_port *at = subject;
    struct switches *switches = at->switches;
    struct port_frame *frame = port_next_arrival(&at->port) <= now ? port_take(&at->port) : NULL;

    (void)owner;
    if (at->arrival_due == now)
        at->arrival_due = NEVER;
    run_port(at, now);
    if (frame && at->ends.to.tier == TIER_HOST)
        switches->hooks.deliver(switches->hooks.context, frame, now);
    else if (frame)
        forward(switches, at->ends.to, frame, now);
}

void switches_send(struct switches *switches, uint64_t now, struct port_frame *frame)
{
    forward(switches, (struct topology_node){TIER_HOST, frame->from}, frame, now);
}

static struct port_settings changed(struct port_settings settings, const struct port_change *change)
{
    if (change->which & PORT_RATE)
        settings.rate = change->settings.rate;
    if (change->which & PORT_DELAY)
        settings.delay = change->settings.delay;
    if (change->which & PORT_QUEUE)
        settings.queue = change->settings.queue;
    if (change->which & PORT_ECN) {
        settings.ecn_min = change->settings.ecn_min;
        settings.ecn_max = change->settings.ecn_max;
    }
    if (change->which & PORT_LOSS)
        settings.loss = change->settings.loss;
    if (change->which & PORT_STATE)
        settings.is_down = change->settings.is_down;
    return settings;
}

void switches_change(struct switches *switches, uint64_t now, const struct port_change *change)
{
    const struct topology_port reverse = {change->ports.to, change->ports.from};

    for (unsigned i = 0; i < switches->port_count; i++) {
        struct switch_port *at = &switches->ports[i];

        if (!topology_port_matches(at->ends, change->ports) &&
            !(change->is_both_ways && topology_port_matches(at->ends, reverse)))
            continue;
        struct port_settings settings = changed(at->port.settings, change);

        port_configure(&at->port, &settings);
        for (struct port_frame *frame; settings.is_down && (frame = port_take(&at->port));)
            switches->hooks.drop(switches->hooks.context, frame, now, DROP_LINK_DOWN, &at->ends);
    }
}

void switches_heal(struct switches *switches)
{
    for (unsigned i = 0; i < switches->port_count; i++)
        port_configure(&switches->ports[i].port, &switches->initial);
}

uint64_t switches_host_free_at(const struct switches *switches, unsigned host)
{
    const struct topology_node node = {TIER_HOST, host};

    return switches->ports[topology_route(&switches->topology, node, host, 0)].port.free_at;
}
