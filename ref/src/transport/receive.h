/* The receiver's handling of OPENs and data packets. For data, these are steps 3 to 6 of the
 * receive checks in spec/reliability.md, which find the context and suppress duplicates. */
#ifndef SRD_TRANSPORT_RECEIVE_H
#define SRD_TRANSPORT_RECEIVE_H

#include "transport/device_state.h"

/* Both return false if the packet was dropped. */
bool srd_receive_open(struct srd_device *device, const struct srd_address *from,
                      const struct srd_packet *open);
bool srd_receive_data(struct srd_device *device, const struct srd_address *from,
                      const struct srd_packet *packet);

#endif
