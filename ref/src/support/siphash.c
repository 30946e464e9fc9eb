#include "support/siphash.h"

enum {
    COMPRESSION_ROUNDS = 2,
    FINAL_ROUNDS = 4,
};

static uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static inline void mix(uint64_t v[4], unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[2] += v[1];
        v[0] = rotate(v[0], 32) + v[3];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

/* The last word of the padded message has only its length in bytes. */
uint64_t srd_siphash(const uint64_t key[2], const uint64_t *words, size_t count)
{
    uint64_t v[4] = {
        key[0] ^ UINT64_C(0x736F6D6570736575),
        key[1] ^ UINT64_C(0x646F72616E646F6D),
        key[0] ^ UINT64_C(0x6C7967656E657261),
        key[1] ^ UINT64_C(0x7465646279746573),
    };

    for (size_t i = 0; i <= count; i++) {
        uint64_t word = i < count ? words[i] : (uint64_t)(count * sizeof *words) << 56;

        v[3] ^= word;
        mix(v, COMPRESSION_ROUNDS);
        v[0] ^= word;
    }
    v[2] ^= 0xFF;
    mix(v, FINAL_ROUNDS);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}
