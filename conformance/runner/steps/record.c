#include "record.h"

#include <string.h>

struct record *record_new(const struct testbed *testbed, struct host *host, unsigned about)
{
    struct record *record = g_rc_box_new0(struct record);

    record->about = about;
    record->codec = testbed->scenario->protocol->codec;
    record->host = host;
    record->host_starts = host->starts;
    record_set(record, K_TIME, testbed->clock.now);
    return record;
}

struct record *record_ref(struct record *record)
{
    return g_rc_box_acquire(record);
}

static void clear(void *record)
{
    g_bytes_unref(((struct record *)record)->bytes);
}

void record_unref(void *record)
{
    if (record)
        g_rc_box_release_full(record, clear);
}

uint64_t record_get(const struct record *record, unsigned key)
{
    return key < MAX_FIELDS ? record->codec->get(&record->packet, key)
                            : record->members[key - MAX_FIELDS];
}

void record_set(struct record *record, unsigned key, uint64_t value)
{
    if (key < MAX_FIELDS)
        record->codec->set(&record->packet, key, value);
    else
        record->members[key - MAX_FIELDS] = value;
}

void record_set_data(struct record *record, GBytes *bytes)
{
    g_bytes_unref(record->bytes);
    record->bytes = bytes;
    record->packet.body = bytes_view(bytes);
    record_set(record, K_SIZE, record->packet.body.size);
}

struct record *record_of_output(struct testbed *testbed, struct host *host,
                                const struct iut_output *output)
{
    const struct srdlab_event *event = &output->event;
    struct wire_packet packet = {.body = event->data};
    unsigned about = event->event == SRDLAB_COMPLETED ? ABOUT_COMPLETION : ABOUT_RECEIVED;

    if (event->event == SRDLAB_SENT &&
        !testbed->scenario->protocol->codec->decode(event->data, &packet))
        return NULL;
    struct record *record = record_new(testbed, host, packet.type ? packet.type : about);

    record->peer = testbed_host_at(testbed, &event->address);
    record->packet = packet;
    record->bytes = g_bytes_ref(output->bytes);
    record_set(record, K_TIME, host->clock);
    record_set(record, K_SIZE, packet.body.size);
    record_set(record, K_PORT, event->source_port);
    record_set(record, K_ECN, event->ecn);
    if (event->event == SRDLAB_SENT)
        return record;
    record->handle = event->id;
    record->qp = event->qp;
    record_set(record, K_STATUS, event->status);
    record_set(record, F_SRC_QP, event->src_qp);
    record_set(record, F_IMMEDIATE, event->immediate);
    record_set(record, K_WRITTEN, event->written);
    record_set(record, K_AH, event->peer != SRDLAB_NONE);
    return record;
}

GBytes *pattern_new(uint64_t seed, size_t size)
{
    uint64_t *words = g_new(uint64_t, size / sizeof *words + 1);
    struct prng prng = {prng_mix(0, seed)};

    for (size_t i = 0; i <= size / sizeof *words; i++)
        words[i] = GUINT64_TO_LE(prng_next(&prng));
    return g_bytes_new_take(words, size);
}

GBytes *pattern_at(uint64_t position, size_t size)
{
    const uint64_t prime = 251;
    uint8_t *bytes = g_malloc(size);

    for (size_t i = 0; i < size; i++, position++)
        bytes[i] = (uint8_t)(position % prime + position / prime);
    return g_bytes_new_take(bytes, size);
}

bool bytes_equal(struct srdlab_bytes a, struct srdlab_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
