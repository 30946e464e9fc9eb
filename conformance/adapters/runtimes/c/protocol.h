/* The example protocol: reliable, unordered messages over UDP. It has no sockets and no clock.
 * Times are in microseconds. It aborts if it runs out of memory. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include "stack.h"

#define NEVER INT64_MAX

enum {
    PATHS = 16, /* source ports, which the network hashes to routes */
    MAX_MESSAGE = 1 << 20,
    MIN_MTU = 256,
    MILLISECOND = 1000,
    DEADLINE = 2000 * MILLISECOND,
    MAX_RTO = 100 * MILLISECOND,
};

struct protocol_host {
    void (*transmit)(unsigned path, const union address *to, const uint8_t *data, size_t size);
    uint64_t (*random)(void);
    void (*received)(const uint8_t *data, size_t size);
    void (*completed)(uint64_t id, bool has_arrived);
};

struct protocol *protocol_new(const struct protocol_host *host, uint16_t port, size_t mtu);
void protocol_free(struct protocol *protocol);

/* Returns false if the window to that peer is full. */
bool protocol_send(struct protocol *protocol, const union address *peer, uint64_t id,
                   const uint8_t *data, size_t size, int64_t now);
void protocol_on_datagram(struct protocol *protocol, const union address *from,
                          const uint8_t *datagram, size_t size, int64_t now);

/* Returns when protocol_on_timer is next due, or NEVER. */
int64_t protocol_deadline(const struct protocol *protocol);
void protocol_on_timer(struct protocol *protocol, int64_t now);

#endif
