#include "passive.h"

#include "receiver.h"
#include "terms.h"

#define PSN(context, psn) (wire_psn_name(psn, context_first_psn(context)).text)

/* `attempt` wraps. It names one transmission only while the context's are this low, and close. */
#define SURE_ATTEMPTS 32
#define SURE_TIME (250 * MILLISECOND)

enum {
    MAX_TOKENS = 1 << 16,
    MAX_ACK_DELAY_US = 10000,
};

struct passive {
    struct view view; /* of whichever device sent the packet in hand */
    GHashTable *tokens;
};

struct token {
    struct key key; /* the receiver and the token */
    uint64_t nonce;
    uint64_t frame;
};

struct passive *passive_new(struct bench *bench)
{
    struct passive *passive = g_new0(struct passive, 1);

    passive->view = (struct view){.bench = bench, .sight = SIGHT_PACKETS, .max_packet = UINT16_MAX};
    passive->tokens = key_table_new(g_free);
    return passive;
}

void passive_free(struct passive *passive)
{
    g_hash_table_unref(passive->tokens);
    g_free(passive);
}

static bool is_comparable(const struct transmission *transmission,
                          const struct observation *observation)
{
    return transmission && transmission->is_sure &&
           MAX(observation->context->most_attempts, observation->packet.f[F_ATTEMPT]) <
               SURE_ATTEMPTS &&
           time_since(transmission->time, observation->time) < SURE_TIME &&
           time_since(observation->time, transmission->time) < SURE_TIME;
}

/* The sender */

/* An OPEN or a data packet, against each other transmission of it. */
static void judge_repeat(struct view *view, const struct entry *entry,
                         const struct observation *sent)
{
    const uint64_t *f = sent->packet.f;
    bool is_open = sent->packet.type == WIRE_OPEN;
    struct label what = {"an OPEN"};

    if (!is_open)
        g_snprintf(what.text, sizeof what.text, "PSN %s", PSN(sent->context, f[F_PSN]));
    for (unsigned i = 0; i < entry->count; i++) {
        const struct transmission *other = entry_at(entry, i);

        if (!is_comparable(other, sent))
            continue;
        if (other->attempt == f[F_ATTEMPT]) {
            JUDGE(view, is_open ? "SRD-CTX-3" : "SRD-SEQ-2",
                  other->path == f[F_PATH] && other->lag == f[F_LAG],
                  "sent %s as attempt %u twice, in different packets; see frame %" PRIu64,
                  what.text, other->attempt, other->frame);
            continue;
        }
        if (other->attempt + 1U == f[F_ATTEMPT] || other->attempt == f[F_ATTEMPT] + 1)
            JUDGE(view, "SRD-PATH-4", other->port != sent->port,
                  "sent %s twice in a row from port %u; see frame %" PRIu64, what.text, sent->port,
                  other->frame);
        if (!is_open)
            JUDGE(view, "SRD-SEQ-4",
                  other->attempt < f[F_ATTEMPT] ? f[F_LAG] <= other->lag : f[F_LAG] >= other->lag,
                  "lowered its floor between two transmissions of %s; see frame %" PRIu64,
                  what.text, other->frame);
    }
}

static void judge_data(struct view *view, const struct observation *data)
{
    const struct context *context = data->context;
    const uint64_t *f = data->packet.f;
    const struct entry *entry = context_entry(context, f[F_PSN]);

    if (context->grant_is_sure) {
        terms_judge_data(view, &context->grant, &data->packet);
        JUDGE(view, "SRD-SEQ-1", f[F_FLOOR] >= context->grant.f[F_PSN],
              "sent PSN %s with its floor at %s, below the GRANT's first PSN",
              PSN(context, f[F_PSN]), PSN(context, f[F_FLOOR]));
    }
    /* A higher PSN is sent only after the first transmission of a lower one. */
    if (context->newest.frame > 0 && f[F_PSN] > context->newest.psn &&
        context->most_attempts < SURE_ATTEMPTS)
        JUDGE(view, "SRD-SEQ-4", f[F_FLOOR] >= context->newest.floor,
              "gave its floor as %s, after %s in frame %" PRIu64, PSN(context, f[F_FLOOR]),
              PSN(context, context->newest.floor), context->newest.frame);
    if (!entry || entry->content_frame == 0)
        return;
    JUDGE(view, "SRD-SEQ-2", wire_content(&data->packet) == entry->content,
          "sent PSN %s with other content than in frame %" PRIu64, PSN(context, f[F_PSN]),
          entry->content_frame);
    judge_repeat(view, entry, data);
}

