/* srdlab's own codec for spec/packets.md. It shares no code with the reference, so
 * that one mistake cannot hide in both, and it works from a table, so that any field can be named
 * in a scenario and given any value that fits. */
#ifndef CODEC_WIRE_H
#define CODEC_WIRE_H

#include "common/extensions.h"
#include "protocols/interface/fields.h"

enum wire_type {
    WIRE_OPEN = 1,
    WIRE_GRANT,
    WIRE_RESET,
    WIRE_ACK,
    WIRE_SEND,
    WIRE_WRITE,
    WIRE_READ,
    WIRE_RESPONSE,
    WIRE_UD,
    WIRE_PLAIN_TYPE_END, /* those above are version 1's */
    WIRE_STATELESS_WRITE = 17,
    WIRE_STATELESS_READ,
    WIRE_STATELESS_REPLY,
    WIRE_PROBE,
    WIRE_CLOCK,
    WIRE_TYPE_END,
};

/* Besides those of every protocol. */
enum {
    F_VERSION = FIRST_OWN_FIELD,
    F_TYPE,
    F_LENGTH,
    F_FLAGS,
    F_HLEN,
    F_SERVICE_PORT,
    F_TOKEN,
    F_NONCE,
    F_PATH,
    F_ATTEMPT,
    F_LAG,
    F_FLOOR, /* decoded for data packets too, as psn - lag */
    F_VERDICT,
    F_HOLD_NS,
    F_WINDOW,
    F_IDLE_MS,
    F_CAPABILITIES,
    F_MAX_PACKET,
    F_ACK_DELAY_US,
    F_EXTENT,
    F_EXTENSIONS, /* those that an OPEN asks for */
    F_CE_COUNT,   /* in an ACK with WIRE_COUNTED, as the first of the extra header bytes */
    F_COOKIE,     /* this and `clock` are also the extra header bytes of a stateless GRANT */
    F_CLOCK,
    F_EXPIRES,
    WIRE_FIELD_END,
};

/* Statuses. A verdict has the number of the status that it leads to. */
enum status {
    STATUS_FLUSHED = 1,
    STATUS_UNSUPPORTED = 3,
    STATUS_INVALID_AH = 4,
    STATUS_INVALID_LKEY = 5,
    STATUS_TOO_LONG = 6,
    STATUS_BAD_RKEY = 7,
    STATUS_RESET = 8,
    STATUS_BAD_QP = 9,
    STATUS_RNR = 10,
    STATUS_TOO_SHORT = 11,
    STATUS_BAD_RESPONSE = 12,
    STATUS_UNRESPONSIVE = 13,
    STATUS_NO_AH = 14,
    STATUS_UNREACHABLE = 15,
    STATUS_MISMATCH = 18,
    STATUS_END,
};

enum {
    WIRE_ACCEPTED = 0,
    WIRE_EXPIRED = 19, /* a verdict of STATELESS_REPLY alone, which leads to no status */
    WIRE_IMMEDIATE = 1,
    WIRE_UNSOLICITED = 2,
    WIRE_MARKED = 4,
    WIRE_COUNTED = 8,
    WIRE_CAN_READ = 1,
    WIRE_CAN_WRITE = 2,
    WIRE_MAX_BODY = 8928,
    WIRE_SMALLEST = 20,
    WIRE_LEAST_MAX_PACKET = 1232,
    WIRE_MAX_RANGES = 64,
    WIRE_SMALLEST_TABLE = 64, /* contexts that every receiver must have room for */
    WIRE_MAX_WINDOW = 32768,
    WIRE_CRC_SIZE = 4,
    WIRE_RANGE_SIZE = 8,
    WIRE_RNR_FOREVER = 7,
    WIRE_CE_COUNT_SIZE = 4,
    WIRE_STATELESS_HANDSHAKE = 64, /* the `hlen` of an OPEN or GRANT for stateless RDMA */
    WIRE_MAX_EXTRA = 16,           /* header bytes that a known extension adds */
    WIRE_EXTENSIONS_SHIFT = 16,    /* where a GRANT has its extensions in `capabilities` */
};

/* One range of an ACK: the PSNs from `first` to `last` inclusive have that verdict. */
struct wire_range {
    uint64_t first;
    uint64_t last;
    uint64_t verdict;
};

/* Returns NULL, or the spec's name for why the datagram is malformed. The body points into it.
 * The types of stateless RDMA are unknown ones here. */
const char *wire_decode(struct srdlab_bytes datagram, struct wire_packet *packet);

/* The same for a device that has turned these extensions on. */
const char *wire_decode_with(struct srdlab_bytes datagram, uint64_t extensions,
                             struct wire_packet *packet);

/* Decodes the start of a packet of that size that a capture has truncated. Returns false unless the
 * header is complete and all the bytes could be valid. The body is the part that was captured. */
bool wire_decode_start(struct srdlab_bytes start, size_t size, struct wire_packet *packet);

