#include "transport/reply.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/deliver.h"
#include "transport/ecn.h"

enum {
    MAX_QUEUED = 16384, /* This bounds the memory that a flood of packets can take. */
};

struct srd_reply *srd_reply_enqueue(struct srd_device *device, struct srd_list *queue,
                                    const struct srd_address *to, const struct srd_packet *packet)
{
    if (device->reply_count == MAX_QUEUED)
        return NULL;
    struct srd_reply *reply = srd_pool_calloc(&device->pool, sizeof *reply);

    if (!reply)
        return NULL;
    reply->to = *to;
    reply->packet = *packet;
    reply->trigger_arrived = device->now;
    srd_list_init(&reply->link);
    srd_list_append(queue, &reply->link);
    device->reply_count++;
    return reply;
}

void srd_reply_discard(struct srd_device *device, struct srd_reply *reply)
{
    SRD_ASSERT(device->reply_count > 0);
    srd_list_remove(&reply->link);
    srd_pool_free(&device->pool, reply);
    device->reply_count--;
}

/* A first transmission is answered on the path that it names, which gives each of the sender's
 * paths a fixed round trip. If that failed, any other will do (SRD-PATH-5). */
void srd_reply_send(struct srd_device *device, struct srd_reply *reply, struct srd_packet *packet,
                    struct srd_datagram *datagram)
{
    uint32_t paths = device->config.paths;
    uint32_t path = packet->path;

    if (packet->attempt > 0)
        path = device->last_reply_path + 1 + srd_prng_below(&device->prng, paths - 1);
    device->last_reply_path = path % paths;
    /* SRD-ACK-6 */
    packet->hold_ns = (uint32_t)srd_min(device->now - reply->trigger_arrived, UINT32_MAX);
    srd_device_emit(device, packet, &reply->to, path % paths, datagram);
    srd_reply_discard(device, reply);
}

struct srd_packet srd_reply_grant_header(const struct srd_device *device,
                                         const struct srd_packet *open, uint64_t token,
                                         uint64_t first_psn, uint16_t extensions)
{
    const struct srd_config *config = &device->config;
    struct srd_packet grant = srd_reply_header(open, SRD_TYPE_GRANT);

    grant.token = token;
    grant.psn = first_psn;
    grant.window = (uint16_t)config->window;
    grant.idle_ms = (uint32_t)(config->idle / SRD_MS);
    grant.capabilities = SRD_CAN_READ | SRD_CAN_WRITE;
    grant.capabilities |= (uint32_t)extensions << SRD_EXTENSIONS_SHIFT;
    grant.max_packet = (uint16_t)device->max_packet;
    grant.ack_delay_us = (uint16_t)((config->ack_delay + SRD_US - 1) / SRD_US);
    return grant;
}

void srd_reply_grant(struct srd_device *device, const struct srd_address *to,
                     const struct srd_packet *open, uint64_t token, uint64_t first_psn,
                     uint16_t extensions)
{
    struct srd_packet grant = srd_reply_grant_header(device, open, token, first_psn, extensions);

    srd_reply_enqueue(device, &device->handshakes, to, &grant);
}

void srd_reply_reset(struct srd_device *device, const struct srd_address *to,
                     const struct srd_packet *trigger)
{
    struct srd_packet reset = srd_reply_header(trigger, SRD_TYPE_RESET);

    srd_reply_enqueue(device, &device->handshakes, to, &reset);
}

void srd_reply_response(struct srd_device *device, const struct srd_address *to,
                        const struct srd_packet *read, uint16_t extensions)
{
    struct srd_reply *reply = srd_reply_enqueue(device, &device->responses, to, read);

    if (reply)
        reply->echoes_ecn = extensions & SRD_EXTENSION_ECN;
}

bool srd_reply_next_handshake(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_reply *reply = SRD_LIST_FIRST(&device->handshakes, struct srd_reply, link);

    if (!reply)
        return false;
    srd_reply_send(device, reply, &reply->packet, datagram);
    return true;
}

/* A READ is checked and its bytes are read only now, and again for each duplicate, so the receiver
 * keeps no copy of them and no verdict (SRD-RDMA-7). */
bool srd_reply_next_response(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_reply *reply = SRD_LIST_FIRST(&device->responses, struct srd_reply, link);

    if (!reply)
        return false;
    struct srd_packet response = srd_reply_header(&reply->packet, SRD_TYPE_RESPONSE);
    uint8_t *body = srd_packet_body(SRD_TYPE_RESPONSE, datagram->bytes);

    if (reply->echoes_ecn)
        srd_ecn_echo(&response, &reply->packet);
    response.verdict = srd_deliver_read(device, &reply->to, &reply->packet, body);
    if (response.verdict == SRD_ACCEPTED)
        response.body_size = reply->packet.extent;
    srd_reply_send(device, reply, &response, datagram);
    return true;
}
