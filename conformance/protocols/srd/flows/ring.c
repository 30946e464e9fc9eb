/* Where a context keeps its PSNs, and for how long. */
#include "internal.h"

enum {
    FIRST_RING_SIZE = 4,
    MAX_RING_SIZE = 2 * WIRE_MAX_WINDOW,
    MAX_RING_SLOTS = 1 << 20, /* in all contexts; a full ring finalizes its PSNs sooner */
    HISTORY = 1024,           /* PSNs kept below the floor, for packets that come late */
    IDLE_FRAMES = 1 << 16,    /* frames of other contexts, after which an idle one drops those */
};

uint64_t context_first_psn(const struct context *context)
{
    return context->grant.type ? context->grant.f[F_PSN] : NEVER;
}

static struct psn_record *slot_of(const struct context *context, uint64_t psn)
{
    return &context->ring[psn & (context->ring_size - 1)];
}

const struct psn_record *context_find_psn(const struct context *context, uint64_t psn)
{
    const struct psn_record *record = context->ring ? slot_of(context, psn) : NULL;

    return record && record->is_used && record->psn == psn ? record : NULL;
}

static void finalize(struct flow_tracker *tracker, struct context *context,
                     struct psn_record *record)
{
    if (!record->is_used)
        return;
    metrics_add_psn(&context->metrics, &context->ports, &context->recent, record);
    if (record->is_in_flight)
        flight_remove(&context->flight, record->size_in_flight);
    for (unsigned i = 0; context->timeline && i < record->count; i++) {
        const struct transmission *transmission = psn_record_transmission(record, i);

        if (transmission->frame > 0 && psn_record_was_lost(record, transmission))
            timeline_at(context->timeline, transmission->time)->lost++;
    }
    if (tracker->hooks.on_psn_final)
        tracker->hooks.on_psn_final(tracker->hooks.owner, context, record);
    psn_record_clear(record);
}

void ring_close(struct flow_tracker *tracker, struct context *context)
{
    for (size_t i = 1; i <= context->ring_size; i++)
        finalize(tracker, context, slot_of(context, context->highest_psn + i));
    stalls_on_end(&tracker->stalls, &context->detector, context->number);
    if (context->active_link.data)
        g_queue_unlink(&tracker->active, &context->active_link);
    tracker->ring_slots -= context->ring_size;
    g_free(context->ring);
    psn_record_clear(&context->opening);
    g_free(context->accepted);
}

static void grow_ring(struct flow_tracker *tracker, struct context *context)
{
    g_autofree struct psn_record *old = context->ring;
    size_t old_size = context->ring_size;

    context->ring_size = MAX(FIRST_RING_SIZE, 2 * old_size);
    context->ring = g_new0(struct psn_record, context->ring_size);
    tracker->ring_slots += context->ring_size - old_size;
    for (size_t i = 0; i < old_size; i++) {
        if (old && old[i].is_used)
            *slot_of(context, old[i].psn) = old[i];
    }
}

static bool should_grow(const struct flow_tracker *tracker, const struct context *context,
                        uint64_t psn)
{
    const struct psn_record *other = slot_of(context, psn);
    uint64_t lower = MIN(other->psn, psn);

    return other->is_used && other->psn != psn && lower + HISTORY > context->floor &&
           MAX(other->psn, psn) - lower < MAX_RING_SIZE &&
           tracker->ring_slots + context->ring_size <= MAX_RING_SLOTS;
}

/* A record whose PSN is far ahead is probably corrupt, so a lower PSN may take its place. */
struct psn_record *ring_get_psn(struct flow_tracker *tracker, struct context *context, uint64_t psn)
{
    if (psn < context->final_below)
        return NULL;
    while (!context->ring || should_grow(tracker, context, psn))
        grow_ring(tracker, context);
    struct psn_record *record = slot_of(context, psn);

    if (record->is_used && record->psn > psn && record->psn - psn <= 2 * (uint64_t)MAX_RING_SIZE)
        return NULL;
    if (record->psn != psn)
        finalize(tracker, context, record);
    record->is_used = true;
    record->psn = psn;
    return record;
}

/* Keeps only the PSNs from the floor on, in a ring that is no larger than they need. */
static void shrink_ring(struct flow_tracker *tracker, struct context *context)
{
    g_autofree struct psn_record *old = g_steal_pointer(&context->ring);
    size_t old_size = context->ring_size;

    tracker->ring_slots -= old_size;
    context->ring_size = 0;
    context->final_below = context->floor;
    for (size_t i = 0; old && i < old_size; i++) {
        struct psn_record *place =
            old[i].is_used ? ring_get_psn(tracker, context, old[i].psn) : NULL;

        if (place)
            *place = old[i];
        else
            finalize(tracker, context, &old[i]);
    }
    g_clear_pointer(&context->accepted, g_free);
}

void ring_note_activity(struct flow_tracker *tracker, struct context *context)
{
    if (context->active_link.data)
        g_queue_unlink(&tracker->active, &context->active_link);
    context->active_link.data = context;
    g_queue_push_tail_link(&tracker->active, &context->active_link);
    struct context *least_recent = g_queue_peek_head(&tracker->active);

    if (least_recent->last_frame + IDLE_FRAMES < context->last_frame) {
        g_queue_pop_head_link(&tracker->active)->data = NULL;
        shrink_ring(tracker, least_recent);
    }
}
