#include "paths.h"

#include "cards.h"
#include "context.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PCI_DEVICES "/sys/bus/pci/devices"

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_ours(const char *path)
{
    static const char *const prefixes[] = {
        "/dev/infiniband",
        "/sys/class/infiniband",
        "/sys/bus/pci/drivers/efa",
        PCI_DEVICES "/" UVERBS_PCI_DOMAIN ":",
        "/sys/devices/pci" UVERBS_PCI_DOMAIN ":",
    };

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (has_prefix(path, prefixes[i]))
            return true;
    }
    return strcmp(path, PCI_DEVICES) == 0 || strcmp(path, PCI_DEVICES "/") == 0;
}

const char *paths_redirect(const char *path, char room[PATHS_ROOM])
{
    const char *cluster = path && is_ours(path) ? getenv(CLUSTER_VARIABLE) : NULL;

    if (!cluster)
        return path;
    int card = cards_node_at(path);

    if (card >= 0 && !cards_is_chosen(card))
        return ""; /* no file has that name */
    return snprintf(room, PATHS_ROOM, "%s%s", cluster, path) < PATHS_ROOM ? room : path;
}

const char *paths_redirect_to_open(const char *path, char room[PATHS_ROOM])
{
    const char *name =
        path && strstr(path, "/hw_counters") ? strstr(path, "infiniband/efa_") : NULL;
    int cause = errno;

    if (name)
        context_refresh((int)strtol(strchr(name, '_') + 1, NULL, 10));
    errno = cause;
    return paths_redirect(path, room);
}
