/* Raw UDP, which has no reliability to pay for. A stream goes with segmentation and receive
 * offload, and only what arrives is counted. */
#include "offload.h"

static int udp;
static size_t message_size;
static size_t batch;
static uint64_t received;

void peer_open(const struct peer_config *config)
{
    udp = offload_open(config);
    message_size = config->size;
    batch = config->is_stream ? MIN(OFFLOAD_MAX_BYTES / config->size, OFFLOAD_MAX_SEGMENTS) : 1;
}

bool peer_send(void)
{
    static uint8_t bytes[OFFLOAD_MAX_BYTES];

    return offload_send(udp, bytes, batch * message_size, message_size);
}

static void count(const uint8_t *bytes, size_t size, size_t segment)
{
    (void)bytes;
    (void)segment;
    received += size / message_size;
}

uint64_t peer_work(uint64_t wait)
{
    (void)wait;
    received = 0;
    offload_receive(udp, count);
    return received;
}
