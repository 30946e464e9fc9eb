/* The interface of every protocol's monitor.
 *
 * A monitor is a spec as code. It is told what hosts did and what reached them, and reports each
 * requirement that this breaks to its check log. It accepts whatever the spec allows, knows no
 * implementation, and does no I/O. */
#ifndef MONITOR_MONITOR_H
#define MONITOR_MONITOR_H

#include "check.h"

/* One thing that happened at a host: a call that it accepted (an arriving packet is one), or an
 * output. An event with neither says only that time has passed.
 *
 * A host's first event is the call `configure`, whose reply has the host's timers, capabilities and
 * `completions`. A later `configure` is a restart. */
struct event {
    unsigned host; /* an index, counted from 0 */
    enum visibility visibility;
    uint64_t earliest; /* it happened between these two times */
    uint64_t latest;   /* never decreases for one host */
    uint64_t frame;    /* a packet's number in the capture, for violations */
    const struct srdlab_request *request;
    const struct srdlab_reply *reply;
    const struct srdlab_event *output;
};

/* Some stacks give no completion for each message. For those, a monitor calls this once it can
 * tell that the message with that id has arrived, or that its sender has given it up. */
typedef void inferred_completion_fn(void *context, unsigned host, uint64_t id, bool has_arrived);

/* The first member of a protocol's own monitor. The functions below give the contracts. */
struct monitor {
    void (*feed)(struct monitor *monitor, const struct event *event);
    void (*free)(struct monitor *monitor);
    /* These two are NULL in a monitor that sets its own deadline for each delivery. */
    bool (*awaits_deliveries)(const struct monitor *monitor);
    void (*expire_deliveries)(struct monitor *monitor, uint64_t now);
};

/* Reports what the event breaks, and whatever was due before it and did not happen. */
void monitor_feed(struct monitor *monitor, const struct event *event);

/* Whether a sender has reported a message as arrived that its receiver has not delivered yet. */
bool monitor_awaits_deliveries(const struct monitor *monitor);

/* Ends the wait for such messages, and reports the oldest as a violation. */
void monitor_expire_deliveries(struct monitor *monitor, uint64_t now);

void monitor_free(struct monitor *monitor);

#endif
