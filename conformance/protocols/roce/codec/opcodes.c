#include "opcodes.h"

#define FIRST true, false
#define MIDDLE false, false
#define LAST false, true
#define ONLY true, true

/* ROCE-FMT-6 */
static const struct roce_opcode opcodes[UINT8_MAX + 1] = {
    [0x00] = {"SEND First", ROCE_SEND, FIRST, 0},
    [0x01] = {"SEND Middle", ROCE_SEND, MIDDLE, 0},
    [0x02] = {"SEND Last", ROCE_SEND, LAST, 0},
    [0x03] = {"SEND Last with Immediate", ROCE_SEND, LAST, IMMEDIATE},
    [0x04] = {"SEND Only", ROCE_SEND, ONLY, 0},
    [0x05] = {"SEND Only with Immediate", ROCE_SEND, ONLY, IMMEDIATE},
    [0x06] = {"WRITE First", ROCE_WRITE, FIRST, RETH},
    [0x07] = {"WRITE Middle", ROCE_WRITE, MIDDLE, 0},
    [0x08] = {"WRITE Last", ROCE_WRITE, LAST, 0},
    [0x09] = {"WRITE Last with Immediate", ROCE_WRITE, LAST, IMMEDIATE},
    [0x0A] = {"WRITE Only", ROCE_WRITE, ONLY, RETH},
    [0x0B] = {"WRITE Only with Immediate", ROCE_WRITE, ONLY, RETH | IMMEDIATE},
    [0x0C] = {"READ Request", ROCE_READ, ONLY, RETH},
    [0x0D] = {"READ Response First", ROCE_READ_RESPONSE, FIRST, AETH},
    [0x0E] = {"READ Response Middle", ROCE_READ_RESPONSE, MIDDLE, 0},
    [0x0F] = {"READ Response Last", ROCE_READ_RESPONSE, LAST, AETH},
    [0x10] = {"READ Response Only", ROCE_READ_RESPONSE, ONLY, AETH},
    [0x11] = {"Acknowledge", ROCE_ACK, ONLY, AETH},
    [0x12] = {"Atomic Acknowledge", ROCE_ATOMIC_ACK, ONLY, AETH | ATOMIC_ACK_ETH},
    [ROCE_COMPARE_AND_SWAP] = {"Compare and Swap", ROCE_ATOMIC, ONLY, ATOMIC_ETH},
    [0x14] = {"Fetch and Add", ROCE_ATOMIC, ONLY, ATOMIC_ETH},
    [ROCE_SEND_LAST_WITH_INVALIDATE] = {"SEND Last with Invalidate", ROCE_SEND, LAST, IETH},
    [ROCE_SEND_ONLY_WITH_INVALIDATE] = {"SEND Only with Invalidate", ROCE_SEND, ONLY, IETH},
    [0x64] = {"UD SEND Only", ROCE_DATAGRAM, ONLY, DETH},
    [0x80] = {"CNP", ROCE_CNP, ONLY, 0}, /* in native InfiniBand */
    [0x81] = {"CNP", ROCE_CNP, ONLY, 0},
};

const struct roce_opcode *roce_opcode_of(uint8_t number)
{
    return &opcodes[number];
}

size_t size_of_headers(unsigned headers)
{
    static const size_t sizes[] = {16, 4, 4, 28, 8, 8, 4}; /* in the order of enum header */
    size_t sum = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        sum += headers >> i & 1 ? sizes[i] : 0;
    return sum;
}
