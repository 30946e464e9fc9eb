#include "transport/ack.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/ecn.h"

enum {
    /* An ACK repeats the verdicts of this many PSNs up to the highest that it answers. Together
     * with the accepted run from the floor, they always fit. */
    REPORTED_SPAN = SRD_MAX_RANGES - 1,
    /* The PSNs that one ACK answers lie closer than this, which leaves the rest for repeats. */
    ANSWERED_SPAN = 32,
};

static bool can_coalesce(const struct srd_reply *ack, uint64_t psn)
{
    return ack && srd_max(ack->highest, psn) - srd_min(ack->lowest, psn) < ANSWERED_SPAN;
}

/* No more packets join the ACK that waits, so it gains nothing by waiting. */
static void close_ack(struct srd_device *device, struct srd_inbound *context)
{
    struct srd_reply *ack = context->unsent_ack;

    if (!ack)
        return;
    ack->due = device->now;
    srd_list_append(&device->full_acks, &ack->link);
    context->unsent_ack = NULL;
}

/* Makes the packet the trigger of the ACK that waits, or of a new one. */
static void join_ack(struct srd_device *device, struct srd_inbound *context,
                     const struct srd_packet *trigger, uint8_t verdict)
{
    struct srd_packet packet = srd_reply_header(trigger, SRD_TYPE_ACK);
    struct srd_reply *ack = context->unsent_ack;

    packet.verdict = verdict;
    if (context->extensions & SRD_EXTENSION_ECN)
        srd_ecn_echo(&packet, trigger);
    if (can_coalesce(ack, trigger->psn)) {
        ack->packet = packet;
        ack->trigger_arrived = device->now;
        ack->lowest = srd_min(ack->lowest, trigger->psn);
        ack->highest = srd_max(ack->highest, trigger->psn);
        return;
    }
    close_ack(device, context);
    ack = srd_reply_enqueue(device, &device->acks, &context->address, &packet);
    if (!ack)
        return;
    ack->due = device->now + device->config.ack_delay;
    ack->lowest = trigger->psn;
    ack->highest = trigger->psn;
    context->unsent_ack = ack;
}

void srd_ack_schedule(struct srd_device *device, struct srd_inbound *context,
                      const struct srd_packet *trigger, uint8_t verdict)
{
    SRD_ASSERT(trigger->psn >= context->floor && trigger->psn < context->end);
    join_ack(device, context, trigger, verdict);
    if (context->extensions & SRD_EXTENSION_ECN && trigger->ecn == SRD_CE) {
        context->ce_count++;        /* SRD-ECN-5 */
        close_ack(device, context); /* SRD-ECN-6 */
    }
}

/* Writes the accepted run from the floor, and then a run-length encoding of the verdicts up to
 * `highest`. A range never spans a PSN without a verdict (SRD-ACK-4). Returns how many it wrote. */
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

bool srd_ack_next(struct srd_device *device, struct srd_datagram *datagram)
{
    while (srd_ack_deadline(device) <= device->now) {
        struct srd_reply *ack = first_ack(device);
        struct srd_inbound *context = srd_inbound_find(device, &ack->to, ack->packet.token);
        uint8_t *body = datagram->bytes + srd_packet_hlen(&ack->packet);

        if (!context) {
            srd_reply_discard(device, ack);
            continue;
        }
        if (context->unsent_ack == ack)
            context->unsent_ack = NULL;
        ack->packet.floor = context->floor;
        ack->packet.ce_count = context->ce_count;
        ack->packet.body_size = write_ranges(context, ack->highest, body) * SRD_RANGE_SIZE;
        srd_reply_send(device, ack, &ack->packet, datagram);
        return true;
    }
    return false;
}

srd_time srd_ack_deadline(const struct srd_device *device)
{
    const struct srd_reply *ack = first_ack(device);

    return ack ? ack->due : SRD_NEVER;
}
