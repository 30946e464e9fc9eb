#include "drop.h"

#include <stddef.h>

const char *const drop_cause_names[] = {
    [DROP_LOSS] = "loss",           [DROP_TRACE] = "trace",     [DROP_QUEUE_FULL] = "queue_full",
    [DROP_LINK_DOWN] = "link_down", [DROP_TOO_BIG] = "too_big", [DROP_NO_ROUTE] = "no_route",
    [DROP_CAUSES] = NULL,
};
