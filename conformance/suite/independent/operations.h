/* The operations of adapter.md on a device that is configured. */
#ifndef OPERATIONS_H
#define OPERATIONS_H

#include "device.h"

/* `request` has to be a whole struct. Gives NULL, or the text of an error. */
const char *operation_run(struct device *device, const struct srdlab_request *request,
                          struct srdlab_reply *reply);

#endif
