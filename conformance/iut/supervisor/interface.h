/* Builds the program's network, inside its namespace: a loopback interface, and a veth pair whose
 * one end has the host's address and the default route. The other end leads nowhere. */
#ifndef SUPERVISOR_INTERFACE_H
#define SUPERVISOR_INTERFACE_H

#include "supervisor.h"

#define INTERFACE_NAME "eth0"
#define INTERFACE_MAC {2, 0, 0, 0, 0, 1}

enum {
    INTERFACE_INDEX = 2,
    INTERFACE_FAR_INDEX = 3,
    INTERFACE_LARGEST_MTU = 65535,
};

/* Packet sockets, not yet bound. */
struct interface_sockets {
    int tap;  /* for what the program sends */
    int wire; /* for what it is to receive */
};

/* Gives NULL, or what could not be done, with errno set. */
const char *interface_create(const struct supervisor_options *options,
                             struct interface_sockets *sockets);

#endif
