#include "internal.h"

#include "network/real/loopback.h"

#include <glib/gstdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PACKETS_AT_A_TIME = 64,
    /* The bits that monotonic_wait returns, in the order of the descriptors in cluster_run. */
    HAS_TO_END = 1,
    HAS_COMMANDS = 2,
    HAS_CATCHES = 4,
};

static void on_arrival(void *context, const struct fabric_datagram *arrival)
{
    GBytes *data = arrival->data;

    medium_send(((struct cluster *)context)->medium, arrival->host, &arrival->peer, arrival->port,
                (struct srdlab_bytes){g_bytes_get_data(data, NULL), g_bytes_get_size(data)},
                arrival->ecn);
}

static bool start(struct cluster *cluster, GError **error)
{
    const struct fabric_location paths = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    const struct cluster_config *options = &cluster->options;
    struct layout layout = {options->devices, .has_network = true};

    /* All devices use one port, so that a peer needs to know only an IP address. */
    for (unsigned i = 0; i < layout.hosts; i++) {
        layout.addresses[i] = address_of_host(i, false);
        layout.addresses[i].port = SRD_DEFAULT_PORT;
    }
    cluster->fabric = fabric_new(
        &(struct fabric_options){cluster->events, options->seed, options->paths, layout.hosts,
                                 layout.addresses, on_arrival, cluster, false});
    if (options->netem)
        fabric_set_netem(cluster->fabric, paths, options->netem);
    fabric_set_trace(cluster->fabric, paths, options->trace);
    cluster->medium = loopback_open(&layout, error);
    bool has_started = cluster->medium != NULL;

    for (unsigned i = 0; has_started && i < layout.hosts; i++)
        has_started = member_start(cluster, i, error);
    for (char *const *fault = options->faults; has_started && fault && *fault; fault++)
        has_started = cluster_add_fault(cluster, *fault, error);
    return has_started &&
           (!options->pcap || (cluster->capture = capture_begin(options->pcap, error)));
}

struct cluster *cluster_open(const struct cluster_config *options, GError **error)
{
    struct cluster *cluster = g_new0(struct cluster, 1);

    cluster->options = *options;
    cluster->control = -1;
    cluster->catches = epoll_create1(EPOLL_CLOEXEC);
    cluster->events = event_queue_new(cluster);
    cluster->epoch_offset = (uint64_t)g_get_real_time() * MICROSECOND - monotonic_now();
    cluster->made_folder = g_mkdir(options->folder, S_IRWXU) == 0;
    if (control_open(cluster, error) && start(cluster, error))
        return cluster;
    cluster_close(cluster, NULL);
    return NULL;
}

bool cluster_close(struct cluster *cluster, GError **error)
{
    bool is_whole = !cluster->capture || capture_end(cluster->capture, error);

    for (unsigned i = 0; i < cluster->options.devices; i++)
        member_stop(&cluster->members[i]);
    for (unsigned i = 0; i < cluster->fault_count; i++)
        g_free(cluster->faults[i].text);
    event_queue_free(cluster->events);
    g_clear_pointer(&cluster->fabric, fabric_free);
    if (cluster->medium)
        cluster->medium->close(cluster->medium);
    close(cluster->catches);
    control_close(cluster);
    if (cluster->made_folder)
        g_rmdir(cluster->options.folder);
    g_free(cluster);
    return is_whole;
}

struct srdlab_address cluster_address(const struct cluster *cluster, unsigned device)
{
    return cluster->medium->as_peer[device];
}

static void forward(struct cluster *cluster, const struct medium_packet *packet)
{
    g_autoptr(GBytes) data = g_bytes_new(packet->data.data, packet->data.size);
    struct timed_datagram seen = {
        packet->time + cluster->epoch_offset, cluster->medium->as_peer[packet->host],
        medium_to_real(cluster->medium, packet->to), packet->data, .ecn = packet->ecn};

    seen.from.port = packet->from.port;
    if (cluster->capture)
        capture_add(cluster->capture, &seen);
    cluster->packets++;
    fabric_send(cluster->fabric, packet->time,
                &(struct fabric_datagram){packet->host, packet->from.port, packet->to, data,
                                          .ecn = packet->ecn});
}

void cluster_run(struct cluster *cluster, int until)
{
    const int descriptors[] = {until, cluster->control, cluster->catches,
                               cluster->medium->descriptor};

    for (uint64_t ready = 0; !(ready & HAS_TO_END);) {
        struct medium_packet packet;

        ready = monotonic_wait(descriptors, G_N_ELEMENTS(descriptors),
                               event_queue_next(cluster->events));
        if (ready & HAS_COMMANDS)
            control_serve_one(cluster);
        if (ready & HAS_CATCHES)
            faults_handle_catches(cluster);
        for (int i = 0; i < PACKETS_AT_A_TIME && medium_receive(cluster->medium, &packet); i++)
            forward(cluster, &packet);
        for (uint64_t now = monotonic_now(); event_queue_next(cluster->events) <= now;)
            event_queue_run_next(cluster->events);
    }
}
