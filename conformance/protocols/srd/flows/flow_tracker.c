/* Which context a packet belongs to. */
#include "common/text.h"
#include "internal.h"

enum {
    MAX_DEVICES = 1 << 16,
};

struct flow_tracker *flow_tracker_new(struct flow_tracker_hooks hooks)
{
    struct flow_tracker *tracker = g_new0(struct flow_tracker, 1);

    tracker->hooks = hooks;
    tracker->by_nonce = key_table_new(NULL);
    tracker->by_token = key_table_new(NULL);
    tracker->devices = key_table_new(g_free);
    return tracker;
}

static void close_least_recent(struct flow_tracker *tracker)
{
    struct context *context = g_queue_pop_head_link(&tracker->contexts)->data;

    ring_close(tracker, context);
    if (context->metrics.packets > 0 && tracker->hooks.on_closed)
        tracker->hooks.on_closed(tracker->hooks.owner, context);
    if (g_hash_table_lookup(tracker->by_nonce, &context->by_nonce) == context)
        g_hash_table_remove(tracker->by_nonce, &context->by_nonce);
    g_hash_table_remove(tracker->by_token, &context->by_token);
    if (context->ports)
        g_array_unref(context->ports);
    if (context->held)
        g_ptr_array_unref(context->held);
    tracker->timelines -= context->timeline != NULL;
    g_free(context->timeline);
    g_free(context);
}

void flow_tracker_close(struct flow_tracker *tracker)
{
    while (tracker->contexts.head)
        close_least_recent(tracker);
}

void flow_tracker_free(struct flow_tracker *tracker)
{
    tracker->hooks = (struct flow_tracker_hooks){0};
    flow_tracker_close(tracker);
    g_hash_table_unref(tracker->by_nonce);
    g_hash_table_unref(tracker->by_token);
    g_hash_table_unref(tracker->devices);
    g_free(tracker);
}

bool flow_tracker_has_overflowed(const struct flow_tracker *tracker)
{
    return tracker->next_number > FLOW_TRACKER_MAX_CONTEXTS;
}

const struct histogram *flow_tracker_round_trips(const struct flow_tracker *tracker)
{
    return &tracker->round_trips;
}

const struct stalls *flow_tracker_stalls(const struct flow_tracker *tracker)
{
    return &tracker->stalls;
}

bool flow_tracker_knows_device(const struct flow_tracker *tracker,
                               const struct srdlab_address *address)
{
    return key_table_find(tracker->devices, address, 0) != NULL;
}

static const struct srdlab_address *sender_of(const struct observation *observation)
{
    return wire_is_reply(observation->packet.type) ? &observation->to : &observation->from;
}

static const struct srdlab_address *receiver_of(const struct observation *observation)
{
    return wire_is_reply(observation->packet.type) ? &observation->from : &observation->to;
}

static struct key key_of(const struct observation *observation, unsigned name)
{
    return (struct key){*sender_of(observation),
                        address_hash(receiver_of(observation)) ^ observation->packet.f[name]};
}

static struct context *add_context(struct flow_tracker *tracker,
                                   const struct observation *observation)
{
    struct context *context = g_new0(struct context, 1);

    if (tracker->contexts.length == FLOW_TRACKER_MAX_CONTEXTS)
        close_least_recent(tracker);
    context->number = context->opening_number = tracker->next_number++;
    context->sender = *sender_of(observation);
    context->receiver = *receiver_of(observation);
    context->link.data = context;
    g_queue_push_tail_link(&tracker->contexts, &context->link);
    if (g_hash_table_size(tracker->devices) < MAX_DEVICES) {
        key_table_get(tracker->devices, &context->sender, 0, sizeof(struct key));
        key_table_get(tracker->devices, &context->receiver, 0, sizeof(struct key));
    }
    return context;
}

static struct context *by_nonce(struct flow_tracker *tracker, const struct observation *observation)
{
    struct key key = key_of(observation, F_NONCE);
    struct context *context = g_hash_table_lookup(tracker->by_nonce, &key);

    if (context)
        return context;
    context = add_context(tracker, observation);
    context->by_nonce = key;
    g_hash_table_insert(tracker->by_nonce, &context->by_nonce, context);
    return context;
}

/* The capture showed data before this GRANT, so the OPENs got a context of their own. The GRANT has
 * both the nonce and the token, which shows that the two contexts are one. */
static void adopt_opening(struct flow_tracker *tracker, struct context *context,
                          const struct observation *grant)
{
    struct key key = key_of(grant, F_NONCE);
    struct context *opens_only = g_hash_table_lookup(tracker->by_nonce, &key);

    if (!opens_only || opens_only->token != 0 || context->opening.count > 0 ||
        opens_only->metrics.packets == 0)
        return;
    metrics_add(&context->metrics, &opens_only->metrics);
    context->opening = opens_only->opening;
    context->asking = opens_only->asking;
    context->opening_number = opens_only->number;
    context->first_frame = opens_only->first_frame;
    context->first_time = opens_only->first_time;
    opens_only->metrics = (struct metrics){0};
    opens_only->opening = (struct psn_record){0};
    opens_only->detector = (struct stall_detector){0};
    context->by_nonce = key;
    g_hash_table_replace(tracker->by_nonce, &context->by_nonce, context);
}

static struct context *by_token(struct flow_tracker *tracker, const struct observation *observation)
{
    struct key key = key_of(observation, F_TOKEN);
    struct context *context = g_hash_table_lookup(tracker->by_token, &key);

    if (context && observation->packet.type == WIRE_GRANT && !context->grant.type)
        adopt_opening(tracker, context, observation);
    if (context)
        return context;
    if (observation->packet.type == WIRE_GRANT)
        context = by_nonce(tracker, observation);
    if (!context || context->token != 0) {
        struct asking asking = context ? context->asking : (struct asking){0};

        context = add_context(tracker, observation);
        context->asking = asking;
    }
    context->token = observation->packet.f[F_TOKEN];
    context->by_token = key;
    g_hash_table_insert(tracker->by_token, &context->by_token, context);
    return context;
}

/* An unknown type does not say in which direction it goes. */
static bool is_of_extension(const struct flow_tracker *tracker,
                            const struct observation *observation)
{
    struct wire_packet packet;

    if (observation->condition != PACKET_MALFORMED || !text_is(observation->problem, "type"))
        return false;
    wire_peek_common(observation->bytes, &packet);
    const struct key keys[] = {
        {observation->from, address_hash(&observation->to) ^ packet.f[F_TOKEN]},
        {observation->to, address_hash(&observation->from) ^ packet.f[F_TOKEN]},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const struct context *context = g_hash_table_lookup(tracker->by_token, &keys[i]);

        if (context && extensions_have_unknown(context->extensions))
            return true;
    }
    return false;
}

void flow_tracker_identify(struct flow_tracker *tracker, struct observation *observation)
{
    observation->context = NULL;
    observation->is_of_extension = is_of_extension(tracker, observation);
    if (observation->condition > PACKET_TRUNCATED || observation->packet.type == WIRE_UD)
        return;
    struct context *context = observation->packet.type == WIRE_OPEN
                                  ? by_nonce(tracker, observation)
                                  : by_token(tracker, observation);

    g_queue_unlink(&tracker->contexts, &context->link);
    g_queue_push_tail_link(&tracker->contexts, &context->link);
    observation->context = context;
}
