/* Carries datagrams to and from the program's interface. The kernel does this within the system
 * call that sends them, so once the program waits, all that it has sent is here. */
#ifndef SUPERVISOR_LINK_H
#define SUPERVISOR_LINK_H

#include "interface.h"

/* The sockets stay the caller's. */
struct link *link_open(struct interface_sockets sockets, const struct supervisor_options *options,
                       GError **error);
void link_close(struct link *link);

/* Takes in what the program has sent, which needs no system call. Unless the error is set already,
 * it is set for a packet that the network model cannot carry. */
void link_drain(struct link *link, GError **error);

/* As supervisor_take and supervisor_deliver. */
bool link_take(struct link *link, struct supervisor_datagram *datagram);
void link_deliver(struct link *link, const struct supervisor_datagram *datagram);

#endif
