// SPDX-License-Identifier: GPL-2.0-or-later
// The packet types of EFA RDM, and what each is made of. All integers are little-endian.
#ifndef EFA_RDM_TYPES_H
#define EFA_RDM_TYPES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    EFA_RDM_VERSION = 4,
    EFA_RDM_IOV_SIZE = 24,
    EFA_RDM_WORD_SIZE = 8,
    EFA_RDM_NEXTRA_BIAS = 3,
    EFA_RDM_RAW_ADDR_USED = 24, // What follows the connid is the sender's own.
    EFA_RDM_MAX_FIXED = 10,
};

// Only CONNID means the same in every packet.
enum {
    EFA_RDM_FLAG_CONNID = 0x8000,

    EFA_RDM_REQ_RAW_ADDR = 0x0001,
    EFA_RDM_REQ_CQ_DATA = 0x0002,
    EFA_RDM_REQ_MSG = 0x0004,
    EFA_RDM_REQ_TAGGED = 0x0008,
    EFA_RDM_REQ_RMA = 0x0010,
    EFA_RDM_REQ_ATOMIC = 0x0020,
    EFA_RDM_REQ_READ_NACK = 0x2000,

    EFA_RDM_CTS_READ_REQ = 0x0080,

    EFA_RDM_HANDSHAKE_HOST_ID = 0x0001,
    EFA_RDM_HANDSHAKE_DEVICE_VERSION = 0x0002,
    EFA_RDM_HANDSHAKE_USER_RECV_QP = 0x0004,
    EFA_RDM_HANDSHAKE_HMEM_P2P = 0x0008,
};

typedef enum {
    EFA_F_END,
    // Of 1 byte.
    EFA_F_TYPE,
    EFA_F_VERSION,
    EFA_F_P2P_SUPPORTED,
    // Of 2 bytes.
    EFA_F_FLAGS,
    // Of 4 bytes.
    EFA_F_MSG_ID,
    EFA_F_SEND_ID,
    EFA_F_RECV_ID,
    EFA_F_CONNID,
    EFA_F_CREDIT_REQUEST,
    EFA_F_RTR_RECV_LENGTH,
    EFA_F_RMA_IOV_COUNT,
    EFA_F_READ_IOV_COUNT,
    EFA_F_ATOMIC_DATATYPE,
    EFA_F_ATOMIC_OP,
    EFA_F_RAW_ADDR_SIZE,
    EFA_F_NEXTRA_P3,
    EFA_F_DEVICE_VERSION,
    EFA_F_USER_RECV_QPN,
    EFA_F_USER_RECV_QKEY,
    EFA_F_OP_ID,
    EFA_F_REF_KIND,
    EFA_F_PROV_ERRNO,
    EFA_F_PADDING,
    // Of 8 bytes.
    EFA_F_TAG,
    EFA_F_MSG_LENGTH,
    EFA_F_SEG_OFFSET,
    EFA_F_SEG_LENGTH,
    EFA_F_RUNT_LENGTH,
    EFA_F_RECV_LENGTH,
    EFA_F_CQ_DATA,
    EFA_F_HOST_ID,
    // Of a size that an earlier field gives.
    EFA_F_RMA_IOV,
    EFA_F_READ_IOV,
    EFA_F_RAW_ADDR,
    EFA_F_EXTRA_INFO,
    EFA_FIELD_COUNT,
} efa_rdm_field_t;

// A header that is there if its flag is set. Padding fills it to a multiple of `alignment`.
typedef struct {
    uint16_t flag;
    efa_rdm_field_t fields[2];
    int alignment;
} efa_rdm_option_t;

typedef enum {
    EFA_RDM_PLAIN,
    EFA_RDM_CTS,
    EFA_RDM_CTSDATA,
    EFA_RDM_HANDSHAKE,
    EFA_RDM_MSGRTM,
    EFA_RDM_TAGRTM,
    EFA_RDM_RMA,
    EFA_RDM_RTA,
} efa_rdm_kind_t;

typedef struct {
    uint16_t required_flags;
    uint16_t optional_flags;
    const efa_rdm_option_t *options; // In the order on the wire, up to one without a flag.
} efa_rdm_rules_t;

// A packet is the base header, `fixed`, the kind's options, any read_iov, and then any data.
typedef struct {
    const char *name;
    efa_rdm_kind_t kind;
    bool has_data;
    efa_rdm_field_t fixed[EFA_RDM_MAX_FIXED];
} efa_rdm_type_t;

// NULL for a type that is unknown, retired or only reserved.
const efa_rdm_type_t *efa_rdm_type(uint8_t id);

const efa_rdm_rules_t *efa_rdm_rules(const efa_rdm_type_t *type);

#endif
