// SPDX-License-Identifier: GPL-2.0-or-later
// Finds out whether a message of spec/tunnel.md is well formed. It never throws.
#ifndef SRD_TUNNEL_PARSE_H
#define SRD_TUNNEL_PARSE_H

#include <stdbool.h>

#include <epan/packet.h>

#define TUNNEL_HEADER_SIZE 12
#define TUNNEL_KNOWN_FLAGS 0x01
#define TUNNEL_KNOWN_MODES 0x07

typedef enum {
    TUNNEL_HELLO = 1,
    TUNNEL_PROBE,
    TUNNEL_BYE,
    TUNNEL_ORDERED,
    TUNNEL_UNORDERED,
} tunnel_type_t;

typedef struct {
    // The spec's name for why it is malformed. NULL unless the captured bytes prove that.
    const char *cause;
    bool whole_header; // Without it, the other members are zero.
    uint8_t type;
    bool reserved_set;
    // The inner packet's, pointing into the tvb. AT_NONE if they were not captured.
    address source;
    address destination;
} tunnel_message_t;

void tunnel_parse(tvbuff_t *tvb, tunnel_message_t *message);

static inline bool tunnel_has_inner(const tunnel_message_t *message)
{
    return message->type == TUNNEL_ORDERED || message->type == TUNNEL_UNORDERED;
}

#endif
