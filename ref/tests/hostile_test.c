/* Two endpoints over a link that loses, damages, duplicates and reorders, with restarts, cancelled
 * WRs and failing allocations. Whatever happens, the promise of spec/README.md holds. */
#include "fixture.h"
#include "support/number.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEEDS = 300,
    MESSAGES = 48,
    SLOT = 5000,
    BUFFERS = 4,
    BUFFERS_AT = MESSAGES * SLOT,
    MAX_IN_TRANSIT = 512,
    UNFINISHED = -1,
};

struct message {
    enum srd_opcode opcode;
    uint32_t size;
    bool has_immediate;
    int status;
    unsigned deliveries;
};

struct transit {
    srd_time arrives;
    int to;
    struct srd_datagram *datagram;
};

struct run {
    uint64_t seed;
    uint64_t prng;
    srd_time now;
    struct node *nodes[2];
    unsigned loss_percent;
    srd_time jitter;
    bool is_disturbed; /* by more than the link */
    struct transit transit[MAX_IN_TRANSIT];
    size_t in_transit;
    struct message messages[MESSAGES];
    unsigned posted;
    unsigned finished;
};

static uint8_t byte_of(uint64_t message, uint64_t offset)
{
    return (uint8_t)(1 + (message * 31 + offset) % 251);
}

static void check_bytes(const struct run *run, const uint8_t *bytes, uint64_t message)
{
    uint32_t good = 0;

    while (good < run->messages[message].size && bytes[good] == byte_of(message, good))
        good++;
    cr_assert_eq(good, run->messages[message].size, "seed %lu, message %lu", run->seed, message);
}

static bool happens(struct run *run, unsigned percent)
{
    return random_below(&run->prng, 100) < percent;
}

static void transmit(struct run *run, int to, const struct srd_datagram *datagram)
{
    if (happens(run, run->loss_percent) || run->in_transit == MAX_IN_TRANSIT)
        return;
    struct transit *transit = &run->transit[run->in_transit++];
    srd_time spread = happens(run, 2) ? 20 * run->jitter : run->jitter;

    *transit = (struct transit){run->now + 1 + random_below(&run->prng, spread), to,
                                malloc(sizeof *datagram)};
    memcpy(transit->datagram, datagram, offsetof(struct srd_datagram, bytes) + datagram->size);
    if (happens(run, 2))
        transit->datagram->bytes[random_below(&run->prng, datagram->size)] ^= 0x10;
}

/* Gives the time of the next arrival or timer. */
static srd_time move_packets(struct run *run)
{
    static struct srd_datagram datagram;
    srd_time next = SRD_NEVER;

    for (size_t i = run->in_transit; i-- > 0;) {
        struct transit transit = run->transit[i];

        if (transit.arrives > run->now)
            continue;
        run->transit[i] = run->transit[--run->in_transit];
        srd_device_input(run->nodes[transit.to]->device, run->now,
                         run->nodes[!transit.to]->config.address.ip, transit.datagram->bytes,
                         transit.datagram->size);
        free(transit.datagram);
    }
    for (int from = 0; from < 2; from++) {
        while (srd_device_output(run->nodes[from]->device, run->now, &datagram)) {
            do
                transmit(run, !from, &datagram);
            while (happens(run, 10));
        }
        next = srd_min(next, srd_device_deadline(run->nodes[from]->device));
    }
    for (size_t i = 0; i < run->in_transit; i++)
        next = srd_min(next, run->transit[i].arrives);
    return next;
}

static void post_receive(struct node *node, uint64_t buffer)
{
    struct srd_sge sge = {BUFFERS_AT + buffer * SLOT, SLOT, node->key};

    while (srd_post_recv(node->qp, buffer, &sge, 1) != 0)
        continue;
}

static uint32_t ah_for(struct node *node, const struct node *other)
{
    uint32_t ah;

    while (srd_ah_create(node->pd, &other->config.address, &ah) != 0)
        continue;
    return ah;
}

static void start_receiver(struct run *run)
{
    ah_for(run->nodes[1], run->nodes[0]);
    for (uint64_t buffer = 0; buffer < BUFFERS; buffer++)
        post_receive(run->nodes[1], buffer);
}

static void post(struct run *run)
{
    uint64_t id = run->posted;
    struct message *message = &run->messages[id];
    struct node *sender = run->nodes[0];

    message->opcode = (enum srd_opcode)random_below(&run->prng, 3);
    message->size =
        (uint32_t)random_below(&run->prng, message->opcode == SRD_OP_SEND ? 1200 : SLOT);
    message->has_immediate =
        message->opcode == SRD_OP_SEND || (message->opcode == SRD_OP_WRITE && happens(run, 50));
    message->status = UNFINISHED;
    struct srd_sge sge = {id * SLOT, message->size, sender->key};
    struct srd_send_wr wr = {
        .id = id,
        .opcode = message->opcode,
        .sges = &sge,
        .sge_count = 1,
        .ah = ah_for(sender, run->nodes[1]),
        .dest_qp = happens(run, 5) ? 2 : 1,
        .qkey = FIXTURE_QKEY,
        .has_immediate = message->has_immediate,
        .immediate = (uint32_t)id,
        .remote_address = id * SLOT,
        .rkey = run->nodes[1]->key,
    };

    if (srd_post_send(sender->qp, &wr) != 0)
        return;
    for (uint64_t i = 0; i < message->size; i++)
        run->nodes[message->opcode == SRD_OP_READ]->memory[id * SLOT + i] = byte_of(id, i);
    run->posted++;
}

