/* Sends an IUT the requests that reached a recorded responder. */
#include "exchange.h"

enum {
    MOST_SPREAD = 4 << 20, /* addresses that lie further apart are folded */
};

/* What came next for one request's PSN. */
enum outcome {
    NO_NAK,
    WAS_LOST, /* a sequence NAK asked for it */
    HAD_NO_BUFFER,
    HAD_NO_ACCESS,
};

struct latest {
    struct key key; /* the PSN */
    enum outcome outcome;
};

struct plan {
    enum outcome *outcomes; /* for each packet */
    uint64_t base;          /* the lowest address */
    uint64_t region_size;
    uint64_t buffer_size;
};

static enum outcome outcome_of(uint64_t verdict)
{
    if (verdict == ROCE_SEQUENCE_ERROR || verdict == ROCE_RNR)
        return verdict == ROCE_RNR ? HAD_NO_BUFFER : WAS_LOST;
    return verdict == ROCE_REMOTE_ACCESS ? HAD_NO_ACCESS : NO_NAK;
}

static enum outcome *find_outcomes(const GArray *packets)
{
    enum outcome *outcomes = g_new0(enum outcome, packets->len);
    g_autoptr(GHashTable) later = key_table_new(g_free);

    for (guint i = packets->len; i-- > 0;) {
        const struct recorded *recorded = AT(packets, struct recorded, i);
        struct latest *latest = key_table_get(later, NULL, recorded->psn, sizeof *latest);

        outcomes[i] = latest->outcome;
        latest->outcome = outcome_of(recorded->packet.f[R_VERDICT]);
    }
    return outcomes;
}

static bool uses_memory(const struct wire_packet *request)
{
    return request->type == ROCE_ATOMIC || request->f[R_LENGTH] > 0;
}

static uint64_t offset_of(const struct plan *plan, const struct wire_packet *request)
{
    return (request->f[F_ADDRESS] - plan->base) % MOST_SPREAD;
}

static void measure(struct plan *plan, const struct exchange *exchange)
{
    const GArray *packets = exchange->packets;
    uint64_t first = 0;

    for (guint i = 0; i < packets->len; i++) {
        const struct recorded *recorded = AT(packets, struct recorded, i);
        const struct wire_packet *packet = &recorded->packet;

        if (uses_memory(packet))
            plan->base =
                MIN(plan->base, packet->f[F_ADDRESS] / ROCE_ATOMIC_SIZE * ROCE_ATOMIC_SIZE);
        if (packet->type == ROCE_SEND && packet->f[R_PART] & PART_FIRST)
            first = recorded->psn;
        if (packet->type == ROCE_SEND && recorded->psn >= first)
            plan->buffer_size =
                MAX(plan->buffer_size,
                    MIN((recorded->psn - first + 1) * exchange->mtu, MOST_REPLAYED_LENGTH));
    }
    for (guint i = 0; i < packets->len; i++) {
        const struct wire_packet *packet = &AT(packets, struct recorded, i)->packet;

        if (uses_memory(packet))
            plan->region_size =
                MAX(plan->region_size,
                    offset_of(plan, packet) + MAX(packet->f[R_LENGTH], ROCE_ATOMIC_SIZE));
    }
}

static void emit_request(GString *text, const struct plan *plan, const struct recorded *recorded,
                         enum outcome outcome)
{
    static const char *const types[] = {[ROCE_SEND] = "send", "write", "read", "atomic"};
    const struct wire_packet *request = &recorded->packet;
    const uint64_t *f = request->f;

    EMIT("inject %s psn=+%" PRIu64, types[request->type], recorded->psn);
    if (request->type == ROCE_SEND || request->type == ROCE_WRITE)
        EMIT(" part=%s size=%zu ack_request=%" PRIu64, part_words[f[R_PART]], request->body.size,
             f[R_ACK_REQUEST]);
    if (f[F_IMMEDIATE] != SRDLAB_NONE)
        EMIT(" immediate=0x%" PRIx64, f[F_IMMEDIATE]);
    if (uses_memory(request))
        EMIT(" region=%s offset=%" PRIu64, outcome == HAD_NO_ACCESS ? "closed" : "memory",
             offset_of(plan, request));
    if (roce_packet_has_field(request, R_LENGTH))
        EMIT(" length=%" PRIu64, f[R_LENGTH]);
    if (request->type == ROCE_ATOMIC)
        EMIT(" operand=0x%" PRIx64, f[R_OPERAND]);
    if (f[R_OPCODE] == ROCE_COMPARE_AND_SWAP)
        EMIT(" compare=0x%" PRIx64, f[R_COMPARE]);
    EMIT("  # frame %" PRIu64 "\n", recorded->frame);
}

static void emit_packets(GString *text, const struct plan *plan, const struct exchange *exchange)
{
    g_autoptr(GHashTable) has_buffer = key_table_new(g_free);

    for (guint i = 0; i < exchange->packets->len; i++) {
        const struct recorded *recorded = AT(exchange->packets, struct recorded, i);
        const struct wire_packet *packet = &recorded->packet;

        /* The next request may depend on it, as one that is beyond max_rd_atomic does. */
        if (roce_is_response(packet->type) && packet->f[R_PART] & PART_LAST)
            EMIT("expect packet psn=+%" PRIu64 " within=0\n", recorded->psn);
        if (roce_is_response(packet->type) || plan->outcomes[i] == WAS_LOST)
            continue;
        if (roce_needs_buffer(packet) && plan->outcomes[i] != HAD_NO_BUFFER &&
            !key_table_find(has_buffer, NULL, recorded->psn)) {
            key_table_get(has_buffer, NULL, recorded->psn, sizeof(struct key));
            EMIT("post recv size=%" PRIu64 "\n", plan->buffer_size);
        }
        emit_request(text, plan, recorded, plan->outcomes[i]);
    }
}

void replay_as_responder(GString *text, const struct exchange *exchange)
{
    g_autofree enum outcome *outcomes = find_outcomes(exchange->packets);
    struct plan plan = {outcomes, .base = UINT64_MAX};
    const struct recorded *rnr = NULL;

    measure(&plan, exchange);
    for (guint i = 0; i < exchange->packets->len && !rnr; i++) {
        if (AT(exchange->packets, struct recorded, i)->packet.f[R_VERDICT] == ROCE_RNR)
            rnr = AT(exchange->packets, struct recorded, i);
    }
    if (rnr)
        EMIT(" min_rnr_timer=%" PRIu64, rnr->packet.f[R_CODE]);
    EMIT("\n");
    if (plan.region_size > 0)
        EMIT("create region size=%" PRIu64
             " as memory\ncreate region size=8 readable=0 writable=0 as closed\n",
             plan.region_size);
    EMIT("lenient on\n");
    emit_packets(text, &plan, exchange);
    EMIT("wait 2*rto_max\n%s", plan.region_size > 0 ? "inspect memory region=memory\n" : "");
}
