#include "port.h"

void port_configure(struct port *port, const struct port_settings *settings)
{
    if (settings->rate != port->settings.rate)
        port->remainder = 0;
    if (settings->is_down) /* It loses its frames, so none of them holds up a later one. */
        port->free_at = port->last_arrival = 0;
    port->settings = *settings;
}

bool port_enqueue(struct port *port, struct port_frame *frame, uint64_t now, struct prng *prng,
                  enum drop_cause *cause)
{
    const struct port_settings *settings = &port->settings;
    bool has_to_wait = port->waiting.length > 0 || now < port->free_at;

    if (settings->is_down) {
        *cause = DROP_LINK_DOWN;
    } else if (settings->loss > 0 &&
               prng_fraction(frame->prng.state ? &frame->prng : prng) < settings->loss) {
        *cause = DROP_LOSS;
    } else if (has_to_wait && port->waiting_bytes + frame->size > settings->queue) {
        *cause = DROP_QUEUE_FULL;
    } else {
        frame->entry = (GList){.data = frame};
        frame->arrives_at = now;
        g_queue_push_tail_link(&port->waiting, &frame->entry);
        port->waiting_bytes += frame->size;
        return true;
    }
    return false;
}

/* Random early detection (Floyd and Jacobson, 1993) as data centres use it: on the queue's present
 * length and not on an average, with a chance that rises to 1. */
static bool chooses_to_mark(const struct port *port, struct prng *prng)
{
    const struct port_settings *settings = &port->settings;

    if (settings->ecn_max == 0 || port->waiting_bytes <= settings->ecn_min)
        return false;
    return port->waiting_bytes > settings->ecn_max ||
           prng_fraction(prng) * (double)(settings->ecn_max - settings->ecn_min) <
               (double)(port->waiting_bytes - settings->ecn_min);
}

static struct port_frame *dequeue(struct port *port)
{
    struct port_frame *frame = g_queue_pop_head_link(&port->waiting)->data;

    port->waiting_bytes -= frame->size;
    return frame;
}

/* Marking a frame as it leaves, and not as it joins the queue, tells its sender sooner. */
bool port_transmit(struct port *port, struct prng *prng)
{
    struct port_frame *frame = dequeue(port);
    uint64_t work = frame->size * 8 * SECOND + port->remainder;
    bool marks = (frame->ecn == ECN_ECT0 || frame->ecn == ECN_ECT1) && chooses_to_mark(port, prng);

    if (marks)
        frame->ecn = ECN_CE;
    port->free_at = MAX(port->free_at, frame->arrives_at) + work / port->settings.rate;
    port->remainder = work % port->settings.rate;
    port->last_arrival = MAX(port->last_arrival, port->free_at + port->settings.delay);
    frame->arrives_at = port->last_arrival;
    g_queue_push_tail_link(&port->on_the_wire, &frame->entry);
    return marks;
}

uint64_t port_next_arrival(const struct port *port)
{
    const GList *first = port->on_the_wire.head;

    return first ? ((const struct port_frame *)first->data)->arrives_at : NEVER;
}

struct port_frame *port_take(struct port *port)
{
    if (port->on_the_wire.length > 0)
        return g_queue_pop_head_link(&port->on_the_wire)->data;
    return port->waiting.length > 0 ? dequeue(port) : NULL;
}
