/* What the adapters of third-party stacks share. Each is an ordinary real-time program, which runs
 * its stack every millisecond and re-executes itself at a reset. */
#ifndef STACKS_STACK_H
#define STACKS_STACK_H

#include "common/address.h"

#include <netinet/in.h>

enum {
    STACK_MAX_PEERS = 64,
    STACK_MAX_MESSAGE = 1 << 20,
    /* Statuses, for stacks that have none of their own. */
    STACK_SUCCESS = 0,
    STACK_FAILED = 13,
};

struct stack_peer {
    uint64_t handle;
    struct sockaddr_in address;
    void *own; /* for the adapter's own use */
};

struct stack {
    const char *name;
    const char *completions;
    struct srdlab_timers timers;
    /* These two give NULL, or the text of an error. */
    const char *(*start)(const struct srdlab_request *configure, struct srdlab_reply *reply);
    const char *(*send)(struct stack_peer *peer, const struct srdlab_request *send, bool *again);
    /* Takes in packets and runs timers. Returns a descriptor that is readable when it should run
     * again, or -1. */
    int (*work)(void);
};

int stack_main(const struct stack *stack, int argc, char **argv);

/* Returns the peer at that address, and adds it if it is new. Returns NULL if there are too
 * many. */
struct stack_peer *stack_peer_at(const struct sockaddr_in *address);

/* These queue an event for the next reply. `from` may be NULL. */
void stack_received(const struct sockaddr_in *from, const void *data, size_t size);
void stack_completed(uint64_t id, uint64_t status);
void stack_notify(enum srdlab_event_type drained_or_lost, const struct stack_peer *peer);

#endif
