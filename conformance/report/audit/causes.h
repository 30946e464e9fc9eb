/* Shared by the files that look for the causes in one context. */
#ifndef AUDIT_CAUSES_H
#define AUDIT_CAUSES_H

#include "common/text.h"
#include "diagnosis.h"

#include <inttypes.h>

#define BRIEF(time) (units_show_brief_time((uint64_t)(time)).text)

enum {
    LEAST_EVENTS = 4, /* fewer losses or retransmissions than this are no pattern */
};

struct inquiry {
    struct diagnosis *diagnosis;
    const struct context *context;
    uint64_t duration;
    uint64_t base; /* the least round trip of a data packet */
    /* The mean number of packets in flight. Each holds a place in the window while it waits, so by
     * Little's law, their extra waits cost the transfer their sum divided by this. */
    double flight;
    bool has_slow_ports;
    uint64_t overflows; /* the losses that a full queue explains */
};

/* Takes ownership of the cause's text and ports. A cause without a span lasted throughout. */
void inquiry_report(struct inquiry *inquiry, struct cause cause);

/* port_causes.c */
void find_slow_ports(struct inquiry *inquiry);
/* Returns false if the losses are spread over the ports as chance would spread them. */
bool find_failing_ports(struct inquiry *inquiry);

/* time_causes.c; the context must have a timeline. */
/* Returns whether one outage explains nearly all of the losses. */
bool find_outage(struct inquiry *inquiry);
void find_limits_over_time(struct inquiry *inquiry);

#endif
