#include "replay.h"

#include "writer.h"

enum {
    /* Captured addresses are folded into one region of this size, and a packet's worth more. */
    REGION_SIZE = 1 << 18,
    USUAL_IDLE_MS = 10000,
};

/* A context that the IUT has granted. */
struct granted {
    struct key key; /* the captured token */
    const struct flow_context *context;
    uint64_t floor;
    const struct flow_packet *last_data;
};

struct compiler {
    struct writer writer;
    GHashTable *granted;
    GHashTable *opened;        /* contexts of which an OPEN was injected */
    GHashTable *injected;      /* PSNs */
    GHashTable *exhausted_qps; /* the numbers of QPs that ran out of receive WRs */
    GHashTable *connected;     /* hosts */
    bool has_region;
    bool has_unanswered_open; /* one whose GRANT, if any, the capture lacks */
    uint64_t answering_until; /* the last frame in which a context so far is answered */
};

static bool needs_receive_wr(const struct wire_packet *packet)
{
    return packet->type == WIRE_SEND || packet->type == WIRE_UD ||
           (packet->type == WIRE_WRITE && packet->f[F_FLAGS] & WIRE_IMMEDIATE);
}

/* The verdict that the scenario arranges for. What it cannot arrange becomes a wrong Q_Key. */
static uint64_t verdict_to_provoke(const struct flow_packet *data, bool is_connected)
{
    const struct wire_packet *packet = &data->seen->packet;
    uint64_t verdict = data->psn ? data->psn->verdict : WIRE_ACCEPTED;
    bool has_bytes = data->psn && wire_data_size(packet) > 0;
    bool is_rdma = packet->type != WIRE_SEND;

    if (verdict == WIRE_ACCEPTED || (verdict == STATUS_RNR && needs_receive_wr(packet)) ||
        (verdict == STATUS_TOO_SHORT && !is_rdma && has_bytes) ||
        (verdict == STATUS_BAD_RKEY && is_rdma && has_bytes) ||
        (verdict == STATUS_NO_AH && is_rdma && !is_connected) ||
        (verdict == STATUS_MISMATCH && is_rdma && needs_receive_wr(packet)))
        return verdict;
    return STATUS_BAD_QP;
}

static void await_grant(struct compiler *compiler, const struct flow_context *context,
                        uint64_t nonce)
{
    struct writer *writer = &compiler->writer;
    const char *host = writer_host(writer, &context->sender);
    struct granted *granted =
        key_table_get(compiler->granted, NULL, context->token, sizeof *granted);
    uint64_t window = context->grant ? context->grant->seen->packet.f[F_WINDOW] : WIRE_MAX_WINDOW;

    if (!g_hash_table_contains(compiler->opened, context))
        EMIT(writer, "forget\ninject open from=%s nonce=0x%" PRIx64 "\n", host, nonce);
    EMIT(writer, "await grant to=%s nonce=0x%" PRIx64 " as c%" PRIu64 "\n", host, nonce,
         context->key.number);
    if (context->largest_lag > 0)
        EMIT(writer, "assume c%" PRIu64 ".window >= %" PRIu64 "\n", context->key.number,
             MIN(window, context->largest_lag + 1));
    *granted = (struct granted){granted->key, context, context->first_psn, NULL};
    compiler->answering_until = MAX(compiler->answering_until, context->last_answer);
}

static bool is_granted(const struct compiler *compiler, const struct flow_context *context)
{
    const struct granted *granted = key_table_find(compiler->granted, NULL, context->token);

    return granted && granted->context == context;
}

static void compile_open(struct compiler *compiler, const struct flow_packet *open)
{
    const struct flow_packet *grant = open->context->grant;

    if (grant && open->seen->frame < grant->seen->frame &&
        open->seen->packet.f[F_ATTEMPT] < grant->seen->packet.f[F_ATTEMPT]) {
        EMIT(&compiler->writer, "# frame %" PRIu64 " was lost\n", open->seen->frame);
        return;
    }
    compiler->has_unanswered_open |= !grant;
    g_hash_table_add(compiler->opened, open->context);
    writer_inject(&compiler->writer, open, 0, "");
}

/* NULL if the device seems not to have known the token either. */
static struct granted *context_for(struct compiler *compiler, const struct flow_packet *data,
                                   uint64_t token)
{
    const struct flow_context *context = data->context;

    if (context && !key_table_find(compiler->granted, NULL, token) &&
        (context->last_answer > 0 || context->floor_moved || compiler->has_unanswered_open))
        await_grant(compiler, context,
                    context->grant ? context->grant->seen->packet.f[F_NONCE] : ~token);
    return key_table_find(compiler->granted, NULL, token);
}

