/* A priority queue of timed events. Events with equal times run in the order of their adding. */
#ifndef COMMON_EVENT_QUEUE_H
#define COMMON_EVENT_QUEUE_H

#include "units.h"

typedef void timed_event_fn(void *owner, void *subject, uint64_t detail);

struct timed_event {
    uint64_t time;
    timed_event_fn *run;
    void *subject;
    uint64_t detail;
    GDestroyNotify free_subject; /* optional; called after `run`, or when the queue is freed */
    uint64_t order;              /* set by the queue, to break ties */
};

struct event_queue;

/* `owner` is passed to every item's function. */
struct event_queue *event_queue_new(void *owner);
void event_queue_free(struct event_queue *events);

void event_queue_add(struct event_queue *events, struct timed_event item);

/* The earliest item's time, or NEVER. */
uint64_t event_queue_next(const struct event_queue *events);

/* Runs the earliest event, which may add others. The queue must not be empty. */
void event_queue_run_next(struct event_queue *events);

#endif
