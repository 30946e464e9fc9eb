/* Devices in one process, with an allocator and a memory that can be told to fail. */
#ifndef RIG_H
#define RIG_H

#include <srd/srd.h>

enum {
    RIG_QKEY = 0x77,
    RIG_MEMORY = 1 << 18,
    RIG_DEPTH = 512,
};

struct node {
    struct srd_config config;
    struct srd_device *device;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp; /* number 1, in RTS */
    uint32_t key;      /* of all of `memory`, whose device addresses are its offsets */
    uint64_t dice;
    uint64_t allocations;
    uint64_t live_bytes;
    unsigned failing_percent; /* of allocations */
    bool memory_fails;
    uint8_t memory[RIG_MEMORY];
};

uint64_t rig_roll(uint64_t *dice, uint64_t sides);

/* The defaults, at 10.x.y.z for that number. */
struct srd_config rig_config(uint32_t number);

struct node *node_new(struct srd_config config, uint64_t seed);
void node_restart(struct node *node);
void node_free(struct node *node);

/* Fills in the CQs and depths. The QP is in RTS. */
struct srd_qp *node_add_qp(struct node *node, struct srd_qp_config config);

/* A WR for QP 1 of `to`, with an AH made for it. `sge` must outlive the posting. */
struct srd_send_wr node_wr(struct node *node, const struct node *to, enum srd_opcode opcode,
                           const struct srd_sge *sge);

/* Joins two nodes by a perfect link until that time, and gives the number of packets. */
unsigned rig_run(struct node *a, struct node *b, srd_time *now, srd_time duration);

#endif