/* A QP that never ran out keeps one to spare, so that a wrong delivery can show. */
static void post_receives(struct compiler *compiler, struct writer_qp *qp,
                          const struct wire_packet *packet, uint64_t verdict, bool is_new)
{
    struct writer *writer = &compiler->writer;
    bool uses_one = is_new && (verdict == WIRE_ACCEPTED || verdict == STATUS_TOO_SHORT);
    bool has_spare = !key_table_find(compiler->exhausted_qps, NULL, qp->key.number);

    if (verdict == STATUS_RNR || verdict == STATUS_TOO_SHORT)
        EMIT(writer, "needs receives\n");
    for (; qp->buffers < (uint64_t)uses_one + has_spare; qp->buffers++) {
        EMIT(writer, "post recv%s", writer_qp_argument(qp, "qp").text);
        if (verdict == STATUS_TOO_SHORT)
            EMIT(writer, " size=%zu", packet->body.size - 1);
        EMIT(writer, "\n");
    }
    qp->buffers -= uses_one;
}

static void map_memory(struct compiler *compiler, const char *host,
                       const struct wire_packet *packet, uint64_t verdict, GString *arguments)
{
    if (!compiler->has_region)
        EMIT(&compiler->writer, "create region size=%d as memory\n", REGION_SIZE + WIRE_MAX_BODY);
    compiler->has_region = true;
    if (verdict != STATUS_NO_AH && g_hash_table_add(compiler->connected, (char *)host))
        EMIT(&compiler->writer, "connect to=%s\n", host);
    g_string_append_printf(arguments, " region=memory offset=%" PRIu64,
                           verdict == STATUS_BAD_RKEY ? (uint64_t)2 * REGION_SIZE
                                                      : packet->f[F_ADDRESS] % REGION_SIZE);
}

/* Creates the QP, receive WRs and memory that lead to the packet's verdict. Returns the fields that
 * it has added to `arguments`. */
static uint64_t map_target(struct compiler *compiler, const struct flow_packet *data,
                           const struct wire_packet *packet, bool is_new, GString *arguments)
{
    struct writer *writer = &compiler->writer;
    bool is_whole = data->seen->condition == PACKET_WHOLE;
    const char *host = is_whole ? writer_host(writer, &data->seen->from) : "peer";
    uint64_t verdict = verdict_to_provoke(data, g_hash_table_contains(compiler->connected, host));
    uint64_t mapped = FIELD(F_DEST_QP) | FIELD(F_QKEY);
    uint64_t flags = packet->f[F_FLAGS];

    if (verdict == STATUS_BAD_QP) {
        g_string_append(arguments, " qkey=0");
    } else if (is_whole || key_table_find(writer->qps, NULL, packet->f[F_DEST_QP])) {
        struct writer_qp *qp = writer_qp(writer, packet->f[F_DEST_QP], packet->type == WIRE_UD);

        if (needs_receive_wr(packet))
            post_receives(compiler, qp, packet, verdict, is_new);
        g_string_append(arguments, writer_qp_argument(qp, "dest_qp").text);
    }
    if (!is_whole || packet->type == WIRE_SEND || packet->type == WIRE_UD)
        return mapped;
    map_memory(compiler, host, packet, verdict, arguments);
    if (needs_receive_wr(packet)) {
        /* The IUT's QPs take no unsolicited WRITE. */
        flags = verdict == STATUS_MISMATCH ? flags | WIRE_UNSOLICITED
                                           : flags & ~(uint64_t)WIRE_UNSOLICITED;
        g_string_append_printf(arguments, " flags=%" PRIu64, flags);
        mapped |= FIELD(F_FLAGS);
    }
    return mapped | FIELD(F_ADDRESS) | FIELD(F_RKEY);
}

/* Where no transmission was answered, the device may as well have got them all and ignored them. */
static bool was_lost(const struct flow_packet *data)
{
    bool lacks_replies = data->context->last_answer == 0 && data->context->floor_moved;

    return data->seen->packet.f[F_ATTEMPT] < data->psn->losses &&
           (data->psn->has_verdict || lacks_replies);
}

static void compile_data(struct compiler *compiler, const struct flow_packet *data,
                         const struct wire_packet *packet)
{
    const uint64_t *f = packet->f;

    if (data->psn && was_lost(data)) {
        EMIT(&compiler->writer, "# frame %" PRIu64 " was lost\n", data->seen->frame);
        return;
    }
    struct granted *granted =
        packet->type == WIRE_UD ? NULL : context_for(compiler, data, f[F_TOKEN]);
    g_autoptr(GString) arguments = g_string_new(NULL);
    bool is_new = data->seen->packet.type == WIRE_UD;
    uint64_t mapped = 0;

    if (granted) {
        g_string_append_printf(arguments, " context=c%" PRIu64 " psn=%s",
                               granted->context->key.number,
                               wire_psn_name(f[F_PSN], granted->context->first_psn).text);
        mapped = FIELD(F_TOKEN) | FIELD(F_PSN);
    }
    if (granted && data->psn) {
        granted->floor = MAX(granted->floor, f[F_FLOOR]);
        granted->last_data = data;
        is_new = f[F_PSN] >= granted->floor && g_hash_table_add(compiler->injected, data->psn);
    }
    mapped |= map_target(compiler, data, packet, is_new, arguments);
    writer_inject(&compiler->writer, data, mapped, arguments->str);
}

