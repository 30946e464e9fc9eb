/* The receiver's side of a context: the second state machine of spec/contexts.md, and steps 3 to 6
 * of the receive checks in spec/reliability.md. */
#ifndef SRD_INBOUND_H
#define SRD_INBOUND_H

#include "device.h"
#include "psn_map.h"

struct srd_inbound {
    struct srd_entry by_token;
    struct srd_entry by_nonce;
    struct srd_list half_open_link; /* unlinked once established */
    struct srd_timer timer;
    srd_time last_used;
    uint64_t first_psn;

    /* Every PSN in [floor, accepted_end) is accepted. Verdicts in [accepted_end, end) are in the
     * map, which is therefore empty when nothing is missing or rejected. */
    uint64_t floor;
    uint64_t accepted_end;
    uint64_t end;
    struct srd_psn_map verdicts;

    struct srd_reply *unsent_ack; /* the latest, which further packets may join */
};

struct srd_inbound *srd_inbound_find(const struct srd_device *device,
                                     const struct srd_address *address, uint64_t token);

/* Both give false if the packet was dropped. */
bool srd_inbound_on_open(struct srd_device *device, const struct srd_address *from,
                         const struct srd_packet *open);
bool srd_inbound_on_data(struct srd_device *device, const struct srd_address *from,
                         const struct srd_packet *packet);

#endif
