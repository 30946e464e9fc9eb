/* A clock, and the alarms that are set on it. */
#ifndef ALARM_H
#define ALARM_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NEVER UINT64_MAX

struct clock {
    uint64_t now;
    uint64_t settings; /* alarms for one time ring in the order in which they were set */
    GTree *alarms;
};

struct alarm {
    struct clock *clock;
    void (*ring)(void *owner);
    void *owner;
    uint64_t due; /* NEVER unless it is set */
    uint64_t order;
};

void clock_init(struct clock *clock, uint64_t now);
void clock_clear(struct clock *clock);

/* When the first alarm is due, or NEVER. */
uint64_t clock_next(const struct clock *clock);

/* Rings the first alarm, if it is due. */
bool clock_ring(struct clock *clock);

void alarm_init(struct alarm *alarm, struct clock *clock, void (*ring)(void *), void *owner);
void alarm_set(struct alarm *alarm, uint64_t due);

/* Sets it unless it would ring by then anyway. */
void alarm_set_by(struct alarm *alarm, uint64_t due);
void alarm_cancel(struct alarm *alarm);

#endif
