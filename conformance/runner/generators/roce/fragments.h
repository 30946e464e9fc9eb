/* What the sweeps for RoCE share. */
#ifndef GENERATORS_ROCE_FRAGMENTS_H
#define GENERATORS_ROCE_FRAGMENTS_H

#include "roce_sweeps.h"

#define ROCE_SWEEP(...) {__VA_ARGS__, .profile = PROFILE_ROCE}
#define CAN_RDMA (SRDLAB_CAN_READ | SRDLAB_CAN_WRITE)
#define CAN_ALL (CAN_RDMA | SRDLAB_CAN_ATOMICS | SRDLAB_CAN_IMMEDIATE)
#define LARGEST_MTU "mtu 4200"

enum {
    ROCE_PSNS = 1 << 24,
    USUAL_PATH_MTU = 1024,
};

/* Starts a case on a new connection, which has those attributes. */
void begin_connection(struct generator *g, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Calls the function for each MTU, with each length that is near 0 or a small multiple of it. */
void for_each_length(struct generator *g,
                     void (*write)(struct generator *g, unsigned mtu, unsigned length));

/* Lets all that a responder owes fall due, and shows the monitor the region `r`. */
void emit_verdicts(struct generator *g);

#endif
