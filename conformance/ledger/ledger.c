/* Which context a packet belongs to. */
#include "ledger/books.h"

enum {
    MAX_DEVICES = 1 << 16,
};

struct ledger *ledger_new(struct ledger_hooks hooks)
{
    struct ledger *ledger = g_new0(struct ledger, 1);

    ledger->hooks = hooks;
    ledger->by_nonce = key_table_new(NULL);
    ledger->by_token = key_table_new(NULL);
    ledger->devices = key_table_new(g_free);
    return ledger;
}

static void close_quietest(struct ledger *ledger)
{
    struct context *context = g_queue_pop_head_link(&ledger->contexts)->data;

    books_close(ledger, context);
    if (context->figures.packets > 0 && ledger->hooks.on_closed)
        ledger->hooks.on_closed(ledger->hooks.owner, context);
    if (g_hash_table_lookup(ledger->by_nonce, &context->by_nonce) == context)
        g_hash_table_remove(ledger->by_nonce, &context->by_nonce);
    g_hash_table_remove(ledger->by_token, &context->by_token);
    if (context->ports)
        g_array_unref(context->ports);
    if (context->held)
        g_ptr_array_unref(context->held);
    g_free(context);
}

void ledger_close(struct ledger *ledger)
{
    while (ledger->contexts.head)
        close_quietest(ledger);
}

void ledger_free(struct ledger *ledger)
{
    ledger->hooks = (struct ledger_hooks){0};
    ledger_close(ledger);
    g_hash_table_unref(ledger->by_nonce);
    g_hash_table_unref(ledger->by_token);
    g_hash_table_unref(ledger->devices);
    g_free(ledger);
}

bool ledger_has_overflowed(const struct ledger *ledger)
{
    return ledger->next_number > LEDGER_MAX_CONTEXTS;
}

const struct histogram *ledger_round_trips(const struct ledger *ledger)
{
    return &ledger->round_trips;
}

const struct stalls *ledger_stalls(const struct ledger *ledger)
{
    return &ledger->stalls;
}

bool ledger_knows_device(const struct ledger *ledger, const struct srdlab_address *address)
{
    return key_table_find(ledger->devices, address, 0) != NULL;
}

static const struct srdlab_address *sender_of(const struct sighting *sighting)
{
    return wire_is_reply(sighting->packet.type) ? &sighting->to : &sighting->from;
}

static const struct srdlab_address *receiver_of(const struct sighting *sighting)
{
    return wire_is_reply(sighting->packet.type) ? &sighting->from : &sighting->to;
}

static struct key key_of(const struct sighting *sighting, enum wire_field name)
{
    return (struct key){*sender_of(sighting),
                        address_hash(receiver_of(sighting)) ^ sighting->packet.f[name]};
}

static struct context *add_context(struct ledger *ledger, const struct sighting *sighting)
{
    struct context *context = g_new0(struct context, 1);

    if (ledger->contexts.length == LEDGER_MAX_CONTEXTS)
        close_quietest(ledger);
    context->number = context->opening_number = ledger->next_number++;
    context->sender = *sender_of(sighting);
    context->receiver = *receiver_of(sighting);
    context->link.data = context;
    g_queue_push_tail_link(&ledger->contexts, &context->link);
    if (g_hash_table_size(ledger->devices) < MAX_DEVICES) {
        key_table_get(ledger->devices, &context->sender, 0, sizeof(struct key));
        key_table_get(ledger->devices, &context->receiver, 0, sizeof(struct key));
    }
    return context;
}

static struct context *by_nonce(struct ledger *ledger, const struct sighting *sighting)
{
    struct key key = key_of(sighting, F_NONCE);
    struct context *context = g_hash_table_lookup(ledger->by_nonce, &key);

    if (context)
        return context;
    context = add_context(ledger, sighting);
    context->by_nonce = key;
    g_hash_table_insert(ledger->by_nonce, &context->by_nonce, context);
    return context;
}

/* The capture showed data before this GRANT, so its OPENs stand apart, as if none had come. */
static void adopt_opening(struct ledger *ledger, struct context *context,
                          const struct sighting *grant)
{
    struct key key = key_of(grant, F_NONCE);
    struct context *lone = g_hash_table_lookup(ledger->by_nonce, &key);

    if (!lone || lone->token != 0 || context->opening.count > 0 || lone->figures.packets == 0)
        return;
    figures_add(&context->figures, &lone->figures);
    context->opening = lone->opening;
    context->opening_number = lone->number;
    context->first_frame = lone->first_frame;
    context->first_time = lone->first_time;
    lone->figures = (struct figures){0};
    lone->opening = (struct entry){0};
    lone->watch = (struct stall_watch){0};
    context->by_nonce = key;
    g_hash_table_replace(ledger->by_nonce, &context->by_nonce, context);
}

static struct context *by_token(struct ledger *ledger, const struct sighting *sighting)
{
    struct key key = key_of(sighting, F_TOKEN);
    struct context *context = g_hash_table_lookup(ledger->by_token, &key);

    if (context && sighting->packet.type == WIRE_GRANT && !context->grant.type)
        adopt_opening(ledger, context, sighting);
    if (context)
        return context;
    if (sighting->packet.type == WIRE_GRANT)
        context = by_nonce(ledger, sighting);
    if (!context || context->token != 0)
        context = add_context(ledger, sighting);
    context->token = sighting->packet.f[F_TOKEN];
    context->by_token = key;
    g_hash_table_insert(ledger->by_token, &context->by_token, context);
    return context;
}

void ledger_identify(struct ledger *ledger, struct sighting *sighting)
{
    sighting->context = NULL;
    if (sighting->condition > PACKET_CUT || sighting->packet.type == WIRE_UD)
        return;
    struct context *context = sighting->packet.type == WIRE_OPEN ? by_nonce(ledger, sighting)
                                                                 : by_token(ledger, sighting);

    g_queue_unlink(&ledger->contexts, &context->link);
    g_queue_push_tail_link(&ledger->contexts, &context->link);
    sighting->context = context;
}
