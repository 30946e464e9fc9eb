/* What limited a transfer over time, in terms of no protocol. */
#ifndef AUDIT_TIME_CAUSES_H
#define AUDIT_TIME_CAUSES_H

#include "diagnosis.h"
#include "protocols/history/timeline.h"

enum {
    LEAST_EVENTS = 4,      /* fewer losses or retransmissions than this are no pattern */
    LEAST_ROUND_TRIPS = 4, /* for a transfer to have a limit other than its start */
};

/* An SRD context or a RoCE connection, once it is closed. */
struct transfer {
    struct diagnosis *diagnosis;
    const char *noun; /* these three are as in struct cause */
    uint64_t number;
    uint64_t flow;
    uint64_t start;
    uint64_t duration;

    const struct timeline *timeline;
    const struct flight *flight;
    struct time_stats round_trips;
    uint64_t psns;
    uint64_t transmissions;
    uint64_t lost;
    uint64_t granted_window; /* NEVER if the protocol has none */
    /* After trouble, a congestion controller holds back too, but not at a steady rate. */
    bool is_troubled;
    bool keeps_time;   /* it sends at even intervals, so a constant flight does not show a window */
    bool is_throttled; /* the network told the sender to slow down, so any pace may be that */

    uint64_t least; /* round trip of a data packet */
    uint64_t base;  /* the usual round trip without a queue, which jitter puts above the least */
    uint64_t slow_delay; /* what slow ports add to the mean round trip */
    uint64_t overflows;  /* the losses that a full queue explains */
};

/* Some neighbouring intervals. */
struct span {
    struct interval sum;
    uint64_t start;
    uint64_t end;
    double length;
    double rate;    /* in bytes a nanosecond */
    double spacing; /* of the packets */
    double delay;   /* the mean, beyond the base round trip and the slow ports */
    double least_delay;
};

/* Takes ownership of the cause's text and ports. A cause without a span lasted throughout. */
void transfer_report(const struct transfer *transfer, struct cause cause);

/* The rest need a timeline. */
struct span span_of(const struct transfer *transfer, unsigned first, unsigned end);

/* Sets `base`, given by how much a round trip usually exceeds the least of those just before it. */
void estimate_base(struct transfer *transfer, double usual_lag);

/* Reports a fall in rate, a queue, a full window or an idle application. Sets `overflows`. */
void find_limits_over_time(struct transfer *transfer);

#endif
