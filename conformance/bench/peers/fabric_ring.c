/* Passes a message round a ring of processes, over a reliable datagram endpoint of libfabric, and
 * prints the microseconds that one hop took. Under 'srdlab exec', each process has a card of its
 * own.
 *
 *     fabric-ring PROVIDER[/FABRIC] RANKS BYTES ROUNDS [check] [block] [stay]
 *
 * With "check", every byte is checked. With "block", the processes sleep in place of spinning.
 * With "stay", they keep their endpoints afterwards, and sleep until they are killed. */
#include "bench/sample/sample.h"
#include "common/prng.h"
#include "common/process.h"
#include "common/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) must(call, #call)

enum {
    MAX_RANKS = 64,
    MAX_NAME = 64,
    MAX_SIZE = 1 << 30,
    FIRST_FLAG = 5,
    WARM_UP_SHARE = 10, /* one more round for so many, which is not timed */
};

/* What the processes share. */
struct ring {
    char **provider;
    uint64_t ranks;
    uint64_t size;
    uint64_t rounds;
    bool checks;
    bool blocks;
    bool stays;
    pthread_barrier_t barrier;
    _Atomic uint64_t finished;
    char names[MAX_RANKS][MAX_NAME];
};

struct rank {
    struct ring *ring;
    unsigned number;
    struct fid_domain *domain;
    struct fid_ep *endpoint;
    struct fid_cq *cq;
    void *descriptor;
    fi_addr_t next;
    uint8_t *outgoing;
    uint8_t *incoming;
    struct fi_context2 contexts[2]; /* of the send and of the receive */
    bool is_pending[2];
};

enum {
    SEND,
    RECEIVE,
};

static void must(ssize_t result, const char *call)
{
    if (result < 0)
        sample_fail("%s: %s", call, fi_strerror((int)-result));
}

static struct fi_info *find_provider(const struct ring *ring)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *info;
    bool is_tcp = text_is(ring->provider[0], "tcp");

    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->fabric_attr->prov_name = g_strdup(ring->provider[0]);
    hints->fabric_attr->name = g_strdup(ring->provider[1]);
    MUST(fi_getinfo(FI_VERSION(1, 17), is_tcp ? "127.0.0.1" : NULL, NULL, is_tcp ? FI_SOURCE : 0,
                    hints, &info));
    fi_freeinfo(hints);
    /* The first fabric may be efa-direct, whose messages have to fit in one packet. */
    while (info && info->ep_attr->max_msg_size < ring->size)
        info = info->next;
    if (!info)
        sample_fail("%s has no endpoint for messages of %" PRIu64 " bytes", ring->provider[0],
                    ring->size);
    return info;
}

static void open_endpoint(struct rank *rank)
{
    struct ring *ring = rank->ring;
    struct fi_info *info = find_provider(ring);
    struct fi_cq_attr cq = {.format = FI_CQ_FORMAT_CONTEXT,
                            .wait_obj = ring->blocks ? FI_WAIT_UNSPEC : FI_WAIT_NONE};
    size_t name_size = MAX_NAME;
    struct fid_fabric *fabric;
    struct fid_av *av;

    MUST(fi_fabric(info->fabric_attr, &fabric, NULL));
    MUST(fi_domain(fabric, info, &rank->domain, NULL));
    MUST(fi_av_open(rank->domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &av, NULL));
    MUST(fi_cq_open(rank->domain, &cq, &rank->cq, NULL));
    MUST(fi_endpoint(rank->domain, info, &rank->endpoint, NULL));
    MUST(fi_ep_bind(rank->endpoint, &av->fid, 0));
    MUST(fi_ep_bind(rank->endpoint, &rank->cq->fid, FI_TRANSMIT | FI_RECV));
    MUST(fi_enable(rank->endpoint));
    MUST(fi_getname(&rank->endpoint->fid, ring->names[rank->number], &name_size));
    pthread_barrier_wait(&ring->barrier);
    MUST(fi_av_insert(av, ring->names[(rank->number + 1) % ring->ranks], 1, &rank->next, 0, NULL));
}

static void register_buffers(struct rank *rank)
{
    size_t size = rank->ring->size;
    struct fid_mr *region;

    rank->outgoing = g_malloc0(2 * size);
    rank->incoming = rank->outgoing + size;
    MUST(fi_mr_reg(rank->domain, rank->outgoing, 2 * size, FI_SEND | FI_RECV, 0, 1, 0, &region,
                   NULL));
    rank->descriptor = fi_mr_desc(region);
}

