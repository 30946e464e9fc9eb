/* What limited a transfer over time, in terms of no protocol. */
#ifndef AUDIT_TIME_CAUSES_H
#define AUDIT_TIME_CAUSES_H

#include "diagnosis.h"
#include "protocols/history/timeline.h"

enum {
    LEAST_EVENTS = 4,      /* fewer losses or retransmissions than this are no pattern */
    LEAST_ROUND_TRIPS = 4, /* for a transfer to have a limit other than its start */
    RATE_SPAN = 4,         /* the intervals over which a rate is taken */
};

#define LONG_QUEUE 1.6 /* times the base round trip */
#define MOSTLY 0.8     /* of the time, the packets or a rate */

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
    uint64_t opening;        /* the stall in which it repeated its handshake */
    uint64_t granted_window; /* NEVER if the protocol has none */
    /* After trouble, a congestion controller holds back too, but not at a steady rate. */
    bool is_troubled;
    bool keeps_time;   /* it sends at even intervals, so a constant flight does not show a window */
    bool is_throttled; /* the network told the sender to slow down, so any pace may be that */

    uint64_t least; /* round trip of a data packet */
    uint64_t base;  /* the usual round trip without a queue, which jitter puts above the least */
    uint64_t slow_delay; /* what slow ports add to the mean round trip */
    uint64_t overflows;  /* the losses that a full queue explains */
    uint64_t held_back;  /* what a small window cost after the first loss */
    uint64_t explained;  /* the time for which the causes so far account */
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

/* The time in some intervals, which need not be neighbours. Starts zeroed. */
struct tally {
    double time;
    double cost;
    uint64_t start;
    uint64_t end;
    struct time_stats round_trips;
};

/* Ignores a span without a cost. */
void tally_add(struct tally *tally, struct span span, double cost);

/* Takes ownership of the cause's text and ports. A cause without a span lasted throughout. */
void transfer_report(struct transfer *transfer, struct cause cause);

/* The same for a cause that loses packets, whose cost then includes `held_back`. */
void transfer_report_loss(struct transfer *transfer, struct cause cause);

/* The rest need a timeline. */
struct span span_of(const struct transfer *transfer, unsigned first, unsigned end);

bool span_has_no_queue(const struct transfer *transfer, struct span span);
bool span_is_often_idle(struct span span);

/* Within one round trip, a burst would pass for a rate. */
bool span_shows_a_rate(const struct transfer *transfer, struct span span);

/* The share of what was in flight that was on its way, and not waiting for a retransmission. */
double span_moving_share(const struct transfer *transfer, struct span span);

/* Sets `base`, given by how much a round trip usually exceeds the least of those just before it. */
void estimate_base(struct transfer *transfer, double usual_lag);

/* Reports a fall in rate, a queue, a window or an idle application. Sets `overflows` and
 * `held_back`. */
void find_limits_over_time(struct transfer *transfer);

/* Call it once every cause has been reported. */
void find_unexplained_time(const struct transfer *transfer);

#endif
