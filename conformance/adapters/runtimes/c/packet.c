#include "packet.h"

#include <limits.h>
#include <string.h>

enum {
    CRC_SIZE = 4,
};

static const uint32_t CRC_POLYNOMIAL = 0xedb88320;

static uint32_t crc32(const uint8_t *data, size_t size)
{
    static uint32_t table[UINT8_MAX + 1];
    uint32_t crc = UINT32_MAX;

    for (uint32_t byte = 1; !table[UINT8_MAX]; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < CHAR_BIT; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? CRC_POLYNOMIAL : 0);
    }
    for (size_t i = 0; i < size; i++)
        crc = crc >> CHAR_BIT ^ table[(uint8_t)(crc ^ data[i])];
    return ~crc;
}

static void put(uint8_t **cursor, uint64_t value, size_t size)
{
    while (size-- > 0)
        *(*cursor)++ = (uint8_t)(value >> CHAR_BIT * size);
}

static uint64_t take(const uint8_t **cursor, size_t size)
{
    uint64_t value = 0;

    while (size-- > 0)
        value = value << CHAR_BIT | *(*cursor)++;
    return value;
}

size_t packet_encode(const struct packet *packet, uint8_t *datagram)
{
    uint8_t *cursor = datagram + CRC_SIZE;
    size_t size = HEADER_SIZE + packet->size;

    put(&cursor, packet->kind, sizeof packet->kind);
    put(&cursor, packet->path, sizeof packet->path);
    put(&cursor, packet->port, sizeof packet->port);
    put(&cursor, packet->session, sizeof packet->session);
    put(&cursor, packet->token, sizeof packet->token);
    put(&cursor, (uint64_t)packet->sent_at, sizeof packet->sent_at);
    put(&cursor, packet->message, sizeof packet->message);
    put(&cursor, packet->index, sizeof packet->index);
    put(&cursor, packet->count, sizeof packet->count);
    memcpy(cursor, packet->payload, packet->size);
    cursor = datagram;
    put(&cursor, crc32(datagram + CRC_SIZE, size - CRC_SIZE), CRC_SIZE);
    return size;
}

bool packet_decode(struct packet *packet, const uint8_t *datagram, size_t size)
{
    const uint8_t *cursor = datagram;

    if (size < HEADER_SIZE ||
        take(&cursor, CRC_SIZE) != crc32(datagram + CRC_SIZE, size - CRC_SIZE))
        return false;
    packet->kind = (uint8_t)take(&cursor, sizeof packet->kind);
    packet->path = (uint8_t)take(&cursor, sizeof packet->path);
    packet->port = (uint16_t)take(&cursor, sizeof packet->port);
    packet->session = take(&cursor, sizeof packet->session);
    packet->token = take(&cursor, sizeof packet->token);
    packet->sent_at = (int64_t)take(&cursor, sizeof packet->sent_at);
    packet->message = take(&cursor, sizeof packet->message);
    packet->index = (uint16_t)take(&cursor, sizeof packet->index);
    packet->count = (uint16_t)take(&cursor, sizeof packet->count);
    packet->payload = cursor;
    packet->size = size - HEADER_SIZE;
    return packet->index < packet->count;
}
