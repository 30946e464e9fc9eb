#include "answers.h"

#include "common/compare.h"
#include "peer.h"
#include "runner/steps/injection.h"
#include "runner/steps/match.h"

/* How long after its time a held verdict goes out alone, if no ACK has carried it as a range. */
#define LONGEST_HOLD MILLISECOND

struct reply {
    uint64_t after;
    uint64_t verdict;
    bool is_marked;
    uint64_t jitter; /* the most that is added to `after` at random */
    uint64_t loss;   /* of replies, in percent, as is the next */
    uint64_t duplicate;
};

struct rule {
    struct match match;
    uint64_t skip;
    uint64_t times;
    bool is_held;
    struct reply reply;
    GBytes *grant_fields; /* of a GRANT, by field; SRDLAB_NONE where the usual will do */
};

/* The reply that a PSN or a nonce got first. A repeated packet gets the same, as the spec demands.
 */
struct decision {
    struct key key; /* a hash of token and PSN, or of the nonce */
    struct reply reply;
    GBytes *grant_fields;
};

struct answers {
    GQueue for_opens;
    GQueue for_data;        /* and for PROBEs */
    bool has_used_up_rules; /* they have left their queue, but their decisions stand */
    GHashTable *decisions;
    GQueue held; /* ACKs that wait to become ranges of another */
};

static void free_rule(void *pointer)
{
    struct rule *rule = pointer;

    match_clear(&rule->match);
    g_bytes_unref(rule->grant_fields);
    g_free(rule);
}

static void free_decision(void *decision)
{
    g_bytes_unref(((struct decision *)decision)->grant_fields);
    g_free(decision);
}

static GQueue *rules_for(struct answers *answers, unsigned about)
{
    return about == WIRE_OPEN ? &answers->for_opens : &answers->for_data;
}

static bool has_rules(const struct answers *answers)
{
    return answers->for_opens.head || answers->for_data.head || answers->has_used_up_rules;
}

static void clear_rules(struct answers *answers)
{
    g_queue_clear_full(&answers->for_opens, free_rule);
    g_queue_clear_full(&answers->for_data, free_rule);
    answers->has_used_up_rules = false;
}

struct answers *answers_new(void)
{
    struct answers *answers = g_new0(struct answers, 1);

    answers->decisions = key_table_new(free_decision);
    return answers;
}

void answers_free(struct answers *answers)
{
    clear_rules(answers);
    g_hash_table_unref(answers->decisions);
    g_queue_clear_full(&answers->held, record_unref);
    g_free(answers);
}

void answers_off(struct script *script)
{
    clear_rules(peers_of(script)->answers);
}

void answers_add(struct script *script)
{
    struct rule *rule = g_new0(struct rule, 1);

    match_init(&rule->match, script);
    rule->skip = script_number(script, K_SKIP, 0);
    rule->times = script_number(script, K_TIMES, UINT64_MAX);
    rule->is_held = script_number(script, K_HELD, false);
    rule->reply.after = script_number(script, K_AFTER, DEFAULT_ROUND_TRIP);
    rule->reply.verdict = script_number(script, F_VERDICT, WIRE_ACCEPTED);
    rule->reply.is_marked = script_number(script, F_MARKED, false);
    rule->reply.jitter = script_number(script, K_JITTER, 0);
    rule->reply.loss = script_number(script, K_LOSS, 0);
    rule->reply.duplicate = script_number(script, K_DUPLICATE, 0);
    if (rule->match.about == WIRE_OPEN) {
        uint64_t grant_fields[WIRE_FIELD_END];

        for (unsigned field = 0; field < WIRE_FIELD_END; field++)
            grant_fields[field] = script_number(script, field, SRDLAB_NONE);
        rule->grant_fields = g_bytes_new(grant_fields, sizeof grant_fields);
    }
    g_queue_push_tail(rules_for(peers_of(script)->answers, rule->match.about), rule);
}

static void drop_rule(struct answers *answers, GList *link)
{
    struct rule *rule = link->data;

    g_queue_delete_link(rules_for(answers, rule->match.about), link);
    free_rule(rule);
}

static int by_psn(const void *first, const void *second, void *unused)
{
    uint64_t a = record_get(first, F_PSN);
    uint64_t b = record_get(second, F_PSN);

    (void)unused;
    return compare_numbers(a, b);
}

static void piggyback(GQueue *held, struct record *ack)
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

/* A responder judges a lease by its clock as the reply leaves. */
static void send_stateless_reply(void *owner, void *subject, uint64_t expires)
{
    if (peer_clock(owner) >= expires)
        record_set(subject, F_VERDICT, WIRE_EXPIRED);
    peer_send(owner, subject);
}

static void send_answer(void *owner, void *subject, uint64_t was_held)
{
    struct script *script = owner;
    GQueue *held = &peers_of(script)->answers->held;
    struct record *answer = subject;

    if (was_held && !g_queue_remove(held, answer))
        return;
    if (was_held)
        record_unref(answer);
    if (held->head && answer->about == WIRE_ACK)
        piggyback(held, answer);
    peer_send(script, answer);
}

/* The token and first PSN are chosen only now, so that an OPEN repeated meanwhile gets the same. */
static void send_grant(void *owner, void *subject, uint64_t unused)
{
    struct script *script = owner;
    static const unsigned grant_fields[] = {F_TOKEN, F_PSN};
    struct record *grant = subject;
    const struct wire_packet *earlier =
        scripted_peer_grant_for(peers_of(script)->state, record_get(grant, F_NONCE));

    (void)unused;
    for (size_t i = 0; earlier && i < G_N_ELEMENTS(grant_fields); i++)
        grant->packet.f[grant_fields[i]] = earlier->f[grant_fields[i]];
    if (!earlier)
        peer_use_context(script, grant, true);
    peer_send(script, grant);
}

