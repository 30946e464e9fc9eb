/* A context is a card as one process has opened it. It owns the objects that are made in it. */
#ifndef EFA_CONTEXT_H
#define EFA_CONTEXT_H

#include "objects.h"

/* Returns NULL with errno set on failure. The caller then connects `memory`. */
struct efa_context *efa_context_open(struct efa_card *card, pid_t pid);

/* Destroys all its objects. */
void efa_context_close(struct efa_context *context);

/* One command and its response. */
struct efa_call {
    struct efa_context *context;
    struct uverbs_command command;
    uint64_t memlock_limit;
    int given; /* a descriptor that came with the command, or -1; the caller closes both */
    int returned;
    struct uverbs_parts response;
};

/* Returns 0 or an errno value. */
int efa_call_run(struct efa_call *call);

#endif
