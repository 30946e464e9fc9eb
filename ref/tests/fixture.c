#include "fixture.h"

#include "support/number.h"

#include <stdlib.h>
#include <string.h>

union header {
    size_t size;
    max_align_t alignment;
};

uint64_t random_below(uint64_t *prng, uint64_t bound)
{
    return srd_mix(++*prng) % bound;
}

static void abort_if(int error)
{
    if (error)
        abort();
}

static void *allocate(void *context, size_t size)
{
    struct node *node = context;

    if (node->failing_percent && random_below(&node->prng, 100) < node->failing_percent)
        return NULL;
    union header *header = malloc(sizeof *header + size);

    header->size = size;
    node->allocations++;
    node->live_bytes += size;
    return header + 1;
}

static void release(void *context, void *block)
{
    union header *header = (union header *)block - 1;

    ((struct node *)context)->live_bytes -= header->size;
    free(header);
}

static uint64_t random_number(void *context)
{
    return random_below(&((struct node *)context)->prng, UINT64_MAX);
}

static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    const struct node *node = context;

    abort_if(owner != node || address + size > FIXTURE_MEMORY);
    return !node->memory_fails && memcpy(to, node->memory + address, size);
}

static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    struct node *node = context;

    abort_if(owner != node || address + size > FIXTURE_MEMORY);
    return !node->memory_fails && memcpy(node->memory + address, from, size);
}

struct srd_config fixture_config(uint32_t number)
{
    struct srd_config config = SRD_CONFIG_DEFAULT;

    config.address = (struct srd_address){
        {[10] = 0xFF, 0xFF, 10, (uint8_t)(number >> 16), (uint8_t)(number >> 8), (uint8_t)number},
        SRD_DEFAULT_PORT,
    };
    return config;
}

struct srd_qp *node_add_qp(struct node *node, struct srd_qp_config config)
{
    struct srd_qp *qp = NULL;

    config.send_cq = config.send_cq ? config.send_cq : node->cq;
    config.recv_cq = config.recv_cq ? config.recv_cq : node->cq;
    config.send_depth = config.send_depth ? config.send_depth : FIXTURE_DEPTH;
    config.recv_depth = config.recv_depth ? config.recv_depth : FIXTURE_DEPTH;
    config.qkey = FIXTURE_QKEY;
    abort_if(srd_qp_create(node->pd, &config, &qp));
    abort_if(srd_qp_start(qp));
    return qp;
}

void node_restart(struct node *node)
{
    struct srd_env env = {node, allocate, release, random_number, read_memory, write_memory};
    unsigned failing_percent = node->failing_percent;

    node->failing_percent = 0;
    srd_device_destroy(node->device);
    abort_if(node->live_bytes != 0);
    abort_if(srd_device_create(&node->config, &env, &node->device));
    abort_if(srd_pd_create(node->device, node, &node->pd));
    abort_if(srd_cq_create(node->device, FIXTURE_DEPTH, &node->cq));
    abort_if(srd_region_register(node->pd, 0, FIXTURE_MEMORY,
                                 SRD_LOCAL_WRITE | SRD_REMOTE_READ | SRD_REMOTE_WRITE, &node->key));
    node->qp = node_add_qp(node, (struct srd_qp_config){.number = 1});
    node->failing_percent = failing_percent;
}

struct node *node_new(struct srd_config config, uint64_t seed)
{
    struct node *node = calloc(1, sizeof *node);

    node->config = config;
    node->prng = srd_mix(seed);
    node_restart(node);
    return node;
}

void node_free(struct node *node)
{
    srd_device_destroy(node->device);
    abort_if(node->live_bytes != 0);
    free(node);
}

struct srd_send_wr node_wr(struct node *node, const struct node *to, enum srd_opcode opcode,
                           const struct srd_sge *sge)
{
    struct srd_send_wr wr = {
        .opcode = opcode,
        .sges = sge,
        .sge_count = sge != NULL,
        .dest_qp = 1,
        .qkey = FIXTURE_QKEY,
        .rkey = to->key,
    };

    abort_if(srd_ah_create(node->pd, &to->config.address, &wr.ah));
    return wr;
}

static unsigned pass_all(struct node *from, struct node *to, srd_time now)
{
    static struct srd_datagram datagram;
    unsigned count = 0;

    for (; srd_device_output(from->device, now, &datagram); count++) {
        if (memcmp(datagram.to.ip, to->config.address.ip, sizeof datagram.to.ip) == 0)
            srd_device_input_ecn(to->device, now, from->config.address.ip, datagram.bytes,
                                 datagram.size, datagram.ecn);
    }
    return count;
}

unsigned fixture_run(struct node *a, struct node *b, srd_time *now, srd_time duration)
{
    srd_time end = *now + duration;
    unsigned total = 0;

    while (*now < end) {
        unsigned count = pass_all(a, b, *now);

        count += pass_all(b, a, *now + SRD_US);
        total += count;
        srd_time next = srd_min(srd_device_deadline(a->device), srd_device_deadline(b->device));

        *now = srd_max(*now + 2 * SRD_US, count > 0 ? 0 : srd_min(next, end));
    }
    return total;
}