/* The receiver */

static void judge_trigger(struct view *view, const struct entry *entry,
                          const struct observation *reply)
{
    const uint64_t *f = reply->packet.f;
    const struct transmission *trigger = entry_find(entry, f[F_ATTEMPT]);
    unsigned run = 1;

    if (is_comparable(trigger, reply) && !trigger->is_answered)
        JUDGE(view, reply->packet.type == WIRE_GRANT ? "SRD-CTX-9" : "SRD-ACK-5",
              trigger->path == f[F_PATH],
              "echoed attempt %u with path %" PRIu64 ", but it had path %u in frame %" PRIu64,
              trigger->attempt, f[F_PATH], trigger->path, trigger->frame);
    if (f[F_ATTEMPT] == 0 || reply->port == 0 || reply->context->most_attempts >= SURE_ATTEMPTS)
        return;
    while ((trigger = entry_find(entry, f[F_ATTEMPT] - run)) && trigger->reply_port == reply->port)
        run++;
    JUDGE(view, "SRD-PATH-5", run <= LONGEST_REPLY_RUN,
          "answered %u successive transmissions of one packet from port %u", run, reply->port);
}

static void judge_grant(struct passive *passive, const struct observation *grant)
{
    struct view *view = &passive->view;
    const struct context *context = grant->context;
    const uint64_t *f = grant->packet.f;

    if (g_hash_table_size(passive->tokens) == MAX_TOKENS)
        g_hash_table_remove_all(passive->tokens);
    struct token *token = key_table_get(passive->tokens, &grant->from, f[F_TOKEN], sizeof *token);

    if (token->frame == 0)
        *token = (struct token){token->key, f[F_NONCE], grant->frame};
    JUDGE(view, "SRD-TIME-1", f[F_ACK_DELAY_US] <= MAX_ACK_DELAY_US, "granted an ack_delay of %s",
          TIME(f[F_ACK_DELAY_US] * MICROSECOND));
    JUDGE(view, "SRD-CTX-11", f[F_TOKEN] != f[F_NONCE], "took its token from the OPEN's nonce");
    if (!JUDGE(view, "SRD-CTX-11", token->nonce == f[F_NONCE],
               "gave the token 0x%" PRIx64 " to another opening in frame %" PRIu64, f[F_TOKEN],
               token->frame))
        return;
    if (context->grant_is_sure)
        JUDGE(view, "SRD-CTX-10", wire_terms_are_equal(&context->grant, &grant->packet),
              "gave the same token with other terms than in frame %" PRIu64, context->grant_frame);
    judge_trigger(view, &context->opening, grant);
}

/* Whether any state of a receiver leads from that packet to that verdict. */
static bool is_possible(const struct context *context, const struct entry *entry, uint64_t verdict)
{
    if (context->grant_is_sure && !terms_offer(&context->grant, entry->type))
        return verdict == STATUS_MISMATCH;
    switch (verdict) {
    case STATUS_RNR:
        return entry->type == WIRE_SEND || entry->flags != 0;
    case STATUS_TOO_SHORT:
        return entry->type != WIRE_WRITE && entry->size > 0;
    case STATUS_BAD_RKEY:
        return entry->type != WIRE_SEND && entry->size > 0;
    case STATUS_NO_AH:
    case STATUS_MISMATCH:
        return entry->type != WIRE_SEND;
    default:
        return true;
    }
}

