#include "passive_checker.h"

#include "packet_checks.h"
#include "passive_stateless.h"

#define PSN(context, psn) (wire_psn_name(psn, context_first_psn(context)).text)

/* `attempt` wraps. It identifies a transmission only while all attempts in the context are below
 * the first limit, and only among packets that are closer in time than the second. */
#define MAX_COMPARABLE_ATTEMPTS 32
#define MAX_COMPARABLE_TIME (250 * MILLISECOND)

enum {
    MAX_TOKENS = 1 << 16,
    MAX_ACK_DELAY_US = 10000,
};

struct passive_checker {
    struct checker checker; /* for the device that sent the current packet */
    GHashTable *tokens;
};

struct token {
    struct key key; /* the receiver and the token */
    uint64_t nonce;
    uint64_t frame;
    struct srdlab_address sender;
};

struct passive_checker *passive_checker_new(struct check_log *log)
{
    struct passive_checker *passive = g_new0(struct passive_checker, 1);

    passive->checker = (struct checker){.log = log, .visibility = VISIBLE_PACKETS};
    passive->tokens = key_table_new(g_free);
    return passive;
}

void passive_checker_free(struct passive_checker *passive)
{
    g_hash_table_unref(passive->tokens);
    g_free(passive);
}

static bool is_comparable(const struct transmission *transmission,
                          const struct observation *observation)
{
    return transmission && transmission->is_verified &&
           MAX(observation->context->most_attempts, observation->packet.f[F_ATTEMPT]) <
               MAX_COMPARABLE_ATTEMPTS &&
           time_since(transmission->time, observation->time) < MAX_COMPARABLE_TIME &&
           time_since(observation->time, transmission->time) < MAX_COMPARABLE_TIME;
}

/* The sender */

/* Compares an OPEN or a data packet with each other transmission of it. */
static void check_repeat(struct checker *checker, const struct psn_record *record,
                         const struct observation *sent)
{
    const uint64_t *f = sent->packet.f;
    bool is_open = sent->packet.type == WIRE_OPEN;
    struct label what = {"an OPEN"};

    if (!is_open)
        g_snprintf(what.text, sizeof what.text, "PSN %s", PSN(sent->context, f[F_PSN]));
    for (unsigned i = 0; i < record->count; i++) {
        const struct transmission *other = psn_record_transmission(record, i);

        if (!is_comparable(other, sent))
            continue;
        if (other->attempt == f[F_ATTEMPT]) {
            CHECK(checker, is_open ? "SRD-CTX-3" : "SRD-SEQ-2",
                  other->path == f[F_PATH] && other->lag == f[F_LAG],
                  "sent %s as attempt %u twice, in different packets; see frame %" PRIu64,
                  what.text, other->attempt, other->frame);
            continue;
        }
        if (other->attempt + 1U == f[F_ATTEMPT] || other->attempt == f[F_ATTEMPT] + 1)
            CHECK(checker, "SRD-PATH-4", other->port != sent->port,
                  "sent %s twice in a row from port %u; see frame %" PRIu64, what.text, sent->port,
                  other->frame);
        if (wire_has_field(sent->packet.type, F_LAG))
            CHECK(checker, "SRD-SEQ-4",
                  other->attempt < f[F_ATTEMPT] ? f[F_LAG] <= other->lag : f[F_LAG] >= other->lag,
                  "lowered its floor between two transmissions of %s; see frame %" PRIu64,
                  what.text, other->frame);
    }
}

static void check_open(struct checker *checker, const struct observation *open)
{
    const struct asking *asking = &open->context->asking;
    uint64_t asked = wire_extensions(&open->packet);

    if (asking->frame > 0 && (asked | asking->first))
        CHECK(checker, "SRD-EXT-7", asked == asking->first,
              "asked for the extensions 0x%" PRIx64 ", and for 0x%" PRIx64 " in frame %" PRIu64,
              asked, asking->first, asking->frame);
    check_repeat(checker, &open->context->opening, open);
}

