/* Between the IP packets on the program's interface and the datagrams of the network model. */
#ifndef SUPERVISOR_PACKETS_H
#define SUPERVISOR_PACKETS_H

#include "supervisor.h"

/* Gives true if the packet is a datagram, or the last fragment of one. `fragments` keeps those
 * before it, which a kernel sends in order. The kernel's own ICMP and IGMP are passed over, and
 * what the model cannot carry is an error. */
bool packets_read(struct srdlab_bytes packet, GByteArray *fragments,
                  struct supervisor_datagram *datagram, GError **error);

void packets_write(GByteArray *packet, const struct srdlab_address *own,
                   const struct supervisor_datagram *datagram);

#endif