/* Reads the header as one of that type, without checking it or clearing reserved fields.
 * The body is the captured part of what lies between `hlen` and the CRC of a packet of that size.
 * Returns false if the type's own header is incomplete. */
bool wire_peek(struct srdlab_bytes start, size_t size, enum wire_type type,
               struct wire_packet *packet);

/* Reads only the common header, of a datagram that is malformed by its type alone. */
void wire_peek_common(struct srdlab_bytes datagram, struct wire_packet *packet);

/* The `length` that these bytes begin with, or 0 unless it and the version could be a packet's. */
size_t wire_claimed_length(struct srdlab_bytes start);

/* Whether the bytes begin like an SRD packet of that size that uses no unknown extension. Other
 * traffic almost never does. */
bool wire_looks_like_srd(struct srdlab_bytes start, size_t size);

/* The CRC that a datagram of at least WIRE_SMALLEST bytes ends with, and the correct one. */
uint32_t wire_crc_stored(struct srdlab_bytes datagram);
uint32_t wire_crc_computed(struct srdlab_bytes datagram);

/* The CRC32C of any bytes. */
uint32_t wire_crc_of(struct srdlab_bytes bytes);

/* A digest of all that a retransmission must keep. */
uint64_t wire_content_digest(const struct wire_packet *data);

/* Whether two GRANTs grant the same, even if they answer different transmissions of the OPEN. */
bool wire_grants_are_equal(const struct wire_packet *a, const struct wire_packet *b);

/* Whether a GRANT has the `idle` and `ack_delay` of these timers. */
bool wire_grant_matches_timers(const struct wire_packet *grant, const struct srdlab_timers *timers);

/* The bytes that a data packet carries or asks for. */
uint64_t wire_data_size(const struct wire_packet *data);

/* Whether a decoded datagram leaves all reserved space unused, apart from what these extensions may
 * use. One that this codec does not know may use nearly anything. */
bool wire_keeps_to(struct srdlab_bytes datagram, const struct wire_packet *packet,
                   uint64_t extensions);

/* The extensions that an OPEN asks for, or that a GRANT grants. */
uint64_t wire_extensions(const struct wire_packet *handshake);

/* The extra header bytes that hold the packet's `ce_count`, in `room`. None without WIRE_COUNTED.
 */
struct srdlab_bytes wire_ce_count_bytes(const struct wire_packet *packet,
                                        uint8_t room[WIRE_CE_COUNT_SIZE]);

/* The extra header bytes that hold the packet's `ce_count`, or its part of a stateless handshake.
 */
struct srdlab_bytes wire_extra_bytes(const struct wire_packet *packet,
                                     uint8_t room[WIRE_MAX_EXTRA]);

/* Whether an OPEN or a GRANT names stateless RDMA, and has the `hlen` for that. */
bool wire_is_stateless_handshake(const struct wire_packet *packet);

/* Whether `hlen` is more than the type's own header needs. */
bool wire_has_longer_header(const struct wire_packet *packet);

/* Sets version, type, hlen and length to what suits the packet's type and body. */
void wire_frame(struct wire_packet *packet, size_t extension_size);

/* Writes the type's fields as they are, valid or not, then `extension`, the body and a right CRC.
 */
GByteArray *wire_encode(const struct wire_packet *packet, struct srdlab_bytes extension);

/* Frames and encodes a packet, with no extra header bytes but those of wire_extra_bytes. */
GByteArray *wire_build(struct wire_packet *packet);

/* Rewrites the CRC after a change. */
void wire_update_crc(GByteArray *datagram);

size_t wire_range_count(const struct wire_packet *ack);
struct wire_range wire_range_at(const struct wire_packet *ack, size_t index);

/* False if the range does not fit in 16 bits above the floor. */
bool wire_range_append(GByteArray *body, uint64_t floor, struct wire_range range);

/* Whether the ACK, RESPONSE or STATELESS_REPLY gives that PSN a verdict. */
bool wire_verdict_for(const struct wire_packet *reply, uint64_t psn, uint64_t *verdict);

/* WRITE, READ and RESPONSE for their stateless counterparts, and otherwise the type itself. */
enum wire_type wire_plain_type(enum wire_type type);

bool wire_is_type(uint64_t number);          /* of version 1 or of a known extension */
bool wire_is_stateless(enum wire_type type); /* one of that extension's five */
bool wire_is_request(enum wire_type type);   /* STATELESS_WRITE, STATELESS_READ or PROBE */
bool wire_is_data(enum wire_type type);      /* SEND, WRITE or READ, stateless or not */
bool wire_is_reply(enum wire_type type);     /* one that a receiver sends */
size_t wire_header_size(enum wire_type type);
bool wire_has_field(enum wire_type type, unsigned field);
uint64_t wire_field_max(unsigned field);
const char *wire_field_name(unsigned field);

/* The largest body of that type in a packet of at most that length. */
uint64_t wire_room(enum wire_type type, uint64_t max_packet);

bool wire_verdict_is_known(uint64_t verdict);

#endif