static void check_floor(struct checker *checker, const struct observation *data)
{
    const struct context *context = data->context;
    const uint64_t *f = data->packet.f;

    if (context->grant_is_verified)
        CHECK(checker, "SRD-SEQ-1", f[F_FLOOR] >= context->grant.f[F_PSN],
              "sent PSN %s with its floor at %s, below the GRANT's first PSN",
              PSN(context, f[F_PSN]), PSN(context, f[F_FLOOR]));
    /* A higher PSN is sent only after the first transmission of a lower one. */
    if (context->newest.frame > 0 && f[F_PSN] > context->newest.psn &&
        context->most_attempts < MAX_COMPARABLE_ATTEMPTS)
        CHECK(checker, "SRD-SEQ-4", f[F_FLOOR] >= context->newest.floor,
              "gave its floor as %s, after %s in frame %" PRIu64, PSN(context, f[F_FLOOR]),
              PSN(context, context->newest.floor), context->newest.frame);
}

static void check_data(struct checker *checker, const struct observation *data)
{
    const struct context *context = data->context;
    const uint64_t *f = data->packet.f;
    const struct psn_record *record = context_find_psn(context, f[F_PSN]);

    if (context->grant_is_verified)
        packet_check_against_grant(checker, &context->grant, &data->packet, UINT16_MAX);
    if (!wire_is_stateless(data->packet.type))
        check_floor(checker, data);
    if (!record || record->content_frame == 0)
        return;
    CHECK(checker, "SRD-SEQ-2", wire_content_digest(&data->packet) == record->content,
          "sent PSN %s with other content than in frame %" PRIu64, PSN(context, f[F_PSN]),
          record->content_frame);
    check_repeat(checker, record, data);
}

static struct label name_of(const struct observation *reply)
{
    const struct wire_packet *grant = &reply->context->grant;

    return packet_name(&reply->packet, grant->type ? grant->f[F_PSN] : NEVER);
}

/* The receiver */

static void check_trigger(struct checker *checker, const struct psn_record *record,
                          const struct observation *reply)
{
    const uint64_t *f = reply->packet.f;
    const struct transmission *trigger = psn_record_find_attempt(record, f[F_ATTEMPT]);
    unsigned run = 1;

    if (is_comparable(trigger, reply) && !trigger->is_answered)
        CHECK(checker, reply->packet.type == WIRE_GRANT ? "SRD-CTX-9" : "SRD-ACK-5",
              trigger->path == f[F_PATH],
              "echoed attempt %u in %s with the path label %" PRIu64
              ", but it had the label %u in frame %" PRIu64,
              trigger->attempt, name_of(reply).text, f[F_PATH], trigger->path, trigger->frame);
    if (f[F_ATTEMPT] == 0 || reply->port == 0 ||
        reply->context->most_attempts >= MAX_COMPARABLE_ATTEMPTS)
        return;
    while ((trigger = psn_record_find_attempt(record, f[F_ATTEMPT] - run)) &&
           trigger->reply_port == reply->port)
        run++;
    CHECK(checker, "SRD-PATH-5", run <= LONGEST_REPLY_RUN,
          "answered %u successive transmissions of one packet from port %u, the last with %s", run,
          reply->port, name_of(reply).text);
}

/* Returns false if the token belongs to another opening. */
static bool check_token(struct passive_checker *passive, const struct observation *grant)
{
    struct checker *checker = &passive->checker;
    const uint64_t *f = grant->packet.f;

    if (g_hash_table_size(passive->tokens) == MAX_TOKENS)
        g_hash_table_remove_all(passive->tokens);
    struct token *token = key_table_get(passive->tokens, &grant->from, f[F_TOKEN], sizeof *token);

    if (token->frame == 0)
        *token = (struct token){token->key, f[F_NONCE], grant->frame, grant->to};
    if (wire_is_stateless_handshake(&grant->packet))
        return CHECK(checker, "SRD-STL-3",
                     token->nonce == f[F_NONCE] && address_equal(&token->sender, &grant->to),
                     "gave the token 0x%" PRIx64 " to another opening in frame %" PRIu64,
                     f[F_TOKEN], token->frame);
    CHECK(checker, "SRD-CTX-11", f[F_TOKEN] != f[F_NONCE],
          "took its token from the OPEN's nonce, 0x%" PRIx64, f[F_NONCE]);
    return CHECK(checker, "SRD-CTX-11", token->nonce == f[F_NONCE],
                 "gave the token 0x%" PRIx64 " to another opening in frame %" PRIu64, f[F_TOKEN],
                 token->frame);
}

