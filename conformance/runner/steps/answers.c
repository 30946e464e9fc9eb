#include "answers.h"

#include "common/text.h"
#include "match.h"
#include "peer.h"

#define DEFAULT_ROUND_TRIP (20 * MICROSECOND)

/* How long after its time a held verdict goes out alone, if no ACK has taken it along. */
#define LONGEST_HOLD MILLISECOND

struct reply {
    uint64_t after;
    uint64_t verdict;
};

struct order {
    struct match match;
    uint64_t skip;
    uint64_t times;
    bool is_held;
    struct reply reply;
    GBytes *terms; /* of a GRANT, by field; SRDLAB_NONE where the usual will do */
};

/* The scripted hosts keep the rule of one verdict too, and of one GRANT. */
struct given {
    struct key key; /* a hash of token and PSN, or of the nonce */
    struct reply reply;
    GBytes *terms;
};

struct answers {
    GQueue for_opens;
    GQueue for_data;
    bool has_spent_orders; /* which have left their queue, but still stand by what they gave */
    GHashTable *given;
    GQueue held; /* ACKs that wait to become ranges of another */
};

static void free_order(void *pointer)
{
    struct order *order = pointer;

    match_clear(&order->match);
    g_bytes_unref(order->terms);
    g_free(order);
}

static void free_given(void *given)
{
    g_bytes_unref(((struct given *)given)->terms);
    g_free(given);
}

static GQueue *orders_for(struct answers *answers, unsigned about)
{
    return about == WIRE_OPEN ? &answers->for_opens : &answers->for_data;
}

static bool has_orders(const struct answers *answers)
{
    return answers->for_opens.head || answers->for_data.head || answers->has_spent_orders;
}

static void clear_orders(struct answers *answers)
{
    g_queue_clear_full(&answers->for_opens, free_order);
    g_queue_clear_full(&answers->for_data, free_order);
    answers->has_spent_orders = false;
}

struct answers *answers_new(void)
{
    struct answers *answers = g_new0(struct answers, 1);

    answers->given = key_table_new(free_given);
    return answers;
}

void answers_free(struct answers *answers)
{
    clear_orders(answers);
    g_hash_table_unref(answers->given);
    g_queue_clear_full(&answers->held, record_unref);
    g_free(answers);
}

void answers_off(struct script *script)
{
    clear_orders(script->answers);
}

void answers_add(struct script *script)
{
    struct order *order = g_new0(struct order, 1);

    match_init(&order->match, script);
    order->skip = script_number(script, K_SKIP, 0);
    order->times = script_number(script, K_TIMES, UINT64_MAX);
    order->is_held = script_number(script, K_HELD, false);
    order->reply.after = script_number(script, K_AFTER, DEFAULT_ROUND_TRIP);
    order->reply.verdict = script_number(script, F_VERDICT, WIRE_ACCEPTED);
    if (order->match.about == WIRE_OPEN) {
        uint64_t terms[WIRE_FIELD_END];

        for (unsigned field = 0; field < WIRE_FIELD_END; field++)
            terms[field] = script_number(script, field, SRDLAB_NONE);
        order->terms = g_bytes_new(terms, sizeof terms);
    }
    g_queue_push_tail(orders_for(script->answers, order->match.about), order);
}

static void drop_order(struct answers *answers, GList *link)
{
    struct order *order = link->data;

    g_queue_delete_link(orders_for(answers, order->match.about), link);
    free_order(order);
}

static int by_psn(const void *first, const void *second, void *unused)
{
    uint64_t a = record_get(first, F_PSN);
    uint64_t b = record_get(second, F_PSN);

    (void)unused;
    return (a > b) - (a < b);
}

