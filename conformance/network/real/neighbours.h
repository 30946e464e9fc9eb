/* Ethernet framing, and as much of ARP and IPv6 neighbour discovery as a host on a link needs. */
#ifndef REAL_NEIGHBOURS_H
#define REAL_NEIGHBOURS_H

#include "medium.h"

struct endpoint {
    uint8_t mac[MAC_SIZE];
    uint16_t vlan; /* 0 for none */
};

/* An ARP request or reply, or a neighbour solicitation or advertisement. */
struct neighbour_message {
    bool is_request;
    uint8_t mac[MAC_SIZE]; /* of its sender */
    struct srdlab_address sender;
    struct srdlab_address target;
};

/* Returns the header of a frame from this endpoint. */
GByteArray *neighbours_begin_frame(const struct endpoint *self, const uint8_t *to, uint16_t type);

/* Returns the frame's payload and EtherType. The payload is empty if the frame is of another
 * VLAN. */
struct srdlab_bytes neighbours_open_frame(const struct endpoint *self, struct srdlab_bytes frame,
                                          uint16_t *type);

bool neighbours_read(const struct endpoint *self, struct srdlab_bytes frame,
                     struct neighbour_message *message);

/* Builds the frame. For a reply, the message's `mac` is the destination. */
GByteArray *neighbours_write(const struct endpoint *self, const struct neighbour_message *message);

#endif
