/* A message of the tunnel, for its parser. What follows the header also goes through segmentation
 * and coalescing, with the header's last six bytes as the work that the host has left to do. */
#include "core/message.h"
#include "core/offload.h"
#include "support/bytes.h"
#include "support/fuzz.h"
#include "tests/packets.h"

#include <string.h>

struct totals {
    size_t headers;
    GByteArray *cut;    /* The payloads of the segments. */
    GByteArray *joined; /* Those of what the coalescer wrote. */
};

static struct coalescer coalescer;

/* The spec's table of causes, written a second time. */
static const char *inner_cause(const uint8_t *ip, size_t size, bool takes_tcp)
{
    bool is_v4 = size >= 20 && ip[0] >> 4 == 4;
    size_t header = is_v4 ? ip[0] % 16 * 4U : 40;

    if (header < 20 || header > size || (!is_v4 && ip[0] >> 4 != 6) ||
        size != (is_v4 ? get16(ip + 2) : get16(ip + 4) + 40U))
        return "ip";
    if (is_v4 && (ip[6] % 64 != 0 || ip[7] != 0))
        return "fragment";
    uint8_t protocol = ip[is_v4 ? 9 : 6];
    bool is_tcp = protocol == 6 && size >= header + 20;

    return (is_tcp && takes_tcp) || (protocol == 17 && size >= header + 8) ? NULL : "protocol";
}

static const char *expected_cause(const uint8_t *data, size_t size)
{
    if (size < 12)
        return "short";
    if (data[0] == 4 || data[0] == 5)
        return inner_cause(data + 12, size - 12, data[0] == 4);
    if (data[0] == 1)
        return get16(data + 2) < 576 || data[4] % 2 == 0 ? "field" : NULL;
    return data[0] == 2 || data[0] == 3 ? NULL : "type";
}

static void check_codec(const uint8_t *data, size_t size)
{
    static const uint8_t kept_bits[][MESSAGE_HEADER] = {
        [MESSAGE_HELLO] = {255, 1, 255, 255, 7},
        [MESSAGE_PROBE] = {255},
        [MESSAGE_BYE] = {255},
        [MESSAGE_ORDERED] = {255, 0, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255},
        [MESSAGE_UNORDERED] = {255},
    };
    struct message message;
    const char *cause = message_decode(data, size, &message);
    uint8_t header[MESSAGE_HEADER];

    FUZZ_CHECK(g_strcmp0(cause, expected_cause(data, size)) == 0, "cause");
    if (cause)
        return;
    message_encode(&message, header);
    for (size_t i = 0; i < sizeof header; i++)
        FUZZ_CHECK(header[i] == (data[i] & kept_bits[data[0]][i]), "encoding");
}

static void take_joined(void *context, const struct offload *offload, const uint8_t *bytes,
                        size_t size)
{
    struct totals *totals = context;
    struct ip_packet packet;

    FUZZ_CHECK(!offload->needs_checksum || ip_parse(bytes, size, &packet) == IP_FITS, "joined");
    FUZZ_CHECK(!offload->needs_checksum || offload->header_size < size, "joined");
    g_byte_array_append(totals->joined, bytes + totals->headers, (guint)(size - totals->headers));
}

static void take_segment(void *context, const uint8_t *bytes, size_t size)
{
    struct totals *totals = context;
    struct ip_packet packet;

    FUZZ_CHECK(totals->headers == 0 || ip_parse(bytes, size, &packet) != IP_BAD_HEADER, "segment");
    g_byte_array_append(totals->cut, bytes + totals->headers, (guint)(size - totals->headers));
    coalescer_add(&coalescer, bytes, size);
}

/* The host has put the pseudo header's sum in place, or nothing would be joined. */
static void prepare_checksum(uint8_t *bytes, size_t size)
{
    struct ip_packet packet;

    if (ip_parse(bytes, size, &packet) == IP_FITS && packet.protocol == IP_TCP)
        put16(bytes + packet.header_size + 16,
              ip_pseudo_sum(bytes, IP_TCP, size - packet.header_size));
}

static bool equals(const GByteArray *array, const uint8_t *bytes, size_t size)
{
    return array->len == size && (size == 0 || memcmp(array->data, bytes, size) == 0);
}

static void check_offload(const uint8_t *work, const uint8_t *packet, size_t size)
{
    const struct offload offload = {get16(work), 0, work[2] % 2, get16(work + 3), work[5]};
    size_t start = offload.checksum_start;
    g_autofree uint8_t *bytes = g_memdup2(packet, size);
    g_autoptr(GByteArray) cut = g_byte_array_new();
    g_autoptr(GByteArray) joined = g_byte_array_new();
    struct totals totals = {0, cut, joined};

    prepare_checksum(bytes, size);
    if (offload.segment_size > 0 && start + 12 < size)
        totals.headers = start + bytes[start + 12] / 16 * (size_t)4;
    coalescer.write = take_joined;
    coalescer.context = &totals;
    g_autofree uint8_t *original = g_memdup2(bytes, size);
    bool fits = offload_segment(bytes, size, &offload, take_segment, &totals);
    struct ip_packet parsed;

    coalescer_flush(&coalescer);
    FUZZ_CHECK(fits || cut->len == 0, "refusal");
    FUZZ_CHECK(ip_sum(packet, size, 0) == plan_sum(packet, size, 0), "sum");
    if (!fits || offload.segment_size == 0 || ip_parse(packet, size, &parsed) != IP_FITS ||
        parsed.header_size != start)
        return;
    FUZZ_CHECK(equals(cut, original + totals.headers, size - totals.headers), "payload");
    FUZZ_CHECK(equals(joined, cut->data, cut->len), "payload");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_codec(data, size);
    if (size > MESSAGE_HEADER)
        check_offload(data + 6, data + MESSAGE_HEADER, size - MESSAGE_HEADER);
    return 0;
}
