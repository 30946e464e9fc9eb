/* The program's sockets are the kernel's own. The supervisor only picks their ports by the seed,
 * refuses the kinds that could leave the namespace, and makes calls fail when a test asks. */
#ifndef SUPERVISOR_SOCKETS_H
#define SUPERVISOR_SOCKETS_H

#include "descriptors.h"

/* Free it with g_free. */
struct sockets *sockets_new(uint64_t seed);

/* Binds an IP socket that has no port, as the kernel is about to. */
void sockets_choose_port(struct thread *thread, struct descriptor *descriptor);

bool sockets_may_fail(const struct sockets *sockets);

/* The errno with which this call is to fail, or 0. `flags` are those of send(2) or recv(2). */
int sockets_injected_error(struct thread *thread, const struct descriptor *descriptor,
                           bool is_receiving, uint64_t flags);

call_handler_fn on_socket, on_bind, on_connect;

#endif
