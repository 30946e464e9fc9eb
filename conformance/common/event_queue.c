#include "event_queue.h"

#include "text.h"

struct event_queue {
    void *owner;
    GArray *heap; /* a binary heap, since GSequence would allocate twice for each event */
    uint64_t added;
};

static struct timed_event *at(const struct event_queue *events, guint index)
{
    return AT(events->heap, struct timed_event, index);
}

static bool is_before(const struct timed_event *a, const struct timed_event *b)
{
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void release(const struct timed_event *item)
{
    if (item->free_subject)
        item->free_subject(item->subject);
}

struct event_queue *event_queue_new(void *owner)
{
    struct event_queue *events = g_new0(struct event_queue, 1);

    events->owner = owner;
    events->heap = g_array_new(false, false, sizeof(struct timed_event));
    return events;
}

void event_queue_free(struct event_queue *events)
{
    for (guint i = 0; i < events->heap->len; i++)
        release(at(events, i));
    g_array_unref(events->heap);
    g_free(events);
}

void event_queue_add(struct event_queue *events, struct timed_event item)
{
    guint hole = events->heap->len;

    item.order = events->added++;
    g_array_append_val(events->heap, item);
    for (; hole > 0 && is_before(&item, at(events, (hole - 1) / 2)); hole = (hole - 1) / 2)
        *at(events, hole) = *at(events, (hole - 1) / 2);
    *at(events, hole) = item;
}

uint64_t event_queue_next(const struct event_queue *events)
{
    return events->heap->len > 0 ? at(events, 0)->time : NEVER;
}

void event_queue_run_next(struct event_queue *events)
{
    struct timed_event first = *at(events, 0);
    guint count = events->heap->len - 1;
    struct timed_event last = *at(events, count);
    guint hole = 0;

    for (guint child = 1; child < count; child = 2 * hole + 1) {
        if (child + 1 < count && is_before(at(events, child + 1), at(events, child)))
            child++;
        if (!is_before(at(events, child), &last))
            break;
        *at(events, hole) = *at(events, child);
        hole = child;
    }
    *at(events, hole) = last;
    g_array_set_size(events->heap, count);
    first.run(events->owner, first.subject, first.detail);
    release(&first);
}
