/* Carries frames from host to host through the store-and-forward switches of a topology. The routes
 * never change, so a link that is down drops whatever ECMP sends to it. */
#ifndef MODEL_SWITCHES_H
#define MODEL_SWITCHES_H

#include "common/event_queue.h"
#include "port.h"
#include "topology.h"

enum port_setting {
    PORT_RATE = 1 << 0,
    PORT_DELAY = 1 << 1,
    PORT_QUEUE = 1 << 2,
    PORT_ECN = 1 << 3,
    PORT_LOSS = 1 << 4,
    PORT_STATE = 1 << 5, /* up or down */
};

struct port_change {
    struct topology_port ports; /* TOPOLOGY_ANY_NODE may stand at either end */
    bool is_both_ways;          /* it also applies to the ports at the other ends of those links */
    unsigned which;             /* of enum port_setting; the other settings stay */
    struct port_settings settings;
};

/* Each frame that was sent comes back once, through `deliver`, `drop` or `release`. */
struct switches_hooks {
    void *context;
    void (*deliver)(void *context, struct port_frame *frame, uint64_t now);
    void (*drop)(void *context, struct port_frame *frame, uint64_t now, enum drop_cause cause,
                 const struct topology_port *at);
    GDestroyNotify release; /* for those that are under way when the switches are freed */
    /* These two only tell: of a mark, and of a frame on its way to a switch of the top tier. */
    void (*mark)(void *context);
    void (*cross)(void *context, const struct port_frame *frame, unsigned top_switch);
};

/* Every port starts with those settings. The event queue is to be freed first. */
struct switches *switches_new(const struct topology *topology, const struct port_settings *settings,
                              struct event_queue *events, uint64_t seed,
                              const struct switches_hooks *hooks);

/* Accepts NULL. */
void switches_free(struct switches *switches);

/* Hands the frame to its sender's port. It may be dropped at once, but is delivered only later. */
void switches_send(struct switches *switches, uint64_t now, struct port_frame *frame);

/* A port that goes down drops the frames in its queue and on its wire. */
void switches_change(struct switches *switches, uint64_t now, const struct port_change *change);

/* Gives every port the settings with which it started. */
void switches_heal(struct switches *switches);

/* When the host's port will have sent the frame that it began last. */
uint64_t switches_host_free_at(const struct switches *switches, unsigned host);

#endif