static uint64_t time_of(struct script *script, const struct reply *reply)
{
    return injection_time(script, reply->after, reply->jitter);
}

static void answer_open(struct script *script, const struct decision *decision,
                        const struct record *open)
{
    const uint64_t *grant_fields = g_bytes_get_data(decision->grant_fields, NULL);
    struct record *grant = peer_make_packet(script, WIRE_GRANT, open->peer, open);
    struct timed_event item = {time_of(script, &decision->reply), send_grant, grant,
                               .free_subject = record_unref};

    for (unsigned field = 0; field < WIRE_FIELD_END; field++) {
        if (grant_fields[field] != SRDLAB_NONE)
            grant->packet.f[field] = grant_fields[field];
    }
    event_queue_add(script->testbed->clock.events, item);
}

static enum wire_type answer_type(enum wire_type type)
{
    if (wire_is_request(type))
        return type == WIRE_PROBE ? WIRE_CLOCK : WIRE_STATELESS_REPLY;
    return type == WIRE_READ ? WIRE_RESPONSE : WIRE_ACK;
}

static void answer_data(struct script *script, const struct decision *decision,
                        const struct record *packet, bool is_held)
{
    enum wire_type type = answer_type(packet->about);
    struct record *reply = peer_make_packet(script, type, packet->peer, packet);

    is_held &= type == WIRE_ACK;
    record_set(reply, F_VERDICT, decision->reply.verdict);
    record_set(reply, F_MARKED, decision->reply.is_marked);
    if (decision->reply.verdict != WIRE_ACCEPTED)
        record_set_data(reply, g_bytes_new(NULL, 0));
    if (is_held)
        g_queue_insert_sorted(&peers_of(script)->answers->held, record_ref(reply), by_psn, NULL);
    struct timed_event item = {time_of(script, &decision->reply) + is_held * LONGEST_HOLD,
                               send_answer, reply, is_held, .free_subject = record_unref};

    if (packet->about == WIRE_STATELESS_WRITE) {
        item.run = send_stateless_reply;
        item.detail = record_get(packet, F_EXPIRES);
    }
    event_queue_add(script->testbed->clock.events, item);
}

static void reply_to(struct script *script, const struct decision *decision,
                     const struct record *packet, bool is_held)
{
    if (injection_happens(script, decision->reply.loss))
        return;
    for (int copies = 1 + injection_happens(script, decision->reply.duplicate); copies > 0;
         copies--) {
        if (packet->about == WIRE_OPEN)
            answer_open(script, decision, packet);
        else
            answer_data(script, decision, packet, is_held && copies == 1);
    }
}

static GList *first_rule_for(struct answers *answers, const struct record *packet)
{
    GList *link = rules_for(answers, packet->about)->head;

    while (link && (((struct rule *)link->data)->times == 0 ||
                    !match_holds(&((struct rule *)link->data)->match, packet)))
        link = link->next;
    return link;
}

static uint64_t name_of(const struct record *packet)
{
    if (packet->about == WIRE_OPEN)
        return prng_mix(packet->peer->index, record_get(packet, F_NONCE));
    return prng_mix(record_get(packet, F_TOKEN),
                    packet->about == WIRE_PROBE ? NEVER : record_get(packet, F_PSN));
}

static void apply_rules(void *owner, void *subject, uint64_t unused)
{
    struct script *script = owner;
    struct answers *answers = peers_of(script)->answers;
    const struct record *packet = subject;
    uint64_t name = name_of(packet);
    struct decision *decision = key_table_find(answers->decisions, NULL, name);
    GList *link = first_rule_for(answers, packet);
    struct rule *rule = link ? link->data : NULL;

    (void)unused;
    if (decision && has_rules(answers)) {
        reply_to(script, decision, packet, false);
    } else if (rule && rule->skip > 0) {
        rule->skip--;
    } else if (rule) {
        decision = key_table_get(answers->decisions, NULL, name, sizeof *decision);
        decision->reply = rule->reply;
        decision->grant_fields = rule->grant_fields ? g_bytes_ref(rule->grant_fields) : NULL;
        reply_to(script, decision, packet, rule->is_held);
        /* Neither a PROBE nor `expired` belongs to a PSN. */
        if (packet->about == WIRE_PROBE ||
            (wire_is_request(packet->about) && rule->reply.verdict == WIRE_EXPIRED))
            g_hash_table_remove(answers->decisions, decision);
        if (--rule->times == 0 && !rule->match.wr) {
            drop_rule(answers, link);
            answers->has_used_up_rules = true;
        }
    }
}

/* So that a long replay does not search ever more rules. */
static void drop_rules_of(struct answers *answers, const struct record *completion)
{
    for (GList *link = answers->for_data.head; link;) {
        const struct record *wr = ((struct rule *)link->data)->match.wr;
        GList *next = link->next;

        if (wr && wr->handle == completion->handle)
            drop_rule(answers, link);
        link = next;
    }
}

void answers_observe(struct script *script, struct record *record)
{
    bool wants_answer = record->about == WIRE_OPEN || record->about == WIRE_PROBE ||
                        wire_is_data(record->packet.type);

    if (record->about == ABOUT_COMPLETION)
        drop_rules_of(peers_of(script)->answers, record);
    if (!wants_answer || !record->peer || record->peer->iut)
        return;
    /* Not at once, so that a rule may follow the `post` whose WR it names. */
    struct timed_event item = {record_get(record, K_TIME), apply_rules, record_ref(record),
                               .free_subject = record_unref};

    event_queue_add(script->testbed->clock.events, item);
}
