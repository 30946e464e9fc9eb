/* Ethernet framing, and as much of ARP and IPv6 neighbour discovery as a host on a link needs. */
#ifndef REAL_NEIGHBOURS_H
#define REAL_NEIGHBOURS_H

#include "common/address.h"

enum {
    MAC_SIZE = 6,
};

struct endpoint {
    uint8_t mac[MAC_SIZE];
    uint16_t vlan; /* 0 for none */
};

/* A question, or an answer, about an IP address. */
struct neighbour_message {
    bool is_question;
    uint8_t mac[MAC_SIZE]; /* of its sender */
    struct srdlab_address sender;
    struct srdlab_address target;
};

/* The header of a frame from this end. */
GByteArray *neighbours_begin_frame(const struct endpoint *self, const uint8_t *to, uint16_t type);

/* What follows the header, with its EtherType; empty if the frame is of another VLAN. */
struct srdlab_bytes neighbours_open_frame(const struct endpoint *self, struct srdlab_bytes frame,
                                          uint16_t *type);

bool neighbours_read(const struct endpoint *self, struct srdlab_bytes frame,
                     struct neighbour_message *message);

/* Here the message's `mac` is the one to answer to. */
GByteArray *neighbours_write(const struct endpoint *self, const struct neighbour_message *message);

#endif
