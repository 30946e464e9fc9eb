/* A rack's hold on each of its devices. */
#include "internal.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

bool slot_start(struct cluster *cluster, unsigned device, GError **error)
{
    const struct cluster_config *options = &cluster->options;
    struct slot *slot = &cluster->slots[device];

    slot->traps = -1;
    slot->path =
        g_strdup_printf("%s%s/%u", *options->folder == '@' ? "./" : "", options->folder, device);
    return launch_start(&(struct launch){cluster->medium->own[device],
                                         &cluster->medium->as_peer[device], slot->path,
                                         options->mtu, 0, options->timers,
                                         .ignores_the_terminal = true},
                        &slot->launched, error);
}

static void let_go(struct slot *slot)
{
    g_clear_pointer(&slot->link, srd_client_detach);
    if (slot->traps >= 0)
        close(slot->traps);
    slot->traps = -1;
    launch_stop(&slot->launched);
}

void slot_stop(struct slot *slot)
{
    if (!slot->path)
        return;
    bool was_running = slot->launched.pid != 0;

    let_go(slot);
    /* One that was killed has left it behind. */
    if (was_running)
        g_unlink(slot->path);
    g_clear_pointer(&slot->path, g_free);
}

struct srd_device *slot_link(struct slot *slot)
{
    if (slot->link && srd_client_status(slot->link) != 0)
        g_clear_pointer(&slot->link, srd_client_detach);
    if (!slot->link && (slot->launched.pid == 0 || srd_client_attach(slot->path, &slot->link) != 0))
        return NULL;
    slot->counters = *srd_device_counters(slot->link);
    return slot->link;
}

void slot_kill(struct slot *slot)
{
    if (!slot_link(slot))
        return;
    kill(slot->launched.pid, SIGKILL);
    let_go(slot);
    g_unlink(slot->path);
}
