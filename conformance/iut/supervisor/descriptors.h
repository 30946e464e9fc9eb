/* Copies of the program's file descriptors, through which the supervisor sees whether they are
 * ready. A copy is made on first use, and is closed before the program closes its own. */
#ifndef SUPERVISOR_DESCRIPTORS_H
#define SUPERVISOR_DESCRIPTORS_H

#include "state.h"

enum descriptor_kind {
    DESCRIPTOR_UNKNOWN,
    DESCRIPTOR_FILE, /* it is always ready */
    DESCRIPTOR_RANDOM,
    DESCRIPTOR_IP_SOCKET, /* for datagrams */
    DESCRIPTOR_OTHER_SOCKET,
    DESCRIPTOR_OTHER,
};

struct descriptor {
    enum descriptor_kind kind;
    int copy;
    bool has_port; /* it is known to need none */
};

/* NULL if it is not open. The result is valid until the next call. */
struct descriptor *descriptors_find(struct process *process, int number);

void descriptors_forget_all(struct process *process);

/* Sets `revents` in the thread's `watched`, and gives how many are ready. */
int descriptors_poll(struct thread *thread);

bool descriptor_blocks(const struct descriptor *descriptor);

/* Whether any process of the program has the file open that we have as `own`. */
bool descriptors_hold(const struct supervisor *supervisor, int own);
bool descriptor_is(const struct process *process, int number, int own);

call_handler_fn on_close, on_dup2, on_close_range;

#endif
