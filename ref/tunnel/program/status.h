/* --status. A tunnel listens on an abstract socket, which belongs to its network namespace and goes
 * with its last process. It writes its status to each client as text. */
#ifndef TUNNEL_STATUS_H
#define TUNNEL_STATUS_H

#include "host.h"

/* The socket is also the lock on the interface. Exits if another tunnel keeps it. */
int status_listen(const struct options *options);

void status_serve(int listener, const struct host *host);

/* Prints that of the options' interface, or of all. Returns the exit status. */
int status_print(const struct options *options);

#endif