/* False if the entry is not of a packet that this type of reply answers, as far as is known. */
static bool judge_verdict(struct view *view, const struct observation *reply,
                          const struct entry *entry, uint64_t verdict)
{
    const struct context *context = reply->context;
    bool is_ack = reply->packet.type == WIRE_ACK;

    if (!entry)
        return false;
    if (is_ack && entry->verdict_is_binding && entry->verdict != WIRE_ACCEPTED)
        JUDGE(view, "SRD-ACK-3", verdict != WIRE_ACCEPTED,
              "acknowledged PSN %s, which it rejected (%s) in frame %" PRIu64,
              PSN(context, entry->psn), VERDICT(entry->verdict), entry->verdict_frame);
    if (is_ack && entry->verdict_is_binding)
        JUDGE(view, "SRD-ACK-2", verdict == entry->verdict,
              "showed PSN %s as %s, and as %s in frame %" PRIu64, PSN(context, entry->psn),
              VERDICT(verdict), VERDICT(entry->verdict), entry->verdict_frame);
    if (entry->content_frame == 0 || entry->has_two_contents)
        return false;
    return JUDGE(view, is_ack ? "SRD-ACK-4" : "SRD-ACK-5", is_ack != (entry->type == WIRE_READ),
                 "gave PSN %s a verdict in its %s, but it is the %s of frame %" PRIu64,
                 PSN(context, entry->psn), TYPE(reply), wire_type_name(entry->type),
                 entry->content_frame) &&
           JUDGE(view, "SRD-RCV-5", is_possible(context, entry, verdict),
                 "gave the verdict %s to the %s of frame %" PRIu64 ", which no check can give it",
                 VERDICT(verdict), wire_type_name(entry->type), entry->content_frame);
}

static void judge_ranges(struct view *view, const struct observation *ack)
{
    const struct context *context = ack->context;
    struct wire_range fresh[MAX_FRESH_RANGES];
    size_t count = runs_fresh(context->accepted, &ack->packet, fresh);

    for (size_t i = 0; i < count; i++) {
        for (uint64_t psn = fresh[i].first; psn <= fresh[i].last; psn++) {
            if (psn != ack->packet.f[F_PSN])
                judge_verdict(view, ack, context_entry(context, psn), fresh[i].verdict);
        }
    }
}

static void judge_answer(struct view *view, const struct observation *answer)
{
    const struct context *context = answer->context;
    const struct wire_packet *packet = &answer->packet;
    const uint64_t *f = packet->f;
    const struct entry *entry = context_entry(context, f[F_PSN]);

    if (context->grant_is_sure)
        JUDGE(view, "SRD-RCV-2", f[F_PSN] >= context->grant.f[F_PSN],
              "answered PSN %s, which lies below its first", PSN(context, f[F_PSN]));
    if (context->grant_is_sure && packet->type == WIRE_ACK)
        JUDGE(view, "SRD-RCV-1", f[F_FLOOR] >= context->grant.f[F_PSN],
              "showed its floor as %s, below its first PSN", PSN(context, f[F_FLOOR]));
    if (judge_verdict(view, answer, entry, f[F_VERDICT]) && packet->type == WIRE_RESPONSE &&
        f[F_VERDICT] == WIRE_ACCEPTED)
        JUDGE(view, "SRD-RDMA-7", packet->body.size == entry->size,
              "answered the READ of %u bytes in frame %" PRIu64 " with %zu", entry->size,
              entry->content_frame, packet->body.size);
    judge_trigger(view, entry, answer);
    judge_ranges(view, answer);
}

/* Either */

/* A CRC that is wrong in one of the usual ways cannot have been right when it left. */
static void judge_damage(struct view *view, struct srdlab_bytes datagram)
{
    if (datagram.size < WIRE_SMALLEST)
        return;
    uint32_t given = wire_crc_given(datagram);
    uint32_t due = wire_crc_due(datagram);
    bool is_swapped = given == GUINT32_SWAP_LE_BE(due);

    if (is_swapped || given == (uint32_t)~due)
        JUDGE(view, "SRD-PKT-1", false, "sent a CRC that %s",
              is_swapped ? "is little-endian" : "lacks the final XOR");
}

void passive_judge(struct passive *passive, const struct observation *observation)
{
    struct view *view = &passive->view;
    enum wire_type type = observation->packet.type;

    view->address = observation->from;
    view->now = observation->time;
    view->frame = observation->frame;
    if (observation->condition == PACKET_DAMAGED)
        judge_damage(view, observation->bytes);
    if (observation->condition != PACKET_WHOLE && observation->condition != PACKET_MALFORMED)
        return;
    if (!view_judge_form(view, observation->bytes, observation->problem, &observation->packet))
        return;
    if (type == WIRE_OPEN)
        judge_repeat(view, &observation->context->opening, observation);
    else if (type == WIRE_GRANT)
        judge_grant(passive, observation);
    else if (type == WIRE_ACK || type == WIRE_RESPONSE)
        judge_answer(view, observation);
    else if (wire_is_data(type))
        judge_data(view, observation);
}
