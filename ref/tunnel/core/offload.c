#include "offload.h"

#include "support/bytes.h"
#include "support/number.h"

#include <string.h>

/* Offsets in the headers, and TCP's flags. */
enum {
    V4_LENGTH = 2,
    V4_ID = 4,
    V4_FRAGMENT = 6,
    V4_CHECKSUM = 10,
    V4_ADDRESSES = 12,
    V6_LENGTH = 4,
    V6_PROTOCOL = 6,
    TCP_SEQUENCE = 4,
    TCP_ACKNOWLEDGED = 8,
    TCP_DATA_OFFSET = 12,
    TCP_FLAGS = 13,
    TCP_WINDOW = 14,
    TCP_CHECKSUM = 16,
    TCP_URGENT = 18,
    TCP_FIN = 0x01,
    TCP_PSH = 0x08,
    TCP_ACK = 0x10,
    TCP_CWR = 0x80,
};

enum {
    MOST_HEADERS = 512,
};

static size_t tcp_header_size(const uint8_t *tcp)
{
    return (size_t)(tcp[TCP_DATA_OFFSET] >> 4) * 4;
}

/* UDP takes a checksum of 0 for none. For TCP the two forms of zero are the same. */
static void finish_checksum(uint8_t *bytes, size_t size, const struct offload *offload)
{
    uint8_t *start = bytes + offload->checksum_start;
    uint16_t checksum = (uint16_t)~ip_sum(start, size - offload->checksum_start, 0);
    bool is_tcp = offload->checksum_offset == TCP_CHECKSUM;

    put16(start + offload->checksum_offset, checksum == 0 && !is_tcp ? UINT16_MAX : checksum);
}

/* Segmentation */

struct cut {
    size_t offset; /* In the payload. */
    size_t size;   /* Of the packet. */
    size_t whole_size;
    bool is_last;
};

/* The packet has a copy of the original's headers. */
static void adjust_headers(uint8_t *packet, const struct offload *offload, const struct cut *cut)
{
    uint8_t *tcp = packet + offload->checksum_start;
    /* The pseudo header has the length, so the old one is taken out and the new one put in. */
    uint32_t lengths = (uint32_t)(UINT16_MAX - (cut->whole_size - cut->size));

    if (ip_is_version_4(packet))
        put16(packet + V4_ID,
              (uint16_t)(get16(packet + V4_ID) + cut->offset / offload->segment_size));
    ip_set_size(packet, cut->size);
    put32(tcp + TCP_SEQUENCE, get32(tcp + TCP_SEQUENCE) + (uint32_t)cut->offset);
    if (cut->offset > 0)
        tcp[TCP_FLAGS] &= (uint8_t)~TCP_CWR;
    if (!cut->is_last)
        tcp[TCP_FLAGS] &= (uint8_t)~(TCP_FIN | TCP_PSH);
    put16(tcp + TCP_CHECKSUM, ip_sum(tcp + TCP_CHECKSUM, 2, lengths));
    finish_checksum(packet, cut->size, offload);
}

/* Each packet's headers overwrite the end of the one before, so the payload is never moved. */
static bool cut_tcp(uint8_t *bytes, size_t size, const struct offload *offload,
                    offload_packet_fn *take, void *context)
{
    size_t start = offload->checksum_start;
    uint8_t headers[MOST_HEADERS];
    struct ip_packet packet;

    if (ip_parse(bytes, size, &packet) == IP_BAD_HEADER || start < packet.header_size ||
        start + TCP_HEADER > size || offload->checksum_offset != TCP_CHECKSUM)
        return false;
    size_t header_size = start + tcp_header_size(bytes + start);

    if (header_size < start + TCP_HEADER || header_size >= size || header_size > sizeof headers)
        return false;
    memcpy(headers, bytes, header_size);
    for (struct cut cut = {.whole_size = size}; !cut.is_last; cut.offset += offload->segment_size) {
        cut.size = srd_min(header_size + offload->segment_size, size - cut.offset);
        cut.is_last = cut.offset + cut.size == size;
        memcpy(bytes + cut.offset, headers, header_size);
        adjust_headers(bytes + cut.offset, offload, &cut);
        take(context, bytes + cut.offset, cut.size);
    }
    return true;
}

bool offload_segment(uint8_t *bytes, size_t size, const struct offload *offload,
                     offload_packet_fn *take, void *context)
{
    if (offload->needs_checksum && offload->checksum_start + offload->checksum_offset + 2 > size)
        return false;
    if (offload->segment_size > 0)
        return offload->needs_checksum && cut_tcp(bytes, size, offload, take, context);
    if (offload->needs_checksum)
        finish_checksum(bytes, size, offload);
    take(context, bytes, size);
    return true;
}

