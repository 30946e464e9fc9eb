#include "recording.h"

#include "exchange.h"

#include <string.h>

enum {
    MOST_PACKETS = 200000,
    BTH_BYTES = 12,
    TRAILER = 3 + 4, /* a pad and the ICRC */
};

const char *const part_words[] = {"middle", "first", "last", "only"};

static void free_exchange(void *exchange)
{
    g_array_unref(((struct exchange *)exchange)->packets);
    g_free(exchange);
}

/* The payload may be cut off, and is not needed. */
static bool read_headers(const struct roce_packet *packet, struct wire_packet *fields)
{
    size_t size = BTH_BYTES + packet->content.size - packet->payload.size;
    g_autofree uint8_t *bytes = g_malloc0(size + TRAILER);

    if (!roce_fields_decode(
            (struct srdlab_bytes){memcpy(bytes, packet->content.data - BTH_BYTES, size),
                                  size + TRAILER},
            fields))
        return false;
    fields->body = (struct srdlab_bytes){NULL, packet->size};
    return fields->f[R_LENGTH] <= MOST_REPLAYED_LENGTH && packet->size <= ROCE_MOST_MTU;
}

static struct exchange *begin(struct roce_recording *recording,
                              const struct roce_connection *connection, uint64_t psn)
{
    const struct roce_metrics *metrics = &connection->metrics;
    struct exchange *exchange =
        key_table_get(recording->connections, NULL, metrics->number, sizeof *exchange);

    *exchange = (struct exchange){
        exchange->key, metrics->requester, metrics->responder,
        psn,           ROCE_LEAST_MTU,     g_array_new(false, false, sizeof(struct recorded))};
    return exchange;
}

/* The first response may show that the very first requests were lost. */
static void begin_earlier(struct exchange *exchange, uint64_t psn)
{
    uint64_t lost = exchange->first_psn - MIN(psn, exchange->first_psn);

    for (guint i = 0; i < exchange->packets->len; i++)
        AT(exchange->packets, struct recorded, i)->psn += lost;
    exchange->first_psn -= lost;
}

static void on_packet(void *owner, struct roce_connection *connection,
                      const struct roce_packet *packet)
{
    struct roce_recording *recording = owner;
    struct recorded recorded = {packet->frame, .time = packet->time};

    if (!connection || packet->condition > ROCE_CUT || !packet->is_reliable ||
        packet->lacks_headers)
        return;
    if (recording->packets == MOST_PACKETS || !read_headers(packet, &recorded.packet)) {
        recording->first_left_out =
            recording->first_left_out ? recording->first_left_out : packet->frame;
        return;
    }
    uint64_t psn = roce_extend(connection, packet->psn);
    struct exchange *exchange =
        key_table_find(recording->connections, NULL, connection->metrics.number);

    if (!exchange && roce_is_request(recorded.packet.type) && packet->opcode->is_first)
        exchange = begin(recording, connection, psn);
    if (exchange && packet->answer == ROCE_SEQUENCE_NAK &&
        connection->metrics.counts.responses == 0)
        begin_earlier(exchange, psn);
    if (!exchange || psn < exchange->first_psn)
        return;
    while (exchange->mtu < packet->size)
        exchange->mtu *= 2;
    recorded.psn = psn - exchange->first_psn;
    g_array_append_val(exchange->packets, recorded);
    recording->packets++;
}

struct roce_recording *roce_recording_new(struct pass *pass)
{
    struct roce_recording *recording = g_new0(struct roce_recording, 1);

    recording->connections = key_table_new(free_exchange);
    recording->scan =
        roce_scan_new(pass, (struct roce_hooks){.on_packet = on_packet, .owner = recording});
    return recording;
}

void roce_recording_free(struct roce_recording *recording)
{
    roce_scan_free(recording->scan);
    g_hash_table_unref(recording->connections);
    g_free(recording);
}

bool roce_recording_finish(const struct roce_recording *recording, GError **error)
{
    if (recording->first_left_out)
        input_warn(recording->scan->pass->input,
                   "frame %" PRIu64 " is the first that is left out: a replay has at most %d "
                   "packets, known opcodes, and messages of up to %d MiB",
                   recording->first_left_out, MOST_PACKETS, MOST_REPLAYED_LENGTH >> 20);
    return roce_scan_has_packets(recording->scan, error);
}

static const struct exchange *busiest(const struct roce_recording *recording, bool as_requester,
                                      const struct srdlab_address *device)
{
    const struct exchange *best = NULL;
    GHashTableIter iterator;
    void *pointer;

    g_hash_table_iter_init(&iterator, recording->connections);
    while (g_hash_table_iter_next(&iterator, &pointer, NULL)) {
        const struct exchange *exchange = pointer;

        if (device &&
            !address_equal(device, as_requester ? &exchange->requester : &exchange->responder))
            continue;
        if (!best || exchange->packets->len > best->packets->len ||
            (exchange->packets->len == best->packets->len &&
             exchange->key.number < best->key.number))
            best = exchange;
    }
    return best;
}

char *roce_replay(const struct roce_recording *recording, bool as_requester,
                  const struct srdlab_address *device)
{
    const struct exchange *exchange = busiest(recording, as_requester, device);

    if (!exchange)
        return NULL;
    GString *text = g_string_new("profile roce\n");

    EMIT("title The IUT is the %s of connection %" PRIu64 "\n",
         as_requester ? "requester" : "responder", exchange->key.number);
    if (exchange->mtu > USUAL_MTU)
        EMIT("mtu %d\n", exchange->mtu + ROCE_MOST_HEADERS);
    EMIT("connect path_mtu=%" PRIu32 " max_rd_atomic=16 %s_psn=%" PRIu64, exchange->mtu,
         as_requester ? "send" : "receive", exchange->first_psn % ROCE_WRAP);
    (as_requester ? replay_as_requester : replay_as_responder)(text, exchange);
    return g_string_free(text, false);
}