static void take_completions(struct run *run)
{
    struct node *receiver = run->nodes[1];
    struct srd_completion done;

    while (srd_cq_poll(receiver->cq, &done, 1)) {
        uint64_t at = done.opcode == SRD_OP_RECV ? BUFFERS_AT + done.id * SLOT
                                                 : (uint64_t)done.immediate * SLOT;

        cr_assert(done.status == SRD_SUCCESS && done.length == run->messages[done.immediate].size);
        check_bytes(run, receiver->memory + at, done.immediate);
        run->messages[done.immediate].deliveries++;
        post_receive(receiver, done.id);
    }
    for (; srd_cq_poll(run->nodes[0]->cq, &done, 1); run->finished++) {
        uint8_t *placed = run->nodes[done.opcode == SRD_OP_WRITE]->memory + done.id * SLOT;

        cr_assert_eq(run->messages[done.id].status, UNFINISHED, "seed %lu", run->seed);
        run->messages[done.id].status = (int)done.status;
        if (done.status == SRD_SUCCESS && done.opcode != SRD_OP_SEND)
            check_bytes(run, placed, done.id);
        /* So that a byte which lands after the completion shows. */
        if (done.opcode == SRD_OP_READ || done.status == SRD_SUCCESS || done.status == SRD_BAD_QP)
            memset(placed, 0, SLOT);
    }
}

static void disturb(struct run *run)
{
    if (random_below(&run->prng, 300) == 0) {
        node_restart(run->nodes[1]);
        start_receiver(run);
    } else if (random_below(&run->prng, 300) == 0) {
        srd_qp_set_state(run->nodes[0]->qp, SRD_QP_RESET);
        srd_qp_start(run->nodes[0]->qp);
    }
}

static void check_promise(const struct run *run, uint64_t id, unsigned *statuses)
{
    static const uint8_t zeros[SLOT];
    const struct message *message = &run->messages[id];
    bool succeeded = message->status == SRD_SUCCESS;
    bool rejected = message->status == SRD_BAD_QP;

    statuses[message->status]++;
    cr_assert(succeeded || rejected || run->is_disturbed, "seed %lu: status %d", run->seed,
              message->status);
    cr_assert_leq(message->deliveries, rejected ? 0 : 1, "seed %lu", run->seed);
    if (succeeded)
        cr_assert_eq(message->deliveries, message->has_immediate, "seed %lu", run->seed);
    if (succeeded || rejected || message->opcode == SRD_OP_READ)
        cr_assert(memcmp(run->nodes[message->opcode == SRD_OP_WRITE]->memory + id * SLOT, zeros,
                         SLOT) == 0,
                  "seed %lu: bytes landed after the completion", run->seed);
}

static void run_seed(uint64_t seed, unsigned *statuses)
{
    static struct run run;

    run = (struct run){.seed = seed, .prng = srd_mix(seed), .is_disturbed = seed % 2};
    run.loss_percent = (unsigned)random_below(&run.prng, run.is_disturbed ? 92 : 20);
    run.jitter = 10 * SRD_US << random_below(&run.prng, 8);
    for (uint32_t i = 0; i < 2; i++) {
        struct srd_config config = fixture_config(i);

        config.mtu = 1280U << random_below(&run.prng, 3);
        config.window = 1U << random_below(&run.prng, 8);
        config.paths = 4U << random_below(&run.prng, 7);
        config.burst = 1U << random_below(&run.prng, 4);
        config.ack_delay = random_below(&run.prng, 2) * 30 * SRD_US;
        run.nodes[i] = node_new(config, 2 * seed + i);
        run.nodes[i]->failing_percent = seed % 4 == 3 ? 20 : 0;
    }
    start_receiver(&run);
    while (run.finished < MESSAGES || run.in_transit > 0) {
        while (run.posted < MESSAGES && (run.posted == run.finished || happens(&run, 50)))
            post(&run);
        if (run.is_disturbed && run.finished < MESSAGES)
            disturb(&run);
        srd_time next = move_packets(&run);

        take_completions(&run);
        run.now = srd_min(next, run.now + SRD_SECOND);
        cr_assert_lt(run.now, 600 * SRD_SECOND, "seed %lu stalled", seed);
    }
    for (uint64_t id = 0; id < MESSAGES; id++)
        check_promise(&run, id, statuses);
    node_free(run.nodes[0]);
    node_free(run.nodes[1]);
}

Test(hostile, the_promise_holds)
{
    static const enum srd_status reached[] = {SRD_SUCCESS,      SRD_FLUSHED,    SRD_INTERNAL,
                                              SRD_BAD_RKEY,     SRD_RESET,      SRD_BAD_QP,
                                              SRD_UNRESPONSIVE, SRD_UNREACHABLE};
    unsigned statuses[SRD_MISMATCH + 1] = {0};

    for (uint64_t seed = 0; seed < SEEDS; seed++)
        run_seed(seed, statuses);
    for (size_t i = 0; i < sizeof reached / sizeof *reached; i++)
        cr_expect_gt(statuses[reached[i]], 0, "no WR ended as '%s'", srd_status_text(reached[i]));
}
