#include "external.h"

#include <string.h>

static bool receive(struct medium *medium, struct medium_packet *packet)
{
    (void)medium;
    (void)packet;
    return false;
}

static uint64_t count_drops(struct medium *medium)
{
    return medium->drops;
}

static void close_medium(struct medium *medium)
{
    g_free(medium);
}

struct medium *external_open(const struct layout *layout)
{
    struct medium *medium = g_new(struct medium, 1);

    *medium = (struct medium){-1, *layout, .receive = receive, .count_drops = count_drops,
                              .close = close_medium};
    memcpy(medium->as_peer, layout->addresses, sizeof medium->as_peer);
    memcpy(medium->own, layout->addresses, sizeof medium->own);
    return medium;
}
