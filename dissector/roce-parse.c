// SPDX-License-Identifier: GPL-2.0-or-later
#include "roce-packet.h"

#include <string.h>

#include <wsutil/crc32.h>

enum {
    AETH_SIZE = 4,
    IMMEDIATE_SIZE = 4,
    DETH_SIZE = 8,
    RETH_SIZE = 16,
    ATOMIC_ETH_SIZE = 28,
    ATOMIC_ACK_ETH_SIZE = 8,
    IPV4_MOST_SIZE = 60,
    UD_SEND_ONLY = 0x64,
    CM_QP = 1,
};

typedef struct {
    roce_kind_t kind;
    uint8_t headers; // The size of those after the BTH.
    bool is_full;    // It is a First or a Middle.
} opcode_t;

static const opcode_t opcodes[UINT8_MAX + 1] = {
    [0x00] = {ROCE_KIND_DATA, 0, true},
    [0x01] = {ROCE_KIND_DATA, 0, true},
    [0x02] = {ROCE_KIND_DATA, 0, false},
    [0x03] = {ROCE_KIND_DATA, IMMEDIATE_SIZE, false},
    [0x04] = {ROCE_KIND_DATA, 0, false},
    [0x05] = {ROCE_KIND_DATA, IMMEDIATE_SIZE, false},
    [0x06] = {ROCE_KIND_DATA, RETH_SIZE, true},
    [0x07] = {ROCE_KIND_DATA, 0, true},
    [0x08] = {ROCE_KIND_DATA, 0, false},
    [0x09] = {ROCE_KIND_DATA, IMMEDIATE_SIZE, false},
    [0x0A] = {ROCE_KIND_DATA, RETH_SIZE, false},
    [0x0B] = {ROCE_KIND_DATA, RETH_SIZE + IMMEDIATE_SIZE, false},
    [0x0C] = {ROCE_KIND_READ, RETH_SIZE, false},
    [0x0D] = {ROCE_KIND_READ_RESPONSE, AETH_SIZE, true},
    [0x0E] = {ROCE_KIND_READ_RESPONSE, 0, true},
    [0x0F] = {ROCE_KIND_READ_RESPONSE, AETH_SIZE, false},
    [0x10] = {ROCE_KIND_READ_RESPONSE, AETH_SIZE, false},
    [0x11] = {ROCE_KIND_ACK, AETH_SIZE, false},
    [0x12] = {ROCE_KIND_ATOMIC_ACK, AETH_SIZE + ATOMIC_ACK_ETH_SIZE, false},
    [0x13] = {ROCE_KIND_ATOMIC, ATOMIC_ETH_SIZE, false},
    [0x14] = {ROCE_KIND_ATOMIC, ATOMIC_ETH_SIZE, false},
    [0x16] = {ROCE_KIND_DATA, IMMEDIATE_SIZE, false},
    [0x17] = {ROCE_KIND_DATA, IMMEDIATE_SIZE, false},
    [0x80] = {ROCE_KIND_CNP, 0, false},
    [0x81] = {ROCE_KIND_CNP, 0, false},
};

static void parse_ends(tvbuff_t *tvb, const roce_place_t *place, roce_ends_t *ends)
{
    static const struct {
        int from, to;
        size_t size;
    } layouts[] = {
        [ROCE_IN_IPV4] = {12, 16, 4},
        [ROCE_IN_IPV6] = {8, 24, ROCE_ADDRESS_SIZE},
        [ROCE_IN_GRH] = {8, 24, ROCE_ADDRESS_SIZE},
        [ROCE_IN_LRH] = {6, 2, 2},
    };
    size_t size = layouts[place->framing].size;
    tvb_memcpy(tvb, ends->from, place->header + layouts[place->framing].from, size);
    tvb_memcpy(tvb, ends->to, place->header + layouts[place->framing].to, size);
}

static void parse_syndrome(uint32_t syndrome, roce_packet_t *packet)
{
    static const uint32_t rnr_waits_us[] = {
        655360, 10,    20,    30,    40,    60,     80,     120,    160,    240,   320,
        480,    640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240, 15360,
        20480,  30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520};
    uint32_t code = syndrome & 0x1F;
    switch (syndrome >> 5 & 3) {
    case 0:
        break;
    case 1:
        packet->nak = ROCE_NAK_RNR;
        packet->rnr_wait_us = rnr_waits_us[code];
        break;
    case 3:
        packet->nak = (roce_nak_t)MIN(ROCE_NAK_SEQUENCE + code, ROCE_NAK_OTHER);
        break;
    default:
        packet->nak = ROCE_NAK_OTHER;
    }
}

static bool has_bytes(tvbuff_t *tvb, const roce_place_t *place, int after_bth)
{
    return ROCE_BTH_SIZE + after_bth + ROCE_ICRC_SIZE <= place->size &&
           tvb_bytes_exist(tvb, place->bth, ROCE_BTH_SIZE + after_bth);
}