static void take_along(GQueue *held, struct record *ack)
{
    GByteArray *ranges = g_byte_array_new();
    uint64_t *f = ack->packet.f;

    for (GList *link = held->head, *next; link; link = next) {
        const uint64_t *other = ((const struct record *)link->data)->packet.f;
        struct wire_range range = {other[F_PSN], other[F_PSN], other[F_VERDICT]};

        next = link->next;
        if (other[F_TOKEN] != f[F_TOKEN] || ranges->len == WIRE_MAX_RANGES * WIRE_RANGE_SIZE)
            continue;
        if (ranges->len == 0)
            f[F_FLOOR] = MIN(f[F_FLOOR], other[F_PSN]);
        if (wire_range_append(ranges, f[F_FLOOR], range)) {
            record_unref(link->data);
            g_queue_delete_link(held, link);
        }
    }
    record_set_data(ack, g_byte_array_free_to_bytes(ranges));
}

static void send_answer(void *owner, void *subject, uint64_t was_held)
{
    struct script *script = owner;
    GQueue *held = &script->answers->held;
    struct record *answer = subject;

    if (was_held && !g_queue_remove(held, answer))
        return;
    if (was_held)
        record_unref(answer);
    if (held->head && answer->about == WIRE_ACK)
        take_along(held, answer);
    peer_send(script, answer);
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

static void answer_open(struct script *script, const struct given *given, const struct record *open)
{
    const uint64_t *terms = g_bytes_get_data(given->terms, NULL);
    struct record *grant = peer_draft(script, WIRE_GRANT, open->peer, open);
    struct timed_event item = {script->testbed->clock.now + given->reply.after, send_grant, grant,
                               .free_subject = record_unref};

    for (unsigned field = 0; field < WIRE_FIELD_END; field++) {
        if (terms[field] != SRDLAB_NONE)
            grant->packet.f[field] = terms[field];
    }
    event_queue_add(script->testbed->clock.events, item);
}

static void reply_to(struct script *script, const struct given *given, const struct record *packet,
                     bool is_held)
{
    if (packet->about == WIRE_OPEN) {
        answer_open(script, given, packet);
        return;
    }
    enum wire_type type = packet->about == WIRE_READ ? WIRE_RESPONSE : WIRE_ACK;
    struct record *reply = peer_draft(script, type, packet->peer, packet);

    is_held &= type == WIRE_ACK;
    record_set(reply, F_VERDICT, given->reply.verdict);
    if (given->reply.verdict != WIRE_ACCEPTED)
        record_set_data(reply, g_bytes_new(NULL, 0));
    if (is_held)
        g_queue_insert_sorted(&script->answers->held, record_ref(reply), by_psn, NULL);
    event_queue_add(script->testbed->clock.events,
                    (struct timed_event){
                        script->testbed->clock.now + given->reply.after + is_held * LONGEST_HOLD,
                        send_answer, reply, is_held, .free_subject = record_unref});
}

static GList *first_order_for(struct answers *answers, const struct record *packet)
{
    GList *link = orders_for(answers, packet->about)->head;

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
    uint64_t name = packet->about == WIRE_OPEN
                        ? prng_mix(packet->peer->index, record_get(packet, F_NONCE))
                        : prng_mix(record_get(packet, F_TOKEN), record_get(packet, F_PSN));
    struct given *given = key_table_find(answers->given, NULL, name);
    GList *link = first_order_for(answers, packet);
    struct order *order = link ? link->data : NULL;

    (void)unused;
    if (given && has_orders(answers)) {
        reply_to(script, given, packet, false);
    } else if (order && order->skip > 0) {
        order->skip--;
    } else if (order) {
        given = key_table_get(answers->given, NULL, name, sizeof *given);
        given->reply = order->reply;
        given->terms = order->terms ? g_bytes_ref(order->terms) : NULL;
        reply_to(script, given, packet, order->is_held);
        if (--order->times == 0 && !order->match.wr) {
            drop_order(answers, link);
            answers->has_spent_orders = true;
        }
    }
}

/* So that a long replay does not search ever more orders. */
static void drop_orders_of(struct answers *answers, const struct record *completion)
{
    for (GList *link = answers->for_data.head; link;) {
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
    struct timed_event item = {record_get(record, K_TIME), consider, record_ref(record),
                               .free_subject = record_unref};

    event_queue_add(script->testbed->clock.events, item);
}
