/* The seam between the adapter and the stack under test. To test your own stack, write stack.c
 * anew with calls to it. */
#ifndef STACK_H
#define STACK_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* What the stack declares to srdlab, which scales its tests by these values. */
struct stack_description {
    const char *name;
    uint64_t max_message; /* in bytes */
    unsigned max_peers;
    bool is_ipv4_only;
    bool has_completions; /* whether it reports the outcome of each message */
    uint64_t deadline_ms; /* it keeps trying for at least this long */
    uint64_t idle_ms;     /* after this long it has given up, and has said so */
    uint64_t rto_max_ms;  /* the ceiling of its retransmission back-off */
    uint64_t latency_ms;  /* how long it may take to act */
};

extern const struct stack_description stack_description;

/* Starts the stack at that address. `mtu` is the size of the largest IP packet, with its headers.
 * On failure it sets errno and returns false. */
bool stack_open(const union address *address, size_t mtu);

/* Stops the stack without telling its peers, and frees its ports. */
void stack_close(void);

/* Sends a copy of the message. Returns false if the stack has no room for it now. */
bool stack_send(const union address *peer, uint64_t id, const uint8_t *data, size_t size);

/* The adapter calls stack_work when this descriptor is readable or this many microseconds have
 * passed. Either may be -1, for none. */
int stack_descriptor(void);
int64_t stack_timeout(void);
void stack_work(void);

/* The adapter has these two. The stack calls them from stack_send or stack_work. */
void adapter_received(const uint8_t *data, size_t size);
void adapter_completed(uint64_t id, bool has_arrived);

#endif
