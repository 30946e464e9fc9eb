#include "answers.h"

#include "packets.h"
#include "runner/steps/injection.h"

struct rule {
    struct match match;
    uint64_t skip;
    uint64_t times;
    uint64_t after;
    uint64_t jitter;
    uint64_t loss; /* of responses, in percent, as is the next */
    uint64_t duplicate;
};

/* One request that has got through. */
struct turn {
    struct script *script;
    const struct rule *rule;
    struct connection *connection;
    const struct record *request;
};

static void free_rule(void *rule)
{
    match_clear(&((struct rule *)rule)->match);
    g_free(rule);
}

void roce_answers_clear(struct roce_peers *peers)
{
    g_queue_clear_full(&peers->rules, free_rule);
}

void roce_answers_off(struct script *script)
{
    roce_answers_clear(peers_of(script));
}

void roce_answers_add(struct script *script)
{
    struct rule *rule = g_new(struct rule, 1);

    match_init(&rule->match, script);
    rule->skip = script_number(script, K_SKIP, 0);
    rule->times = script_number(script, K_TIMES, UINT64_MAX);
    rule->after = script_number(script, K_AFTER, DEFAULT_ROUND_TRIP);
    rule->jitter = script_number(script, K_JITTER, 0);
    rule->loss = script_number(script, K_LOSS, 0);
    rule->duplicate = script_number(script, K_DUPLICATE, 0);
    g_queue_push_tail(&peers_of(script)->rules, rule);
}

static void send_response(void *script, void *response, uint64_t unused)
{
    (void)unused;
    packet_send(script, response);
}

static void respond(const struct turn *turn, enum roce_operation type, uint64_t psn,
                    uint64_t verdict)
{
    struct script *script = turn->script;

    if (injection_happens(script, turn->rule->loss))
        return;
    for (int copies = 1 + injection_happens(script, turn->rule->duplicate); copies > 0; copies--) {
        struct record *response = packet_new(script, turn->connection, type);

        packet_make_response(response, turn->connection, turn->request, psn, verdict);
        event_queue_add(
            script->testbed->clock.events,
            (struct timed_event){injection_time(script, turn->rule->after, turn->rule->jitter),
                                 send_response, response, .free_subject = record_unref});
    }
}

static void take_turn(const struct turn *turn)
{
    struct connection *connection = turn->connection;
    const struct record *request = turn->request;
    uint64_t psn = record_get(request, F_PSN);
    uint64_t length =
        request->about == ROCE_READ ? MIN(record_get(request, R_LENGTH), MAX_SIZE) : 0;
    uint64_t end = psn + roce_packets_for(length, connection->attributes.path_mtu);
    int64_t ahead = (int64_t)(psn - connection->expected);

    if (ahead > 0) {
        if (!connection->has_sent_nak)
            respond(turn, ROCE_ACK, connection->expected, ROCE_SEQUENCE_ERROR);
        connection->has_sent_nak = true;
        return;
    }
    if (ahead == 0)
        connection->has_sent_nak = false;
    connection_expect(connection, end);
    for (uint64_t at = psn; request->about == ROCE_READ && at < end; at++)
        respond(turn, ROCE_READ_RESPONSE, at, STATUS_SUCCESS);
    if (request->about == ROCE_ATOMIC)
        respond(turn, ROCE_ATOMIC_ACK, psn, STATUS_SUCCESS);
    else if (request->about != ROCE_READ && record_get(request, R_ACK_REQUEST))
        respond(turn, ROCE_ACK, psn, STATUS_SUCCESS);
}

static void apply_rules(void *owner, void *subject, uint64_t unused)
{
    struct script *script = owner;
    const struct record *request = subject;

    (void)unused;
    for (const GList *link = peers_of(script)->rules.head; link; link = link->next) {
        struct rule *rule = link->data;

        if (rule->times == 0 || !match_holds(&rule->match, request))
            continue;
        if (rule->skip > 0) {
            rule->skip--;
            return;
        }
        rule->times--;
        take_turn(&(struct turn){script, rule, connection_of_packet(script, request), request});
        return;
    }
}

void roce_answers_observe(struct script *script, struct record *request)
{
    if (connection_of_packet(script, request))
        event_queue_add(script->testbed->clock.events,
                        (struct timed_event){record_get(request, K_TIME), apply_rules,
                                             record_ref(request), .free_subject = record_unref});
}
