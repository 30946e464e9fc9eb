/* A packet of the reliable connection as a table of fields, which may have any values that fit. Its
 * type is an enum roce_operation. */
#ifndef ROCE_FIELDS_H
#define ROCE_FIELDS_H

#include "capture/ip.h"
#include "packet.h"
#include "protocols/interface/fields.h"

/* Besides those of every protocol. */
enum {
    R_OPCODE = FIRST_OWN_FIELD,
    R_PART, /* follows from the opcode */
    R_SOLICITED,
    R_MIGRATED,
    R_PAD_COUNT,
    R_VERSION,
    R_PKEY,
    R_CONGESTION, /* the BTH's fifth byte */
    R_ACK_REQUEST,
    R_RESERVED, /* the rest of that bit's byte */
    R_LENGTH,
    R_VERDICT, /* this and the next are the AETH's syndrome */
    R_CODE,
    R_MSN,
    R_OPERAND,
    R_COMPARE,
    R_ORIGINAL,
    ROCE_FIELD_END,
};

enum roce_part {
    PART_MIDDLE,
    PART_FIRST,
    PART_LAST,
    PART_ONLY, /* both of those bits */
};

/* The values of libibverbs. A verdict has the number of the status that it can lead to. */
enum roce_status {
    ROCE_FLUSHED = 5,
    ROCE_BAD_RESPONSE = 7, /* as a verdict, a syndrome that has no meaning */
    ROCE_INVALID_REQUEST = 9,
    ROCE_REMOTE_ACCESS,
    ROCE_REMOTE_OPERATION,
    ROCE_SEQUENCE_ERROR, /* as a status, the retries have run out */
    ROCE_RNR,
    ROCE_STATUS_END,
};

enum {
    ROCE_DEFAULT_PKEY = 0xFFFF,
    ROCE_NO_CREDITS = 31, /* as the code of an ACK: the responder does not count them */
    ROCE_ATOMIC_SIZE = 8,
    ROCE_MOST_HEADERS = 84, /* IPv6, UDP, a BTH, a RETH, an immediate value and the ICRC */
    ROCE_FOREVER = 7,       /* as a count of retries */
};

/* False if the opcode is not known, or the bytes are too few for it. The ICRC is not checked. */
bool roce_fields_decode(struct srdlab_bytes bytes, struct wire_packet *packet);

/* Sets the opcode and the pad count to what suits the type, the part, the immediate and the body.
 */
void roce_fields_frame(struct wire_packet *packet, bool is_swap);

/* Writes the headers of the packet's opcode, its body and its pad, and leaves room for the ICRC. */
GByteArray *roce_fields_encode(const struct wire_packet *packet);

/* Whether some opcode of that type has the field. */
bool roce_type_has_field(unsigned type, unsigned field);

/* Whether the packet's own opcode has it. */
bool roce_packet_has_field(const struct wire_packet *packet, unsigned field);

uint64_t roce_field_max(unsigned field);

/* Of the packet with that index, in a message of that many. */
static inline enum roce_part roce_part_at(uint64_t index, uint64_t count)
{
    return (index == 0 ? PART_FIRST : 0) | (index + 1 == count ? PART_LAST : 0);
}

/* Whether the request takes a receive buffer. */
static inline bool roce_needs_buffer(const struct wire_packet *request)
{
    return request->type == ROCE_SEND ? request->f[R_PART] & PART_FIRST
                                      : request->f[F_IMMEDIATE] != SRDLAB_NONE;
}

/* In a test, a packet is a UDP payload whose ICRC is for the headers that ip_append_udp writes. */
bool roce_decode_payload(struct srdlab_bytes payload, const struct srdlab_address *from,
                         const struct srdlab_address *to, struct roce_packet *packet);
void roce_seal(GByteArray *payload, const struct srdlab_address *from,
               const struct srdlab_address *to);
ip_readdress_fn roce_readdress;

#endif
