#include "simulation.h"

#include <string.h>

enum {
    POSTED = 1024, /* WRs of each kind that a flow keeps ready */
    FIRST_PORT = 49152,
    BELOW_SRD = 14 + 20 + 8,
};

struct host {
    struct node *node;
    uint64_t link_free_at;
    uint64_t wake_at;
};

static unsigned host_count(const struct cluster *cluster)
{
    return cluster->options.senders + cluster->options.receivers;
}

static struct srdlab_address lab_address(struct srd_address address)
{
    struct srdlab_address same = {.port = address.port};

    memcpy(same.ip, address.ip, sizeof same.ip);
    return same;
}

static void post_sends(const struct cluster *cluster, struct flow *flow)
{
    for (; flow->unposted > 0 && flow->pending < POSTED; flow->pending++) {
        uint32_t size = (uint32_t)MIN(flow->unposted, SRD_MAX_SEND);

        node_send(cluster->hosts[flow->sender].node, flow->sending, flow->ah,
                  srd_qp_number(flow->receiving), size);
        flow->unposted -= size;
    }
}

static void take_completions(struct cluster *cluster, struct node *node)
{
    struct srd_completion completion;

    while (srd_cq_poll(node->cq, &completion, 1)) {
        struct flow *flow = completion.qp_context;

        cluster->failed_wrs += completion.status != SRD_SUCCESS;
        if (completion.opcode == SRD_OP_RECV) {
            flow->delivered += completion.length + CLUSTER_HEADERS;
            node_receive(node, flow->receiving);
            continue;
        }
        flow->pending--;
        flow->completed_at = cluster->now;
        post_sends(cluster, flow);
    }
}

static void put_on_the_link(struct cluster *cluster, unsigned number,
                            const struct srd_datagram *datagram)
{
    g_autoptr(GBytes) data = g_bytes_new(datagram->bytes, datagram->size);
    const struct srdlab_address to = lab_address(datagram->to);
    uint16_t port = (uint16_t)(FIRST_PORT + (cluster->options.is_one_path ? 0 : datagram->path));
    uint64_t bits = (datagram->size + BELOW_SRD) * 8;

    cluster->hosts[number].link_free_at =
        cluster->now + (bits * SECOND + CLUSTER_RATE - 1) / CLUSTER_RATE;
    fabric_send(cluster->fabric, cluster->hosts[number].link_free_at, number, port, &to, data);
}

static timed_event_fn on_wake;

static void attend(struct cluster *cluster, unsigned number)
{
    static struct srd_datagram datagram;
    struct host *host = &cluster->hosts[number];
    struct srd_device *device = host->node->device;

    take_completions(cluster, host->node);
    if (host->link_free_at <= cluster->now && srd_device_output(device, cluster->now, &datagram))
        put_on_the_link(cluster, number, &datagram);
    take_completions(cluster, host->node);
    uint64_t next =
        host->link_free_at > cluster->now ? host->link_free_at : srd_device_deadline(device);

    if (next < host->wake_at) {
        host->wake_at = next;
        event_queue_add(cluster->events,
                        (struct timed_event){next, on_wake, host, .detail = number});
    }
}

static void on_wake(void *owner, void *subject, uint64_t number)
{
    struct cluster *cluster = owner;
    struct host *host = subject;

    if (host->wake_at != cluster->now)
        return;
    host->wake_at = NEVER;
    attend(cluster, (unsigned)number);
}

static void deliver(void *context, unsigned number, const struct srdlab_address *from,
                    uint16_t port, GBytes *data)
{
    struct cluster *cluster = context;

    (void)port;
    srd_device_input(cluster->hosts[number].node->device, cluster->now, from->ip,
                     g_bytes_get_data(data, NULL), g_bytes_get_size(data));
    attend(cluster, number);
}

struct netem cluster_port(void)
{
    return (struct netem){.limit = CLUSTER_BUFFER / CLUSTER_FRAME, .rate = CLUSTER_RATE, .gap = 1};
}

struct netem cluster_cable(const struct cluster *cluster)
{
    return (struct netem){.limit = UINT32_MAX, .delay = cluster->options.rtt / 2, .gap = 1};
}

