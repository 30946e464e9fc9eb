#include "fields.h"

#include "icrc.h"
#include "opcodes.h"

#include <string.h>

enum {
    BTH = 0,
    KIND_ACK = 0, /* the values of the syndrome's bits before the code */
    KIND_RNR = 1,
    KIND_NAK = 3,
};

/* Offsets count bits from the start of the header. R_VERDICT stands for the syndrome's kind. */
static const struct position {
    unsigned field;
    unsigned header;
    unsigned offset;
    unsigned bits;
} positions[] = {
    {R_OPCODE, BTH, 0, 8},
    {R_SOLICITED, BTH, 8, 1},
    {R_MIGRATED, BTH, 9, 1},
    {R_PAD_COUNT, BTH, 10, 2},
    {R_VERSION, BTH, 12, 4},
    {R_PKEY, BTH, 16, 16},
    {R_CONGESTION, BTH, 32, 8},
    {F_DEST_QP, BTH, 40, 24},
    {R_ACK_REQUEST, BTH, 64, 1},
    {R_RESERVED, BTH, 65, 7},
    {F_PSN, BTH, 72, 24},
    {F_ADDRESS, RETH, 0, 64},
    {F_RKEY, RETH, 64, 32},
    {R_LENGTH, RETH, 96, 32},
    {R_VERDICT, AETH, 1, 2},
    {R_CODE, AETH, 3, 5},
    {R_MSN, AETH, 8, 24},
    {F_IMMEDIATE, IMMEDIATE, 0, 32},
    {F_ADDRESS, ATOMIC_ETH, 0, 64},
    {F_RKEY, ATOMIC_ETH, 64, 32},
    {R_OPERAND, ATOMIC_ETH, 96, 64},
    {R_COMPARE, ATOMIC_ETH, 160, 64},
    {R_ORIGINAL, ATOMIC_ACK_ETH, 0, 64},
};

#define EACH_POSITION(at)                                                                     \
    for (const struct position *(at) = positions; (at) < positions + G_N_ELEMENTS(positions); \
         (at)++)

/* By the code of a NAK. */
static const uint64_t nak_verdicts[] = {ROCE_SEQUENCE_ERROR, ROCE_INVALID_REQUEST,
                                        ROCE_REMOTE_ACCESS, ROCE_REMOTE_OPERATION};

static bool is_in(const struct position *at, const struct roce_opcode *opcode)
{
    return at->header == BTH || opcode->headers & at->header;
}

static size_t first_bit(const struct position *at, const struct roce_opcode *opcode)
{
    size_t before =
        at->header == BTH ? 0 : BTH_SIZE + size_of_headers(opcode->headers & (at->header - 1));

    return before * CHAR_BIT + at->offset;
}

static enum roce_part part_of(const struct roce_opcode *opcode)
{
    return (opcode->is_first ? PART_FIRST : 0) | (opcode->is_last ? PART_LAST : 0);
}

static uint64_t read_bits(const uint8_t *bytes, size_t first, unsigned count)
{
    uint64_t value = 0;

    for (size_t bit = first; bit < first + count; bit++)
        value = value << 1 | (bytes[bit / CHAR_BIT] >> (7 - bit % CHAR_BIT) & 1);
    return value;
}

/* The bits must be 0 so far. */
static void write_bits(uint8_t *bytes, size_t first, unsigned count, uint64_t value)
{
    for (size_t bit = first + count; bit-- > first; value >>= 1)
        bytes[bit / CHAR_BIT] |= (uint8_t)((value & 1) << (7 - bit % CHAR_BIT));
}

static uint64_t verdict_of(uint64_t kind, uint64_t code)
{
    if (kind == KIND_ACK || kind == KIND_RNR)
        return kind == KIND_ACK ? STATUS_SUCCESS : ROCE_RNR;
    return kind == KIND_NAK && code < G_N_ELEMENTS(nak_verdicts) ? nak_verdicts[code]
                                                                 : ROCE_BAD_RESPONSE;
}