/* The RESET's trigger has met an IUT that still had the context, which shows one that resets
 * without cause. If no context outlived the RESET, the device had restarted: the trigger then comes
 * again. */
static void compile_reset(struct compiler *compiler, const struct flow_packet *reset)
{
    struct writer *writer = &compiler->writer;
    struct granted *granted = key_table_find(compiler->granted, NULL, reset->context->token);

    if (!is_granted(compiler, reset->context) || !granted->last_data ||
        compiler->answering_until > reset->seen->frame ||
        !g_hash_table_add(compiler->injected, reset->context))
        return;
    EMIT(writer, "wait ack_delay+latency+1us\nrestart  # frame %" PRIu64 "\n", reset->seen->frame);
    g_hash_table_remove_all(writer->qps);
    g_hash_table_remove_all(compiler->connected);
    writer->first_qp_is_taken = false;
    compiler->has_region = false;
    compile_data(compiler, granted->last_data, &granted->last_data->seen->packet);
}

static void compile_arrival(struct compiler *compiler, const struct flow_packet *packet)
{
    const struct flow_context *context = packet->context;
    struct wire_packet fields;

    if (packet->seen->packet.type == WIRE_OPEN)
        compile_open(compiler, packet);
    else if (writer_peek(packet->seen, &fields) && wire_has_field(fields.type, F_DEST_QP))
        compile_data(compiler, packet, &fields);
    else if (!context || (!context->open && !context->data)) /* or else it is the sender's */
        writer_inject(&compiler->writer, packet, 0, "");
}

/* What has to be known before the first step. */
static void look_ahead(struct compiler *compiler)
{
    struct writer *writer = &compiler->writer;
    uint64_t idle_ms = USUAL_IDLE_MS;
    uint64_t ack_delay_us = 0;

    for (guint i = 0; i < writer->flow->packets->len; i++) {
        const struct flow_packet *packet = writer->flow->packets->pdata[i];
        const uint64_t *f = packet->seen->packet.f;

        if (!packet->context || !address_equal(&packet->context->receiver, writer->device))
            continue;
        if (packet->seen->packet.type == WIRE_GRANT) {
            idle_ms = f[F_IDLE_MS];
            ack_delay_us = f[F_ACK_DELAY_US];
        }
        if (packet->psn &&
            (packet->psn->verdict == STATUS_RNR || packet->psn->verdict == STATUS_TOO_SHORT))
            key_table_get(compiler->exhausted_qps, NULL, f[F_DEST_QP], sizeof(struct key));
    }
    uint64_t deadline_us = MIN(idle_ms, USUAL_IDLE_MS) * 1000 / 2;

    if (ack_delay_us > 0)
        EMIT(writer, "timers ack_delay=%" PRIu64 "us\n", ack_delay_us);
    if (idle_ms != USUAL_IDLE_MS)
        EMIT(writer, "timers idle=%" PRIu64 "ms deadline=%" PRIu64 "us rto_max=%" PRIu64 "us\n",
             idle_ms, deadline_us, deadline_us / 16);
}

char *replay_to_receiver(const struct flow *flow, const struct srdlab_address *device)
{
    g_autoptr(GHashTable) granted = key_table_new(g_free);
    g_autoptr(GHashTable) opened = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) injected = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exhausted_qps = key_table_new(g_free);
    g_autoptr(GHashTable) connected = g_hash_table_new(g_str_hash, g_str_equal);
    struct compiler compiler = {
        writer_begin(flow, device, "receiver"),
        granted,
        opened,
        injected,
        exhausted_qps,
        .connected = connected,
    };

    look_ahead(&compiler);
    EMIT(&compiler.writer, "rule SRD-RCV-5\n");
    for (guint i = 0; i < flow->packets->len; i++) {
        const struct flow_packet *packet = flow->packets->pdata[i];
        const struct observation *seen = packet->seen;
        bool is_its_reply = wire_is_reply(seen->packet.type) && address_equal(&seen->from, device);

        if (is_its_reply && packet == packet->context->grant &&
            !is_granted(&compiler, packet->context))
            await_grant(&compiler, packet->context, seen->packet.f[F_NONCE]);
        else if (is_its_reply && seen->packet.type == WIRE_RESET)
            compile_reset(&compiler, packet);
        else if (!is_its_reply && address_equal(&seen->to, device))
            compile_arrival(&compiler, packet);
    }
    return writer_end(&compiler.writer);
}
