/* Things to do at given times, earliest first, and in the order added when times are equal. */
#ifndef BASE_AGENDA_H
#define BASE_AGENDA_H

#include "base/units.h"

typedef void agenda_fn(void *owner, void *subject, uint64_t detail);

struct agenda_item {
    uint64_t time;
    agenda_fn *run;
    void *subject;
    uint64_t detail;
    GDestroyNotify free_subject; /* optional; after it ran, or when the agenda is freed */
    uint64_t order;              /* the agenda's own */
};

struct agenda;

/* `owner` is passed to every item's function. */
struct agenda *agenda_new(void *owner);
void agenda_free(struct agenda *agenda);

void agenda_add(struct agenda *agenda, struct agenda_item item);

/* The earliest item's time, or NEVER. */
uint64_t agenda_next(const struct agenda *agenda);

/* Runs the earliest item, which may add others. There is one. */
void agenda_run_next(struct agenda *agenda);

#endif
