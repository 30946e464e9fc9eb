/* The CRC32C that ends every packet. */
#include "layout.h"

#include <isa-l/crc.h>

uint32_t wire_crc_of(struct srdlab_bytes bytes)
{
    return ~crc32_iscsi((uint8_t *)bytes.data, (int)bytes.size, UINT32_MAX);
}

uint32_t wire_crc_computed(struct srdlab_bytes datagram)
{
    return wire_crc_of((struct srdlab_bytes){datagram.data, datagram.size - WIRE_CRC_SIZE});
}

uint32_t wire_crc_stored(struct srdlab_bytes datagram)
{
    return (uint32_t)load(datagram.data + datagram.size - WIRE_CRC_SIZE, WIRE_CRC_SIZE);
}

void wire_update_crc(GByteArray *datagram)
{
    store(datagram->data + datagram->len - WIRE_CRC_SIZE, WIRE_CRC_SIZE,
          wire_crc_computed((struct srdlab_bytes){datagram->data, datagram->len}));
}
