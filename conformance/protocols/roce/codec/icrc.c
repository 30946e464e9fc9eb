#include "icrc.h"

#include <isa-l/crc.h>
#include <string.h>

enum {
    LRH_SIZE = 8,
    MOST_HEADERS = 256, /* from the IP header to the BTH; IPv6 extensions could be longer */
    ONES = 0xFF,
};

static void mask_network_headers(uint8_t *headers, size_t size, enum framing framing)
{
    if (framing == FRAMING_LRH) {
        headers[0] |= 0xF0; /* the virtual lane */
    } else if (framing == FRAMING_UDP && headers[0] >> 4 == 4) {
        headers[1] = headers[8] = ONES; /* the type of service and the TTL */
        memset(headers + 10, ONES, 2);  /* the checksum */
    } else {
        headers[0] |= 0x0F; /* the traffic class and the flow label */
        memset(headers + 1, ONES, 3);
        headers[7] = ONES; /* the hop limit */
    }
    if (framing == FRAMING_UDP)
        memset(headers + size - 2, ONES, 2); /* its checksum */
}

uint32_t roce_icrc(const struct datagram *datagram, size_t size)
{
    const uint8_t *bth = datagram->payload.data;
    size_t before = MIN((size_t)(bth - datagram->network_header), MOST_HEADERS);
    size_t stand_in = datagram->framing == FRAMING_LRH ? 0 : LRH_SIZE;
    uint8_t masked[LRH_SIZE + MOST_HEADERS + BTH_SIZE];

    memset(masked, ONES, stand_in);
    memcpy(masked + stand_in, bth - before, before + BTH_SIZE);
    mask_network_headers(masked + stand_in, before, datagram->framing);
    masked[stand_in + before + 4] = ONES; /* the BTH's congestion bits */
    return crc32_gzip_refl(crc32_gzip_refl(0, masked, stand_in + before + BTH_SIZE), bth + BTH_SIZE,
                           size - BTH_SIZE);
}
