#include "verdicts.h"

#include "common/text.h"
#include "deliveries.h"
#include "resources.h"

#define PSN(context, psn) (wire_psn_name(psn, (context)->grant.f[F_PSN]).text)

/* One copy of a packet, kept for as long as it may be answered. */
struct arrival {
    uint64_t at;
    uint64_t frame;
    uint64_t path;
    uint64_t attempt;
    uint64_t extent;
    struct forecast forecast; /* for a READ */
    const char *rule;         /* that wants it answered */
    bool is_read;
    bool owed;
    bool was_trigger;
};

struct slot {
    uint64_t psn;
    GArray *arrivals;
    struct reply_run reply_run;
    /* The rest is for the first SEND or WRITE under this PSN. */
    bool has_message;
    struct message *message;
    struct forecast forecast;
    uint64_t verdict; /* NEVER until it is shown */
    uint64_t shown_at;
    uint64_t shown_frame;
};

static void free_slot(void *pointer)
{
    struct slot *slot = pointer;

    g_array_unref(slot->arrivals);
    g_free(slot);
}

GHashTable *verdicts_new_table(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, free_slot, NULL);
}

static struct slot *find_slot(const struct inbound *context, uint64_t psn)
{
    return g_hash_table_lookup(context->slots, &psn);
}

static struct slot *get_slot(struct inbound *context, uint64_t psn)
{
    struct slot *slot = find_slot(context, psn);

    if (slot)
        return slot;
    slot = g_new0(struct slot, 1);
    slot->psn = psn;
    slot->verdict = NEVER;
    slot->arrivals = g_array_sized_new(false, false, sizeof(struct arrival), 1);
    g_hash_table_add(context->slots, slot);
    g_queue_push_tail(&context->arrival_order, slot);
    return slot;
}

static void know_floor(void *owner, void *subject, uint64_t floor)
{
    struct inbound *context = subject;

    (void)owner;
    context->known_floor = MAX(context->known_floor, floor);
}

static void settle_floor(void *owner, void *subject, uint64_t floor)
{
    struct inbound *context = subject;
    struct slot *slot;

    context->settled_floor = MAX(context->settled_floor, floor);
    while ((slot = g_queue_peek_head(&context->arrival_order)) && slot->psn < floor &&
           slot->arrivals->len == 0) {
        forecast_drop(owner, &slot->forecast);
        deliveries_release(owner, slot->message);
        g_queue_pop_head(&context->arrival_order);
        g_hash_table_remove(context->slots, slot);
    }
}

/* The slot's oldest arrival can no longer be answered in time. */
static void check_answered(void *owner, void *subject, uint64_t psn)
{
    struct view *view = owner;
    struct inbound *context = subject;
    struct slot *slot = find_slot(context, psn);
    const struct arrival *arrival = AT(slot->arrivals, struct arrival, 0);

    view->frame = arrival->frame;
    JUDGE(view, arrival->rule, !arrival->owed || psn < context->floor,
          "had sent no %s for PSN %s, which arrived at %s",
          arrival->is_read ? "RESPONSE" : "verdict", PSN(context, psn), TIME(arrival->at));
    view->frame = 0;
    g_array_remove_index(slot->arrivals, 0);
}

static void note_arrival(struct view *view, struct inbound *context, const struct seen *data,
                         bool owed)
{
    const uint64_t *f = data->packet.f;
    struct slot *slot = get_slot(context, f[F_PSN]);
    struct arrival arrival = {
        .at = view->now,
        .frame = view->frame,
        .path = f[F_PATH],
        .attempt = f[F_ATTEMPT],
        .extent = f[F_EXTENT],
        .is_read = data->packet.type == WIRE_READ,
        .owed = owed,
    };

    arrival.rule = arrival.is_read ? "SRD-RDMA-7" : "SRD-ACK-1";
    if (data->extension_rule)
        arrival.rule = data->extension_rule;
    if (arrival.is_read) {
        arrival.forecast = forecast_make(view, data, &context->grant);
    } else if (!slot->has_message) {
        slot->has_message = true;
        slot->forecast = forecast_make(view, data, &context->grant);
        slot->message = deliveries_expect(view, data);
    } else if (slot->verdict != WIRE_ACCEPTED && slot->verdict != NEVER) {
        deliveries_forbid(view, data, "SRD-ACK-2");
    } else if (slot->verdict == NEVER && !deliveries_has_made(slot->message)) {
        /* With other content. To deliver that is no duplicate, but it passes over the first. */
        deliveries_forbid(view, data, "SRD-RCV-4");
    } else {
        deliveries_forbid(view, data, "SRD-RCV-3");
    }
    g_array_append_val(slot->arrivals, arrival);
    view_due(view, view->now + view->timers.ack_delay, check_answered, context, slot->psn);
}

static bool is_beyond_window(const struct inbound *context, uint64_t psn)
{
    return psn >= context->floor + context->grant.f[F_WINDOW];
}

void verdicts_on_data(struct view *view, struct inbound *context, const struct seen *data,
                      bool surely_there)
{
    uint64_t psn = data->packet.f[F_PSN];
    uint64_t floor = data->packet.f[F_FLOOR];

    if (floor > context->floor) {
        context->floor = floor;
        view_due(view, view->now, know_floor, context, floor);
        view_due(view, view->now + view->timers.ack_delay, settle_floor, context, floor);
    }
    if (psn < context->known_floor || is_beyond_window(context, psn)) {
        view_count(view, "SRD-RCV-2", SIGHT_PACKETS);
        view_should_ignore(view, "SRD-RCV-2");
        deliveries_forbid(view, data, "SRD-RCV-2");
        return;
    }
    bool owed = surely_there && psn >= context->floor;

    if (owed)
        receiver_on_use(view, context, view->now);
    note_arrival(view, context, data, owed);
}

