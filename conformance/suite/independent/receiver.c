#include "receiver.h"

#include "acks.h"
#include "delivery.h"
#include "output.h"

/* Sends a GRANT, a RESET or a RESPONSE. */
static void send_reply(struct device *device, const struct arrival *trigger, struct packet *reply,
                       bool is_ect)
{
    struct departure departure = {
        .to = &trigger->from,
        .port_index = reply_port(device, &trigger->packet),
        .is_ect = is_ect,
        .hold = device->choices->holds_all_replies ? reply_hold_time(device) : 0,
    };

    reply->path = trigger->packet.path;
    reply->attempt = trigger->packet.attempt;
    reply->hold_ns = departure.hold;
    output_packet(device, reply, departure);
}

/* SRD-CTX-9, SRD-CTX-10 */
static void send_grant(const struct inbound *inbound, const struct arrival *open)
{
    struct device *device = inbound->device;
    struct packet grant = {
        .type = PACKET_GRANT,
        .token = inbound->token.number,
        .nonce = inbound->nonce.number,
        .window = device->choices->window,
        .idle_ms = device->timers.idle / MILLISECOND,
        .psn = inbound->first_psn,
        .extensions = inbound->has_ecn ? EXTENSION_ECN : 0,
        .max_packet = inbound->max_packet,
        .ack_delay_us = (device->timers.ack_delay + MICROSECOND - 1) / MICROSECOND,
    };

    if (device_can(device, SRDLAB_CAN_READ))
        grant.offers |= OFFER_READ;
    if (device_can(device, SRDLAB_CAN_WRITE))
        grant.offers |= OFFER_WRITE;
    send_reply(device, open, &grant, false);
}

bool receiver_take_open(struct device *device, const struct arrival *arrival)
{
    struct inbound *inbound = inbound_by_nonce(device, arrival);

    if (!inbound)
        inbound = inbound_new(device, arrival);
    if (!inbound)
        return false;
    inbound->used_at = device->clock.now;
    send_grant(inbound, arrival);
    return true;
}

/* SRD-RDMA-7 */
static bool answer_read(const struct inbound *inbound, const struct arrival *arrival)
{
    struct packet response = {
        .type = PACKET_RESPONSE, .token = inbound->token.number, .psn = arrival->packet.psn};

    response.verdict = deliver_read(inbound, arrival, &response);
    if (inbound->has_ecn && arrival->is_marked)
        response.flags = FLAG_MARKED; /* SRD-ECN-3 */
    send_reply(inbound->device, arrival, &response, inbound->has_ecn);
    return response.verdict == STATUS_SUCCESS;
}

static bool answer_send_or_write(struct inbound *inbound, const struct arrival *arrival)
{
    uint64_t psn = arrival->packet.psn;
    bool is_new = inbound_verdict(inbound, psn) == NO_VERDICT;

    if (is_new) /* step 6: SRD-RCV-3, SRD-RDMA-2 */
        inbound_record(inbound, psn, deliver_send_or_write(inbound->device, arrival));

    bool is_useful = is_new && inbound_verdict(inbound, psn) == STATUS_SUCCESS;

    acks_answer(inbound, arrival);
    return is_useful;
}

bool receiver_take_data(struct device *device, const struct arrival *arrival)
{
    const struct packet *packet = &arrival->packet;
    struct inbound *inbound = inbound_by_token(device, arrival);

    if (!inbound) { /* step 3: SRD-CTX-14 */
        struct packet reset = {.type = PACKET_RESET, .token = packet->token};

        send_reply(device, arrival, &reset, false);
        return false;
    }
    if (arrival->length > inbound->max_packet && device->choices->loses_oversize)
        return false;
    inbound_establish(inbound);
    inbound_raise_floor(inbound, packet->psn - packet->lag); /* step 4 */
    if (!inbound_in_window(inbound, packet->psn)) {          /* step 5: SRD-RCV-2 */
        device->counters.rx_drops++;
        return true;
    }
    inbound->used_at = device->clock.now;
    if (packet->type == PACKET_READ)
        return answer_read(inbound, arrival);
    return answer_send_or_write(inbound, arrival);
}
