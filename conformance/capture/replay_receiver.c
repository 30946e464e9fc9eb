#include "capture/replay.h"

#include "wire/describe.h"

#include <inttypes.h>

enum {
    /* Captured addresses are folded into one region of this size, and a packet's worth more. */
    REGION_SIZE = 1 << 18,
};

struct numbered {
    struct key key;
    uint64_t number;
};

struct compiler {
    GString *text;
    GHashTable *qps;      /* by captured number; the first is the IUT's own first QP */
    GHashTable *floors;   /* by token */
    GHashTable *injected; /* PSNs */
    GPtrArray *unanswered;
    bool has_region;
};

static uint64_t relative(const struct flow_packet *packet, enum wire_field field)
{
    return packet->packet.f[field] - packet->context->grant->packet.f[F_PSN];
}

/* The verdict that the scenario arranges for. What it cannot arrange becomes a wrong Q_Key. */
static uint64_t staged_verdict(const struct flow_psn *psn)
{
    const struct wire_packet *packet = &psn->first->packet;
    bool needs_wr = packet->type == WIRE_SEND || packet->f[F_FLAGS];

    if (!psn->answer || psn->verdict == WIRE_ACCEPTED)
        return WIRE_ACCEPTED;
    if (psn->verdict == STATUS_RNR && needs_wr)
        return STATUS_RNR;
    if (psn->verdict == STATUS_TOO_SHORT && packet->type == WIRE_SEND && packet->body.size > 0)
        return STATUS_TOO_SHORT;
    if (psn->verdict == STATUS_BAD_RKEY && packet->type != WIRE_SEND &&
        packet->body.size + (packet->type == WIRE_READ ? packet->f[F_EXTENT] : 0) > 0)
        return STATUS_BAD_RKEY;
    return STATUS_BAD_QP;
}

/* Gives the argument that names the QP, after creating it if need be. */
static struct label qp_for(struct compiler *compiler, const struct wire_packet *packet,
                           const char *key)
{
    struct numbered *qp = key_table_get(compiler->qps, NULL, packet->f[F_DEST_QP], sizeof *qp);
    struct label argument = {""};

    if (qp->number == 0) {
        qp->number = g_hash_table_size(compiler->qps);
        if (qp->number > 1)
            g_string_append_printf(compiler->text, "create qp as q%" PRIu64 "\n", qp->number);
    }
    if (qp->number > 1)
        g_snprintf(argument.text, sizeof argument.text, " %s=q%" PRIu64, key, qp->number);
    return argument;
}

static void prepare(struct compiler *compiler, const struct flow_packet *data, uint64_t verdict)
{
    const struct wire_packet *packet = &data->packet;
    GString *text = compiler->text;

    if (verdict == STATUS_RNR || verdict == STATUS_TOO_SHORT)
        g_string_append(text, "needs receives\n");
    if (verdict != WIRE_ACCEPTED && verdict != STATUS_TOO_SHORT)
        return;
    if (packet->type == WIRE_SEND || packet->f[F_FLAGS]) {
        struct label qp = qp_for(compiler, packet, "qp");

        g_string_append_printf(text, "post recv%s size=%zu\n", qp.text,
                               packet->body.size - (verdict == STATUS_TOO_SHORT));
    }
}

static void append_target(GString *text, const struct wire_packet *packet, uint64_t verdict)
{
    if (verdict == STATUS_BAD_QP)
        g_string_append(text, " qkey=0");
    if (packet->type == WIRE_SEND)
        return;
    g_string_append_printf(text, " region=memory offset=%" PRIu64,
                           verdict == STATUS_BAD_RKEY ? (uint64_t)2 * REGION_SIZE
                                                      : packet->f[F_ADDRESS] % REGION_SIZE);
    if (packet->type == WIRE_READ || packet->f[F_FLAGS])
        g_string_append_printf(text, " extent=%" PRIu64, packet->f[F_EXTENT]);
}

static struct numbered *floor_of(struct compiler *compiler, const struct flow_packet *packet)
{
    return key_table_get(compiler->floors, NULL, packet->packet.f[F_TOKEN],
                         sizeof(struct numbered));
}