static void check_grant(struct passive_checker *passive, const struct observation *grant)
{
    struct checker *checker = &passive->checker;
    const struct context *context = grant->context;
    const uint64_t *f = grant->packet.f;

    passive_stateless_check_grant(checker, grant);
    CHECK(checker, "SRD-TIME-1", f[F_ACK_DELAY_US] <= MAX_ACK_DELAY_US,
          "granted an ACK delay of %s; the limit is %s", TIME(f[F_ACK_DELAY_US] * MICROSECOND),
          TIME(MAX_ACK_DELAY_US * MICROSECOND));
    if (!check_token(passive, grant))
        return;
    /* A stateless responder cannot remember what it granted before. */
    if (context->grant_is_verified && !wire_is_stateless_handshake(&grant->packet))
        CHECK(checker, "SRD-CTX-10", wire_grants_are_equal(&context->grant, &grant->packet),
              "gave the token 0x%" PRIx64 " with other terms than in frame %" PRIu64, f[F_TOKEN],
              context->grant_frame);
    if (context->asking.frame > 0 && !context->grant.type)
        packet_check_granted(checker, wire_extensions(&grant->packet), context->asking.any);
    check_trigger(checker, &context->opening, grant);
}

/* Whether any state of a receiver leads from that packet to that verdict. */
static bool is_possible(const struct context *context, const struct psn_record *record,
                        uint64_t verdict)
{
    if (context->grant_is_verified && !grant_offers_type(&context->grant, record->type))
        return verdict == STATUS_MISMATCH;
    switch (verdict) {
    case STATUS_RNR:
        return record->type == WIRE_SEND || record->flags != 0;
    case STATUS_TOO_SHORT:
        return record->type != WIRE_WRITE && record->size > 0;
    case STATUS_BAD_RKEY:
        return record->type != WIRE_SEND && record->size > 0;
    case STATUS_NO_AH:
    case STATUS_MISMATCH:
        return record->type != WIRE_SEND;
    default:
        return true;
    }
}

/* Returns true only if the PSN is known to be a packet that this reply and verdict can answer. */
static bool check_verdict(struct checker *checker, const struct observation *reply,
                          const struct psn_record *record, uint64_t verdict)
{
    const struct context *context = reply->context;
    bool is_ack = reply->packet.type == WIRE_ACK;

    if (!record)
        return false;
    if (is_ack && record->verdict_is_verified && record->verdict != WIRE_ACCEPTED)
        CHECK(checker, "SRD-ACK-3", verdict != WIRE_ACCEPTED,
              "acknowledged PSN %s, which it rejected (%s) in frame %" PRIu64,
              PSN(context, record->psn), VERDICT(record->verdict), record->verdict_frame);
    if (is_ack && record->verdict_is_verified)
        CHECK(checker, "SRD-ACK-2", verdict == record->verdict,
              "showed PSN %s as %s, and as %s in frame %" PRIu64, PSN(context, record->psn),
              VERDICT(verdict), VERDICT(record->verdict), record->verdict_frame);
    if (record->content_frame == 0 || record->has_two_contents || wire_is_stateless(record->type))
        return false;
    return CHECK(checker, is_ack ? "SRD-ACK-4" : "SRD-ACK-5", is_ack != (record->type == WIRE_READ),
                 "gave PSN %s a verdict in its %s, but it is the %s of frame %" PRIu64,
                 PSN(context, record->psn), TYPE(reply), wire_type_name(record->type),
                 record->content_frame) &&
           CHECK(checker, "SRD-RCV-5", is_possible(context, record, verdict),
                 "gave the verdict %s to the %s of frame %" PRIu64 ", which no check can give it",
                 VERDICT(verdict), wire_type_name(record->type), record->content_frame);
}

static void check_ranges(struct checker *checker, const struct observation *ack)
{
    const struct context *context = ack->context;
    struct wire_range new_ranges[MAX_NEW_RANGES];
    size_t count = runs_new_ranges(context->accepted, &ack->packet, new_ranges);

    for (size_t i = 0; i < count; i++) {
        for (uint64_t psn = new_ranges[i].first; psn <= new_ranges[i].last; psn++) {
            if (psn != ack->packet.f[F_PSN])
                check_verdict(checker, ack, context_find_psn(context, psn), new_ranges[i].verdict);
        }
    }
}

