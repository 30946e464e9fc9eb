/* What the kernel says of the interface whose traffic is carried. */
#ifndef TUNNEL_INTERFACE_H
#define TUNNEL_INTERFACE_H

#include "prefix.h"

enum {
    MAX_ADDRESSES = 64,
};

struct interface {
    uint32_t mtu;
    size_t count;
    /* Its first addresses, each with its subnet's length. Link-local ones are left out. */
    struct prefix addresses[MAX_ADDRESSES];
};

/* Returns 0 or an errno value, which is ENXIO if the interface is gone. */
int interface_read(unsigned index, struct interface *interface);

#endif
