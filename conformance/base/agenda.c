#include "base/agenda.h"

#include "base/text.h"

struct agenda {
    void *owner;
    GArray *heap; /* binary; GSequence would allocate twice for each item */
    uint64_t added;
};

static struct agenda_item *at(const struct agenda *agenda, guint index)
{
    return AT(agenda->heap, struct agenda_item, index);
}

static bool is_before(const struct agenda_item *a, const struct agenda_item *b)
{
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void release(const struct agenda_item *item)
{
    if (item->free_subject)
        item->free_subject(item->subject);
}

struct agenda *agenda_new(void *owner)
{
    struct agenda *agenda = g_new0(struct agenda, 1);

    agenda->owner = owner;
    agenda->heap = g_array_new(false, false, sizeof(struct agenda_item));
    return agenda;
}

void agenda_free(struct agenda *agenda)
{
    for (guint i = 0; i < agenda->heap->len; i++)
        release(at(agenda, i));
    g_array_unref(agenda->heap);
    g_free(agenda);
}

void agenda_add(struct agenda *agenda, struct agenda_item item)
{
    guint hole = agenda->heap->len;

    item.order = agenda->added++;
    g_array_append_val(agenda->heap, item);
    for (; hole > 0 && is_before(&item, at(agenda, (hole - 1) / 2)); hole = (hole - 1) / 2)
        *at(agenda, hole) = *at(agenda, (hole - 1) / 2);
    *at(agenda, hole) = item;
}

uint64_t agenda_next(const struct agenda *agenda)
{
    return agenda->heap->len > 0 ? at(agenda, 0)->time : NEVER;
}

void agenda_run_next(struct agenda *agenda)
{
    struct agenda_item first = *at(agenda, 0);
    guint count = agenda->heap->len - 1;
    struct agenda_item last = *at(agenda, count);
    guint hole = 0;

    for (guint child = 1; child < count; child = 2 * hole + 1) {
        if (child + 1 < count && is_before(at(agenda, child + 1), at(agenda, child)))
            child++;
        if (!is_before(at(agenda, child), &last))
            break;
        *at(agenda, hole) = *at(agenda, child);
        hole = child;
    }
    *at(agenda, hole) = last;
    g_array_set_size(agenda->heap, count);
    first.run(agenda->owner, first.subject, first.detail);
    release(&first);
}
