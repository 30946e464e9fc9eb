/* The time in which a congestion window kept a sender below its own best rate. */
#ifndef AUDIT_SMALL_WINDOW_H
#define AUDIT_SMALL_WINDOW_H

#include "time_causes.h"

struct small_window {
    struct tally tally; /* with no queue, and clearly less in flight than `best_flight` */
    double flight;      /* summed over that time */
    double after_loss;  /* that part of its cost */
    double best_flight;
    bool has_lost; /* these three are as of the latest span */
    bool has_grown;
    bool may_be_small;
};

struct small_window small_window_of(const struct transfer *transfer);

/* Takes every span of RATE_SPAN intervals in turn, by the index of its first. */
void small_window_follow(struct small_window *small, const struct transfer *transfer,
                         unsigned index);

/* Takes the latest of those spans, if nothing else explains it. */
void small_window_count(struct small_window *small, const struct transfer *transfer,
                        struct span span);

/* Sets the transfer's `held_back`. */
void small_window_report(const struct small_window *small, struct transfer *transfer);

#endif
