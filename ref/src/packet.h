/* The codec for spec/packets.md. Names are the spec's. */
#ifndef SRD_PACKET_H
#define SRD_PACKET_H

#include <srd/srd.h>

enum srd_type {
    SRD_TYPE_OPEN = 1,
    SRD_TYPE_GRANT,
    SRD_TYPE_RESET,
    SRD_TYPE_ACK,
    SRD_TYPE_SEND,
    SRD_TYPE_WRITE,
    SRD_TYPE_READ,
    SRD_TYPE_RESPONSE,
    SRD_TYPE_UD,
};

enum {
    SRD_FLAG_IMMEDIATE = 1,
    SRD_FLAG_UNSOLICITED = 2,
    SRD_CAN_READ = 1,
    SRD_CAN_WRITE = 2,
    SRD_ACCEPTED = 0, /* other verdicts are the values of enum srd_status */
    SRD_MAX_RANGES = 64,
    SRD_RANGE_SIZE = 8,
};

enum srd_malformed {
    SRD_WELL_FORMED,
    SRD_MALFORMED_SHORT,
    SRD_MALFORMED_VERSION,
    SRD_MALFORMED_LENGTH,
    SRD_MALFORMED_CRC,
    SRD_MALFORMED_TYPE,
    SRD_MALFORMED_HLEN,
    SRD_MALFORMED_BODY,
    SRD_MALFORMED_FIELD,
    SRD_MALFORMED_RANGE,
};

/* Fields that a type lacks or reserves are zero. */
struct srd_packet {
    enum srd_type type;
    uint8_t flags;
    uint8_t path;
    uint8_t attempt;
    uint8_t verdict;
    uint16_t service_port;
    uint16_t dest_qp;
    uint16_t src_qp;
    uint16_t window;
    uint16_t max_packet;
    uint16_t ack_delay_us;
    uint32_t idle_ms;
    uint32_t capabilities;
    uint32_t qkey;
    uint32_t immediate;
    uint32_t rkey;
    uint32_t extent;
    uint32_t hold_ns;
    uint64_t token;
    uint64_t nonce;
    uint64_t psn;
    uint64_t floor; /* in a data packet, psn - lag */
    uint64_t address;
    const uint8_t *body;
    size_t body_size;
};

/* Offsets from the ACK's floor, inclusive. */
struct srd_range {
    uint16_t first;
    uint16_t last;
    uint8_t verdict;
};

/* The packet's body points into the datagram. */
enum srd_malformed srd_packet_decode(const uint8_t *datagram, size_t size,
                                     struct srd_packet *packet);

/* Where the body of a packet of that type goes, so that it can be built in place. */
uint8_t *srd_packet_body(enum srd_type type, uint8_t *datagram);

/* Puts header and CRC around the body_size bytes at srd_packet_body, and gives the length. */
size_t srd_packet_encode(const struct srd_packet *packet, uint8_t *datagram);

/* The largest body of that type in a packet of at most `max_packet` bytes. */
uint32_t srd_packet_room(enum srd_type type, uint32_t max_packet);

struct srd_range srd_range_read(const uint8_t *body, size_t index);
void srd_range_write(uint8_t *body, size_t index, struct srd_range range);

#endif
