/* Raw UDP, which is the ceiling. A stream goes with segmentation and receive offload, and only what
 * arrives is counted. */
#include "peer.h"

#include <netinet/udp.h>

enum {
    MAX_SEGMENTS = 64,
    MAX_BYTES = 65000,
};

static struct peer_config own;
static int udp;
static size_t batch;
static uint8_t bytes[UINT16_MAX];

void peer_open(const struct peer_config *config)
{
    const int on = 1;
    const int size = (int)config->size;

    own = *config;
    udp = peer_socket(config, SOCK_DGRAM);
    batch = config->is_stream ? MIN(MAX_BYTES / config->size, MAX_SEGMENTS) : 1;
    peer_require(!config->is_stream ||
                     (setsockopt(udp, SOL_UDP, UDP_GRO, &on, sizeof on) == 0 &&
                      setsockopt(udp, SOL_UDP, UDP_SEGMENT, &size, sizeof size) == 0),
                 "UDP offload");
}

bool peer_send(void)
{
    return sendto(udp, bytes, batch * own.size, 0, (const struct sockaddr *)&own.other,
                  sizeof own.other) > 0;
}

uint64_t peer_work(uint64_t wait)
{
    ssize_t size = recv(udp, bytes, sizeof bytes, 0);

    (void)wait;
    return size > 0 ? (uint64_t)size / own.size : 0;
}