struct cluster *cluster_new(struct cluster_options options)
{
    struct cluster *cluster = g_new0(struct cluster, 1);

    cluster->options = options;
    g_autofree struct srdlab_address *addresses = g_new(struct srdlab_address, host_count(cluster));
    const struct netem port = cluster_port();
    const struct netem cable = cluster_cable(cluster);

    cluster->hosts = g_new(struct host, host_count(cluster));
    for (unsigned i = 0; i < host_count(cluster); i++) {
        cluster->hosts[i] = (struct host){node_new(i, options.seed), 0, NEVER};
        addresses[i] = lab_address(node_address(i));
    }
    cluster->flows = g_ptr_array_new_with_free_func(g_free);
    cluster->events = event_queue_new(cluster);
    cluster->fabric = fabric_new(&(struct fabric_options){cluster->events, options.seed,
                                                          options.spines, host_count(cluster),
                                                          addresses, deliver, cluster, false});
    cluster_set(cluster, FABRIC_UPLINK, FABRIC_EVERY, &cable);
    cluster_set(cluster, FABRIC_PATHS, FABRIC_EVERY, &port);
    cluster_set(cluster, FABRIC_DOWNLINK, FABRIC_EVERY, &port);
    return cluster;
}

void cluster_free(struct cluster *cluster)
{
    event_queue_free(cluster->events);
    fabric_free(cluster->fabric);
    for (unsigned i = 0; i < host_count(cluster); i++)
        node_free(cluster->hosts[i].node);
    g_ptr_array_unref(cluster->flows);
    g_free(cluster->hosts);
    g_free(cluster);
}

void cluster_set(struct cluster *cluster, enum fabric_part part, int index,
                 const struct netem *netem)
{
    fabric_set_netem(cluster->fabric, (struct fabric_location){part, FABRIC_EVERY, index}, netem);
}

struct flow *cluster_add_flow(struct cluster *cluster, unsigned sender, unsigned receiver)
{
    struct flow *flow = g_new0(struct flow, 1);
    struct node *from = cluster->hosts[sender].node;
    struct node *to = cluster->hosts[cluster->options.senders + receiver].node;

    flow->sender = sender;
    flow->sending = node_add_qp(from, flow);
    flow->receiving = node_add_qp(to, flow);
    flow->ah = node_add_peer(from, cluster->options.senders + receiver);
    for (unsigned i = 0; i < POSTED; i++)
        node_receive(to, flow->receiving);
    g_ptr_array_add(cluster->flows, flow);
    return flow;
}

void cluster_start(struct cluster *cluster, struct flow *flow, uint64_t bytes)
{
    flow->unposted = bytes;
    post_sends(cluster, flow);
    attend(cluster, flow->sender);
}

static void step(struct cluster *cluster)
{
    cluster->now = MAX(cluster->now, event_queue_next(cluster->events));
    event_queue_run_next(cluster->events);
}

void cluster_run_for(struct cluster *cluster, uint64_t time)
{
    uint64_t end = cluster->now + time;

    while (event_queue_next(cluster->events) <= end)
        step(cluster);
    cluster->now = end;
}

void cluster_finish(struct cluster *cluster)
{
    for (guint i = 0; i < cluster->flows->len; i++) {
        while (cluster_flow(cluster, i)->pending > 0)
            step(cluster);
    }
}

uint64_t cluster_delivered(const struct cluster *cluster)
{
    uint64_t sum = 0;

    for (guint i = 0; i < cluster->flows->len; i++)
        sum += cluster_flow(cluster, i)->delivered;
    return sum;
}

double cluster_resent_percent(const struct cluster *cluster)
{
    uint64_t sent = 0;
    uint64_t resent = 0;

    for (unsigned i = 0; i < cluster->options.senders; i++) {
        const struct srd_counters *counters = srd_device_counters(cluster->hosts[i].node->device);

        sent += counters->tx_pkts;
        resent += counters->retrans_pkts;
    }
    return 100.0 * (double)resent / (double)sent;
}
