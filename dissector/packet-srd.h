// SPDX-License-Identifier: GPL-2.0-or-later
// What the SRD dissector offers to sub-dissectors, and to programs that link it.
#ifndef PACKET_SRD_H
#define PACKET_SRD_H

#include <stdbool.h>
#include <stdint.h>

// A sub-dissector registers in one of these. The table is tried with dest_qp, then with src_qp.
#define SRD_QP_TABLE "srd.qp"
#define SRD_HEURISTIC_LIST "srd"

#define SRD_NO_STREAM UINT32_MAX

typedef enum {
    SRD_OPEN = 1,
    SRD_GRANT,
    SRD_RESET,
    SRD_ACK,
    SRD_SEND,
    SRD_WRITE,
    SRD_READ,
    SRD_RESPONSE,
    SRD_UD,
    // Those of stateless RDMA (spec/stateless.md).
    SRD_STATELESS_WRITE = 17,
    SRD_STATELESS_READ,
    SRD_STATELESS_REPLY,
    SRD_PROBE,
    SRD_CLOCK,
} srd_type_t;

// The `data` argument of a sub-dissector, valid during the call. The tvb is the body of one
// packet that is not malformed. It is never empty, but a snap length may have cut it.
// New members are added only at the end.
typedef struct {
    srd_type_t type;  // SEND and UD carry a message, and the others a piece of memory.
    uint32_t stream;  // SRD_NO_STREAM for UD, and for a packet that ICMP quotes.
    bool has_qps;     // False for a RESPONSE whose READ is not in an earlier frame.
    uint16_t dest_qp; // Where the body goes, so in a RESPONSE the READ's src_qp.
    uint16_t src_qp;
    bool has_immediate;
    uint32_t immediate;
    bool seen_before; // An earlier packet in the capture had a body for the same PSN.
    uint32_t qkey;    // 0 in a RESPONSE.
} srd_payload_info_t;

// The members of a proto_plugin. A program passes that to proto_register_plugin before epan_init.
void proto_register_srd(void);
void proto_reg_handoff_srd(void);

#endif
