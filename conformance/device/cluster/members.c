/* Starts, resets and stops each device of a cluster. */
#include "device/server/control_socket.h"
#include "internal.h"

#include <glib/gstdio.h>
#include <srd/udp.h>
#include <string.h>
#include <unistd.h>

enum {
    /* rto_min is rto_max over this. In real time, less would mostly measure the scheduler. */
    RTO_MIN_DIVISOR = 10,
};

static struct srd_config config_for(const struct cluster_config *options,
                                    const struct srdlab_address *address)
{
    const struct srdlab_timers *timers = &options->timers;
    struct srd_config config;

    srd_udp_config_init(&config);
    memcpy(config.address.ip, address->ip, sizeof config.address.ip);
    config.address.port = address->port;
    config.mtu = (uint32_t)options->mtu;
    config.burst = 1; /* like hardware, it changes path with every packet */
    config.extensions = (uint32_t)options->extensions;
    config.deadline = timers->deadline;
    config.idle = timers->idle;
    config.rto_min = timers->rto_max / RTO_MIN_DIVISOR;
    config.rto_max = timers->rto_max;
    config.ack_delay = timers->ack_delay;
    config.rnr_min = timers->rnr_min;
    config.rnr_max = timers->rnr_max;
    return config;
}

const char *cluster_timer_problem(const struct cluster_config *options)
{
    const struct srdlab_address any = address_of_host(0, false);
    const struct srd_config config = config_for(options, &any);

    return srd_config_problem(&config);
}

static struct srd_config config_of(const struct member *member)
{
    return config_for(&member->cluster->options,
                      &member->cluster->network->addresses[member->index]);
}

static bool start_engine(struct member *member, GError **error)
{
    struct cluster_network *network = member->cluster->network;
    const struct srd_config config = config_of(member);

    member->engine = network->start_engine(network, member->index, &config, error);
    return member->engine != NULL;
}

static void stop_engine(struct member *member)
{
    if (member->engine)
        member->cluster->network->stop_engine(member->cluster->network, member->index);
    member->engine = NULL;
}

static void send_packets(void *context)
{
    const struct member *member = context;

    member->cluster->network->send(member->cluster->network, member->index);
}

static bool start_device(struct member *member, GError **error)
{
    const struct device_options options = {config_of(member), member->listener, -1, send_packets,
                                           member};

    member->device = device_open(&options, member->engine);
    if (!member->device)
        return fail(error, "cannot start a device: %s", g_strerror(errno));
    loop_watch(member->cluster, device_descriptor(member->device), WATCH_DEVICE, member->index);
    return true;
}

static bool start_card(struct member *member, GError **error)
{
    struct cluster *cluster = member->cluster;
    const struct srd_config engine = config_of(member);
    const struct efa_card_config config = {
        member->index, engine.address, engine.mtu, device_traps(member->device),
        send_packets,  member,
    };

    member->card = efa_card_new(cluster->driver, &config, member->engine);
    member->node = efa_node_open(member->card, cluster->options.folder, error);
    if (member->node)
        loop_watch(cluster, efa_node_descriptor(member->node), WATCH_NODE, member->index);
    return member->node != NULL;
}

bool member_start(struct cluster *cluster, unsigned index, GError **error)
{
    const char *folder = cluster->options.folder;
    struct member *member = &cluster->members[index];
    char *path = g_strdup_printf("%s%s/%u", *folder == '@' ? "./" : "", folder, index);

    *member = (struct member){cluster, index, path, control_socket_listen(path), .catches = -1};
    if (member->listener < 0)
        return fail(error, "%s: %s", path, g_strerror(errno));
    return start_engine(member, error) && start_device(member, error) &&
           (!cluster->driver || start_card(member, error));
}

/* EFA's programs stay connected, so that they can destroy their objects. */
static void power_off(struct member *member)
{
    if (member->card && member->engine)
        efa_card_lose_engine(member->card);
    g_clear_pointer(&member->device, device_close);
    stop_engine(member);
    if (member->catches >= 0)
        close(member->catches);
    if (member->listener >= 0) {
        close(member->listener);
        g_unlink(member->path);
    }
    member->catches = member->listener = -1;
}

void member_stop(struct member *member)
{
    if (!member->path)
        return;
    power_off(member);
    g_clear_pointer(&member->node, efa_node_close);
    g_clear_pointer(&member->card, efa_card_free);
    g_clear_pointer(&member->path, g_free);
}

void member_kill(struct member *member)
{
    member->last_counters = *member_counters(member);
    power_off(member);
    if (member->node)
        efa_node_refresh(member->node);
}

static void reset(struct member *member)
{
    if (member->card)
        efa_card_lose_engine(member->card);
    device_reset(member->device);
    stop_engine(member);
    if (!start_engine(member, NULL)) {
        member_kill(member);
        return;
    }
    device_set_engine(member->device, member->engine);
    if (member->card)
        efa_card_set_engine(member->card, member->engine);
}

void member_serve(struct member *member)
{
    if (!member->device)
        return;
    member->cluster->was_used = true;
    device_serve(member->device);
    if (device_wants_reset(member->device))
        reset(member);
}

const struct srd_counters *member_counters(const struct member *member)
{
    return member->engine ? srd_device_counters(member->engine) : &member->last_counters;
}
