/* Devices in one process, with an allocator and a memory that can be told to fail. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include <srd/srd.h>

enum {
    FIXTURE_QKEY = 0x77,
    FIXTURE_MEMORY = 1 << 18,
    FIXTURE_DEPTH = 512,
};

struct node {
    struct srd_config config;       /* Used again at each restart. */
    struct srd_device *device;      /* The device under test. */
    struct srd_pd *pd;              /* Its only domain. */
    struct srd_cq *cq;              /* For both directions. */
    struct srd_qp *qp;              /* number 1, in RTS */
    uint32_t key;                   /* of all of `memory`, whose device addresses are its offsets */
    uint64_t prng;                  /* Decides failures and the device's random numbers. */
    uint64_t allocations;           /* How many have succeeded. */
    uint64_t live_bytes;            /* Allocated and not released. */
    unsigned failing_percent;       /* of allocations */
    bool memory_fails;              /* Whether reads and writes of `memory` fail. */
    uint8_t memory[FIXTURE_MEMORY]; /* The application's buffers. */
};

uint64_t random_below(uint64_t *prng, uint64_t bound);

/* The defaults, at 10.x.y.z for that number. */
struct srd_config fixture_config(uint32_t number);

struct node *node_new(struct srd_config config, uint64_t seed);
void node_restart(struct node *node);
void node_free(struct node *node);

/* Fills in the CQs and depths. The QP is in RTS. */
struct srd_qp *node_add_qp(struct node *node, struct srd_qp_config config);

/* A WR for QP 1 of `to`, with an AH made for it. `sge` must outlive the posting. */
struct srd_send_wr node_wr(struct node *node, const struct node *to, enum srd_opcode opcode,
                           const struct srd_sge *sge);

/* Joins two nodes by a perfect link until that time, and gives the number of packets. */
unsigned fixture_run(struct node *a, struct node *b, srd_time *now, srd_time duration);

#endif
