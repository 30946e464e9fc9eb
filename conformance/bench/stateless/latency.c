/* What waiting for a lease adds to a WRITE, between two devices in virtual time. */
#include "bench/node/node.h"
#include "bench/sample/sample.h"
#include "parts.h"

#define DELAY (10 * MICROSECOND)
#define STEP (DELAY / 100)

enum {
    WRITES = 400,
    SIZE = 64,
    DEEP = 16,
};

struct travelling {
    srd_time due;
    struct srd_datagram datagram;
};

struct link {
    struct node *nodes[2];
    GQueue queues[2]; /* toward each node */
    srd_time now;
};

static void step(struct link *link)
{
    static struct travelling next;

    link->now += STEP;
    for (size_t i = 0; i < 2; i++) {
        struct srd_device *device = link->nodes[i]->device;
        const struct travelling *first;

        while ((first = g_queue_peek_head(&link->queues[i])) && first->due <= link->now) {
            srd_device_input(device, link->now, node_address(!i).ip, first->datagram.bytes,
                             first->datagram.size);
            g_free(g_queue_pop_head(&link->queues[i]));
        }
        for (next.due = link->now + DELAY; srd_device_output(device, link->now, &next.datagram);)
            g_queue_push_tail(&link->queues[!i], g_memdup2(&next, sizeof next));
    }
}

/* Keeps `depth` WRITEs pending, and returns their median time in round trips. */
static double median_time(struct link *link, struct srd_qp *qp, struct srd_send_wr wr,
                          unsigned depth)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    struct srd_completion done;

    for (unsigned posted = 0; times->len < WRITES; step(link)) {
        while (srd_cq_poll(link->nodes[0]->cq, &done, 1)) {
            if (done.status != SRD_SUCCESS)
                sample_fail("a WRITE failed: %s", srd_status_text(done.status));
            g_array_append_vals(times, &(double){(double)(link->now - done.id) / (2 * DELAY)}, 1);
        }
        wr.id = link->now;
        if (posted < times->len + depth)
            posted += srd_post_send(qp, &wr) == 0;
    }
    return units_quantile(times, 0.5);
}

static double measure(bool is_stateless, unsigned depth, uint64_t seed)
{
    struct srd_config config = SRD_CONFIG_DEFAULT;

    config.extensions = SRD_EXTENSION_STATELESS;
    struct link link = {.nodes = {node_new(0, seed), node_new_with(1, seed, config)}};
    const struct srd_address responder = node_address(1);
    const struct srd_sge sge = {0, SIZE, link.nodes[0]->key};
    struct srd_send_wr wr = {
        .opcode = SRD_OP_WRITE, &sge, 1, .dest_qp = 1, .rkey = node_share_memory(link.nodes[1])};

    node_add_qp(link.nodes[1], NULL);
    node_add_peer(link.nodes[1], 0);
    if ((is_stateless ? srd_ah_create_stateless : srd_ah_create)(link.nodes[0]->pd, &responder,
                                                                 &wr.ah))
        sample_fail("cannot create an AH");
    double median = median_time(&link, node_add_qp(link.nodes[0], NULL), wr, depth);

    for (size_t i = 0; i < 2; i++) {
        g_queue_clear_full(&link.queues[i], g_free);
        node_free(link.nodes[i]);
    }
    return median;
}

void measure_lease_latency(uint64_t seed)
{
    for (unsigned depth = 1; depth <= DEEP; depth *= DEEP)
        sample_print(measure(true, depth, seed) - measure(false, depth, seed), "round trips",
                     NO_TARGET, "stateless/lease-adds/%u-at-a-time", depth);
}
