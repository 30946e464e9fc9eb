#include "transport/device_state.h"

#include "support/assert.h"

uint64_t srd_device_random_key(struct srd_device *device, const struct srd_table *table,
                               const struct srd_address *address, uint64_t mask)
{
    uint64_t number = device->env.random(device->env.context) & mask;

    while (number == 0 || srd_table_find(table, address, number))
        number = (number + 1) & mask;
    return number;
}

void srd_device_emit(struct srd_device *device, struct srd_packet *packet,
                     const struct srd_address *to, uint32_t path, struct srd_datagram *datagram)
{
    SRD_ASSERT(path < device->config.paths);
    packet->service_port = device->config.address.port; /* SRD-PKT-3 */
    datagram->to = *to;
    datagram->path = path;
    if (device->api_version > 1) /* An older program's struct ends before this member. */
        datagram->ecn = packet->ecn;
    datagram->size = srd_packet_encode(packet, datagram->bytes);
    SRD_ASSERT(datagram->size <= device->max_packet);
    device->counters.tx_pkts++; /* SRD-WR-12 */
    device->counters.tx_bytes += datagram->size;
}
