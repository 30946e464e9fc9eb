/* A device of the reference, in this process and without sockets.
 * An error of libsrd ends the program. */
#ifndef BENCH_NODE_H
#define BENCH_NODE_H

#include "common/prng.h"

#include <srd/srd.h>

struct node {
    struct srd_device *device;
    struct srd_pd *pd;
    struct srd_cq *cq;
    uint32_t key; /* of `memory`, whose device addresses are its offsets */
    struct prng prng;
    size_t allocated; /* bytes that the device holds, with the allocator's rounding */
    uint8_t memory[SRD_MAX_SEND];
};

/* Returns the address 10.x.y.z, where x.y.z is that number. */
struct srd_address node_address(uint32_t number);

/* The first has the default parameters. The second ignores the address in `config`. */
struct node *node_new(uint32_t number, uint64_t seed);
struct node *node_new_with(uint32_t number, uint64_t seed, struct srd_config config);
void node_free(struct node *node);

/* QPs are numbered from 1, and start in RTS. `context` comes back in completions. */
struct srd_qp *node_add_qp(struct node *node, void *context);
uint32_t node_add_peer(struct node *node, uint32_t number);

/* Returns a key with which peers may WRITE to `memory`, in stateless contexts too. */
uint32_t node_share_memory(struct node *node);

void node_send(struct node *node, struct srd_qp *qp, uint32_t ah, uint16_t dest_qp, uint32_t size);
void node_receive(struct node *node, struct srd_qp *qp);

#endif
