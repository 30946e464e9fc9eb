/* Finds the raw IP sockets of IUTs in this network namespace, through /proc. */
#ifndef REAL_RAW_SOCKETS_H
#define REAL_RAW_SOCKETS_H

#include "common/address.h"

/* Looks for a raw IPv4 socket that is bound to one of those addresses, or that a descendant of this
 * process holds. Returns its protocol, or 0 if there is none. ICMP and IGMP do not count. */
unsigned raw_sockets_find(const struct srdlab_address *addresses, unsigned count);

#endif
