/* Timers whose cost does not depend on how many there are, so every packet can have its own.
 *
 * Time is read as digits of six bits. A timer sits at the level of the highest digit in which it
 * differs from the wheel's time, in the slot for that digit. When the wheel reaches a slot, its
 * timers sink to lower levels, and at level 0 they fire, in the order that they got there. */
#ifndef SRD_TIMER_H
#define SRD_TIMER_H

#include "list.h"

#include <srd/srd.h>

enum {
    SRD_WHEEL_DIGIT_BITS = 6,
    SRD_WHEEL_SLOTS = 1 << SRD_WHEEL_DIGIT_BITS,
    SRD_WHEEL_LEVELS = 11,
};

struct srd_timer;
typedef void srd_timer_fn(struct srd_device *device, struct srd_timer *timer);

struct srd_timer {
    struct srd_list link;
    srd_time due;
    srd_timer_fn *fire;
};

struct srd_wheel {
    srd_time time;
    uint64_t occupied[SRD_WHEEL_LEVELS];
    struct srd_list slots[SRD_WHEEL_LEVELS][SRD_WHEEL_SLOTS];
};

void srd_wheel_init(struct srd_wheel *wheel);

/* Takes out a timer that is due by `now`, earliest first, or gives NULL. */
struct srd_timer *srd_wheel_expire(struct srd_wheel *wheel, srd_time now);

/* No timer is due before this. SRD_NEVER if none is set. */
srd_time srd_wheel_next(const struct srd_wheel *wheel);

void srd_timer_init(struct srd_timer *timer, srd_timer_fn *fire);

/* Replaces any earlier setting. A time in the past means as soon as possible. */
void srd_timer_set(struct srd_wheel *wheel, struct srd_timer *timer, srd_time due);

void srd_timer_cancel(struct srd_wheel *wheel, struct srd_timer *timer);

static inline bool srd_timer_is_set(const struct srd_timer *timer)
{
    return srd_list_linked(&timer->link);
}

#endif
