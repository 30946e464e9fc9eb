/* The invariant CRC, which covers whatever switches and routers leave alone (ROCE-FMT-2). */
#ifndef ROCE_ICRC_H
#define ROCE_ICRC_H

#include "capture/decapsulate.h"

enum {
    BTH_SIZE = 12,
    ICRC_SIZE = 4,
};

/* Over the headers and that much of the payload, which is at least the BTH. */
uint32_t roce_icrc(const struct datagram *datagram, size_t size);

#endif