/* Coalescing */

/* Returns the size of the headers of a plain data segment, or else 0. The host will not check the
 * checksums of a joined packet, so they are checked here. */
static size_t joinable_headers(const uint8_t *bytes, size_t size, struct ip_packet *packet)
{
    if (ip_parse(bytes, size, packet) != IP_FITS || packet->protocol != IP_TCP)
        return 0;
    const uint8_t *tcp = bytes + packet->header_size;
    size_t tcp_size = size - packet->header_size;

    if (tcp_header_size(tcp) < TCP_HEADER || tcp_header_size(tcp) >= tcp_size ||
        (tcp[TCP_FLAGS] & ~TCP_PSH) != TCP_ACK)
        return 0;
    if (ip_is_version_4(bytes) && ip_sum(bytes, packet->header_size, 0) != UINT16_MAX)
        return 0;
    if (ip_sum(tcp, tcp_size, ip_pseudo_sum(bytes, IP_TCP, tcp_size)) != UINT16_MAX)
        return 0;
    return packet->header_size + tcp_header_size(tcp);
}

static bool agree(const uint8_t *a, const uint8_t *b, size_t from, size_t end)
{
    return memcmp(a + from, b + from, end - from) == 0;
}

/* In all but the lengths, identification, checksums, sequence number and PSH. */
static bool headers_agree(const uint8_t *a, const uint8_t *b, const struct offload *offload)
{
    size_t tcp = offload->checksum_start;
    bool ip_agrees = ip_is_version_4(a)
                         ? agree(a, b, 0, V4_LENGTH) && agree(a, b, V4_FRAGMENT, V4_CHECKSUM) &&
                               agree(a, b, V4_ADDRESSES, tcp)
                         : agree(a, b, 0, V6_LENGTH) && agree(a, b, V6_PROTOCOL, tcp);

    return ip_agrees && agree(a, b, tcp, tcp + TCP_SEQUENCE) &&
           agree(a, b, tcp + TCP_ACKNOWLEDGED, tcp + TCP_FLAGS) &&
           agree(a, b, tcp + TCP_WINDOW, tcp + TCP_CHECKSUM) &&
           agree(a, b, tcp + TCP_URGENT, offload->header_size);
}

static bool continues(const struct coalescer *coalescer, const uint8_t *packet, size_t size,
                      size_t header_size)
{
    const struct offload *offload = &coalescer->offload;
    size_t sequence = offload->checksum_start + TCP_SEQUENCE;

    return coalescer->size > 0 && header_size == offload->header_size &&
           size - header_size <= offload->segment_size &&
           coalescer->size + size - header_size <= sizeof coalescer->bytes &&
           headers_agree(coalescer->bytes, packet, offload) &&
           get32(packet + sequence) - get32(coalescer->bytes + sequence) ==
               coalescer->size - header_size;
}

void coalescer_add(struct coalescer *coalescer, const uint8_t *packet, size_t size)
{
    struct ip_packet parsed;
    size_t header_size =
        size < sizeof coalescer->bytes ? joinable_headers(packet, size, &parsed) : 0;

    if (header_size == 0 || !continues(coalescer, packet, size, header_size))
        coalescer_flush(coalescer);
    if (header_size == 0) {
        coalescer->write(coalescer->context, &(struct offload){0}, packet, size);
        return;
    }
    size_t skipped = coalescer->size > 0 ? header_size : 0;
    size_t flags = parsed.header_size + TCP_FLAGS;

    if (coalescer->size == 0)
        coalescer->offload = (struct offload){size - header_size, header_size, true,
                                              parsed.header_size, TCP_CHECKSUM};
    memcpy(coalescer->bytes + coalescer->size, packet + skipped, size - skipped);
    coalescer->size += size - skipped;
    coalescer->bytes[flags] |= packet[flags];
    if (packet[flags] & TCP_PSH || size - header_size < coalescer->offload.segment_size)
        coalescer_flush(coalescer);
}

void coalescer_flush(struct coalescer *coalescer)
{
    struct offload *offload = &coalescer->offload;
    uint8_t *bytes = coalescer->bytes;
    size_t size = coalescer->size;

    if (size == 0)
        return;
    if (size - offload->header_size == offload->segment_size)
        offload->segment_size = 0;
    ip_set_size(bytes, size);
    put16(bytes + offload->checksum_start + TCP_CHECKSUM,
          ip_pseudo_sum(bytes, IP_TCP, size - offload->checksum_start));
    coalescer->size = 0;
    coalescer->write(coalescer->context, offload, bytes, size);
}