// The connection manager's request and reply, which name the two QPs of a new connection.
static void parse_cm(tvbuff_t *tvb, const roce_place_t *place, roce_packet_t *packet)
{
    enum {
        MAD_HEADER_SIZE = 24,
        READ_SIZE = 36,
        CM_CLASS = 7,
        REQUEST = 0x10,
        REPLY = 0x13
    };
    int mad = place->bth + ROCE_BTH_SIZE + DETH_SIZE;
    int message = mad + MAD_HEADER_SIZE;
    if (!has_bytes(tvb, place, DETH_SIZE + MAD_HEADER_SIZE + READ_SIZE) ||
        (tvb_get_ntohs(tvb, mad) & 0xFF) != CM_CLASS) {
        return;
    }
    unsigned attribute = tvb_get_ntohs(tvb, mad + 16);
    if (attribute == REQUEST) {
        packet->kind = ROCE_KIND_CM_REQUEST;
        packet->cm_id = tvb_get_ntohl(tvb, message);
        packet->cm_qp = tvb_get_ntoh24(tvb, message + 32);
    } else if (attribute == REPLY) {
        packet->kind = ROCE_KIND_CM_REPLY;
        packet->cm_id = tvb_get_ntohl(tvb, message + 4);
        packet->cm_qp = tvb_get_ntoh24(tvb, message + 12);
    }
}

void roce_parse(tvbuff_t *tvb, const roce_place_t *place, roce_packet_t *packet)
{
    unsigned code = tvb_get_ntohs(tvb, place->bth) >> 8;
    const opcode_t *opcode = &opcodes[code];
    int next = place->bth + ROCE_BTH_SIZE;
    *packet = (roce_packet_t){.qp = tvb_get_ntoh24(tvb, place->bth + 5),
                              .psn = tvb_get_ntoh24(tvb, place->bth + 9)};
    parse_ends(tvb, place, &packet->ends);
    if (code == UD_SEND_ONLY && packet->qp == CM_QP) {
        parse_cm(tvb, place, packet);
        return;
    }
    if (!has_bytes(tvb, place, opcode->headers)) {
        return;
    }
    packet->kind = opcode->kind;
    if (opcode->is_full) {
        packet->mtu = (uint32_t)(place->size - ROCE_BTH_SIZE - opcode->headers - ROCE_ICRC_SIZE);
    }
    if (opcode->kind == ROCE_KIND_READ) {
        packet->read_length = tvb_get_ntohl(tvb, next + 12);
        packet->read_end = tvb_get_ntoh64(tvb, next) + packet->read_length;
    } else if (roce_kind_is_response(opcode->kind) && opcode->headers > 0) {
        parse_syndrome(tvb_get_ntohs(tvb, next) >> 8, packet);
    }
}

// ROCE-FMT-2: whatever a switch or a router may change counts as ones.
static void mask_variant_fields(uint8_t *header, size_t bth, roce_framing_t framing)
{
    static const uint8_t masks[][12] = {
        [ROCE_IN_IPV4] = {[1] = 0xFF, [8] = 0xFF, [10] = 0xFF, 0xFF},
        [ROCE_IN_IPV6] = {0x0F, 0xFF, 0xFF, 0xFF, [7] = 0xFF},
        [ROCE_IN_GRH] = {0x0F, 0xFF, 0xFF, 0xFF, [7] = 0xFF},
        [ROCE_IN_LRH] = {0xF0},
    };
    for (size_t i = 0; i < sizeof masks[0]; i++) {
        header[i] |= masks[framing][i];
    }
    if (framing == ROCE_IN_IPV4 || framing == ROCE_IN_IPV6) {
        header[bth - 2] = header[bth - 1] = 0xFF;
    }
    header[bth + 4] = 0xFF;
}

uint32_t roce_compute_icrc(tvbuff_t *tvb, const roce_place_t *place)
{
    uint8_t masked[ROCE_LRH_SIZE + IPV4_MOST_SIZE + ROCE_UDP_SIZE + ROCE_BTH_SIZE];
    size_t ones = place->framing == ROCE_IN_LRH ? 0 : ROCE_LRH_SIZE;
    size_t before_bth = (size_t)(place->bth - place->header);
    memset(masked, 0xFF, ones);
    tvb_memcpy(tvb, masked + ones, place->header, before_bth + ROCE_BTH_SIZE);
    mask_variant_fields(masked + ones, before_bth, place->framing);
    uint32_t crc = crc32_ccitt(masked, (unsigned)(ones + before_bth + ROCE_BTH_SIZE));
    int rest = place->size - ROCE_BTH_SIZE - ROCE_ICRC_SIZE;
    return crc32_ccitt_seed(tvb_get_ptr(tvb, place->bth, place->size) + ROCE_BTH_SIZE,
                            (unsigned)rest, ~crc);
}
