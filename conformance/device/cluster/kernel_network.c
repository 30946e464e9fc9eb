/* The kernel's netem under a cluster. Each engine has UDP sockets in a network namespace of its
 * own, behind the same router as in a run of the suite. */
#include "common/monotonic.h"
#include "device/server/memory.h"
#include "network.h"
#include "network/real/real_network.h"

#include <srd/udp.h>
#include <sys/epoll.h>
#include <unistd.h>

struct host {
    struct kernel_network *network;
    unsigned index;
    struct srd_udp *udp; /* or NULL */
};

struct kernel_network {
    struct cluster_network base;
    struct network_hooks hooks;
    struct real_network *real;
    unsigned host_count;
    struct host hosts[MEDIUM_MAX_HOSTS];
    /* The engines run on the monotonic clock, which is this far ahead of the cluster's. */
    uint64_t offset;
    struct fabric_counts counts;
};

static struct kernel_network *kernel_of(struct cluster_network *network)
{
    return (struct kernel_network *)network;
}

static void watch(const struct kernel_network *self, int operation, int descriptor)
{
    epoll_ctl(self->base.descriptor, operation, descriptor,
              &(struct epoll_event){.events = EPOLLIN});
}

static void before_input(void *context)
{
    const struct host *host = context;

    host->network->hooks.before_input(host->network->hooks.context, host->index);
}

static struct srd_device *start_engine(struct cluster_network *network, unsigned index,
                                       const struct srd_config *config, GError **error)
{
    struct kernel_network *self = kernel_of(network);
    struct host *host = &self->hosts[index];
    const struct srd_udp_host hooks = {host, memory_read, memory_write, before_input};

    if (!real_network_enter(self->real, index, error))
        return NULL;
    int problem = srd_udp_open_hosted(config, &hooks, &host->udp);

    real_network_leave(self->real);
    if (problem) {
        fail(error, "cannot start a device: %s", g_strerror(problem));
        return NULL;
    }
    watch(self, EPOLL_CTL_ADD, srd_udp_descriptor(host->udp));
    return srd_udp_device(host->udp);
}

static void stop_engine(struct cluster_network *network, unsigned index)
{
    struct host *host = &kernel_of(network)->hosts[index];

    watch(kernel_of(network), EPOLL_CTL_DEL, srd_udp_descriptor(host->udp));
    g_clear_pointer(&host->udp, srd_udp_close);
}

static void read_tap(struct kernel_network *self, unsigned host)
{
    struct medium_packet packet;

    while (medium_receive(self->real->of_host[host], &packet)) {
        if (!packet.is_arrival)
            self->hooks.on_packet(self->hooks.context,
                                  &(struct timed_datagram){packet.time, packet.from, packet.to,
                                                           packet.data, .ecn = packet.ecn});
    }
}

static void exchange_packets(struct cluster_network *network, unsigned index)
{
    struct kernel_network *self = kernel_of(network);

    if (self->hosts[index].udp)
        srd_udp_poll(self->hosts[index].udp, 0);
    read_tap(self, index);
}

static void run(struct cluster_network *network, uint64_t now)
{
    kernel_of(network)->offset = time_since(now, monotonic_now());
    for (unsigned i = 0; i < kernel_of(network)->host_count; i++)
        exchange_packets(network, i);
}

static uint64_t next_deadline(struct cluster_network *network)
{
    const struct kernel_network *self = kernel_of(network);
    uint64_t next = NEVER;

    for (unsigned i = 0; i < self->host_count; i++) {
        if (self->hosts[i].udp)
            next = MIN(next, srd_device_deadline(srd_udp_device(self->hosts[i].udp)));
    }
    return next == NEVER ? NEVER : time_since(self->offset, next);
}

/* Applies the changes to the queues, and reads their counters. */
static bool commit(struct kernel_network *self, GError **error)
{
    struct queue_counts sums = {0};

    return queues_commit(self->real->queues, error) &&
           queues_finish(self->real->queues, &self->counts, &sums, error);
}

static bool set_netem(struct cluster_network *network, struct fabric_location location,
                      const struct netem *netem, GError **error)
{
    queues_set(kernel_of(network)->real->queues, location, netem);
    return commit(kernel_of(network), error);
}

static bool set_cut(struct cluster_network *network, unsigned host, bool is_cut, GError **error)
{
    queues_cut(kernel_of(network)->real->queues, host, is_cut);
    return commit(kernel_of(network), error);
}

static bool heal(struct cluster_network *network, GError **error)
{
    queues_heal(kernel_of(network)->real->queues);
    return commit(kernel_of(network), error);
}

static const struct fabric_counts *counts(struct cluster_network *network)
{
    commit(kernel_of(network), NULL);
    return &kernel_of(network)->counts;
}

static void close_network(struct cluster_network *network)
{
    real_network_close(kernel_of(network)->real);
    close(network->descriptor);
    g_free(network);
}

static bool lay_out(struct kernel_network *self, const struct cluster_config *options,
                    GError **error)
{
    struct layout layout = {options->devices, .has_network = true, .paths = options->paths,
                            .mtu = options->mtu};

    for (unsigned i = 0; i < layout.hosts; i++) {
        layout.addresses[i] = address_of_host(i, false);
        layout.addresses[i].port = SRD_DEFAULT_PORT;
        self->base.addresses[i] = layout.addresses[i];
        self->hosts[i] = (struct host){self, i, NULL};
    }
    if (!real_network_enter(self->real, layout.hosts - 1, error))
        return false;
    real_network_leave(self->real);
    return real_network_lay_out(self->real, &layout, error);
}

struct cluster_network *kernel_network_open(const struct cluster_config *options,
                                            const struct network_hooks *hooks, GError **error)
{
    struct kernel_network *self = g_new0(struct kernel_network, 1);

    self->base = (struct cluster_network){
        .descriptor = epoll_create1(EPOLL_CLOEXEC),
        .start_engine = start_engine,
        .stop_engine = stop_engine,
        .send = exchange_packets,
        .run = run,
        .next = next_deadline,
        .set_netem = set_netem,
        .set_cut = set_cut,
        .heal = heal,
        .counts = counts,
        .close = close_network,
    };
    self->hooks = *hooks;
    self->host_count = options->devices;
    self->real = real_network_open(&(struct real_network_options){.is_netem = true}, error);
    if (self->real && lay_out(self, options, error))
        return &self->base;
    close_network(&self->base);
    return NULL;
}