bool roce_fields_decode(struct srdlab_bytes bytes, struct wire_packet *packet)
{
    if (bytes.size < BTH_SIZE)
        return false;
    const struct roce_opcode *opcode = roce_opcode_of(bytes.data[0]);
    size_t headers = BTH_SIZE + size_of_headers(opcode->headers);
    uint64_t *f = packet->f;

    if (!opcode->name || opcode->operation == ROCE_DATAGRAM || bytes.size < headers)
        return false;
    *packet = (struct wire_packet){opcode->operation,
                                   .f = {[F_IMMEDIATE] = SRDLAB_NONE, [R_PART] = part_of(opcode)}};
    EACH_POSITION(at)
    {
        if (is_in(at, opcode))
            f[at->field] = read_bits(bytes.data, first_bit(at, opcode), at->bits);
    }
    f[R_VERDICT] = verdict_of(f[R_VERDICT], f[R_CODE]);
    if (bytes.size < headers + f[R_PAD_COUNT] + ICRC_SIZE)
        return false;
    packet->body = (struct srdlab_bytes){bytes.data + headers,
                                         bytes.size - headers - f[R_PAD_COUNT] - ICRC_SIZE};
    return true;
}

static bool suits(const struct roce_opcode *opcode, const struct wire_packet *packet)
{
    bool has_parts = packet->type == ROCE_SEND || packet->type == ROCE_WRITE ||
                     packet->type == ROCE_READ_RESPONSE;
    bool has_immediate = packet->f[F_IMMEDIATE] != SRDLAB_NONE && opcode->is_last &&
                         (packet->type == ROCE_SEND || packet->type == ROCE_WRITE);

    return opcode->operation == packet->type &&
           (!has_parts || part_of(opcode) == packet->f[R_PART]) &&
           (bool)(opcode->headers & IMMEDIATE) == has_immediate;
}

void roce_fields_frame(struct wire_packet *packet, bool is_swap)
{
    uint8_t opcode = 0;

    while (opcode < UINT8_MAX && !suits(roce_opcode_of(opcode), packet))
        opcode++;
    /* The first opcodes of these types are Compare and Swap, and native InfiniBand's CNP. */
    if ((packet->type == ROCE_ATOMIC && !is_swap) || packet->type == ROCE_CNP)
        opcode++;
    packet->f[R_OPCODE] = opcode;
    packet->f[R_PAD_COUNT] = -packet->body.size % 4;
}

static void set_syndrome(uint64_t *f)
{
    uint64_t verdict = f[R_VERDICT];

    f[R_VERDICT] = verdict == STATUS_SUCCESS ? KIND_ACK : verdict == ROCE_RNR ? KIND_RNR : KIND_NAK;
    for (uint64_t code = 0; code < G_N_ELEMENTS(nak_verdicts); code++) {
        if (nak_verdicts[code] == verdict)
            f[R_CODE] = code;
    }
}

GByteArray *roce_fields_encode(const struct wire_packet *packet)
{
    struct wire_packet raw = *packet;
    const struct roce_opcode *opcode = roce_opcode_of((uint8_t)raw.f[R_OPCODE]);
    size_t headers = BTH_SIZE + size_of_headers(opcode->headers);
    size_t size = headers + raw.body.size + raw.f[R_PAD_COUNT] + ICRC_SIZE;
    uint8_t *bytes = g_malloc0(size);

    set_syndrome(raw.f);
    EACH_POSITION(at)
    {
        if (is_in(at, opcode))
            write_bits(bytes, first_bit(at, opcode), at->bits, raw.f[at->field]);
    }
    if (raw.body.size > 0)
        memcpy(bytes + headers, raw.body.data, raw.body.size);
    return g_byte_array_new_take(bytes, size);
}

static bool opcode_has_field(const struct roce_opcode *opcode, unsigned field)
{
    EACH_POSITION(at)
    {
        if (at->field == field && is_in(at, opcode))
            return true;
    }
    return field == R_PART && opcode->is_first != opcode->is_last;
}

bool roce_type_has_field(unsigned type, unsigned field)
{
    for (unsigned number = 0; number <= UINT8_MAX; number++) {
        const struct roce_opcode *opcode = roce_opcode_of((uint8_t)number);

        if (opcode->operation == type && opcode_has_field(opcode, field))
            return true;
    }
    return false;
}

bool roce_packet_has_field(const struct wire_packet *packet, unsigned field)
{
    return opcode_has_field(roce_opcode_of((uint8_t)packet->f[R_OPCODE]), field);
}

/* A PSN may be any number, and is sent modulo 2^24. */
uint64_t roce_field_max(unsigned field)
{
    if (field == F_PSN)
        return UINT64_MAX;
    if (field == R_PART)
        return PART_ONLY;
    if (field == R_VERDICT)
        return ROCE_RNR;
    EACH_POSITION(at)
    {
        if (at->field == field)
            return UINT64_MAX >> (64 - at->bits);
    }
    return 0;
}
