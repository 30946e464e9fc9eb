/* Reads numbers in network byte order, at any alignment. */
#ifndef COMMON_BYTES_H
#define COMMON_BYTES_H

#include <stddef.h>
#include <stdint.h>

/* `size` is at most 8. */
static inline uint64_t read_be(const uint8_t *at, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | at[i];
    return value;
}

static inline uint16_t read_be16(const uint8_t *at)
{
    return (uint16_t)read_be(at, sizeof(uint16_t));
}

static inline uint32_t read_be32(const uint8_t *at)
{
    return (uint32_t)read_be(at, sizeof(uint32_t));
}

#endif
