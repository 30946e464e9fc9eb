/* Where a context keeps its PSNs, and for how long. */
#include "internal.h"

enum {
    FIRST_RING_SIZE = 4,
    MAX_RING_SIZE = 2 * WIRE_MAX_WINDOW,
    MAX_RING_SLOTS = 1 << 20, /* in all contexts; a full ring settles its PSNs sooner */
    HISTORY = 1024,           /* PSNs kept below the floor, for packets that come late */
    QUIET_FRAMES = 1 << 16,   /* of others, after which a context lets go of those */
};

uint64_t context_first_psn(const struct context *context)
{
    return context->grant.type ? context->grant.f[F_PSN] : NEVER;
}

static struct entry *slot_of(const struct context *context, uint64_t psn)
{
    return &context->ring[psn & (context->ring_size - 1)];
}

const struct entry *context_entry(const struct context *context, uint64_t psn)
{
    const struct entry *entry = context->ring ? slot_of(context, psn) : NULL;

    return entry && entry->is_used && entry->psn == psn ? entry : NULL;
}

static void settle(struct flow_tracker *tracker, struct context *context, struct entry *entry)
{
    if (!entry->is_used)
        return;
    figures_settle(&context->figures, &context->ports, entry);
    if (tracker->hooks.on_settled)
        tracker->hooks.on_settled(tracker->hooks.owner, context, entry);
    entry_clear(entry);
}

void books_close(struct flow_tracker *tracker, struct context *context)
{
    for (size_t i = 0; i < context->ring_size; i++)
        settle(tracker, context, &context->ring[i]);
    stalls_on_end(&tracker->stalls, &context->watch, context->number);
    if (context->busy_link.data)
        g_queue_unlink(&tracker->busy, &context->busy_link);
    tracker->ring_slots -= context->ring_size;
    g_free(context->ring);
    entry_clear(&context->opening);
    g_free(context->accepted);
}

static void grow_ring(struct flow_tracker *tracker, struct context *context)
{
    g_autofree struct entry *old = context->ring;
    size_t old_size = context->ring_size;

    context->ring_size = MAX(FIRST_RING_SIZE, 2 * old_size);
    context->ring = g_new0(struct entry, context->ring_size);
    tracker->ring_slots += context->ring_size - old_size;
    for (size_t i = 0; i < old_size; i++) {
        if (old && old[i].is_used)
            *slot_of(context, old[i].psn) = old[i];
    }
}

static bool should_grow(const struct flow_tracker *tracker, const struct context *context,
                        uint64_t psn)
{
    const struct entry *other = slot_of(context, psn);
    uint64_t lower = MIN(other->psn, psn);

    return other->is_used && other->psn != psn && lower + HISTORY > context->floor &&
           MAX(other->psn, psn) - lower < MAX_RING_SIZE &&
           tracker->ring_slots + context->ring_size <= MAX_RING_SLOTS;
}

/* A PSN far ahead is a stray, which holds no place. */
struct entry *books_entry(struct flow_tracker *tracker, struct context *context, uint64_t psn)
{
    if (psn < context->settled_below)
        return NULL;
    while (!context->ring || should_grow(tracker, context, psn))
        grow_ring(tracker, context);
    struct entry *entry = slot_of(context, psn);

    if (entry->is_used && entry->psn > psn && entry->psn - psn <= 2 * (uint64_t)MAX_RING_SIZE)
        return NULL;
    if (entry->psn != psn)
        settle(tracker, context, entry);
    entry->is_used = true;
    entry->psn = psn;
    return entry;
}

/* Keeps only the PSNs from the floor on, in a ring that is no larger than they need. */
static void shrink_ring(struct flow_tracker *tracker, struct context *context)
{
    g_autofree struct entry *old = g_steal_pointer(&context->ring);
    size_t old_size = context->ring_size;

    tracker->ring_slots -= old_size;
    context->ring_size = 0;
    context->settled_below = context->floor;
    for (size_t i = 0; old && i < old_size; i++) {
        struct entry *place = old[i].is_used ? books_entry(tracker, context, old[i].psn) : NULL;

        if (place)
            *place = old[i];
        else
            settle(tracker, context, &old[i]);
    }
    g_clear_pointer(&context->accepted, g_free);
}

void books_note_busy(struct flow_tracker *tracker, struct context *context)
{
    if (context->busy_link.data)
        g_queue_unlink(&tracker->busy, &context->busy_link);
    context->busy_link.data = context;
    g_queue_push_tail_link(&tracker->busy, &context->busy_link);
    struct context *quietest = g_queue_peek_head(&tracker->busy);

    if (quietest->last_frame + QUIET_FRAMES < context->last_frame) {
        g_queue_pop_head_link(&tracker->busy)->data = NULL;
        shrink_ring(tracker, quietest);
    }
}
