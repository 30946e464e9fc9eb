/* A medium of UDP sockets on the loopback interface, which needs no privilege.
 *
 * Each host has two addresses in a random block of 127.0.0.0/8. An IUT binds one. Its peers know it
 * by the other, where the runner listens, and from where the runner sends on with the source port
 * that the packet had. */
#ifndef REAL_LOOPBACK_H
#define REAL_LOOPBACK_H

#include "medium.h"

/* IPv6 is ERROR_UNSUPPORTED, since loopback has only one such address. */
struct medium *loopback_open(const struct layout *layout, GError **error);

#endif
