// SPDX-License-Identifier: GPL-2.0-or-later
// What the analysis needs of an InfiniBand transport packet, in any of its framings.
#ifndef ROCE_DISSECTOR_PACKET_H
#define ROCE_DISSECTOR_PACKET_H

#include <stdbool.h>
#include <stdint.h>

#include <epan/packet.h>

enum {
    ROCE_ADDRESS_SIZE = 16,
    ROCE_LRH_SIZE = 8,
    ROCE_GRH_SIZE = 40,
    ROCE_UDP_SIZE = 8,
    ROCE_BTH_SIZE = 12,
    ROCE_ICRC_SIZE = 4,
};

// The header before the BTH, or before UDP's.
typedef enum {
    ROCE_IN_IPV4,
    ROCE_IN_IPV6,
    ROCE_IN_GRH,
    ROCE_IN_LRH,
} roce_framing_t;

// Where a packet lies in its frame.
typedef struct {
    roce_framing_t framing;
    int header;
    int bth;
    int size;        // On the wire, from the BTH to the end of the ICRC.
    bool is_claimed; // By Wireshark's InfiniBand dissector.
} roce_place_t;

typedef enum {
    ROCE_KIND_OTHER,
    ROCE_KIND_DATA, // SEND or WRITE
    ROCE_KIND_READ,
    ROCE_KIND_ATOMIC,
    ROCE_KIND_READ_RESPONSE,
    ROCE_KIND_ACK,
    ROCE_KIND_ATOMIC_ACK,
    ROCE_KIND_CNP,
    ROCE_KIND_CM_REQUEST,
    ROCE_KIND_CM_REPLY,
} roce_kind_t;

// The values of roce.analysis.nak.
typedef enum {
    ROCE_NAK_NONE,
    ROCE_NAK_RNR,
    ROCE_NAK_SEQUENCE,
    ROCE_NAK_INVALID_REQUEST,
    ROCE_NAK_REMOTE_ACCESS,
    ROCE_NAK_REMOTE_OPERATION,
    ROCE_NAK_OTHER,
} roce_nak_t;

// An IP address, a GID or a LID, padded with zeros.
typedef struct {
    uint8_t from[ROCE_ADDRESS_SIZE];
    uint8_t to[ROCE_ADDRESS_SIZE];
} roce_ends_t;

typedef struct {
    roce_ends_t ends;
    roce_kind_t kind; // ROCE_KIND_OTHER if the frame lacks a header that the kind needs.
    uint32_t qp;
    uint32_t psn;
    uint32_t mtu; // The payload of a First or Middle packet, else 0.
    roce_nak_t nak;
    uint32_t rnr_wait_us;
    uint64_t read_end; // The address after a READ's last byte.
    uint32_t read_length;
    uint32_t cm_id; // The requester's communication id.
    uint32_t cm_qp; // The sender's own QP.
} roce_packet_t;

// False if the frame has no whole BTH. It looks at no byte unless the frame's layers suggest one.
bool roce_locate(tvbuff_t *tvb, const packet_info *pinfo, roce_place_t *place);
void roce_locate_register(void);

void roce_parse(tvbuff_t *tvb, const roce_place_t *place, roce_packet_t *packet);

// The ICRC that the packet should have. All of the packet must have been captured.
uint32_t roce_compute_icrc(tvbuff_t *tvb, const roce_place_t *place);

static inline bool roce_kind_is_request(roce_kind_t kind)
{
    return kind >= ROCE_KIND_DATA && kind <= ROCE_KIND_ATOMIC;
}

static inline bool roce_kind_is_response(roce_kind_t kind)
{
    return kind >= ROCE_KIND_READ_RESPONSE && kind <= ROCE_KIND_ATOMIC_ACK;
}

#endif