static void progress(struct rank *rank, bool may_block)
{
    struct fi_cq_entry entry;
    struct fi_cq_err_entry failure = {0};
    ssize_t count = may_block && rank->ring->blocks ? fi_cq_sread(rank->cq, &entry, 1, NULL, -1)
                                                    : fi_cq_read(rank->cq, &entry, 1);

    if (count == 1)
        rank->is_pending[(struct fi_context2 *)entry.op_context - rank->contexts] = false;
    else if (count == -FI_EAVAIL && fi_cq_readerr(rank->cq, &failure, 0) == 1)
        sample_fail("rank %u: %s (%d)", rank->number, fi_strerror(failure.err), failure.prov_errno);
    else if (count != -FI_EAGAIN)
        MUST(count);
}

static void post(struct rank *rank, int kind)
{
    size_t size = rank->ring->size;
    void *context = &rank->contexts[kind];
    ssize_t result;

    while ((result = kind == SEND ? fi_send(rank->endpoint, rank->outgoing, size, rank->descriptor,
                                            rank->next, context)
                                  : fi_recv(rank->endpoint, rank->incoming, size, rank->descriptor,
                                            FI_ADDR_UNSPEC, context)) == -FI_EAGAIN)
        progress(rank, false);
    MUST(result);
    rank->is_pending[kind] = true;
}

static void finish(struct rank *rank, int kind)
{
    while (rank->is_pending[kind])
        progress(rank, true);
}

static uint8_t byte_of(uint64_t hop, size_t index)
{
    return (uint8_t)prng_mix(hop, index);
}

static void send_message(struct rank *rank, uint64_t hop)
{
    finish(rank, SEND);
    for (size_t i = 0; rank->ring->checks && i < rank->ring->size; i++)
        rank->outgoing[i] = byte_of(hop, i);
    post(rank, SEND);
}

static void receive_message(struct rank *rank, uint64_t hop)
{
    finish(rank, RECEIVE);
    for (size_t i = 0; rank->ring->checks && i < rank->ring->size; i++) {
        if (rank->incoming[i] != byte_of(hop, i))
            sample_fail("rank %u: byte %zu of a message is wrong", rank->number, i);
    }
    post(rank, RECEIVE);
}

static void pass_messages(struct rank *rank)
{
    const struct ring *ring = rank->ring;
    uint64_t warm_up = ring->rounds / WARM_UP_SHARE + 1;
    int64_t start = 0;

    post(rank, RECEIVE);
    for (uint64_t round = 0; round < warm_up + ring->rounds; round++) {
        uint64_t hop = round * ring->ranks + rank->number;

        if (round == warm_up)
            start = g_get_monotonic_time();
        if (rank->number > 0)
            receive_message(rank, hop - 1);
        send_message(rank, hop);
        if (rank->number == 0)
            receive_message(rank, hop + ring->ranks - 1);
    }
    if (rank->number == 0)
        printf("%.1f\n",
               (double)(g_get_monotonic_time() - start) / (double)(ring->rounds * ring->ranks));
    finish(rank, SEND);
}

static int run_rank(void *context)
{
    struct rank *rank = context;
    g_autofree char *device = g_strdup_printf("%u", rank->number);

    g_setenv("SRDLAB_DEVICE", device, true);
    open_endpoint(rank);
    register_buffers(rank);
    pass_messages(rank);
    /* A peer may still need an answer from this provider. */
    for (rank->ring->finished++; rank->ring->finished < rank->ring->ranks;)
        progress(rank, false);
    int error = fflush(stdout);

    return rank->ring->stays ? pause() : error;
}

static void read_arguments(struct ring *ring, int argc, char **argv)
{
    if (argc < FIRST_FLAG || !units_count(argv[2], MAX_RANKS, &ring->ranks, NULL) ||
        ring->ranks < 2 || !units_count(argv[3], MAX_SIZE, &ring->size, NULL) ||
        !units_count(argv[4], UINT32_MAX, &ring->rounds, NULL))
        sample_fail(
            "usage: fabric-ring PROVIDER[/FABRIC] RANKS BYTES ROUNDS [check] [block] [stay]");
    ring->provider = g_strsplit(argv[1], "/", 2);
    ring->checks = text_index("check", (const char *const *)argv + FIRST_FLAG) >= 0;
    ring->blocks = text_index("block", (const char *const *)argv + FIRST_FLAG) >= 0;
    ring->stays = text_index("stay", (const char *const *)argv + FIRST_FLAG) >= 0;
}

int main(int argc, char **argv)
{
    struct ring *ring =
        mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t shared;
    int status = 0;

    read_arguments(ring, argc, argv);
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&ring->barrier, &shared, (unsigned)ring->ranks);
    for (unsigned i = 0; i < ring->ranks; i++)
        process_fork(run_rank, &(struct rank){ring, .number = i}, SIGKILL);
    while (status == 0 && wait(&status) > 0)
        continue;
    g_strfreev(ring->provider);
    return process_exit_code(status);
}
