#include "support/frames.h"

#include "protocols/srd/codec/wire.h"

#include <string.h>

enum {
    IPV4_HEADER = 20,
    IPV6_HEADER = 40,
    UDP_HEADER = 8,
    CAPTURED_AT = 8,
    ON_THE_WIRE_AT = 12,
};

static uint32_t little_32(const uint8_t *at)
{
    uint32_t value;

    memcpy(&value, at, sizeof value);
    return GUINT32_FROM_LE(value);
}

static void put_little_32(uint8_t *at, size_t value)
{
    uint32_t little = GUINT32_TO_LE((uint32_t)value);

    memcpy(at, &little, sizeof little);
}

static void put_big_16(uint8_t *at, size_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static void add_frame(GArray *frames, const uint8_t *record, size_t captured)
{
    const uint8_t *ip = record + FRAMES_RECORD_HEADER;
    bool is_ipv6 = captured > 0 && *ip >> 4 == 6;
    size_t headers = (is_ipv6 ? IPV6_HEADER : IPV4_HEADER) + UDP_HEADER;

    if (captured < headers)
        return;
    const uint8_t *udp = ip + headers - UDP_HEADER;
    struct fuzz_frame frame = {
        .head = {record, FRAMES_RECORD_HEADER + headers},
        .payload = {ip + headers, captured - headers},
        .seconds = little_32(record),
        .nanoseconds = little_32(record + 4),
        .missing = time_since(captured, (uint16_t)little_32(record + ON_THE_WIRE_AT)),
        .ip_size = is_ipv6 ? 16 : 4,
        .ips = udp - (is_ipv6 ? 32 : 8),
        .ports = {(uint16_t)(udp[0] << 8 | udp[1]), (uint16_t)(udp[2] << 8 | udp[3])},
    };

    g_array_append_val(frames, frame);
}

GArray *frames_read(const uint8_t *data, size_t size)
{
    GArray *frames = g_array_new(false, false, sizeof(struct fuzz_frame));

    for (size_t at = FRAMES_FILE_HEADER; at + FRAMES_RECORD_HEADER <= size;) {
        size_t captured =
            MIN((uint16_t)little_32(data + at + CAPTURED_AT), size - at - FRAMES_RECORD_HEADER);

        add_frame(frames, data + at, captured);
        at += FRAMES_RECORD_HEADER + captured;
    }
    return frames;
}

void frames_write(GByteArray *file, const struct fuzz_frame *frame)
{
    size_t start = file->len;
    size_t captured = frame->head.size - FRAMES_RECORD_HEADER + frame->payload.size;
    size_t udp_size = UDP_HEADER + frame->payload.size + frame->missing;

    g_byte_array_append(file, frame->head.data, (guint)frame->head.size);
    g_byte_array_append(file, frame->payload.data, (guint)frame->payload.size);
    uint8_t *record = file->data + start;

    put_little_32(record + CAPTURED_AT, captured);
    put_little_32(record + ON_THE_WIRE_AT, captured + frame->missing);
    if (frame->ip_size == 4)
        put_big_16(record + FRAMES_RECORD_HEADER + 2, IPV4_HEADER + udp_size);
    else
        put_big_16(record + FRAMES_RECORD_HEADER + 4, udp_size);
    put_big_16(record + frame->head.size - 4, udp_size);
}

GByteArray *frames_datagram(const struct fuzz_frame *frame)
{
    GByteArray *datagram = g_byte_array_new_take(
        g_memdup2(frame->payload.data, frame->payload.size), frame->payload.size);

    if (frame->nanoseconds % 2 == 0 && datagram->len >= WIRE_SMALLEST &&
        wire_claimed_length(frame->payload) == datagram->len)
        wire_update_crc(datagram);
    return datagram;
}
