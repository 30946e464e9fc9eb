/* The opcodes, and the extension headers that each has. */
#ifndef ROCE_OPCODES_H
#define ROCE_OPCODES_H

#include "packet.h"

/* In the order in which they follow the BTH. */
enum header {
    RETH = 1,
    AETH = 2,
    IMMEDIATE = 4,
    ATOMIC_ETH = 8,
    ATOMIC_ACK_ETH = 16,
    DETH = 32,
    IETH = 64,
};

size_t size_of_headers(unsigned headers);

#endif