static void judge_verdict(struct view *view, struct inbound *context, struct slot *slot,
                          uint64_t verdict)
{
    for (guint i = 0; i < slot->arrivals->len; i++) {
        struct arrival *arrival = AT(slot->arrivals, struct arrival, i);

        arrival->owed &= arrival->is_read;
    }
    if (slot->verdict == NEVER) {
        slot->verdict = verdict;
        slot->shown_at = view->now;
        slot->shown_frame = view->frame;
        deliveries_on_verdict(view, slot->message, verdict, slot->forecast.at);
        forecast_judge(view, &slot->forecast, verdict, PSN(context, slot->psn));
        return;
    }
    if (slot->verdict != WIRE_ACCEPTED)
        JUDGE(view, "SRD-ACK-3", verdict != WIRE_ACCEPTED,
              "acknowledged PSN %s, which it had rejected (%s) at %s, frame %" PRIu64,
              PSN(context, slot->psn), VERDICT(slot->verdict), TIME(slot->shown_at),
              slot->shown_frame);
    JUDGE(view, "SRD-ACK-2", verdict == slot->verdict,
          "changed the verdict of PSN %s from %s to %s", PSN(context, slot->psn),
          VERDICT(slot->verdict), VERDICT(verdict));
}

static void judge_range(struct view *view, struct inbound *context, struct wire_range range)
{
    for (uint64_t psn = range.first; psn <= range.last; psn++) {
        struct slot *slot = find_slot(context, psn);

        if (!slot || !slot->has_message) {
            JUDGE(view, "SRD-ACK-4", false,
                  "showed PSN %s as %s, and no SEND or WRITE with it had arrived",
                  PSN(context, psn), VERDICT(range.verdict));
            return;
        }
        judge_verdict(view, context, slot, range.verdict);
    }
    view_count(view, "SRD-ACK-4", SIGHT_PACKETS);
}

static bool hold_fits(const struct view *view, const struct arrival *arrival, uint64_t hold)
{
    uint64_t held = MIN(view->now - arrival->at, UINT32_MAX);
    uint64_t doubt = view->slack - view->timers.latency;

    return hold <= held + doubt && hold + view->slack >= held;
}

/* Among equal copies, the one that the reply's hold time suits. */
static struct arrival *find_trigger(const struct view *view, const struct slot *slot,
                                    const struct wire_packet *reply)
{
    struct arrival *found = NULL;

    for (guint i = 0; slot && i < slot->arrivals->len; i++) {
        struct arrival *arrival = AT(slot->arrivals, struct arrival, i);

        if (arrival->was_trigger || arrival->is_read != (reply->type == WIRE_RESPONSE) ||
            arrival->path != reply->f[F_PATH] || arrival->attempt != reply->f[F_ATTEMPT])
            continue;
        if (hold_fits(view, arrival, reply->f[F_HOLD_NS]))
            return arrival;
        found = arrival;
    }
    return found;
}

static void judge_floor(struct view *view, struct inbound *context, uint64_t floor)
{
    uint64_t least = MAX(context->settled_floor, context->shown_floor);

    JUDGE(view, "SRD-RCV-1", floor >= least && floor <= context->floor,
          "showed its floor as %s, and the packets that it got put it at %s", PSN(context, floor),
          PSN(context, context->floor));
    context->shown_floor = floor;
}

static void judge_response(struct view *view, const struct inbound *context, struct arrival *read,
                           const struct wire_packet *response)
{
    read->owed = false;
    forecast_judge(view, &read->forecast, response->f[F_VERDICT], PSN(context, response->f[F_PSN]));
    if (response->f[F_VERDICT] == WIRE_ACCEPTED)
        JUDGE(view, "SRD-RDMA-7", response->body.size == read->extent,
              "answered a READ of %" PRIu64 " bytes with %zu", read->extent, response->body.size);
}

void verdicts_sent(struct view *view, const struct seen *reply)
{
    const struct wire_packet *packet = &reply->packet;
    struct inbound *context = receiver_context_of_reply(view, reply);

    if (!context)
        return;
    uint64_t psn = packet->f[F_PSN];
    struct slot *slot = find_slot(context, psn);
    struct arrival *trigger = find_trigger(view, slot, packet);

    if (!JUDGE(view, trigger ? "SRD-ACK-5" : view_blame(view, "SRD-ACK-5"), trigger,
               "answered PSN %s, path %" PRIu64 ", attempt %" PRIu64
               ", and no such transmission awaited an answer",
               PSN(context, psn), packet->f[F_PATH], packet->f[F_ATTEMPT]))
        return;
    trigger->was_trigger = true;
    receiver_on_use(view, context, trigger->at);
    receiver_judge_reply_port(view, &slot->reply_run, reply);
    JUDGE(view, "SRD-ACK-6", hold_fits(view, trigger, packet->f[F_HOLD_NS]),
          "said that it held PSN %s for %s, and held it for %s", PSN(context, psn),
          TIME(packet->f[F_HOLD_NS]), TIME(view->now - trigger->at));
    if (packet->type == WIRE_RESPONSE) {
        judge_response(view, context, trigger, packet);
        return;
    }
    judge_floor(view, context, packet->f[F_FLOOR]);
    judge_verdict(view, context, slot, packet->f[F_VERDICT]);
    for (size_t i = 0; i < wire_range_count(packet); i++)
        judge_range(view, context, wire_range_at(packet, i));
}
