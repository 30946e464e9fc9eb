#include "reply.h"

#include "deliver.h"
#include "number.h"

enum {
    MAX_QUEUED = 16384,
    /* An ACK repeats the verdicts of this many PSNs up to the highest that it answers. Together
     * with the accepted run from the floor, they always fit. */
    REPORTED_SPAN = SRD_MAX_RANGES - 1,
    /* The PSNs that one ACK answers lie closer than this, which leaves the rest for repeats. */
    ANSWERED_SPAN = 32,
};

struct srd_reply {
    struct srd_list link;
    struct srd_address to;
    struct srd_packet packet; /* for a RESPONSE, the READ */
    srd_time trigger_arrived;
    /* For an ACK. */
    srd_time due;
    uint64_t lowest;
    uint64_t highest;
};

static struct srd_reply *enqueue(struct srd_device *device, struct srd_list *queue,
                                 const struct srd_address *to, const struct srd_packet *packet)
{
    if (device->reply_count == MAX_QUEUED)
        return NULL;
    struct srd_reply *reply = srd_heap_get(&device->heap, sizeof *reply);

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

static void discard(struct srd_device *device, struct srd_reply *reply)
{
    srd_list_remove(&reply->link);
    srd_heap_put(&device->heap, reply);
    device->reply_count--;
}

/* SRD-ACK-5 */
static struct srd_packet answer_to(const struct srd_packet *trigger, enum srd_type type)
{
    return (struct srd_packet){
        .type = type,
        .token = trigger->token,
        .nonce = trigger->nonce,
        .psn = trigger->psn,
        .path = trigger->path,
        .attempt = trigger->attempt,
    };
}

void srd_reply_grant(struct srd_device *device, const struct srd_inbound *context,
                     const struct srd_packet *open)
{
    const struct srd_config *config = &device->config;
    struct srd_packet grant = answer_to(open, SRD_TYPE_GRANT);

    grant.token = context->by_token.number;
    grant.psn = context->first_psn;
    grant.window = (uint16_t)config->window;
    grant.idle_ms = (uint32_t)(config->idle / SRD_MS);
    grant.capabilities = SRD_CAN_READ | SRD_CAN_WRITE;
    grant.max_packet = (uint16_t)device->max_packet;
    grant.ack_delay_us = (uint16_t)((config->ack_delay + SRD_US - 1) / SRD_US);
    enqueue(device, &device->handshakes, &context->by_token.address, &grant);
}

void srd_reply_reset(struct srd_device *device, const struct srd_address *to,
                     const struct srd_packet *trigger)
{
    struct srd_packet reset = answer_to(trigger, SRD_TYPE_RESET);

    enqueue(device, &device->handshakes, to, &reset);
}

void srd_reply_response(struct srd_device *device, const struct srd_address *to,
                        const struct srd_packet *read)
{
    enqueue(device, &device->responses, to, read);
}

static bool can_join(const struct srd_reply *ack, uint64_t psn)
{
    return ack && srd_max(ack->highest, psn) - srd_min(ack->lowest, psn) < ANSWERED_SPAN;
}

void srd_reply_ack(struct srd_device *device, struct srd_inbound *context,
                   const struct srd_packet *trigger, uint8_t verdict)
{
    struct srd_packet packet = answer_to(trigger, SRD_TYPE_ACK);
    struct srd_reply *ack = context->unsent_ack;

    packet.verdict = verdict;
    if (can_join(ack, trigger->psn)) {
        ack->packet = packet;
        ack->trigger_arrived = device->now;
        ack->lowest = srd_min(ack->lowest, trigger->psn);
        ack->highest = srd_max(ack->highest, trigger->psn);
        return;
    }
    if (ack) { /* It is full, so it gains nothing by waiting. */
        ack->due = device->now;
        srd_list_append(&device->full_acks, &ack->link);
    }
    ack = enqueue(device, &device->acks, &context->by_token.address, &packet);
    if (!ack)
        return;
    ack->due = device->now + device->config.ack_delay;
    ack->lowest = trigger->psn;
    ack->highest = trigger->psn;
    context->unsent_ack = ack;
}

/* A first transmission is answered on the path that it names, which gives each of the sender's
 * paths a fixed round trip. If that failed, any other will do (SRD-PATH-5). */
static void send_reply(struct srd_device *device, struct srd_reply *reply,
                       struct srd_packet *packet, struct srd_datagram *datagram)
{
    uint32_t paths = device->config.paths;
    uint32_t path = packet->path;

    if (packet->attempt > 0)
        path = device->last_reply_path + 1 + srd_roll(&device->dice, paths - 1);
    device->last_reply_path = path % paths;
    /* SRD-ACK-6 */
    packet->hold_ns = (uint32_t)srd_min(device->now - reply->trigger_arrived, UINT32_MAX);
    srd_device_emit(device, packet, &reply->to, path % paths, datagram);
    discard(device, reply);
}

/* Gives the number of ranges. A range never spans a PSN that lacks its verdict (SRD-ACK-4). */
static size_t write_ranges(const struct srd_inbound *context, uint64_t highest, uint8_t *body)
{
    struct srd_range range = {0};
    size_t count = 0;
    uint64_t end = highest + 1;
    uint64_t psn = srd_max(context->accepted_end, end - srd_min(end, REPORTED_SPAN));

    if (context->accepted_end > context->floor) {
        range.last = (uint16_t)(context->accepted_end - 1 - context->floor);
        srd_range_write(body, count++, range);
    }
    for (; (psn = srd_psn_map_next(&context->verdicts, psn, end)) < end; psn++) {
        uint8_t verdict = srd_psn_map_find(&context->verdicts, psn)->verdict;
        uint16_t offset = (uint16_t)(psn - context->floor);

        if (count == 0 || offset != range.last + 1 || verdict != range.verdict) {
            range = (struct srd_range){.first = offset, .verdict = verdict};
            count++;
        }
        range.last = offset;
        srd_range_write(body, count - 1, range);
    }
    return count;
}

static struct srd_reply *first_ack(const struct srd_device *device)
{
    const struct srd_list *queue =
        srd_list_empty(&device->full_acks) ? &device->acks : &device->full_acks;

    return SRD_LIST_FIRST(queue, struct srd_reply, link);
}

static bool next_ack(struct srd_device *device, struct srd_datagram *datagram)
{
    while (srd_reply_deadline(device) <= device->now) {
        struct srd_reply *ack = first_ack(device);
        struct srd_inbound *context = srd_inbound_find(device, &ack->to, ack->packet.token);
        uint8_t *body = srd_packet_body(SRD_TYPE_ACK, datagram->bytes);

        if (!context) {
            discard(device, ack);
            continue;
        }
        if (context->unsent_ack == ack)
            context->unsent_ack = NULL;
        ack->packet.floor = context->floor;
        ack->packet.body_size = write_ranges(context, ack->highest, body) * SRD_RANGE_SIZE;
        send_reply(device, ack, &ack->packet, datagram);
        return true;
    }
    return false;
}

bool srd_reply_next_control(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_reply *reply = SRD_LIST_FIRST(&device->handshakes, struct srd_reply, link);

    if (!reply)
        return next_ack(device, datagram);
    send_reply(device, reply, &reply->packet, datagram);
    return true;
}

/* SRD-RDMA-7 */
bool srd_reply_next_response(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_reply *reply = SRD_LIST_FIRST(&device->responses, struct srd_reply, link);

    if (!reply)
        return false;
    struct srd_packet response = answer_to(&reply->packet, SRD_TYPE_RESPONSE);
    uint8_t *body = srd_packet_body(SRD_TYPE_RESPONSE, datagram->bytes);

    response.verdict = srd_deliver_read(device, &reply->to, &reply->packet, body);
    if (response.verdict == SRD_ACCEPTED)
        response.body_size = reply->packet.extent;
    send_reply(device, reply, &response, datagram);
    return true;
}

srd_time srd_reply_deadline(const struct srd_device *device)
{
    const struct srd_reply *ack = first_ack(device);

    return ack ? ack->due : SRD_NEVER;
}
