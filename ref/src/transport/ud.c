#include "transport/ud.h"

#include "support/number.h"
#include "transport/deliver.h"
#include "transport/wr.h"

/* SRD-UD-1 */
bool srd_ud_next(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_wr *wr;

    while ((wr = SRD_LIST_FIRST(&device->ud_wrs, struct srd_wr, link))) {
        struct srd_packet packet = {.type = SRD_TYPE_UD, .body_size = wr->completion.length};
        uint8_t *body = srd_packet_body(SRD_TYPE_UD, datagram->bytes);
        enum srd_status status = srd_wr_gather(wr, 0, body, wr->completion.length);

        if (status == SRD_SUCCESS) {
            srd_wr_fill_header(wr, true, &packet);
            srd_device_emit(device, &packet, &wr->peer->address,
                            srd_prng_below(&device->prng, device->config.paths), datagram);
        }
        srd_wr_complete(wr, status);
        if (status == SRD_SUCCESS)
            return true;
    }
    return false;
}

/* SRD-UD-2 */
bool srd_ud_on_packet(struct srd_device *device, const struct srd_address *from,
                      const struct srd_packet *packet)
{
    return srd_deliver(device, from, packet) == SRD_ACCEPTED;
}
