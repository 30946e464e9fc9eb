#include "runner/answers.h"

#include "base/text.h"
#include "runner/match.h"
#include "runner/peer.h"

#define DEFAULT_ROUND_TRIP (20 * MICROSECOND)

struct order {
    struct match match;
    uint64_t skip;
    uint64_t times;
    uint64_t after;
    uint64_t verdict;
    uint64_t terms[WIRE_FIELD_END]; /* of a GRANT; SRDLAB_NONE where the usual will do */
};

/* The scripted hosts keep the rule of one verdict too. */
struct given {
    struct key key; /* a hash of token and PSN */
    uint64_t verdict;
    uint64_t after;
};

struct answers {
    GQueue orders;
    GHashTable *given;
};

static void free_order(void *pointer)
{
    struct order *order = pointer;

    match_clear(&order->match);
    g_free(order);
}

struct answers *answers_new(void)
{
    struct answers *answers = g_new0(struct answers, 1);

    answers->given = key_table_new(g_free);
    return answers;
}

void answers_free(struct answers *answers)
{
    g_queue_clear_full(&answers->orders, free_order);
    g_hash_table_unref(answers->given);
    g_free(answers);
}

void answers_off(struct script *script)
{
    g_queue_clear_full(&script->answers->orders, free_order);
}

void answers_add(struct script *script)
{
    struct order *order = g_new0(struct order, 1);

    match_init(&order->match, script);
    order->skip = script_number(script, K_SKIP, 0);
    order->times = script_number(script, K_TIMES, UINT64_MAX);
    order->after = script_number(script, K_AFTER, DEFAULT_ROUND_TRIP);
    order->verdict = script_number(script, F_VERDICT, WIRE_ACCEPTED);
    for (unsigned field = 0; field < WIRE_FIELD_END; field++)
        order->terms[field] = order->match.about == WIRE_OPEN
                                  ? script_number(script, field, SRDLAB_NONE)
                                  : SRDLAB_NONE;
    g_queue_push_tail(&script->answers->orders, order);
}

static void drop_order(struct answers *answers, GList *link)
{
    free_order(link->data);
    g_queue_delete_link(&answers->orders, link);
}

static void send_now(void *script, void *reply, uint64_t unused)
{
    (void)unused;
    peer_send(script, reply);
}

static void send_after(struct script *script, struct record *reply, uint64_t delay)
{
    struct agenda_item item = {script->world->now + delay, send_now, reply,
                               .free_subject = record_unref};

    agenda_add(script->world->agenda, item);
}

/* The terms are settled only now, so that an OPEN repeated meanwhile gets the same. */
static void send_grant(void *script, void *subject, uint64_t unused)
{
    static const enum wire_field terms[] = {F_TOKEN, F_PSN};
    struct record *grant = subject;
    const struct wire_packet *earlier = peer_grant_for(script, grant);

    (void)unused;
    for (size_t i = 0; earlier && i < G_N_ELEMENTS(terms); i++)
        grant->packet.f[terms[i]] = earlier->f[terms[i]];
    if (!earlier)
        peer_use_context(script, grant, true);
    peer_send(script, grant);
}

static void answer_open(struct script *script, const struct order *order, const struct record *open)
{
    struct record *grant = peer_draft(script, WIRE_GRANT, open->peer, open);
    struct agenda_item item = {script->world->now + order->after, send_grant, grant,
                               .free_subject = record_unref};

    for (unsigned field = 0; field < WIRE_FIELD_END; field++) {
        if (order->terms[field] != SRDLAB_NONE)
            grant->packet.f[field] = order->terms[field];
    }
    agenda_add(script->world->agenda, item);
}

static void answer_data(struct script *script, const struct given *given, const struct record *data)
{
    struct record *reply =
        peer_draft(script, data->about == WIRE_READ ? WIRE_RESPONSE : WIRE_ACK, data->peer, data);

    record_set(reply, F_VERDICT, given->verdict);
    if (given->verdict != WIRE_ACCEPTED)
        record_set_data(reply, g_bytes_new(NULL, 0));
    send_after(script, reply, given->after);
}

static GList *first_order_for(const struct answers *answers, const struct record *packet)
{
    GList *link = answers->orders.head;

    while (link && (((struct order *)link->data)->times == 0 ||
                    !match_holds(&((struct order *)link->data)->match, packet)))
        link = link->next;
    return link;
}

static void consider(void *owner, void *subject, uint64_t unused)
{
    struct script *script = owner;
    struct answers *answers = script->answers;
    const struct record *packet = subject;
    uint64_t name = dice_mix(record_get(packet, F_TOKEN), record_get(packet, F_PSN));
    struct given *given = key_table_find(answers->given, NULL, name);
    GList *link = first_order_for(answers, packet);
    struct order *order = link ? link->data : NULL;

    (void)unused;
    if (given && packet->about != WIRE_OPEN && answers->orders.head) {
        answer_data(script, given, packet);
    } else if (order && order->skip > 0) {
        order->skip--;
    } else if (order && packet->about == WIRE_OPEN) {
        answer_open(script, order, packet);
    } else if (order) {
        given = key_table_get(answers->given, NULL, name, sizeof *given);
        given->verdict = order->verdict;
        given->after = order->after;
        order->times--;
        answer_data(script, given, packet);
    }
}

/* So that a long replay does not search ever more orders. */
static void drop_orders_of(struct answers *answers, const struct record *completion)
{
    for (GList *link = answers->orders.head; link;) {
        const struct record *wr = ((struct order *)link->data)->match.wr;
        GList *next = link->next;

        if (wr && wr->handle == completion->handle)
            drop_order(answers, link);
        link = next;
    }
}

void answers_observe(struct script *script, struct record *record)
{
    bool wants_answer = record->about == WIRE_OPEN || wire_is_data(record->packet.type);

    if (record->about == ABOUT_COMPLETION)
        drop_orders_of(script->answers, record);
    if (!wants_answer || !record->peer || record->peer->iut)
        return;
    /* Not at once, so that an order may follow the `post` whose WR it names. */
    struct agenda_item item = {record_get(record, K_TIME), consider, record_ref(record),
                               .free_subject = record_unref};

    agenda_add(script->world->agenda, item);
}
