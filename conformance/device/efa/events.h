/* The descriptors from which libibverbs reads events. Each is a pipe that is open for reading and
 * writing, so that it has no end, and the card can take back an event that was not read. */
#ifndef EFA_EVENTS_H
#define EFA_EVENTS_H

#include <stdint.h>

/* Returns a descriptor for a program, or -1. */
int events_create(void);

/* Returns a descriptor of the same pipe that never blocks, whatever the program does with its own.
 * Returns -1 if it is no pipe. */
int events_attach(int theirs);

void events_send_async(int events, uint32_t type);

/* Removes a CQ's events from a completion channel, and returns how many there were. */
uint32_t events_withdraw(int channel, uint64_t cookie);

#endif