static void check_answer(struct checker *checker, const struct observation *answer)
{
    const struct context *context = answer->context;
    const struct wire_packet *packet = &answer->packet;
    const uint64_t *f = packet->f;
    const struct psn_record *record = context_find_psn(context, f[F_PSN]);

    if (context->grant_is_verified)
        CHECK(checker, "SRD-RCV-2", f[F_PSN] >= context->grant.f[F_PSN],
              "answered PSN %s, which lies below its first", PSN(context, f[F_PSN]));
    if (context->grant_is_verified && packet->type == WIRE_ACK)
        CHECK(checker, "SRD-RCV-1", f[F_FLOOR] >= context->grant.f[F_PSN],
              "showed its floor as %s, below its first PSN", PSN(context, f[F_FLOOR]));
    if (check_verdict(checker, answer, record, f[F_VERDICT]) && packet->type == WIRE_RESPONSE &&
        f[F_VERDICT] == WIRE_ACCEPTED)
        CHECK(checker, "SRD-RDMA-7", packet->body.size == record->size,
              "answered the READ of %u bytes in frame %" PRIu64 " with %zu", record->size,
              record->content_frame, packet->body.size);
    if (context->grant_is_verified && packet->type == WIRE_ACK)
        packet_check_ce_count_is_there(checker, packet, context->extensions);
    check_trigger(checker, record, answer);
    check_ranges(checker, answer);
}

static void check_stateless_reply(struct checker *checker, const struct observation *reply)
{
    const uint64_t *f = reply->packet.f;
    const struct psn_record *record = context_find_psn(reply->context, f[F_PSN]);
    const struct transmission *trigger = psn_record_find_attempt(record, f[F_ATTEMPT]);

    check_trigger(checker, record, reply);
    if (is_comparable(trigger, reply))
        passive_stateless_check_reply(checker, reply, record, trigger);
}

/* Either */

/* A CRC that is wrong in one of the usual ways cannot have been right when it left. */
static void check_damage(struct checker *checker, struct srdlab_bytes datagram)
{
    if (datagram.size < WIRE_SMALLEST)
        return;
    uint32_t given = wire_crc_stored(datagram);
    uint32_t due = wire_crc_computed(datagram);
    bool is_swapped = given == GUINT32_SWAP_LE_BE(due);

    if (is_swapped || given == (uint32_t)~due)
        CHECK(checker, "SRD-PKT-1", false, "sent a CRC that %s",
              is_swapped ? "is little-endian" : "lacks the final XOR");
}

/* The extensions that the packet may use. If the capture lacks its opening, those are the known
 * ones. */
static uint64_t usable_extensions(const struct observation *observation)
{
    const struct context *context = observation->context;

    if (!context)
        return 0;
    if (observation->packet.type == WIRE_OPEN)
        return EXTENSIONS_ALL;
    if (observation->packet.type == WIRE_GRANT)
        return context->asking.any | EXTENSIONS_KNOWN;
    /* Whether the context may have that extension's types is checked apart. */
    return context->grant.type ? context->extensions | EXTENSION_STATELESS : EXTENSIONS_KNOWN;
}

void passive_checker_feed(struct passive_checker *passive, const struct observation *observation)
{
    struct checker *checker = &passive->checker;
    enum wire_type type = observation->packet.type;

    checker->address = observation->from;
    checker->now = observation->time;
    checker->frame = observation->frame;
    if (observation->condition == PACKET_DAMAGED)
        check_damage(checker, observation->bytes);
    if (observation->condition != PACKET_WHOLE && observation->condition != PACKET_MALFORMED)
        return;
    if (observation->is_of_extension) {
        checker_cannot_check(checker, "SRD-PKT-1");
        return;
    }
    if (!packet_check_format(checker, observation->bytes, observation->problem,
                             &observation->packet, usable_extensions(observation)) ||
        !passive_stateless_check_type(checker, observation))
        return;
    if (type == WIRE_OPEN)
        check_open(checker, observation);
    else if (type == WIRE_GRANT)
        check_grant(passive, observation);
    else if (type == WIRE_ACK || type == WIRE_RESPONSE)
        check_answer(checker, observation);
    else if (type == WIRE_STATELESS_REPLY)
        check_stateless_reply(checker, observation);
    else if (wire_is_data(type))
        check_data(checker, observation);
}
