#include "common/monotonic.h"
#include "common/program.h"
#include "internal.h"

#include <glib/gstdio.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEPT_MEMORY = 64 << 20,
};

/* So that a receive WR which was posted before a packet was sent is there for it. */
static void before_input(void *cluster, unsigned host)
{
    struct member *member = &((struct cluster *)cluster)->members[host];

    device_post_wrs(member->device);
    if (member->card)
        efa_card_post_receives(member->card);
}

static void on_packet(void *context, const struct timed_datagram *packet)
{
    struct cluster *cluster = context;
    struct timed_datagram dated = *packet;

    cluster->packets++;
    dated.time += cluster->epoch_offset;
    if (cluster->options.capture)
        capture_add(cluster->options.capture, &dated);
}

static bool start_network(struct cluster *cluster, GError **error)
{
    const struct fabric_location paths = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    const struct network_hooks hooks = {cluster, before_input, on_packet};
    const struct cluster_config *options = &cluster->options;
    struct cluster_network *network = options->is_on_netem
                                          ? kernel_network_open(options, &hooks, error)
                                          : model_network_open(options, &hooks, cluster->now);

    cluster->network = network;
    if (!network)
        return false;
    loop_watch(cluster, network->descriptor, WATCH_NETWORK, 0);
    return !options->netem || network->set_netem(network, paths, options->netem, error);
}

static bool start(struct cluster *cluster, GError **error)
{
    const struct cluster_config *options = &cluster->options;
    /* The control socket goes first: its answers reach only the namespace in which it was made. */
    bool has_started = control_open(cluster, error) && start_network(cluster, error);

    if (options->efa) {
        cluster->driver = efa_driver_new(options->efa);
        loop_watch(cluster, efa_driver_descriptor(cluster->driver), WATCH_UNMAPS, 0);
    }
    for (unsigned i = 0; has_started && i < options->devices; i++)
        has_started = member_start(cluster, i, error);
    for (char *const *fault = options->faults; has_started && fault && *fault; fault++)
        has_started = faults_add(cluster, *fault, error);
    return has_started;
}

struct cluster *cluster_open(const struct cluster_config *options, GError **error)
{
    struct cluster *cluster = g_new0(struct cluster, 1);

    program_allow_many_files();
    /* Or else each burst of packets would take its memory from the kernel anew. */
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    cluster->options = *options;
    cluster->control = -1;
    cluster->epoll = epoll_create1(EPOLL_CLOEXEC);
    cluster->events = event_queue_new(cluster);
    cluster->now = monotonic_now();
    cluster->epoch_offset = (uint64_t)g_get_real_time() * MICROSECOND - cluster->now;
    cluster->made_folder = g_mkdir(options->folder, S_IRWXU) == 0;
    if (!start(cluster, error))
        g_clear_pointer(&cluster, cluster_close);
    return cluster;
}

void cluster_close(struct cluster *cluster)
{
    for (unsigned i = 0; i < cluster->options.devices; i++)
        member_stop(&cluster->members[i]);
    for (unsigned i = 0; i < cluster->fault_count; i++)
        g_free(cluster->faults[i].text);
    event_queue_free(cluster->events);
    g_clear_pointer(&cluster->driver, efa_driver_free);
    if (cluster->network)
        cluster->network->close(cluster->network);
    close(cluster->epoll);
    control_close(cluster);
    if (cluster->made_folder)
        g_rmdir(cluster->options.folder);
    g_free(cluster);
}

struct srdlab_address cluster_address(const struct cluster *cluster, unsigned device)
{
    return cluster->network->addresses[device];
}
