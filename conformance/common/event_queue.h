/* Things to do at given times, earliest first, and in the order added when times are equal. */
#ifndef COMMON_EVENT_QUEUE_H
#define COMMON_EVENT_QUEUE_H

#include "units.h"

typedef void timed_event_fn(void *owner, void *subject, uint64_t detail);

struct timed_event {
    uint64_t time;
    timed_event_fn *run;
    void *subject;
    uint64_t detail;
    GDestroyNotify free_subject; /* optional; after it ran, or when the agenda is freed */
    uint64_t order;              /* the agenda's own */
};

struct event_queue;

/* `owner` is passed to every item's function. */
struct event_queue *event_queue_new(void *owner);
void event_queue_free(struct event_queue *events);

void event_queue_add(struct event_queue *events, struct timed_event item);

/* The earliest item's time, or NEVER. */
uint64_t event_queue_next(const struct event_queue *events);

/* Runs the earliest item, which may add others. There is one. */
void event_queue_run_next(struct event_queue *events);

#endif
