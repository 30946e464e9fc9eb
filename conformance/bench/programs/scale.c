/* How the cost of a message depends on the number of peers. Two devices are joined in memory, and
 * the second stands for every peer: it sees each one's packets as coming from that one's address,
 * and so has a context for each. Only the first is timed. */
#include "bench/node/node.h"
#include "bench/sample/sample.h"
#include "common/monotonic.h"

enum {
    MESSAGES = 1 << 20,
    /* With fewer messages at a time than peers, each peer has the same traffic in every row. With
     * more, the few peers get several at once, which is cheaper. */
    SMALL_BATCH = 8,
    BATCH = 64,
    SIZE = 64,
    MANY = 100000,
};

struct bench {
    struct node *sender;
    struct node *receiver;
    struct srd_qp *sending;
    struct srd_qp *receiving;
    uint32_t peers;
    uint32_t *ahs;
    uint64_t sent;
    srd_time now;
    size_t empty_sizes[2]; /* of the devices before any peer */
};

static struct srd_datagram wire[2 * BATCH];

static double seconds(void)
{
    return (double)monotonic_now() / SECOND;
}

static size_t collect_output(struct bench *bench, struct node *node)
{
    size_t count = 0;

    bench->now += MICROSECOND;
    while (count < G_N_ELEMENTS(wire) && srd_device_output(node->device, bench->now, &wire[count]))
        count++;
    return count;
}

static void deliver_input(const struct bench *bench, struct node *node, size_t count)
{
    for (size_t i = 0; i < count; i++)
        srd_device_input(node->device, bench->now, wire[i].to.ip, wire[i].bytes, wire[i].size);
}

static size_t poll_completions(const struct node *node)
{
    struct srd_completion completions[BATCH];
    size_t count = srd_cq_poll(node->cq, completions, BATCH);

    for (size_t i = 0; i < count; i++) {
        if (completions[i].status != SRD_SUCCESS)
            sample_fail("a WR failed: %s", srd_status_text(completions[i].status));
    }
    return count;
}

/* Answers one packet at a time, as separate peers would, so that no ACK covers several. */
static void answer(struct bench *bench, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        srd_device_input(bench->receiver->device, bench->now, wire[i].to.ip, wire[i].bytes,
                         wire[i].size);
        if (!srd_device_output(bench->receiver->device, bench->now, &wire[i]))
            sample_fail("a packet got no answer");
    }
    for (size_t done = poll_completions(bench->receiver); done > 0; done--)
        node_receive(bench->receiver, bench->receiving);
}

/* Sends to each peer in turn. Returns the sender's rate in messages per second. */
static double send_round_robin(struct bench *bench, uint64_t messages, size_t batch)
{
    double start = seconds();
    double others = 0;

    for (uint64_t end = bench->sent + messages; bench->sent < end;) {
        for (size_t i = 0; i < batch; i++)
            node_send(bench->sender, bench->sending, bench->ahs[bench->sent++ % bench->peers], 1,
                      SIZE);
        for (size_t done = 0; done < batch; done += poll_completions(bench->sender)) {
            size_t count = collect_output(bench, bench->sender);
            double paused = seconds();

            answer(bench, count);
            others += seconds() - paused;
            bench->now += MICROSECOND;
            deliver_input(bench, bench->sender, count);
        }
    }
    return (double)messages / (seconds() - start - others);
}

static struct bench open_bench(uint32_t peers, uint64_t seed)
{
    struct bench bench = {node_new(0, seed), node_new(1, seed), .peers = peers,
                          g_new(uint32_t, peers)};

    bench.sending = node_add_qp(bench.sender, NULL);
    bench.receiving = node_add_qp(bench.receiver, NULL);
    for (int i = 0; i < BATCH; i++)
        node_receive(bench.receiver, bench.receiving);
    bench.empty_sizes[0] = bench.sender->allocated;
    bench.empty_sizes[1] = bench.receiver->allocated;
    for (uint32_t i = 0; i < peers; i++)
        bench.ahs[i] = node_add_peer(bench.sender, i);
    send_round_robin(&bench, 2 * (uint64_t)peers, BATCH);
    return bench;
}

static void close_bench(struct bench *bench)
{
    node_free(bench->sender);
    node_free(bench->receiver);
    g_free(bench->ahs);
}

static void report_memory(struct bench *bench, const char *name, srd_time idle,
                          struct target target)
{
    const struct node *nodes[] = {bench->sender, bench->receiver};
    double both = 0;

    for (srd_time end = bench->now + idle; bench->now < end; bench->now += 100 * MILLISECOND) {
        collect_output(bench, bench->sender);
        collect_output(bench, bench->receiver);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        double each = (double)(nodes[i]->allocated - bench->empty_sizes[i]) / bench->peers;

        sample_print(each, "bytes a peer", NO_TARGET, "scale/memory/%s/%s", name,
                     i == 0 ? "sender" : "receiver");
        both += each;
    }
    sample_print(both, "bytes a peer", target, "scale/memory/%s/both", name);
}

static void report_many(struct bench *bench)
{
    const struct srd_counters *counters = srd_device_counters(bench->receiver->device);

    sample_print(100 * (double)counters->recv_wrs / (double)bench->sent, "%", AT_LEAST(100),
                 "scale/%u-peers/delivered", bench->peers);
    report_memory(bench, "active", 0, NO_TARGET);
    /* This is just before the sender retires its idle contexts. */
    report_memory(bench, "idle", 4500 * MILLISECOND, AT_MOST(512));
}

int main(int argc, char **argv)
{
    const struct {
        uint32_t peers;
        struct target share;
    } loads[] = {{10, NO_TARGET}, {400, AT_LEAST(90)}, {10000, AT_LEAST(80)}, {MANY, NO_TARGET}};
    uint64_t seed = sample_seed(argc, argv);
    double first[2] = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        struct bench bench = open_bench(loads[i].peers, seed);

        for (size_t is_large = 0; is_large < 2; is_large++) {
            size_t batch = is_large ? BATCH : SMALL_BATCH;
            double rate = send_round_robin(&bench, MESSAGES, batch);

            first[is_large] = i == 0 ? rate : first[is_large];
            if (i == 0)
                sample_print(rate / 1e6, "million a second", NO_TARGET, "scale/%u-peers/by-%zu",
                             bench.peers, batch);
            else
                sample_print(100 * rate / first[is_large], "% of that at 10", loads[i].share,
                             "scale/%u-peers/by-%zu", bench.peers, batch);
        }
        if (bench.peers == MANY)
            report_many(&bench);
        close_bench(&bench);
    }
    return 0;
}
