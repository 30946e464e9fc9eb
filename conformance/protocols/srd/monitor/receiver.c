#include "receiver.h"

#include "deliveries.h"
#include "verdicts.h"

#include <string.h>

enum {
    SMALLEST_TABLE = 64,
};

/* A packet that may, or must, draw a GRANT or a RESET. */
struct debt {
    struct seen trigger;
    uint64_t arrived_at;
    uint64_t frame;
    bool required;
    bool paid;
};

struct opening {
    struct key key; /* the sender and the nonce */
    struct inbound *context;
};

struct receiver {
    GHashTable *contexts;
    GHashTable *openings;
    GQueue debts; /* oldest first */
    size_t live;
    size_t established;
    uint64_t last_crowded; /* when an OPEN last found a table that may be full; or NEVER */
};

static void free_context(void *pointer)
{
    struct inbound *context = pointer;

    g_queue_clear(&context->arrival_order);
    g_hash_table_unref(context->slots);
    g_free(context);
}

struct receiver *receiver_new(void)
{
    struct receiver *receiver = g_new0(struct receiver, 1);

    receiver->contexts = key_table_new(free_context);
    receiver->openings = key_table_new(g_free);
    receiver->last_crowded = NEVER;
    return receiver;
}

void receiver_free(struct receiver *receiver)
{
    g_hash_table_unref(receiver->contexts);
    g_hash_table_unref(receiver->openings);
    g_queue_clear_full(&receiver->debts, g_free);
    g_free(receiver);
}

size_t receiver_size(const struct receiver *receiver)
{
    return g_hash_table_size(receiver->contexts);
}

static struct inbound *find(const struct view *view, const struct seen *seen)
{
    return key_table_find(view->receiver->contexts, &seen->peer, seen->packet.f[F_TOKEN]);
}

static bool may_be_gone(const struct view *view, const struct inbound *context)
{
    uint64_t crowded = view->receiver->last_crowded;

    if (!context->established && crowded != NEVER && crowded >= context->last_used)
        return true;
    return context->gone || view->now + view->slack >= context->last_used + view->timers.idle;
}

static void mark_gone(struct receiver *receiver, struct inbound *context)
{
    if (context->gone)
        return;
    context->gone = true;
    receiver->live--;
    receiver->established -= context->established;
}

void receiver_on_use(struct view *view, struct inbound *context, uint64_t time)
{
    view->receiver->established += !context->established;
    context->established = true;
    context->last_used = MAX(context->last_used, time);
}

static void check_debt(void *owner, void *subject, uint64_t unused)
{
    struct view *view = owner;
    struct debt *debt = subject;
    bool is_open = debt->trigger.packet.type == WIRE_OPEN;

    (void)unused;
    view->frame = debt->frame;
    if (debt->required)
        JUDGE(view, is_open ? "SRD-CTX-9" : "SRD-CTX-14", debt->paid,
              "had sent no %s for the %s that arrived at %s", is_open ? "GRANT" : "RESET",
              TYPE(&debt->trigger), TIME(debt->arrived_at));
    view->frame = 0;
    g_queue_remove(&view->receiver->debts, debt);
    g_free(debt);
}

static void owe(struct view *view, const struct seen *trigger, bool required)
{
    struct debt *debt = g_new(struct debt, 1);

    *debt = (struct debt){*trigger, view->now, view->frame, required, false};
    g_queue_push_tail(&view->receiver->debts, debt);
    view_due(view, view->now + view->timers.ack_delay, check_debt, debt, 0);
}

static bool answers(const struct wire_packet *reply, const struct wire_packet *trigger)
{
    if (reply->type == WIRE_RESET)
        return trigger->type != WIRE_OPEN && reply->f[F_TOKEN] == trigger->f[F_TOKEN];
    return trigger->type == WIRE_OPEN && reply->f[F_NONCE] == trigger->f[F_NONCE] &&
           reply->f[F_PATH] == trigger->f[F_PATH] && reply->f[F_ATTEMPT] == trigger->f[F_ATTEMPT];
}

/* The trigger of a GRANT or RESET, or NULL after a complaint. */
static const struct debt *pay(struct view *view, const struct seen *reply)
{
    const struct debt *misaddressed = NULL;

    for (GList *link = view->receiver->debts.head; link; link = link->next) {
        struct debt *debt = link->data;

        if (debt->paid || !answers(&reply->packet, &debt->trigger.packet))
            continue;
        if (address_equal(&debt->trigger.peer, &reply->peer)) {
            debt->paid = true;
            view_count(view, "SRD-CTX-15", SIGHT_PACKETS);
            return debt;
        }
        misaddressed = debt;
    }
    if (misaddressed)
        JUDGE(view, "SRD-PKT-3", false, "sent its %s to %s, and not to %s", TYPE(reply),
              address_show(&reply->peer).text, address_show(&misaddressed->trigger.peer).text);
    else
        JUDGE(view, view_blame(view, "SRD-CTX-15"), false, "sent a %s that answers nothing",
              TYPE(reply));
    return NULL;
}

