/* Starts the command in new network, PID and mount namespaces, and in a user namespace if we lack
 * the privilege for those. Their first process is a small init of ours. When it dies, which it does
 * when we do, the kernel kills all the others. */
#ifndef SUPERVISOR_SANDBOX_H
#define SUPERVISOR_SANDBOX_H

#include "interface.h"

/* Starts zeroed. */
struct sandbox {
    pid_t init;
    pid_t command; /* it has the filter, and waits in its exec */
    int control;
    struct supervisor_streams streams;
    int notifications;
    struct interface_sockets link;
};

/* Call sandbox_stop even if this fails. */
bool sandbox_start(struct sandbox *sandbox, const struct supervisor_options *options,
                   GError **error);

void sandbox_close_input(struct sandbox *sandbox);
void sandbox_stop(struct sandbox *sandbox);

#endif
