#include "taps.h"

#include <isa-l/crc.h>

enum {
    MAX_SENT_PACKETS = 1 << 16,
    CRC_SIZE = 4, /* with which a packet may end */
};

struct sent_packet {
    struct key key; /* its sender and a checksum */
    unsigned host;
    uint64_t serial; /* in the order sent, from 1 */
    bool has_arrived;
};

struct taps {
    GHashTable *sent;
    uint64_t serial;
    uint64_t latest_arrived[MEDIUM_MAX_HOSTS]; /* the highest serial from each host */
};

struct taps *taps_new(void)
{
    struct taps *taps = g_new0(struct taps, 1);

    taps->sent = key_table_new(g_free);
    return taps;
}

void taps_free(struct taps *taps)
{
    g_hash_table_unref(taps->sent);
    g_free(taps);
}

void taps_count(struct taps *taps, const struct medium_packet *packet, struct fabric_counts *counts)
{
    /* Over a packet together with its own CRC, the checksum would always be the same. */
    int size = MAX((int)packet->data.size - CRC_SIZE, 0);
    uint64_t checksum = crc32_iscsi((uint8_t *)packet->data.data, size, 0);

    if (g_hash_table_size(taps->sent) == MAX_SENT_PACKETS)
        g_hash_table_remove_all(taps->sent);
    struct sent_packet *sent = key_table_get(taps->sent, &packet->from, checksum, sizeof *sent);
    uint64_t *latest = &taps->latest_arrived[sent->host];

    if (!packet->is_arrival) {
        *sent = (struct sent_packet){sent->key, packet->host, ++taps->serial, false};
    } else if (sent->serial > 0) {
        counts->duplicated += sent->has_arrived;
        counts->reordered += sent->serial < *latest;
        *latest = MAX(*latest, sent->serial);
        sent->has_arrived = true;
    }
}
