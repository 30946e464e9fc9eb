#include "real_network.h"

#include "common/monotonic.h"
#include "common/process.h"
#include "common/text.h"
#include "external.h"
#include "loopback.h"
#include "raw_sockets.h"
#include "router.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* About a scheduler's time slice. A guest's one processor does everything slowly. */
#define LEAST_SLACK (4 * MILLISECOND)
#define LEAST_SLACK_IN_A_GUEST (16 * MILLISECOND)
#define MOST_SLACK (64 * MILLISECOND)

enum {
    SLEEPS = 50,
};

struct real_network *real_network_open(const struct real_network_options *options, GError **error)
{
    struct real_network *network = g_new0(struct real_network, 1);

    network->options = *options;
    if (options->is_netem) {
        network->queues = queues_new();
        network->router = router_open(options->extra != NULL, error);
    } else if (options->cable.interface) {
        network->cable = cable_open(&options->cable, error);
    } else {
        return network;
    }
    if (!network->router && !network->cable)
        real_network_close(g_steal_pointer(&network));
    return network;
}

static void close_medium(struct medium *medium)
{
    medium->close(medium);
}

void real_network_close(struct real_network *network)
{
    if (!network)
        return;
    g_clear_pointer(&network->loopback, close_medium);
    g_clear_pointer(&network->cable, close_medium);
    g_clear_pointer(&network->queues, queues_free);
    g_clear_pointer(&network->router, router_close);
    g_free(network);
}

bool real_network_enter(struct real_network *network, unsigned host, GError **error)
{
    return !network->router || router_enter(network->router, host, error);
}

void real_network_leave(const struct real_network *network)
{
    if (network->router)
        router_leave(network->router);
}

static bool lay_out_cable(struct real_network *network, const struct layout *layout, GError **error)
{
    const struct real_network_options *options = &network->options;
    struct medium *cable = network->cable;
    unsigned spare = options->addresses ? options->addresses->len : 0;
    bool is_shared = layout->shares_a_card && layout->has_network;

    if (address_is_ipv4(&layout->addresses[0]) != address_is_ipv4(&options->iut_address))
        return fail_as(error, ERROR_UNSUPPORTED, "it needs another IP version than --iut-address");
    if (layout->mtu > cable_mtu(cable))
        return fail_as(error, ERROR_UNSUPPORTED,
                       "it needs an MTU of %" PRIu64 ", and %s has %" PRIu64, layout->mtu,
                       options->cable.interface, cable_mtu(cable));
    if (is_shared && layout->hosts > 2)
        return fail_as(error, ERROR_UNSUPPORTED, "one card can play only two hosts");
    cable->layout = *layout;
    for (unsigned i = 0; i < layout->hosts; i++) {
        unsigned number = address_host_number(&layout->addresses[i]) + is_shared;

        if (number > spare)
            return fail_as(error, ERROR_UNSUPPORTED, "it needs more than %u of --address", spare);
        cable->as_peer[i] = number == 0
                                ? options->iut_address
                                : *AT(options->addresses, struct srdlab_address, number - 1);
        cable->as_peer[i].port = layout->addresses[i].port;
        cable->own[i] = is_shared ? options->iut_address : cable->as_peer[i];
        cable->own[i].port = layout->addresses[i].port;
    }
    /* A card looks its peer up while the runner waits for 'connect_qp', and so cannot answer. */
    if (layout->shares_a_card)
        cable_announce(cable);
    return true;
}

static bool lay_out_netem(struct real_network *network, const struct layout *layout, GError **error)
{
    queues_begin(network->queues, layout, network->options.extra);
    return router_lay_out(network->router, layout, error) &&
           queues_set_mtu(network->queues, ROUTER_MTU, error) &&
           queues_commit(network->queues, error) &&
           queues_finish(network->queues, NULL, NULL, error);
}

static struct medium *choose_medium(const struct real_network *network, const struct layout *layout,
                                    unsigned host)
{
    if (network->router)
        return router_tap(network->router, host);
    if (network->cable && (host == 0 || layout->shares_a_card))
        return network->cable;
    return network->loopback;
}

