#include "node.h"

#include "bench/sample/sample.h"

#include <malloc.h>
#include <string.h>

static void *allocate(void *context, size_t size)
{
    void *block = g_malloc(size);

    ((struct node *)context)->allocated += malloc_usable_size(block);
    return block;
}

static void release(void *context, void *block)
{
    ((struct node *)context)->allocated -= malloc_usable_size(block);
    g_free(block);
}

static uint64_t next_random(void *context)
{
    return prng_next(&((struct node *)context)->prng);
}

static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    (void)owner;
    memcpy(to, ((struct node *)context)->memory + address, size);
    return true;
}

static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    (void)owner;
    memcpy(((struct node *)context)->memory + address, from, size);
    return true;
}

static void require(int error)
{
    if (error)
        sample_fail("libsrd: %s", g_strerror(error));
}

struct srd_address node_address(uint32_t number)
{
    return (struct srd_address){
        {[10] = 0xFF, 0xFF, 10, (uint8_t)(number >> 16), (uint8_t)(number >> 8), (uint8_t)number},
        SRD_DEFAULT_PORT,
    };
}

struct node *node_new(uint32_t number, uint64_t seed)
{
    return node_new_with(number, seed, (struct srd_config)SRD_CONFIG_DEFAULT);
}

struct node *node_new_with(uint32_t number, uint64_t seed, struct srd_config config)
{
    struct node *node = g_new0(struct node, 1);
    const struct srd_env env = {node, allocate, release, next_random, read_memory, write_memory};

    config.address = node_address(number);
    node->prng.state = prng_mix(seed, number);
    require(srd_device_create(&config, &env, &node->device));
    require(srd_pd_create(node->device, NULL, &node->pd));
    require(srd_cq_create(node->device, SRD_MAX_CQ_DEPTH, &node->cq));
    require(srd_region_register(node->pd, 0, sizeof node->memory, SRD_LOCAL_WRITE, &node->key));
    return node;
}

void node_free(struct node *node)
{
    srd_device_destroy(node->device);
    g_free(node);
}

struct srd_qp *node_add_qp(struct node *node, void *context)
{
    const struct srd_qp_config config = {node->cq, node->cq, SRD_MAX_SEND_DEPTH, SRD_MAX_RECV_DEPTH,
                                         .context = context};
    struct srd_qp *qp;

    require(srd_qp_create(node->pd, &config, &qp));
    require(srd_qp_start(qp));
    return qp;
}

uint32_t node_add_peer(struct node *node, uint32_t number)
{
    const struct srd_address address = node_address(number);
    uint32_t ah;

    require(srd_ah_create(node->pd, &address, &ah));
    return ah;
}

uint32_t node_share_memory(struct node *node)
{
    uint32_t key;

    require(srd_region_register(node->pd, 0, sizeof node->memory, SRD_REMOTE_WRITE | SRD_STATELESS,
                                &key));
    return key;
}

void node_send(struct node *node, struct srd_qp *qp, uint32_t ah, uint16_t dest_qp, uint32_t size)
{
    const struct srd_sge sge = {0, size, node->key};

    require(srd_post_send(
        qp, &(struct srd_send_wr){.sges = &sge, .sge_count = 1, .ah = ah, .dest_qp = dest_qp}));
}

void node_receive(struct node *node, struct srd_qp *qp)
{
    require(srd_post_recv(qp, 0, &(struct srd_sge){0, sizeof node->memory, node->key}, 1));
}
