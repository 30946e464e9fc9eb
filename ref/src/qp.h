/* Queue pairs: their states and queue slots. */
#ifndef SRD_QP_H
#define SRD_QP_H

#include "domain.h"

struct srd_qp {
    struct srd_entry entry;
    struct srd_device *device;
    struct srd_pd *pd;
    struct srd_qp_config config;
    enum srd_qp_state state;
    uint8_t rnr_retry;
    bool is_busy;
    bool destroyed; /* it stays in memory until its last completion is polled */

    /* WRs that were posted and whose completions have not been polled. */
    uint32_t send_count;
    uint32_t recv_count;
    uint32_t unsolicited_count;

    struct srd_list pending;  /* every WR that has not completed */
    struct srd_list receives; /* oldest first */
    struct srd_list held;     /* posted in SQD */
};

/* The QP that a packet is for, or NULL if it fails step 8 of the receive checks. */
struct srd_qp *srd_qp_find_destination(const struct srd_device *device,
                                       const struct srd_packet *packet);

/* Frees a destroyed QP once no WR refers to it. */
void srd_qp_free_if_done(struct srd_qp *qp);

#endif
