#include "simulate.h"

#include "link.h"
#include "reno.h"

#include "bench/node/node.h"
#include "common/event_queue.h"

#include <math.h>
#include <string.h>

enum {
    TURNS_TO_SETTLE = 400,
    TURNS_TO_MEASURE = 200,
    SPARE_WRS = 4, /* A sender has this many more WRs than it has sent packets. */
    RECEIVE_WRS = 16,
    RECEIVER = 0, /* The senders' numbers follow. */
};

struct tally {
    uint64_t succeeded;
    uint64_t resent;
    uint64_t sent;
};

struct host {
    struct node *node;
    struct srd_qp *qp;
    uint32_t ah;
    unsigned outstanding; /* WRs that are posted and not complete. */
    unsigned owed;        /* WRs to post as soon as the QP has room. */
    uint64_t wakes_at;
    struct sweep_link uplink; /* Used if the first hop is not shared. */
    uint64_t succeeded;       /* The bytes of those messages' frames. */
    struct tally before;      /* When the measurement began. */
};

struct packet {
    unsigned from;
    unsigned to;
    size_t size;
    uint8_t bytes[];
};

struct simulation {
    const struct sweep_network *network;
    struct event_queue *events;
    uint64_t now;
    struct host *hosts;
    unsigned first_shared_hop;
    struct sweep_link forward[SWEEP_MAX_HOPS];
    struct sweep_link backward[SWEEP_MAX_HOPS];
    struct prng prng;
    uint64_t failed_wrs;
    struct reno reno;
    uint64_t reno_delivered;
    struct srd_datagram datagram;
};

static void serve(struct simulation *sim, struct host *host);

static void schedule(struct simulation *sim, double time, timed_event_fn *run, void *subject,
                     uint64_t detail)
{
    event_queue_add(sim->events, (struct timed_event){(uint64_t)ceil(time), run, subject, detail,
                                                      .free_subject = subject ? g_free : NULL});
}

/* The links */

static uint32_t frame_of(uint32_t message)
{
    return message + SWEEP_SRD_HEADERS + SWEEP_OVERHEAD;
}

static double one_way_delay(const struct simulation *sim)
{
    const struct sweep_network *network = sim->network;

    return (double)(sim->now < network->change_at ? network->first_delay : network->last_delay) / 2;
}

static bool cross(struct sweep_link *links, unsigned from_hop, unsigned hops, size_t size,
                  double *time)
{
    for (unsigned hop = from_hop; hop < hops; hop++) {
        if (!sweep_link_cross(&links[hop], size + SWEEP_OVERHEAD, time))
            return false;
    }
    return true;
}

static void on_arrival(void *owner, void *subject, uint64_t detail)
{
    struct simulation *sim = owner;
    const struct packet *packet = subject;
    struct host *host = &sim->hosts[packet->to];

    (void)detail;
    srd_device_input(host->node->device, sim->now, node_address(packet->from).ip, packet->bytes,
                     packet->size);
    serve(sim, host);
}

/* Takes the packet. Replies share all their links, since they come from one host. */
static void cross_shared_links(struct simulation *sim, struct packet *packet)
{
    bool is_reply = packet->from == RECEIVER;
    double time = (double)sim->now;

    if (cross(is_reply ? sim->backward : sim->forward, is_reply ? 0 : sim->first_shared_hop,
              sim->network->hops, packet->size, &time))
        schedule(sim, time + one_way_delay(sim), on_arrival, packet, 0);
    else
        g_free(packet);
}

static void on_first_hop_crossed(void *owner, void *subject, uint64_t detail)
{
    const struct packet *packet = subject;

    (void)detail;
    cross_shared_links(owner, g_memdup2(packet, sizeof *packet + packet->size));
}

