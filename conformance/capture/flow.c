#include "capture/flow.h"

#include "base/dice.h"
#include "capture/capture.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_PACKETS = 200000,
};

/* A flow_packet with its devices and its bytes. */
struct captured {
    struct flow_packet base;
    struct srdlab_address sender;
    struct srdlab_address receiver;
    uint8_t bytes[];
};

struct pair {
    struct key key; /* the sender, and a hash of the receiver */
    uint64_t data_packets;
};

struct reading {
    GPtrArray *packets;
    uint64_t beyond_limit;
};

static void take_packet(struct reading *reading, const struct datagram *datagram,
                        struct srdlab_bytes bytes)
{
    g_autofree struct captured *captured = g_malloc0(sizeof *captured + bytes.size);
    struct wire_packet *packet = &captured->base.packet;
    struct srdlab_address from = datagram->from;

    memcpy(captured->bytes, bytes.data, bytes.size);
    if (wire_decode((struct srdlab_bytes){captured->bytes, bytes.size}, packet) ||
        packet->type == WIRE_UD)
        return;
    if (reading->packets->len == MAX_PACKETS) {
        reading->beyond_limit++;
        return;
    }
    bool from_sender = packet->type == WIRE_OPEN || wire_is_data(packet->type);

    from.port = (uint16_t)packet->f[F_SERVICE_PORT];
    captured->sender = from_sender ? from : datagram->to;
    captured->receiver = from_sender ? datagram->to : from;
    captured->base.frame = datagram->frame;
    captured->base.time = datagram->time;
    captured->base.source_port = datagram->from.port;
    g_ptr_array_add(reading->packets, g_steal_pointer(&captured));
}

/* GSO and GRO merge datagrams, so each packet's own length says where the next begins. */
static void take_datagram(void *context, const struct datagram *datagram)
{
    struct srdlab_bytes rest = datagram->payload;

    while (rest.size >= 4) {
        size_t length = (size_t)rest.data[2] << 8 | rest.data[3];

        if (length < 4 || length > rest.size)
            return;
        take_packet(context, datagram, (struct srdlab_bytes){rest.data, length});
        rest.data += length;
        rest.size -= length;
    }
}

static void choose_direction(struct flow *flow, const GPtrArray *packets)
{
    g_autoptr(GHashTable) pairs = key_table_new(g_free);
    uint64_t most = 0;

    for (guint i = 0; i < packets->len; i++) {
        const struct captured *captured = packets->pdata[i];
        struct pair *pair = key_table_get(pairs, &captured->sender,
                                          address_hash(&captured->receiver), sizeof *pair);

        pair->data_packets += wire_is_data(captured->base.packet.type);
        if (pair->data_packets > most) {
            most = pair->data_packets;
            flow->sender = captured->sender;
            flow->receiver = captured->receiver;
        }
    }
}

struct flow_psn *flow_find_psn(const struct flow *flow, uint64_t token, uint64_t psn)
{
    return key_table_find(flow->psns, NULL, dice_mix(token, psn));
}

static void note_data(struct flow *flow, struct flow_packet *data)
{
    const uint64_t *f = data->packet.f;

    data->psn = key_table_get(flow->psns, NULL, dice_mix(f[F_TOKEN], f[F_PSN]), sizeof *data->psn);
    if (!data->psn->first)
        data->psn->first = data;
    if (!data->psn->answer)
        data->psn->last_sent = data->time;
    data->context->largest_lag = MAX(data->context->largest_lag, f[F_LAG]);
}

static void note_verdicts(struct flow *flow, const struct flow_packet *reply,
                          struct wire_range range)
{
    const uint64_t *f = reply->packet.f;

    for (uint64_t number = range.first; number <= range.last; number++) {
        struct flow_psn *psn = flow_find_psn(flow, f[F_TOKEN], number);

        if (!psn || psn->answer)
            continue;
        psn->answer = reply;
        psn->verdict = range.verdict;
        psn->attempts_lost = number == f[F_PSN] ? f[F_ATTEMPT] : 0;
    }
}

static void note_answer(struct flow *flow, const struct flow_packet *reply)
{
    const struct wire_packet *packet = &reply->packet;

    note_verdicts(flow, reply,
                  (struct wire_range){packet->f[F_PSN], packet->f[F_PSN], packet->f[F_VERDICT]});
    for (size_t i = 0; i < wire_range_count(packet); i++)
        note_verdicts(flow, reply, wire_range_at(packet, i));
}

