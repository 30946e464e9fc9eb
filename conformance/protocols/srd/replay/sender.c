/* The scripted peers grant the captured tokens and PSNs. An ordinary reply becomes an `answer`
 * statement, which fits an IUT of any pace. Any other is injected as it was, at its time. */
#include "replay.h"

#include "messages.h"
#include "protocols/srd/codec/describe.h"
#include "writer.h"

enum {
    EARLY_PACKETS = 1000, /* until then the runner surely still holds the IUT's first OPEN */
};

struct compiler {
    struct writer writer;
    GHashTable *messages;
    bool has_replies; /* or else the capture has one direction only */
    const struct flow_packet *first_open;
    bool has_named_open;
};

struct unanswered {
    struct key key; /* the receiver */
    uint64_t opens;
};

static bool is_own(const struct compiler *compiler, const struct flow_context *context)
{
    return context && address_equal(&context->sender, compiler->writer.device) &&
           (context->open || context->data);
}

/* Next to the receiver a reply takes no time, and a clock that jumps can make it take years. */
static uint64_t bounded(uint64_t delay)
{
    return CLAMP(delay, MICROSECOND, 3600 * SECOND);
}

static void answer_open(struct writer *writer, const struct flow_context *context, uint64_t skip)
{
    static const unsigned granted_fields[] = {F_WINDOW, F_IDLE_MS, F_CAPABILITIES, F_MAX_PACKET,
                                              F_ACK_DELAY_US};
    const uint64_t *f = context->grant ? context->grant->seen->packet.f : NULL;
    /* So that the IUT's PSNs are the captured ones, even if the capture joins them late. */
    uint64_t psn =
        context->data ? MAX(context->first_psn, context->lowest_psn) : context->first_psn;

    EMIT(writer, "answer open to=%s times=1 skip=%" PRIu64 " token=0x%" PRIx64 " psn=%" PRIu64,
         writer_host(writer, &context->receiver), skip + (f ? f[F_ATTEMPT] : 0), context->token,
         psn >> 62 ? context->first_psn % (UINT64_C(1) << 62) : psn);
    for (size_t i = 0; f && i < G_N_ELEMENTS(granted_fields); i++)
        EMIT(writer, " %s=%" PRIu64, wire_field_name(granted_fields[i]), f[granted_fields[i]]);
    if (f)
        EMIT(writer, " after=%" PRIu64 "ns", bounded(context->grant_delay));
    else
        EMIT(writer, " window=%d", WIRE_MAX_WINDOW);
    EMIT(writer, "\n");
}

static void answer_opens(struct compiler *compiler)
{
    struct writer *writer = &compiler->writer;
    const GPtrArray *contexts = writer->flow->contexts;
    g_autoptr(GHashTable) peers = key_table_new(g_free);

    for (guint i = 0; i < contexts->len; i++) {
        const struct flow_context *context = contexts->pdata[i];

        if (!is_own(compiler, context))
            continue;
        struct unanswered *peer = key_table_get(peers, &context->receiver, 0, sizeof *peer);

        if (context->token == 0) {
            peer->opens += context->opens;
            continue;
        }
        /* If its GRANT is missing, the last of those was answered after all. */
        answer_open(writer, context, peer->opens - (!context->grant && peer->opens > 0));
        peer->opens = 0;
    }
    for (guint i = 0; i < contexts->len; i++) {
        const struct flow_context *context = contexts->pdata[i];
        struct unanswered *peer =
            is_own(compiler, context) ? key_table_find(peers, &context->receiver, 0) : NULL;

        if (peer && peer->opens > 0)
            EMIT(writer, "answer open to=%s skip=%" PRIu64 "\n",
                 writer_host(writer, &context->receiver), peer->opens);
        if (peer)
            peer->opens = 0;
    }
    EMIT(writer, "answer open\n");
}

static void answer_data(struct compiler *compiler, const struct message *message,
                        const struct flow_packet *segment)
{
    struct writer *writer = &compiler->writer;
    const struct flow_psn *psn = segment->psn;
    const struct wire_packet *packet = &segment->seen->packet;
    uint64_t offset = packet->f[F_ADDRESS] - message->first->seen->packet.f[F_ADDRESS];
    unsigned m = message->number;

    EMIT(writer, "answer data wr=m%u", m);
    if (packet->type == WIRE_WRITE && message->with_immediate)
        EMIT(writer, " flags%s0", packet->f[F_FLAGS] ? ">" : "=");
    if (!packet->f[F_FLAGS] && wire_data_size(packet) < message->size)
        EMIT(writer, " address>=m%u.address+%" PRIu64 " address<m%u.address+%" PRIu64, m, offset, m,
             offset + wire_data_size(packet));
    EMIT(writer, " times=1 skip=%" PRIu64,
         psn->losses + (!psn->has_verdict && compiler->has_replies));
    if (psn->has_verdict)
        EMIT(writer, " after=%" PRIu64 "ns verdict=%s%s", bounded(psn->delay),
             wire_verdict_name(psn->verdict).text, psn->was_trigger ? "" : " held=1");
    if (psn->is_marked && writer->has_ecn)
        EMIT(writer, " marked=1");
    EMIT(writer, "  # frame %" PRIu64 "\n", segment->seen->frame);
}

