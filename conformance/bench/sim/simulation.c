#include "simulation.h"

#include <string.h>

enum {
    POSTED = 1024, /* WRs of each kind that a flow keeps ready */
    FIRST_PORT = 49152,
    LOWER_HEADERS = 14 + 20 + 8,
};

struct host {
    struct node *node;
    uint64_t link_free_at;
    uint64_t wake_at;
    bool is_sender;
};

uint64_t sim_transmission_time(uint64_t bytes)
{
    return bytes * 8 / (SIM_RATE / SECOND);
}

uint32_t sim_packets_in(uint64_t time, uint64_t frame)
{
    return (uint32_t)((time + sim_transmission_time(frame) - 1) / sim_transmission_time(frame));
}

static struct srdlab_address lab_address(struct srd_address address)
{
    struct srdlab_address same = {.port = address.port};

    memcpy(same.ip, address.ip, sizeof same.ip);
    return same;
}

static void post_sends(const struct sim *sim, struct flow *flow)
{
    for (; flow->unposted > 0 && flow->pending < POSTED; flow->pending++) {
        uint32_t size = (uint32_t)MIN(flow->unposted, sim->options.message_size);

        node_send(sim->hosts[flow->sender].node, flow->sending, flow->ah,
                  srd_qp_number(flow->receiving), size);
        flow->unposted -= size;
    }
}

static void take_completions(struct sim *sim, struct node *node)
{
    struct srd_completion completion;

    while (srd_cq_poll(node->cq, &completion, 1)) {
        struct flow *flow = completion.qp_context;

        sim->failed_wrs += completion.status != SRD_SUCCESS;
        if (completion.opcode == SRD_OP_RECV) {
            flow->delivered += completion.length + SIM_HEADERS;
            node_receive(node, flow->receiving);
            continue;
        }
        sim->completed_wrs++;
        flow->pending--;
        flow->completed_at = sim->now;
        post_sends(sim, flow);
    }
}

static void transmit(struct sim *sim, unsigned number, const struct srd_datagram *datagram)
{
    g_autoptr(GBytes) data = g_bytes_new(datagram->bytes, datagram->size);
    const struct srdlab_address to = lab_address(datagram->to);
    uint16_t port = (uint16_t)(FIRST_PORT + (sim->options.is_one_path ? 0 : datagram->path));
    const struct fabric_datagram sent = {number, port, to, data,
                                         .ecn = (enum ecn_codepoint)datagram->ecn};
    struct host *host = &sim->hosts[number];
    uint64_t bits = (datagram->size + LOWER_HEADERS) * 8;

    if (sim->switches) {
        fabric_send(sim->fabric, sim->now, &sent);
        host->link_free_at = switches_host_free_at(sim->switches, number);
    } else { /* The paths have no port for a host, so the time of sending is spent here. */
        host->link_free_at = sim->now + (bits * SECOND + SIM_RATE - 1) / SIM_RATE;
        fabric_send(sim->fabric, host->link_free_at, &sent);
    }
}

static timed_event_fn on_wake;

static void service_host(struct sim *sim, unsigned number)
{
    static struct srd_datagram datagram;
    struct host *host = &sim->hosts[number];
    struct srd_device *device = host->node->device;

    take_completions(sim, host->node);
    if (host->link_free_at <= sim->now && srd_device_output(device, sim->now, &datagram))
        transmit(sim, number, &datagram);
    take_completions(sim, host->node);
    uint64_t next =
        host->link_free_at > sim->now ? host->link_free_at : srd_device_deadline(device);

    if (next < host->wake_at) {
        host->wake_at = next;
        event_queue_add(sim->events, (struct timed_event){next, on_wake, host, .detail = number});
    }
}

static void on_wake(void *owner, void *subject, uint64_t number)
{
    struct sim *sim = owner;
    struct host *host = subject;

    if (host->wake_at != sim->now)
        return;
    host->wake_at = NEVER;
    service_host(sim, (unsigned)number);
}

