/* Queue pairs (QPs) and completion queues (CQs), as the transport sees them. The calls by which an
 * application creates and changes them are in objects/. */
#ifndef SRD_TRANSPORT_QUEUES_H
#define SRD_TRANSPORT_QUEUES_H

#include "transport/memory.h"

/* A completed WR is its own CQ entry, so a CQ cannot overflow. */
struct srd_cq {
    struct srd_device *device; /* The device that it belongs to. */
    struct srd_list wrs;       /* Completed WRs that have not been polled, oldest first. */
    uint32_t unsolicited_room; /* How many more unsolicited completions it takes. */
    size_t user_count;         /* The QPs that use it, counted once for each direction. */
};

struct srd_qp {
    struct srd_entry entry;      /* In device->qps. */
    struct srd_device *device;   /* The device that it belongs to. */
    struct srd_pd *pd;           /* Its WRs may use this domain's regions and AHs. */
    struct srd_qp_config config; /* As at creation, but with the actual number and Q_Key. */
    enum srd_qp_state state;     /* Decides whether it takes WRs and packets. */
    uint8_t rnr_retry;           /* The RNR retry count that new WRs get. */
    bool is_busy;                /* If so, it answers as if it had no receive WR. */
    bool destroyed;              /* It then stays in memory until its last completion is polled. */

    /* A WR is outstanding from its posting until its completion is polled. */
    uint32_t send_count;        /* Outstanding send WRs: at most config.send_depth. */
    uint32_t recv_count;        /* Outstanding receive WRs: at most config.recv_depth. */
    uint32_t unsolicited_count; /* Unsolicited completions that have not been polled. */

    struct srd_list pending;  /* Every WR that has not completed, linked by qp_link. */
    struct srd_list receives; /* The receive queue, oldest first. */
    struct srd_list held;     /* Send WRs that were posted in SQD, and wait for RTS. */
};

/* Returns NULL if the device has no QP with that number. */
static inline struct srd_qp *srd_qp_find(const struct srd_device *device, uint16_t number)
{
    return SRD_TABLE_FIND(&device->qps, NULL, number, struct srd_qp, entry);
}

#endif
