#include "wall/ground.h"

#include "base/text.h"
#include "wall/loopback.h"
#include "wall/unseen.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* About a scheduler's time slice. A guest's one processor does everything slowly. */
#define LEAST_SLACK (4 * MILLISECOND)
#define LEAST_SLACK_IN_A_GUEST (16 * MILLISECOND)
#define MOST_SLACK (64 * MILLISECOND)

enum {
    SLEEPS = 50,
};

struct ground *ground_open(const struct ground_options *options, GError **error)
{
    struct ground *ground = g_new0(struct ground, 1);

    ground->options = *options;
    if (options->is_netem) {
        ground->queues = queues_new();
        ground->router = router_open(options->extra != NULL, error);
    } else if (options->cable.interface) {
        ground->cable = cable_open(&options->cable, error);
    } else {
        return ground;
    }
    if (!ground->router && !ground->cable)
        ground_close(g_steal_pointer(&ground));
    return ground;
}

static void close_medium(struct medium *medium)
{
    medium->close(medium);
}

void ground_close(struct ground *ground)
{
    if (!ground)
        return;
    g_clear_pointer(&ground->loopback, close_medium);
    g_clear_pointer(&ground->cable, close_medium);
    g_clear_pointer(&ground->queues, queues_free);
    g_clear_pointer(&ground->router, router_close);
    g_free(ground);
}

bool ground_enter(struct ground *ground, unsigned host, GError **error)
{
    return !ground->router || router_enter(ground->router, host, error);
}

void ground_leave(const struct ground *ground)
{
    if (ground->router)
        router_leave(ground->router);
}

static bool lay_out_cable(struct ground *ground, const struct layout *layout, GError **error)
{
    const struct ground_options *options = &ground->options;
    struct medium *cable = ground->cable;
    unsigned spare = options->addresses ? options->addresses->len : 0;

    if (address_is_ipv4(&layout->addresses[0]) != address_is_ipv4(&options->iut_address))
        return fail_as(error, ERROR_UNSUPPORTED, "it needs another IP version than --iut-address");
    if (layout->mtu > cable_mtu(cable))
        return fail_as(error, ERROR_UNSUPPORTED,
                       "it needs an MTU of %" PRIu64 ", and %s has %" PRIu64, layout->mtu,
                       options->cable.interface, cable_mtu(cable));
    cable->layout = *layout;
    for (unsigned i = 0; i < layout->hosts; i++) {
        unsigned number = address_host_number(&layout->addresses[i]);

        if (number > spare)
            return fail_as(error, ERROR_UNSUPPORTED, "it needs more than %u of --address", spare);
        cable->as_peer[i] = number == 0
                                ? options->iut_address
                                : *AT(options->addresses, struct srdlab_address, number - 1);
        cable->as_peer[i].port = layout->addresses[i].port;
        cable->own[i] = cable->as_peer[i];
    }
    return true;
}

static bool lay_out_netem(struct ground *ground, const struct layout *layout, GError **error)
{
    queues_begin(ground->queues, layout, ground->options.extra);
    return router_lay_out(ground->router, layout, error) &&
           queues_set_mtu(ground->queues, ROUTER_MTU, error) &&
           queues_commit(ground->queues, error) && queues_finish(ground->queues, NULL, NULL, error);
}

bool ground_lay_out(struct ground *ground, const struct layout *layout, GError **error)
{
    struct medium_packet stale;

    g_clear_pointer(&ground->loopback, close_medium);
    ground->media_count = 0;
    if ((ground->router && !lay_out_netem(ground, layout, error)) ||
        (ground->cable && !lay_out_cable(ground, layout, error)))
        return false;
    if (!ground->router && (!ground->cable || layout->has_network)) {
        ground->loopback =
            ground->options.is_unseen ? unseen_open(layout) : loopback_open(layout, error);
        if (!ground->loopback)
            return false;
    }
    for (unsigned i = 0; i < (layout->has_network ? layout->hosts : 1); i++) {
        struct medium *medium = i == 0 && ground->cable ? ground->cable : ground->loopback;

        medium = ground->of_host[i] = ground->router ? router_tap(ground->router, i) : medium;
        if (i == 0 || medium != ground->of_host[i - 1])
            ground->media[ground->media_count++] = medium;
        while (medium_receive(medium, &stale))
            continue;
    }
    return true;
}

uint64_t ground_drops(const struct ground *ground)
{
    uint64_t drops = ground->router ? router_socket_drops(ground->router) : 0;

    for (unsigned i = 0; i < ground->media_count; i++)
        drops += ground->media[i]->count_drops(ground->media[i]);
    return drops;
}

/* The smallest of a few steps that nine in ten of its sleeps keep to with room to spare. */
uint64_t ground_measure_slack(bool is_guest)
{
    uint64_t slack = is_guest ? LEAST_SLACK_IN_A_GUEST : LEAST_SLACK;
    uint64_t overshoots[SLEEPS];
    unsigned late;

    for (unsigned i = 0; i < SLEEPS; i++) {
        uint64_t due = medium_now() + 200 * MICROSECOND;

        medium_wait(NULL, 0, due);
        overshoots[i] = time_since(due, medium_now());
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
        2, {address_of_host(0, false), address_of_host(1, false)}, true, 1, USUAL_MTU};
    struct ground *ground = ground_open(&(struct ground_options){.is_netem = true}, error);
    bool works = ground && ground_enter(ground, 1, error);

    if (works)
        ground_leave(ground);
    works = works && ground_lay_out(ground, &layout, error);
    ground_close(ground);
    return works;
}

/* In a child, since it leaves its namespaces. */
bool ground_has_netem(GError **error)
{
    char reason[BUFSIZ] = "";
    int ends[2];
    int status = -1;

    if (pipe(ends) != 0)
        return fail(error, "cannot make a pipe");
    pid_t child = fork();

    if (child == 0) {
        GError *cause = NULL;

        _exit(try_netem(&cause) ? 0 : dprintf(ends[1], "%s", cause->message) != 0);
    }
    close(ends[1]);
    ssize_t size = read(ends[0], reason, sizeof reason - 1);

    close(ends[0]);
    waitpid(child, &status, 0);
    return status == 0 || fail(error, "%s", size > 0 ? reason : "the attempt broke off");
}