static void deliver(void *context, const struct fabric_datagram *datagram)
{
    struct sim *sim = context;

    srd_device_input_ecn(sim->hosts[datagram->host].node->device, sim->now, datagram->peer.ip,
                         g_bytes_get_data(datagram->data, NULL), g_bytes_get_size(datagram->data),
                         (enum srd_ecn)datagram->ecn);
    service_host(sim, datagram->host);
}

struct sim *sim_new(struct sim_options options)
{
    struct sim *sim = g_new0(struct sim, 1);
    g_autofree struct srdlab_address *addresses = g_new(struct srdlab_address, options.hosts);

    sim->options = options;
    sim->hosts = g_new(struct host, options.hosts);
    for (unsigned i = 0; i < options.hosts; i++) {
        sim->hosts[i] =
            (struct host){node_new_with(i, options.seed, options.config), .wake_at = NEVER};
        addresses[i] = lab_address(node_address(i));
    }
    sim->flows = g_ptr_array_new_with_free_func(g_free);
    sim->events = event_queue_new(sim);
    sim->fabric =
        fabric_new(&(struct fabric_options){sim->events, options.seed, MAX(options.paths, 1),
                                            options.hosts, addresses, deliver, sim, false});
    if (options.topology)
        sim->switches = fabric_add_switches(sim->fabric, options.topology, &options.ports);
    return sim;
}

void sim_free(struct sim *sim)
{
    event_queue_free(sim->events);
    fabric_free(sim->fabric);
    for (unsigned i = 0; i < sim->options.hosts; i++)
        node_free(sim->hosts[i].node);
    g_ptr_array_unref(sim->flows);
    g_free(sim->hosts);
    g_free(sim);
}

struct flow *sim_add_flow(struct sim *sim, unsigned sender, unsigned receiver)
{
    struct flow *flow = g_new0(struct flow, 1);
    struct node *from = sim->hosts[sender].node;
    struct node *to = sim->hosts[receiver].node;

    sim->hosts[sender].is_sender = true;
    flow->sender = sender;
    flow->sending = node_add_qp(from, flow);
    flow->receiving = node_add_qp(to, flow);
    flow->ah = node_add_peer(from, receiver);
    for (unsigned i = 0; i < POSTED; i++)
        node_receive(to, flow->receiving);
    g_ptr_array_add(sim->flows, flow);
    return flow;
}

void sim_start(struct sim *sim, struct flow *flow, uint64_t bytes)
{
    flow->unposted = bytes;
    post_sends(sim, flow);
    service_host(sim, flow->sender);
}

static void step(struct sim *sim)
{
    sim->now = MAX(sim->now, event_queue_next(sim->events));
    event_queue_run_next(sim->events);
}

void sim_run_for(struct sim *sim, uint64_t time)
{
    uint64_t end = sim->now + time;

    while (event_queue_next(sim->events) <= end)
        step(sim);
    sim->now = end;
}

void sim_finish(struct sim *sim)
{
    for (guint i = 0; i < sim->flows->len; i++) {
        while (sim_flow(sim, i)->pending > 0)
            step(sim);
    }
}

uint64_t sim_delivered(const struct sim *sim)
{
    uint64_t sum = 0;

    for (guint i = 0; i < sim->flows->len; i++)
        sum += sim_flow(sim, i)->delivered;
    return sum;
}

uint64_t sim_resent(const struct sim *sim)
{
    uint64_t resent = 0;

    for (unsigned i = 0; i < sim->options.hosts; i++)
        resent += srd_device_counters(sim->hosts[i].node->device)->retrans_pkts;
    return resent;
}

double sim_resent_percent(const struct sim *sim)
{
    uint64_t sent = 0;

    for (unsigned i = 0; i < sim->options.hosts; i++) {
        if (sim->hosts[i].is_sender)
            sent += srd_device_counters(sim->hosts[i].node->device)->tx_pkts;
    }
    return 100.0 * (double)sim_resent(sim) / (double)sent;
}
