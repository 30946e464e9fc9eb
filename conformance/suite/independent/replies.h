/* What a sender does with an ACK, a RESPONSE or a RESET. */
#ifndef REPLIES_H
#define REPLIES_H

#include "device.h"

/* False if it was of no use. */
bool replies_take(struct device *device, const struct arrival *arrival);

#endif
