#include "capture/replay.h"

#include "base/dice.h"
#include "wire/describe.h"

#include <inttypes.h>
#include <isa-l/crc64.h>

enum {
    /* An IUT may fairly give up on a packet that is lost, or held, more than this. */
    MOST_LOSSES = 6,
};
#define LONGEST_DELAY (25 * MILLISECOND)

/* One WR: a captured data packet, and the PSNs that retried it after RNR. */
struct message {
    unsigned number;
    GPtrArray *psns;
};

struct refused {
    struct key key; /* a digest of the content */
    struct message *message;
};

static void free_message(void *pointer)
{
    struct message *message = pointer;

    g_ptr_array_unref(message->psns);
    g_free(message);
}

static uint64_t content_of(const struct wire_packet *packet)
{
    uint64_t digest = crc64_ecma_refl(packet->f[F_IMMEDIATE], packet->body.data, packet->body.size);

    return dice_mix(digest + packet->f[F_ADDRESS],
                    packet->f[F_SRC_QP] << 16 | packet->f[F_DEST_QP]);
}

static GPtrArray *find_messages(const struct flow *flow)
{
    GPtrArray *messages = g_ptr_array_new_with_free_func(free_message);
    g_autoptr(GHashTable) waiting = key_table_new(g_free);

    for (guint i = 0; i < flow->packets->len; i++) {
        const struct flow_packet *data = flow->packets->pdata[i];

        if (!data->psn || data->psn->first != data)
            continue;
        struct refused *refused =
            key_table_get(waiting, NULL, content_of(&data->packet), sizeof *refused);
        struct message *message = refused->message;

        if (!message) {
            message = g_new(struct message, 1);
            *message = (struct message){messages->len + 1, g_ptr_array_new()};
            g_ptr_array_add(messages, message);
        }
        g_ptr_array_add(message->psns, data->psn);
        refused->message = data->psn->answer && data->psn->verdict == STATUS_RNR ? message : NULL;
    }
    return messages;
}

static const struct flow_psn *last_psn(const struct message *message)
{
    return message->psns->pdata[message->psns->len - 1];
}

/* Whether the capture shows how it ended. If not, the peer accepts it. */
static bool has_outcome(const struct message *message)
{
    return last_psn(message)->answer && last_psn(message)->verdict != STATUS_RNR;
}

static void compile_message(GString *text, const struct message *message)
{
    const struct flow_packet *data = ((const struct flow_psn *)message->psns->pdata[0])->first;
    const struct wire_packet *packet = &data->packet;

    g_string_append_printf(text, "at %" PRIu64 "ns\npost %s dest_qp=%" PRIu64 " qkey=%" PRIu64,
                           data->time, wire_type_name(packet->type), packet->f[F_DEST_QP],
                           packet->f[F_QKEY]);
    if (packet->type == WIRE_READ)
        g_string_append_printf(text, " size=%" PRIu64, packet->f[F_EXTENT]);
    replay_append_content(text, packet);
    g_string_append_printf(text, " as m%u  # frame %" PRIu64 "\n", message->number, data->frame);
    for (guint i = 0; i < message->psns->len; i++) {
        const struct flow_psn *psn = message->psns->pdata[i];

        if (psn->answer)
            g_string_append_printf(
                text, "answer data wr=m%u skip=%" PRIu64 " after=%" PRIu64 "ns verdict=%s%s\n",
                message->number, MIN(psn->attempts_lost, MOST_LOSSES),
                MIN(psn->answer->time - psn->last_sent, LONGEST_DELAY),
                wire_verdict_name(psn->verdict).text, psn->verdict == STATUS_RNR ? " times=1" : "");
    }
    if (!has_outcome(message))
        g_string_append_printf(text, "answer data wr=m%u\n", message->number);
}

static int by_answer(const void *first, const void *second)
{
    const struct message *a = *(const struct message *const *)first;
    const struct message *b = *(const struct message *const *)second;
    uint64_t a_frame = last_psn(a)->answer->frame;
    uint64_t b_frame = last_psn(b)->answer->frame;

    return (a_frame > b_frame) - (a_frame < b_frame);
}

/* Expects the completions that came before that frame, so that as many WRs are pending as were. */
static void compile_completions(GString *text, const GPtrArray *ended, guint *next, uint64_t frame)
{
    for (; *next < ended->len; ++*next) {
        const struct message *message = ended->pdata[*next];
        const struct flow_psn *psn = last_psn(message);
        uint64_t status = wire_verdict_is_known(psn->verdict) ? psn->verdict : STATUS_BAD_RESPONSE;

        if (psn->answer->frame >= frame)
            return;
        g_string_append_printf(
            text,
            "expect completion wr=m%u status=%s within=deadline+%u*rnr_max  # frame %" PRIu64 "\n",
            message->number, wire_status_name(status).text, 2 * ended->len, psn->answer->frame);
    }
}

char *replay_to_sender(const struct flow *flow)
{
    g_autoptr(GPtrArray) messages = find_messages(flow);
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    const struct flow_psn *first = ((const struct message *)messages->pdata[0])->psns->pdata[0];
    GString *text = replay_begin(flow, "sender");
    guint next = 0;

    for (guint i = 0; i < messages->len; i++) {
        if (has_outcome(messages->pdata[i]))
            g_ptr_array_add(ended, messages->pdata[i]);
    }
    g_ptr_array_sort(ended, by_answer);
    g_string_append_printf(text, "rule SRD-WR-4\nanswer open window=%" PRIu64 "\n",
                           first->first->context->grant->packet.f[F_WINDOW]);
    for (guint i = 0; i < messages->len; i++) {
        const struct message *message = messages->pdata[i];
        const struct flow_psn *psn = message->psns->pdata[0];

        compile_completions(text, ended, &next, psn->first->frame);
        compile_message(text, message);
    }
    compile_completions(text, ended, &next, UINT64_MAX);
    g_string_append(text, "expect drained\n");
    return g_string_free(text, false);
}
