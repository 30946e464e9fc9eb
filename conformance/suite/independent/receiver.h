/* OPENs, and steps 3 to 6 of the receive checks (reliability.md). */
#ifndef RECEIVER_H
#define RECEIVER_H

#include "device.h"

/* These give false for a packet that was of no use, unless they have counted it in `rx_drops`. */
bool receiver_take_open(struct device *device, const struct arrival *arrival);
bool receiver_take_data(struct device *device, const struct arrival *arrival);

#endif
