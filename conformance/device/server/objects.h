/* The control path: a client's PDs, regions, AHs, channels, CQs and QPs. */
#ifndef DEVICE_OBJECTS_H
#define DEVICE_OBJECTS_H

#include "client.h"

/* One request, with its reply and the descriptor to go with that. */
struct call {
    struct client *client;
    struct abi_request request;
    struct abi_reply reply;
    int descriptor; /* or -1 */
};

/* Gives 0 or an errno value. */
int objects_call(struct call *call);

/* False if it has no such QP. */
bool objects_set_busy(struct client *client, uint16_t qp_number, bool is_busy);

/* Flushes its WRs, and leaves nothing of it in the engine. */
void objects_destroy_all(struct client *client);

#endif