void receiver_on_open(struct view *view, const struct seen *open)
{
    struct receiver *receiver = view->receiver;

    if (receiver->live + receiver->debts.length >= SMALLEST_TABLE)
        receiver->last_crowded = view->now;
    owe(view, open, receiver->established < SMALLEST_TABLE);
}

void receiver_on_data(struct view *view, const struct seen *data)
{
    struct inbound *context = find(view, data);

    if (!context || context->gone) {
        owe(view, data, true);
        deliveries_forbid(view, data, "SRD-CTX-14");
        return;
    }
    bool surely_there = !may_be_gone(view, context);

    if (!surely_there)
        owe(view, data, false);
    verdicts_on_data(view, context, data, surely_there);
}

void receiver_judge_reply_port(struct view *view, struct reply_run *run, const struct seen *reply)
{
    uint64_t attempt = reply->packet.f[F_ATTEMPT];

    if (run->length > 0 && attempt == run->attempt)
        return;
    bool is_repeat = run->length > 0;

    run->length = is_repeat && run->port == reply->port ? run->length + 1 : 1;
    run->port = reply->port;
    run->attempt = attempt;
    if (is_repeat)
        JUDGE(view, "SRD-PATH-5", run->length <= LONGEST_REPLY_RUN,
              "answered %u successive transmissions of one packet from port %" PRIu64, run->length,
              run->port);
}

static struct inbound *add_context(struct view *view, const struct seen *grant)
{
    const uint64_t *f = grant->packet.f;
    struct inbound *context =
        key_table_get(view->receiver->contexts, &grant->peer, f[F_TOKEN], sizeof *context);

    JUDGE(view, "SRD-CTX-11", view_is_fresh(view, f[F_TOKEN]) && f[F_TOKEN] != f[F_NONCE],
          "gave a new context the token 0x%" PRIx64 ", which is not fresh", f[F_TOKEN]);
    JUDGE(view, "SRD-CTX-9", wire_grant_states(&grant->packet, &view->timers),
          "granted idle_ms=%" PRIu64 " ack_delay_us=%" PRIu64 ", but declared %s and %s",
          f[F_IDLE_MS], f[F_ACK_DELAY_US], TIME(view->timers.idle), TIME(view->timers.ack_delay));
    if (context->slots)
        return context;
    context->grant = grant->packet;
    context->floor = f[F_PSN];
    context->known_floor = f[F_PSN];
    context->settled_floor = f[F_PSN];
    context->slots = verdicts_new_table();
    view->receiver->live++;
    return context;
}

void receiver_sent_grant(struct view *view, const struct seen *grant)
{
    const struct debt *debt = pay(view, grant);

    if (!debt)
        return;
    struct opening *opening = key_table_get(view->receiver->openings, &grant->peer,
                                            grant->packet.f[F_NONCE], sizeof *opening);
    struct inbound *context = opening->context;
    bool is_repeat =
        context && !context->gone && wire_terms_are_equal(&context->grant, &grant->packet);

    if (context && !may_be_gone(view, context))
        JUDGE(view, "SRD-CTX-10", is_repeat, "answered a repeated OPEN with other terms");
    if (context && !is_repeat)
        mark_gone(view->receiver, context);
    if (!is_repeat)
        context = add_context(view, grant);
    opening->context = context;
    context->last_used = MAX(context->last_used, debt->arrived_at);
    receiver_judge_reply_port(view, &context->grant_run, grant);
}

void receiver_sent_reset(struct view *view, const struct seen *reset)
{
    struct inbound *context = find(view, reset);

    if (context && !JUDGE(view, "SRD-CTX-12", may_be_gone(view, context),
                          "reset a context that it last used at %s, with an idle time of %s",
                          TIME(context->last_used), TIME(view->timers.idle)))
        return;
    if (pay(view, reset) && context)
        mark_gone(view->receiver, context);
}

static gboolean has_token(void *key, void *value, void *token)
{
    (void)value;
    return ((const struct key *)key)->number == *(const uint64_t *)token;
}

struct inbound *receiver_context_of_reply(struct view *view, const struct seen *reply)
{
    struct inbound *context = find(view, reply);
    uint64_t token = reply->packet.f[F_TOKEN];

    if (context && !context->gone)
        return context;
    const struct inbound *other =
        view->sight & SIGHT_PACKETS ? g_hash_table_find(view->receiver->contexts, has_token, &token)
                                    : NULL;

    if (other && !context && view->receiver->debts.length == 0)
        JUDGE(view, "SRD-PKT-3", false, "sent its %s to %s, and not to %s", TYPE(reply),
              address_show(&reply->peer).text, address_show(&other->key.address).text);
    else
        JUDGE(view, view_blame(view, "SRD-CTX-14"), false,
              "sent an answer (%s) in a context that it does not have", TYPE(reply));
    return NULL;
}
