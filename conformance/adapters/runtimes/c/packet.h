/* The packets of the example protocol. On the wire a packet is a CRC-32 of the rest, the fields
 * below in big-endian order, and the payload. */
#ifndef PACKET_H
#define PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HEADER_SIZE = 44,
};

/* A reply repeats the header of the DATA that it answers. */
enum packet_kind {
    DATA,
    ACK,
    GRANT, /* the DATA was refused, and has to come with this token */
};

struct packet {
    uint8_t kind;
    uint8_t path;     /* which of the sender's sockets the DATA left from */
    uint16_t port;    /* where the sender takes replies */
    uint64_t session; /* the sender's random number */
    uint64_t token;   /* the receiver's random number, or 0 */
    int64_t sent_at;
    uint64_t message;
    uint16_t index; /* of this fragment */
    uint16_t count; /* of the message's fragments */
    const uint8_t *payload;
    size_t size;
};

/* Returns the size of the datagram, which is HEADER_SIZE more than that of the payload. */
size_t packet_encode(const struct packet *packet, uint8_t *datagram);

/* Returns false if the datagram is damaged. The payload points into the datagram. */
bool packet_decode(struct packet *packet, const uint8_t *datagram, size_t size);

#endif
