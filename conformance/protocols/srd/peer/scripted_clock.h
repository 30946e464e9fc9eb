/* The clock of the responders that a scenario plays. It may run at any speed, stall or jump. */
#ifndef PEER_SCRIPTED_CLOCK_H
#define PEER_SCRIPTED_CLOCK_H

#include <stdint.h>

struct scripted_clock {
    uint64_t since; /* the test's time at which it showed `value` */
    uint64_t value;
    uint64_t speed; /* in percent of the test's time */
};

/* It starts far from the test's time, so that an IUT which takes one for the other fails. */
#define SCRIPTED_CLOCK_START ((struct scripted_clock){0, UINT64_C(5000000000000000), 100})

/* It stops at its highest value. */
uint64_t scripted_clock_read(const struct scripted_clock *clock, uint64_t now);

#endif
