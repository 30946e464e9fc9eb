/* Starts, stops and attaches to each device of a cluster. */
#include "internal.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

bool member_start(struct cluster *cluster, unsigned device, GError **error)
{
    const struct cluster_config *options = &cluster->options;
    struct member *member = &cluster->members[device];

    member->traps = -1;
    member->path =
        g_strdup_printf("%s%s/%u", *options->folder == '@' ? "./" : "", options->folder, device);
    return launch_start(
        &(struct launch){cluster->medium->own[device], &cluster->medium->as_peer[device],
                         member->path, options->mtu, 0, options->timers,
                         .ignores_the_terminal = true, .extensions = options->extensions},
        &member->launched, error);
}

static void release_member(struct member *member)
{
    g_clear_pointer(&member->client, srd_client_detach);
    if (member->traps >= 0)
        close(member->traps);
    member->traps = -1;
    launch_stop(&member->launched);
}

void member_stop(struct member *member)
{
    if (!member->path)
        return;
    bool was_running = member->launched.pid != 0;

    release_member(member);
    /* A device that was killed has left its socket behind. */
    if (was_running)
        g_unlink(member->path);
    g_clear_pointer(&member->path, g_free);
}

struct srd_device *member_connect(struct member *member)
{
    if (member->client && srd_client_status(member->client) != 0)
        g_clear_pointer(&member->client, srd_client_detach);
    if (!member->client &&
        (member->launched.pid == 0 || srd_client_attach(member->path, &member->client) != 0))
        return NULL;
    member->counters = *srd_device_counters(member->client);
    return member->client;
}

void member_kill(struct member *member)
{
    if (!member_connect(member))
        return;
    kill(member->launched.pid, SIGKILL);
    release_member(member);
    g_unlink(member->path);
}
