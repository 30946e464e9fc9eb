/* The control path: a client's PDs, regions, AHs, channels, CQs and QPs. */
#ifndef DEVICE_OBJECTS_H
#define DEVICE_OBJECTS_H

#include "client.h"

/* One request, its reply, and the file descriptor to send with the reply. */
struct call {
    struct client *client;
    struct abi_request request;
    struct abi_reply reply;
    int descriptor; /* or -1 */
};

/* Carries out a request that creates, changes or destroys an object. Returns 0 or an errno
 * value. */
int objects_call(struct call *call);

/* Flushes the client's WRs and destroys all its objects. */
void objects_destroy_all(struct client *client);

#endif