bool real_network_lay_out(struct real_network *network, const struct layout *layout, GError **error)
{
    struct medium_packet stale;

    g_clear_pointer(&network->loopback, close_medium);
    network->media_count = 0;
    if ((network->router && !lay_out_netem(network, layout, error)) ||
        (network->cable && !lay_out_cable(network, layout, error)))
        return false;
    if (!network->router && (!network->cable || (layout->has_network && !layout->shares_a_card))) {
        network->loopback =
            network->options.is_external ? external_open(layout) : loopback_open(layout, error);
        if (!network->loopback)
            return false;
    }
    for (unsigned i = 0; i < (layout->has_network ? layout->hosts : 1); i++) {
        struct medium *medium = network->of_host[i] = choose_medium(network, layout, i);

        if (i == 0 || medium != network->of_host[i - 1])
            network->media[network->media_count++] = medium;
        while (medium_receive(medium, &stale))
            continue;
    }
    return true;
}

bool real_network_check_protocols(const struct real_network *network, GError **error)
{
    if (!network->loopback || network->options.is_external)
        return true;
    unsigned protocol = raw_sockets_find(network->loopback->own, network->loopback->layout.hosts);

    return protocol == 0 || real_network_refuse_protocol(protocol, error);
}

bool real_network_refuse_protocol(unsigned protocol, GError **error)
{
    return fail(error,
                "the IUT uses IP protocol %u, and srdlab relays only UDP in real time; "
                "use --fabric sim or netem",
                protocol);
}

uint64_t real_network_drops(const struct real_network *network)
{
    uint64_t drops = network->router ? router_socket_drops(network->router) : 0;

    for (unsigned i = 0; i < network->media_count; i++)
        drops += network->media[i]->count_drops(network->media[i]);
    return drops;
}

/* Doubles the slack until nine in ten short sleeps overshoot by no more than half of it. */
uint64_t real_network_measure_slack(bool is_guest)
{
    uint64_t slack = is_guest ? LEAST_SLACK_IN_A_GUEST : LEAST_SLACK;
    uint64_t overshoots[SLEEPS];
    unsigned late;

    for (unsigned i = 0; i < SLEEPS; i++) {
        uint64_t due = monotonic_now() + 200 * MICROSECOND;

        monotonic_wait(NULL, 0, due);
        overshoots[i] = time_since(due, monotonic_now());
    }
    do {
        late = 0;
        for (unsigned i = 0; i < SLEEPS; i++)
            late += overshoots[i] > slack / 2;
    } while (late > SLEEPS / 10 && (slack *= 2) < MOST_SLACK);
    return slack;
}

static bool try_netem(GError **error)
{
    struct layout layout = {
        2, {address_of_host(0, false), address_of_host(1, false)}, true, 1, .mtu = USUAL_MTU};
    struct real_network *network =
        real_network_open(&(struct real_network_options){.is_netem = true}, error);
    bool works = network && real_network_enter(network, 1, error);

    if (works)
        real_network_leave(network);
    works = works && real_network_lay_out(network, &layout, error);
    real_network_close(network);
    return works;
}

static int report_netem(void *pipe_end)
{
    GError *cause = NULL;

    return try_netem(&cause) ? 0 : dprintf(*(int *)pipe_end, "%s", cause->message) != 0;
}

/* The attempt runs in a child process, because it leaves its namespaces for good. */
bool real_network_has_netem(GError **error)
{
    char reason[BUFSIZ] = "";
    int ends[2];

    if (pipe(ends) != 0)
        return fail(error, "cannot make a pipe");
    pid_t child = process_fork(report_netem, &ends[1], 0);

    close(ends[1]);
    ssize_t size = read(ends[0], reason, sizeof reason - 1);

    close(ends[0]);
    return (child > 0 && process_wait(child) == 0) ||
           fail(error, "%s", size > 0 ? reason : "the attempt broke off");
}