static void post(struct compiler *compiler, const struct flow_packet *first)
{
    struct writer *writer = &compiler->writer;
    const struct message *message = g_hash_table_lookup(compiler->messages, first);
    const struct wire_packet *packet = &first->seen->packet;
    const uint64_t *f = packet->f;

    if (!message)
        return;
    const struct writer_qp *qp = writer_qp(writer, f[F_SRC_QP], packet->type == WIRE_UD);
    g_autofree char *verb =
        g_ascii_strdown(wire_type_name(packet->type == WIRE_UD ? WIRE_SEND : packet->type), -1);

    EMIT(writer, "post %s to=%s%s dest_qp=%" PRIu64 " qkey=%" PRIu64 " within=idle+3*deadline",
         verb, writer_host(writer, &first->seen->to), writer_qp_argument(qp, "qp").text,
         f[F_DEST_QP], f[F_QKEY]);
    if (message->with_immediate)
        EMIT(writer, " immediate=%" PRIu64, message->with_immediate->seen->packet.f[F_IMMEDIATE]);
    if (packet->type == WIRE_READ)
        EMIT(writer, " size=%" PRIu64, message->size);
    else
        writer_append_bytes(writer, "data",
                            (struct srdlab_bytes){message->bytes->data, message->bytes->len});
    EMIT(writer, " as m%u  # frame %" PRIu64 "\n", message->number, first->seen->frame);
    for (guint i = 0; i < message->segments->len; i++)
        answer_data(compiler, message, message->segments->pdata[i]);
    if (message->segments->len > 0)
        EMIT(writer, "answer data wr=m%u\n", message->number);
    g_hash_table_remove(compiler->messages, first);
}

/* An OPEN shows that a WR was waiting, so this posts one. */
static void compile_open(struct compiler *compiler, const struct flow_packet *open)
{
    struct writer *writer = &compiler->writer;

    compiler->first_open = compiler->first_open ? compiler->first_open : open;
    writer_wait_for(writer, open);
    if (open->context->data)
        post(compiler, open->context->data);
    else if (compiler->has_replies || g_hash_table_size(compiler->messages) == 0)
        EMIT(writer,
             "post send to=%s within=idle+3*deadline as unseen  # frame %" PRIu64 "\n"
             "answer data wr=unseen\n",
             writer_host(writer, &open->seen->to), open->seen->frame);
}

static bool is_ordinary_grant(const struct flow_packet *packet)
{
    return packet->context && packet == packet->context->grant && packet->context->open &&
           wire_keeps_to(packet->seen->bytes, &packet->seen->packet, EXTENSIONS_KNOWN);
}

static void compile_arrival(struct compiler *compiler, const struct flow_packet *packet,
                            guint index)
{
    struct writer *writer = &compiler->writer;
    const struct flow_packet *open = compiler->first_open;
    struct wire_packet fields;
    bool has_header = writer_peek(packet->seen, &fields);

    if (packet->is_ordinary || is_ordinary_grant(packet) ||
        (has_header && !wire_is_reply(fields.type)))
        return;
    if (!has_header || fields.type != WIRE_GRANT || !open || index >= EARLY_PACKETS ||
        fields.f[F_NONCE] != open->seen->packet.f[F_NONCE]) {
        writer_inject(writer, packet, 0, "");
        return;
    }
    if (!compiler->has_named_open)
        EMIT(writer, "await open as opening\n");
    compiler->has_named_open = true;
    writer_inject(writer, packet, FIELD(F_NONCE), " of=opening");
}

char *replay_to_sender(const struct flow *flow, const struct srdlab_address *device)
{
    g_autoptr(GHashTable) messages = messages_find(flow, device);
    struct compiler compiler = {writer_begin(flow, device, "sender"), .messages = messages};

    for (guint i = 0; i < flow->packets->len; i++) {
        const struct observation *seen =
            ((const struct flow_packet *)flow->packets->pdata[i])->seen;

        compiler.has_replies |=
            wire_is_reply(seen->packet.type) && address_equal(&seen->to, device);
    }
    EMIT(&compiler.writer, "rule SRD-WR-1\n");
    answer_opens(&compiler);
    for (guint i = 0; i < flow->packets->len; i++) {
        const struct flow_packet *packet = flow->packets->pdata[i];

        if (is_own(&compiler, packet->context) && packet == packet->context->open) {
            compile_open(&compiler, packet);
        } else if (g_hash_table_contains(messages, packet)) {
            writer_wait_for(&compiler.writer, packet);
            post(&compiler, packet);
        } else if (address_equal(&packet->seen->to, device)) {
            compile_arrival(&compiler, packet, i);
        }
    }
    EMIT(&compiler.writer, "expect drained\n");
    return writer_end(&compiler.writer);
}