static void transmit(struct simulation *sim, struct host *host, const struct srd_datagram *datagram)
{
    struct packet *packet = g_malloc(sizeof *packet + datagram->size);
    double time = (double)sim->now;

    packet->from = (unsigned)(host - sim->hosts);
    packet->to = datagram->to.ip[14] * 256U + datagram->to.ip[15];
    packet->size = datagram->size;
    memcpy(packet->bytes, datagram->bytes, datagram->size);
    if (packet->from == RECEIVER || sim->first_shared_hop == 0)
        cross_shared_links(sim, packet);
    else if (cross(&host->uplink, 0, 1, packet->size, &time))
        schedule(sim, time, on_first_hop_crossed, packet, 0);
    else
        g_free(packet);
}

/* The hosts */

static void reap(struct simulation *sim, struct host *host)
{
    struct srd_completion completion;

    while (srd_cq_poll(host->node->cq, &completion, 1) == 1) {
        if (completion.opcode != SRD_OP_SEND) {
            node_receive(host->node, host->qp);
            continue;
        }
        host->outstanding--;
        if (completion.status == SRD_SUCCESS)
            host->succeeded += frame_of(completion.length);
        sim->failed_wrs += completion.status != SRD_SUCCESS;
    }
}

static uint32_t next_size(struct simulation *sim)
{
    const struct sweep_network *network = sim->network;
    uint64_t sizes = 2 * (uint64_t)network->spread + 1;

    return network->message - network->spread + (uint32_t)(prng_next(&sim->prng) % sizes);
}

static void post(struct simulation *sim, struct host *host)
{
    for (; host->owed > 0 && host->outstanding < SRD_MAX_SEND_DEPTH; host->owed--) {
        node_send(host->node, host->qp, host->ah, 1, next_size(sim));
        host->outstanding++;
    }
}

static void on_timer(void *owner, void *subject, uint64_t number)
{
    struct simulation *sim = owner;
    struct host *host = &sim->hosts[number];

    (void)subject;
    if (host->wakes_at != sim->now) /* An earlier timer has replaced this one. */
        return;
    host->wakes_at = NEVER;
    serve(sim, host);
}

static void wake_by(struct simulation *sim, struct host *host, uint64_t time)
{
    if (time >= host->wakes_at)
        return;
    host->wakes_at = MAX(time, sim->now);
    schedule(sim, (double)host->wakes_at, on_timer, NULL, (uint64_t)(host - sim->hosts));
}

static void serve(struct simulation *sim, struct host *host)
{
    for (;;) {
        reap(sim, host);
        post(sim, host);
        if (!srd_device_output(host->node->device, sim->now, &sim->datagram))
            break;
        transmit(sim, host, &sim->datagram);
        host->owed += host != &sim->hosts[RECEIVER];
    }
    wake_by(sim, host, srd_device_deadline(host->node->device));
}

/* The Reno flow. Its packets enter at the first shared hop, and its ACKs meet no queue. */

static void send_reno(struct simulation *sim);

static void on_reno_ack(void *owner, void *subject, uint64_t number)
{
    struct simulation *sim = owner;

    (void)subject;
    (void)number;
    sim->reno_delivered += frame_of(sim->network->message);
    reno_on_ack(&sim->reno);
    send_reno(sim);
}

static void on_reno_loss(void *owner, void *subject, uint64_t number)
{
    struct simulation *sim = owner;

    (void)subject;
    reno_on_loss(&sim->reno, number);
    send_reno(sim);
}

static void send_reno(struct simulation *sim)
{
    const struct sweep_network *network = sim->network;
    uint64_t number;

    while (reno_send(&sim->reno, &number)) {
        double time = (double)sim->now;
        bool arrives = cross(sim->forward, sim->first_shared_hop, network->hops,
                             network->message + SWEEP_SRD_HEADERS, &time);

        for (unsigned hop = sim->first_shared_hop; hop < network->hops; hop++)
            time = MAX(time, sim->forward[hop].idle_at);
        schedule(sim, time + 2 * one_way_delay(sim), arrives ? on_reno_ack : on_reno_loss, NULL,
                 number);
    }
}

/* A run */

