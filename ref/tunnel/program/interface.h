/* What the kernel says of a network interface. */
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

bool interface_is_up(unsigned index);

/* The first digit of /proc/sys/net/FAMILY/conf/NAME/SETTING, or 0 if there is no such file. */
uint8_t interface_setting(const char *family, const char *name, const char *setting);

#endif
