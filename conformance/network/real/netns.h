/* Network namespaces without names. The kernel removes one, with its links, once no process is in
 * it and no descriptor leads to it, so nothing is left however the program ends. */
#ifndef REAL_NETNS_H
#define REAL_NETNS_H

#include "common/error.h"

/* Moves this process into a new one, and gives a descriptor for it; or -1. An ordinary user first
 * becomes root of a user namespace. */
int netns_create(GError **error);

bool netns_enter(int netns, GError **error);

/* Writes a sysctl below /proc/sys/net. An IPv6 setting is skipped if the kernel has no IPv6. */
bool netns_set(const char *setting, const char *value, GError **error);

bool netns_has_ipv6(void);

#endif