static void add_host(struct simulation *sim, unsigned number, struct srd_config config)
{
    const struct sweep_network *network = sim->network;
    struct host *host = &sim->hosts[number];
    unsigned early = network->senders - network->joiners;

    host->node = node_new_with(number, network->seed, config);
    host->qp = node_add_qp(host->node, NULL);
    host->wakes_at = NEVER;
    sweep_link_init(&host->uplink, network->rates[0], network->queue);
    if (number == RECEIVER) {
        for (unsigned i = 0; i < RECEIVE_WRS; i++)
            node_receive(host->node, host->qp);
        return;
    }
    host->ah = node_add_peer(host->node, RECEIVER);
    host->owed = SPARE_WRS;
    wake_by(sim, host,
            number <= early ? 0
                            : network->change_at + (number - early - 1) * network->join_interval);
}

static struct simulation *simulation_new(const struct sweep_network *network,
                                         struct srd_config config)
{
    struct simulation *sim = g_new0(struct simulation, 1);

    sim->network = network;
    sim->events = event_queue_new(sim);
    sim->first_shared_hop = network->bottleneck > 0;
    sim->prng.state = network->seed;
    sim->reno = reno_new();
    for (unsigned hop = 0; hop < network->hops; hop++) {
        sweep_link_init(&sim->forward[hop], network->rates[hop], network->queue);
        sweep_link_init(&sim->backward[network->hops - 1 - hop], network->rates[hop],
                        network->queue);
    }
    config.mtu = network->mtu;
    sim->hosts = g_new0(struct host, network->senders + 1);
    for (unsigned number = 0; number <= network->senders; number++)
        add_host(sim, number, config);
    return sim;
}

static void simulation_free(struct simulation *sim)
{
    for (unsigned number = 0; number <= sim->network->senders; number++) {
        node_free(sim->hosts[number].node);
        sweep_link_clear(&sim->hosts[number].uplink);
    }
    for (unsigned hop = 0; hop < sim->network->hops; hop++) {
        sweep_link_clear(&sim->forward[hop]);
        sweep_link_clear(&sim->backward[hop]);
    }
    event_queue_free(sim->events);
    g_free(sim->hosts);
    g_free(sim);
}

static void run_until(struct simulation *sim, uint64_t end)
{
    while ((sim->now = event_queue_next(sim->events)) < end)
        event_queue_run_next(sim->events);
}

static struct tally tally_of(const struct host *host)
{
    const struct srd_counters *counters = srd_device_counters(host->node->device);

    return (struct tally){host->succeeded, counters->retrans_pkts, counters->tx_pkts};
}

static struct sweep_result result_of(const struct simulation *sim, uint64_t duration)
{
    const struct sweep_network *network = sim->network;
    double capacity = (double)duration / sweep_packet_time(network) * frame_of(network->message);
    double sum = 0;
    double sum_of_squares = 0;
    uint64_t resent = 0;
    uint64_t sent = 0;

    for (const struct host *host = sim->hosts + 1; host <= sim->hosts + network->senders; host++) {
        struct tally after = tally_of(host);
        double succeeded = (double)(after.succeeded - host->before.succeeded);

        sum += succeeded;
        sum_of_squares += succeeded * succeeded;
        resent += after.resent - host->before.resent;
        sent += after.sent - host->before.sent;
    }
    return (struct sweep_result){
        .failed_wrs = sim->failed_wrs,
        .used = sum / capacity,
        .resent = (double)resent / (double)MAX(sent, 1),
        .fairness = sum * sum / (network->senders * MAX(sum_of_squares, 1)),
        .used_by_reno = (double)sim->reno_delivered / capacity,
    };
}

struct sweep_result sweep_simulate(const struct sweep_network *network, struct srd_config config,
                                   bool beside_reno)
{
    struct simulation *sim = simulation_new(network, config);
    uint64_t start = sweep_last_change(network) + TURNS_TO_SETTLE * sweep_turn(network);
    uint64_t duration = TURNS_TO_MEASURE * sweep_turn(network);

    if (beside_reno)
        send_reno(sim);
    run_until(sim, start);
    for (unsigned number = 1; number <= network->senders; number++)
        sim->hosts[number].before = tally_of(&sim->hosts[number]);
    sim->reno_delivered = 0;
    run_until(sim, start + duration);
    struct sweep_result result = result_of(sim, duration);

    simulation_free(sim);
    return result;
}