static void compile_data(struct compiler *compiler, const struct flow_packet *data)
{
    const struct wire_packet *packet = &data->packet;
    struct numbered *floor = floor_of(compiler, data);
    uint64_t verdict = staged_verdict(data->psn);
    GString *text = compiler->text;

    if (packet->f[F_ATTEMPT] < data->psn->attempts_lost) {
        g_string_append_printf(text, "# frame %" PRIu64 " was lost\n", data->frame);
        return;
    }
    floor->number = MAX(floor->number, packet->f[F_FLOOR]);
    if (packet->type != WIRE_SEND && !compiler->has_region) {
        g_string_append_printf(text, "connect\ncreate region size=%d as memory\n",
                               REGION_SIZE + WIRE_MAX_BODY);
        compiler->has_region = true;
    }
    if (packet->f[F_PSN] >= floor->number && g_hash_table_add(compiler->injected, data->psn)) {
        prepare(compiler, data, verdict);
        g_ptr_array_add(compiler->unanswered, data->psn);
    }
    struct label qp =
        verdict == STATUS_BAD_QP ? (struct label){""} : qp_for(compiler, packet, "dest_qp");

    g_string_append_printf(
        text,
        "at %" PRIu64 "ns\ninject %s context=c%u psn=%+" PRId64 " floor=%+" PRId64
        " port=%u path=%" PRIu64 " attempt=%" PRIu64 " src_qp=%" PRIu64 "%s",
        data->time, wire_type_name(packet->type), data->context->number,
        (int64_t)relative(data, F_PSN), (int64_t)relative(data, F_FLOOR), data->source_port,
        packet->f[F_PATH], packet->f[F_ATTEMPT], packet->f[F_SRC_QP], qp.text);
    append_target(text, packet, verdict);
    replay_append_content(text, packet);
    g_string_append_printf(text, "  # frame %" PRIu64 "\n", data->frame);
}

/* READs are left to the monitor, which judges each copy. */
static void compile_answer(struct compiler *compiler, const struct flow_packet *reply)
{
    for (guint i = 0; i < compiler->unanswered->len;) {
        const struct flow_psn *psn = compiler->unanswered->pdata[i];
        const struct flow_packet *data = psn->first;

        if (psn->answer && psn->answer->frame > reply->frame) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(compiler->unanswered, i);
        if (psn->answer && data->packet.type != WIRE_READ &&
            data->packet.f[F_PSN] >= floor_of(compiler, data)->number)
            g_string_append_printf(compiler->text,
                                   "expect verdict context=c%u psn=%+" PRId64
                                   " is=%s  # frame %" PRIu64 "\n",
                                   data->context->number, (int64_t)relative(data, F_PSN),
                                   wire_verdict_name(staged_verdict(psn)).text, psn->answer->frame);
    }
}

static void compile_grant(struct compiler *compiler, const struct flow_packet *grant)
{
    const struct flow_context *context = grant->context;

    if (context->grant == grant)
        g_string_append_printf(compiler->text,
                               "at %" PRIu64 "ns\nopen as c%u  # frame %" PRIu64 "\n"
                               "assume c%u.window > %" PRIu64 "\n",
                               grant->time, context->number, grant->frame, context->number,
                               context->largest_lag);
}

char *replay_to_receiver(const struct flow *flow)
{
    g_autoptr(GHashTable) qps = key_table_new(g_free);
    g_autoptr(GHashTable) floors = key_table_new(g_free);
    g_autoptr(GHashTable) injected = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) unanswered = g_ptr_array_new();
    GString *text = replay_begin(flow, "receiver");
    struct compiler compiler = {text, qps, floors, injected, unanswered, false};

    g_string_append(text, "rule SRD-RCV-5\n");
    if (g_hash_table_size(flow->contexts) == 1)
        g_string_append_printf(text, "assume idle > %" PRIu64 "ns\n", flow->longest_pause);
    for (guint i = 0; i < flow->packets->len; i++) {
        const struct flow_packet *packet = flow->packets->pdata[i];

        if (packet->packet.type == WIRE_GRANT)
            compile_grant(&compiler, packet);
        else if (wire_is_data(packet->packet.type))
            compile_data(&compiler, packet);
        else if (packet->packet.type != WIRE_OPEN)
            compile_answer(&compiler, packet);
    }
    return g_string_free(text, false);
}
