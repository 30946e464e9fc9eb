/* What passes between libefa and an EFA card: the descriptors in its queues, its doorbells, and the
 * driver's part of each command. The facts are from efa_io_defs.h and efa-abi.h in Linux, of which
 * the first is not installed and the second may be too old. Integers are little-endian. */
#ifndef EFA_FORMATS_H
#define EFA_FORMATS_H

#include <rdma/efa-abi.h>
#include <stdint.h>

enum {
    EFA_VENDOR = 0x1d0f,
    EFA_FIRST_PART = 0xefa0,
    EFA_SECOND_PART = 0xefa1,
    /* The limits of a card of the second part, as the mock of it in UCX records them. Those of its
     * queues are the same as libsrd's. */
    EFA_MAX_PDS = 256,
    EFA_MAX_QPS = 256,
    EFA_MAX_CQS = 512,
    EFA_MAX_AHS = 1024,
    EFA_MAX_REGIONS = 1 << 18,
    EFA_KEY_MASK = 0xFFFFFF,
    EFA_ONLY_PORT = 1,
    /* A real card has one for each processor. libfabric makes no blocking CQ with fewer than two.
     */
    EFA_COMPLETION_VECTORS = 2,
    /* Bits of `device_caps` that are newer than Linux 6.1. */
    EFA_CAN_WRITE = 1 << 5,
    EFA_CAN_BE_UNSOLICITED = 1 << 6,
};

#define EFA_MAX_REGION_SIZE (UINT64_C(96) << 30)

/* The values of the kernel's enum ib_qp_state, of its attribute mask, and of other enums that its
 * headers keep from programs. */
enum efa_qp_state {
    EFA_RESET,
    EFA_INIT,
    EFA_RTR,
    EFA_RTS,
    EFA_SQD,
    EFA_SQE,
    EFA_ERR,
    EFA_STATES,
};

enum {
    EFA_ATTR_STATE = 1 << 0,
    EFA_ATTR_CURRENT_STATE = 1 << 1,
    EFA_ATTR_SQD_NOTIFY = 1 << 2,
    EFA_ATTR_PKEY_INDEX = 1 << 4,
    EFA_ATTR_PORT = 1 << 5,
    EFA_ATTR_QKEY = 1 << 6,
    EFA_ATTR_RNR_RETRY = 1 << 11,
    EFA_ATTR_SQ_PSN = 1 << 16,
    EFA_ATTR_CAPACITIES = 1 << 19,
};

enum {
    EFA_PORT_DOWN = 1,
    EFA_PORT_ACTIVE = 4,
    EFA_PHYSICAL_DISABLED = 3,
    EFA_PHYSICAL_LINK_UP = 5,
    EFA_EVENT_DEVICE_FATAL = 8,
    EFA_EVENT_PORT_ACTIVE = 9,
    EFA_EVENT_PORT_ERROR = 10,
};

/* struct efa_ibv_create_qp, with the members that are newer than Linux 6.1. */
struct efa_qp_request {
    uint32_t comp_mask;
    uint32_t rq_ring_size;
    uint32_t sq_ring_size;
    uint32_t driver_qp_type;
    uint16_t flags;
    uint8_t service_level;
};

enum {
    EFA_QP_UNSOLICITED = 1,
};

enum efa_operation {
    EFA_OP_SEND,
    EFA_OP_READ,
    EFA_OP_WRITE,
};

struct efa_buffer {
    uint32_t length;
    uint32_t key;
    uint64_t address;
};

struct efa_send_descriptor {
    uint16_t request_id;
    uint8_t control;
    uint8_t framing;
    uint16_t dest_qp;
    uint16_t length; /* of the inline data, or else the number of buffers */
    uint32_t immediate;
    uint16_t ah;
    uint16_t hints;
    uint32_t qkey;
    uint8_t reserved[12];
    union {
        struct efa_buffer buffers[2]; /* for RDMA, the remote one and the local one */
        uint8_t inline_data[32];
    };
};

enum {
    /* In `control`. */
    EFA_SEND_OPERATION_MASK = 0x0F,
    EFA_SEND_HAS_IMMEDIATE = 0x10,
    EFA_SEND_IS_INLINE = 0x20,
    EFA_SEND_KIND_MASK = 0xC0,
    EFA_SEND_ONLY_KIND = 0x80,
    /* In `framing`: first, last and signalled. libefa's phase bit is wrong after a reset. */
    EFA_SEND_IS_WHOLE = 0x1C,
};

/* A receive WR has one of these for each scatter-gather entry. */
struct efa_receive_descriptor {
    uint64_t address;
    uint16_t request_id; /* in the first */
    uint16_t length;
    uint32_t key_and_flags;
};

#define EFA_RECEIVE_IS_FIRST UINT32_C(0x40000000)
#define EFA_RECEIVE_IS_LAST UINT32_C(0x80000000)

/* A CQ may have entries that end before the union. */
struct efa_completion {
    uint16_t request_id;
    uint8_t status;
    uint8_t flags;
    uint16_t qp_number;
    uint16_t length;
    uint16_t ah;
    uint16_t src_qp;
    uint32_t immediate;
    union {
        uint16_t length_high; /* of a WRITE */
        uint8_t source[16];   /* of a SEND whose sender has no AH */
    };
};

enum {
    EFA_COMPLETION_PHASE = 0x01,
    EFA_COMPLETION_OF_SEND = 0x02,
    EFA_COMPLETION_OF_RECEIVE = 0x04,
    EFA_COMPLETION_HAS_IMMEDIATE = 0x08,
    EFA_COMPLETION_OPERATION_SHIFT = 4,
    EFA_COMPLETION_IS_UNSOLICITED = 0x80,
    /* A doorbell has a count of 16 bits. That of a CQ also counts the events that were read. */
    EFA_DOORBELL_EVENTS_SHIFT = 29,
    EFA_DOORBELL_EVENTS_MASK = 3,
};

_Static_assert(sizeof(struct efa_send_descriptor) == 64, "EFA's size");
_Static_assert(sizeof(struct efa_receive_descriptor) == 16, "EFA's size");
_Static_assert(sizeof(struct efa_completion) == 32, "EFA's size");

#endif
