/* A hierarchical timing wheel (Varghese and Lauck, 1987). Setting or cancelling a timer takes
 * constant time, so every packet can have its own.
 *
 * A time is read as digits of six bits. A timer sits at the level of the highest digit in which its
 * time differs from the wheel's, in the slot for that digit. When the wheel reaches a slot, the
 * slot's timers cascade to lower levels. At level 0 they fire, in the order that they got there. */
#ifndef SRD_SUPPORT_TIMER_H
#define SRD_SUPPORT_TIMER_H

#include "support/list.h"

#include <srd/srd.h>

enum {
    SRD_WHEEL_DIGIT_BITS = 6,
    SRD_WHEEL_SLOTS = 1 << SRD_WHEEL_DIGIT_BITS,
    SRD_WHEEL_LEVELS = 11, /* Enough digits for a time of 64 bits. */
};

struct srd_timer;

/* `owner` is whatever owns the wheel. The struct that embeds the timer is found from `timer`. */
typedef void srd_timer_fn(void *owner, struct srd_timer *timer);

struct srd_timer {
    struct srd_list link; /* In a slot while the timer is set. */
    srd_time due;         /* When it expires. */
    srd_timer_fn *fire;   /* The wheel's owner calls this when the timer has expired. */
};

struct srd_wheel {
    srd_time time;                       /* How far it has advanced. No timer is due earlier. */
    srd_time quiet_until;                /* No occupied slot starts before this. */
    uint64_t occupied[SRD_WHEEL_LEVELS]; /* For each level, a bitmap of the slots with timers. */
    struct srd_list slots[SRD_WHEEL_LEVELS][SRD_WHEEL_SLOTS]; /* The timers that are set. */
};

void srd_wheel_init(struct srd_wheel *wheel);

/* Removes and returns the earliest timer that is due by `now`, or returns NULL. */
struct srd_timer *srd_wheel_expire(struct srd_wheel *wheel, srd_time now);

/* Returns a time before which no timer is due, or SRD_NEVER if none is set. */
srd_time srd_wheel_next(const struct srd_wheel *wheel);

void srd_timer_init(struct srd_timer *timer, srd_timer_fn *fire);

/* Replaces any earlier setting. A time in the past means as soon as possible. */
void srd_timer_set(struct srd_wheel *wheel, struct srd_timer *timer, srd_time due);

/* Does nothing to a timer that is not set. */
void srd_timer_cancel(struct srd_wheel *wheel, struct srd_timer *timer);

static inline bool srd_timer_is_set(const struct srd_timer *timer)
{
    return srd_list_linked(&timer->link);
}

#ifdef SRD_ASSERTIONS
/* Asserts that the bitmaps match the slots, and that each timer is in the slot for its time. */
void srd_wheel_check(const struct srd_wheel *wheel);
#endif

#endif