/* False for a packet of a context whose GRANT was not captured. */
static bool note_packet(struct flow *flow, struct flow_packet *packet)
{
    uint64_t token = packet->packet.f[F_TOKEN];

    if (packet->packet.type == WIRE_OPEN)
        return true;
    packet->context = key_table_find(flow->contexts, NULL, token);
    if (!packet->context && packet->packet.type == WIRE_GRANT) {
        packet->context = key_table_get(flow->contexts, NULL, token, sizeof *packet->context);
        packet->context->number = g_hash_table_size(flow->contexts);
        packet->context->grant = packet;
    }
    if (!packet->context)
        return false;
    if (wire_is_data(packet->packet.type))
        note_data(flow, packet);
    else if (packet->packet.type != WIRE_GRANT)
        note_answer(flow, packet);
    return true;
}

static void note_count(struct flow *flow, uint64_t count, const char *what)
{
    if (count > 0)
        g_ptr_array_add(flow->notes, g_strdup_printf("left out %" PRIu64 " %s", count, what));
}

static void gather(struct flow *flow, GPtrArray *packets)
{
    uint64_t others = 0;
    uint64_t unopened = 0;
    uint64_t start = NEVER;
    uint64_t previous = 0;

    for (guint i = 0; i < packets->len; i++) {
        struct captured *captured = packets->pdata[i];
        struct flow_packet *packet = &captured->base;

        if (!address_equal(&captured->sender, &flow->sender) ||
            !address_equal(&captured->receiver, &flow->receiver)) {
            others++;
            continue;
        }
        if (packet->packet.type == WIRE_RESET && g_hash_table_size(flow->psns) > 0) {
            note_count(flow, packets->len - i, "packets from the first RESET on");
            break;
        }
        if (start == NEVER)
            start = packet->time;
        packet->time = MAX(packet->time, start + previous) - start;
        if (packet->packet.type == WIRE_RESET || !note_packet(flow, packet)) {
            unopened++;
            continue;
        }
        flow->longest_pause = MAX(flow->longest_pause, packet->time - previous);
        flow->largest_packet = MAX(flow->largest_packet, packet->packet.f[F_LENGTH]);
        previous = packet->time;
        g_ptr_array_add(flow->packets, g_steal_pointer(&packets->pdata[i]));
    }
    note_count(flow, others, "packets of other directions or devices");
    note_count(flow, unopened, "packets of contexts whose GRANT was not captured");
}

static bool is_usable(const struct flow *flow, const char *path, guint srd_packets,
                      const struct capture_summary *summary, GError **error)
{
    if (g_hash_table_size(flow->psns) > 0)
        return true;
    if (summary->cut_short > 0)
        return fail(error, "%s: nothing to replay; the snap length cut %" PRIu64 " UDP datagrams",
                    path, summary->cut_short);
    if (srd_packets == 0)
        return fail(error, "%s: no SRD packet in its %" PRIu64 " frames%s", path, summary->frames,
                    summary->ends_early ? ", after which the file is damaged" : "");
    return fail(error, "%s: nothing to replay; no context has both its GRANT and data in it", path);
}

struct flow *flow_load(const char *path, GError **error)
{
    g_autoptr(GPtrArray) packets = g_ptr_array_new_with_free_func(g_free);
    struct reading reading = {.packets = packets};
    struct capture_summary summary;

    if (!capture_read(path, take_datagram, &reading, &summary, error))
        return NULL;
    struct flow *flow = g_new0(struct flow, 1);

    flow->packets = g_ptr_array_new_with_free_func(g_free);
    flow->contexts = key_table_new(g_free);
    flow->psns = key_table_new(g_free);
    flow->notes = g_ptr_array_new_with_free_func(g_free);
    choose_direction(flow, packets);
    gather(flow, packets);
    note_count(flow, reading.beyond_limit, "packets after the first 200,000");
    note_count(flow, summary.cut_short, "UDP datagrams that the snap length cut");
    if (summary.ends_early)
        g_ptr_array_add(flow->notes, g_strdup_printf("the file is cut short or damaged after frame "
                                                     "%" PRIu64,
                                                     summary.frames));
    if (is_usable(flow, path, packets->len, &summary, error))
        return flow;
    flow_free(flow);
    return NULL;
}

void flow_free(struct flow *flow)
{
    g_ptr_array_unref(flow->packets);
    g_hash_table_unref(flow->contexts);
    g_hash_table_unref(flow->psns);
    g_ptr_array_unref(flow->notes);
    g_free(flow);
}
