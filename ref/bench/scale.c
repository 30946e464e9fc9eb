/* Shows that the cost of a message does not grow with the number of peers, QPs or packets in
 * flight. Two devices are joined in memory, and the second stands for every peer. Prints the time
 * for one 64-byte SEND, both ends together, and its ratio to the first row. */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    MESSAGES = 400000,
    BATCH = 16,
    REPEATS = 3,
};

struct load {
    uint32_t peers;
    uint32_t qps;
    uint32_t in_flight; /* packets to a silent peer, which stay unresolved throughout */
};

struct bench {
    struct node *sender;
    struct node *receiver;
    struct srd_qp **qps;
    uint32_t *ahs;
    srd_time now;
};

static void insist(bool holds)
{
    if (!holds)
        abort();
}

/* The receiver sees each peer's packets as coming from that peer's address, and so has a context
 * for each; its replies get back the same way. */
static void pass(struct node *from, struct node *to, srd_time now, bool lose_data)
{
    static struct srd_datagram datagram;

    while (srd_device_output(from->device, now, &datagram)) {
        if (!lose_data || datagram.size < 100)
            srd_device_input(to->device, now, datagram.to.ip, datagram.bytes, datagram.size);
    }
}

static void post(struct bench *bench, struct srd_qp *qp, uint32_t ah)
{
    struct srd_sge sge = {0, 64, bench->sender->key};
    struct srd_send_wr wr = {
        .sges = &sge, .sge_count = 1, .ah = ah, .dest_qp = 1, .qkey = RIG_QKEY};

    insist(srd_post_send(qp, &wr) == 0);
}

static void exchange(struct bench *bench, bool lose_data)
{
    pass(bench->sender, bench->receiver, bench->now += 10, lose_data);
    pass(bench->receiver, bench->sender, bench->now += 10, false);
}

static void run(struct bench *bench, struct load load, uint32_t messages)
{
    struct srd_sge sge = {0, 64, bench->receiver->key};
    struct srd_completion completions[BATCH];

    for (uint32_t sent = 0; sent < messages;) {
        for (int i = 0; i < BATCH; i++, sent++) {
            insist(srd_post_recv(bench->receiver->qp, 0, &sge, 1) == 0);
            post(bench, bench->qps[sent % load.qps], bench->ahs[sent % load.peers]);
        }
        for (size_t done = 0; done < BATCH;
             done += srd_cq_poll(bench->sender->cq, completions, BATCH))
            exchange(bench, false);
        insist(srd_cq_poll(bench->receiver->cq, completions, BATCH) == BATCH);
    }
}

static uint32_t add_peer(struct bench *bench, uint32_t number)
{
    struct srd_address address = rig_config(number).address;
    uint32_t ah;

    insist(srd_ah_create(bench->sender->pd, &address, &ah) == 0);
    return ah;
}

static void strand_packets(struct bench *bench, struct load load)
{
    const uint32_t each = 40; /* what a new context may send */

    for (uint32_t i = 0; i < load.in_flight / each; i++) {
        struct srd_qp *qp = node_add_qp(bench->sender, (struct srd_qp_config){0});
        uint32_t ah = add_peer(bench, load.peers + i);

        for (uint32_t j = 0; j < each; j++)
            post(bench, qp, ah);
        for (int j = 0; j < 10; j++)
            exchange(bench, true);
    }
}

static double nanoseconds_each(struct load load)
{
    struct srd_config config = rig_config(0);

    config.rto_min = config.rto_max; /* longer than the run, so that stranded packets stay put */
    struct bench bench = {node_new(config, 1), node_new(config, 2),
                          calloc(load.qps, sizeof(void *)), calloc(load.peers, sizeof(uint32_t)),
                          0};
    clock_t best = 0;

    for (uint32_t i = 0; i < load.qps; i++)
        bench.qps[i] = node_add_qp(bench.sender, (struct srd_qp_config){0});
    for (uint32_t i = 0; i < load.peers; i++)
        bench.ahs[i] = add_peer(&bench, i);
    strand_packets(&bench, load);
    run(&bench, load, 2 * load.peers + BATCH);
    for (int i = 0; i < REPEATS; i++) {
        clock_t start = clock();

        run(&bench, load, MESSAGES);
        clock_t taken = clock() - start;

        best = i == 0 || taken < best ? taken : best;
    }
    insist(srd_device_counters(bench.sender->device)->retrans_pkts == 0);
    node_free(bench.sender);
    node_free(bench.receiver);
    free(bench.qps);
    free(bench.ahs);
    return (double)best * 1e9 / CLOCKS_PER_SEC / MESSAGES;
}

int main(void)
{
    static const struct load loads[] = {
        {20, 20, 0}, {400, 20, 0}, {10000, 20, 0}, {20, 10000, 0}, {20, 20, 100000},
    };
    double first = 0;

    puts("   peers      QPs  stranded  ns/message  ratio");
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++) {
        double each = nanoseconds_each(loads[i]);

        first = i == 0 ? each : first;
        printf("%8u %8u %9u %11.0f %6.2f\n", loads[i].peers, loads[i].qps, loads[i].in_flight, each,
               each / first);
    }
    return 0;
}
