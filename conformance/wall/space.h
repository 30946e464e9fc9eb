/* Network namespaces without names. The kernel removes one, with its links, once no process is in
 * it and no descriptor leads to it, so nothing is left however the program ends. */
#ifndef WALL_SPACE_H
#define WALL_SPACE_H

#include "base/error.h"

/* Moves this process into a new one, and gives a descriptor for it; or -1. An ordinary user first
 * becomes root of a user namespace. */
int space_create(GError **error);

bool space_enter(int space, GError **error);

/* Below /proc/sys/net. A setting of IPv6 is passed over if the kernel has none. */
bool space_set(const char *setting, const char *value, GError **error);

bool space_has_ipv6(void);

#endif
