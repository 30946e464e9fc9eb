#include "acks.h"

#include "output.h"

/* An arrival that has not been answered yet. */
struct held_arrival {
    uint64_t psn;
    uint64_t path;
    uint64_t attempt;
    uint64_t arrived_at;
    bool is_marked;
};

uint64_t reply_hold_time(const struct device *device)
{
    return percent_of(device->timers.ack_delay, device->choices->hold_percent);
}

/* SRD-PATH-5 */
unsigned reply_port(const struct device *device, const struct packet *packet)
{
    uint64_t ports = device->choices->ports;

    if (packet->attempt == 0 && device->choices->replies_by_path)
        return (unsigned)(packet->path % ports);
    return (unsigned)(((packet->psn ^ packet->nonce) + packet->attempt) % ports);
}

/* PSNs come in ascending order. False if the ACK has no room for this one. */
static bool add_to_ranges(const struct choices *choices, struct packet *ack, uint64_t psn,
                          uint8_t verdict)
{
    uint16_t offset = (uint16_t)(psn - ack->floor);

    if (ack->range_count > 0 && choices->merges_ranges) {
        struct range *last = &ack->ranges[ack->range_count - 1];

        /* SRD-ACK-3, SRD-ACK-4: a range spans neither another verdict nor a gap. */
        if (last->verdict == verdict && last->last + 1 == offset) {
            last->last = offset;
            return true;
        }
    }
    if (ack->range_count >= choices->ack_ranges)
        return false;
    ack->ranges[ack->range_count++] = (struct range){offset, offset, verdict};
    return true;
}

/* The ranges reach as far from the trigger as the other held arrivals are likely to lie. */
static void fill_ranges(const struct inbound *inbound, struct packet *ack)
{
    const struct choices *choices = inbound->device->choices;
    uint64_t reach = MAX(choices->ack_repeats, inbound->held->len - 1);
    uint64_t lowest = ack->psn - MIN(reach, ack->psn - ack->floor);

    for (uint64_t psn = lowest; psn <= ack->psn + reach; psn++) {
        int verdict = inbound_verdict(inbound, psn);

        if (verdict == NO_VERDICT || (psn == ack->psn && !choices->range_has_trigger))
            continue;
        if (!add_to_ranges(choices, ack, psn, (uint8_t)verdict))
            return;
    }
}

static bool gives_verdict(const struct packet *ack, uint64_t psn)
{
    for (size_t i = 0; i < ack->range_count; i++)
        if (psn >= ack->floor + ack->ranges[i].first && psn <= ack->floor + ack->ranges[i].last)
            return true;
    return psn == ack->psn;
}

/* SRD-ACK-1: an arrival stays until an ACK gives its verdict, or the floor passes it. `ack` may be
 * NULL. */
static void forget_answered(struct inbound *inbound, const struct packet *ack)
{
    guint kept = 0;

    for (guint i = 0; i < inbound->held->len; i++) {
        struct held_arrival held = g_array_index(inbound->held, struct held_arrival, i);

        if (held.psn >= inbound->floor && !(ack && gives_verdict(ack, held.psn)))
            g_array_index(inbound->held, struct held_arrival, kept++) = held;
    }
    g_array_set_size(inbound->held, kept);
}

static struct held_arrival choose_trigger(const struct inbound *inbound)
{
    struct held_arrival newest =
        g_array_index(inbound->held, struct held_arrival, inbound->held->len - 1);

    if (newest.is_marked || !inbound->device->choices->trigger_is_oldest) /* SRD-ECN-6 */
        return newest;
    return g_array_index(inbound->held, struct held_arrival, 0);
}

static void send_ack(struct inbound *inbound)
{
    struct device *device = inbound->device;
    struct held_arrival trigger = choose_trigger(inbound);
    struct range ranges[RANGES_GREATEST];
    struct packet ack = {
        .type = PACKET_ACK,
        .token = inbound->token.number,
        .psn = trigger.psn, /* SRD-ACK-5 */
        .path = trigger.path,
        .attempt = trigger.attempt,
        .verdict = (uint64_t)inbound_verdict(inbound, trigger.psn), /* SRD-ACK-2 */
        .hold_ns = device->clock.now - trigger.arrived_at,          /* SRD-ACK-6 */
        .floor = inbound->floor,
        .ce_count = inbound->ce_count,
        .ranges = ranges,
    };
    struct departure departure = {.to = &inbound->token.address,
                                  .port_index = reply_port(device, &ack),
                                  .is_ect = inbound->has_ecn};

    if (inbound->has_ecn) /* SRD-ECN-3, SRD-ECN-4 */
        ack.flags = FLAG_COUNTED | (trigger.is_marked ? FLAG_MARKED : 0);
    fill_ranges(inbound, &ack);
    output_packet(device, &ack, departure);
    forget_answered(inbound, &ack);
}

static void answer_all_held(void *owner)
{
    struct inbound *inbound = owner;

    alarm_cancel(&inbound->ack_alarm);
    forget_answered(inbound, NULL);
    while (inbound->held->len > 0)
        send_ack(inbound);
}

void acks_answer(struct inbound *inbound, const struct arrival *arrival)
{
    const struct device *device = inbound->device;
    uint64_t hold = reply_hold_time(device);
    struct held_arrival held = {
        .psn = arrival->packet.psn,
        .path = arrival->packet.path,
        .attempt = arrival->packet.attempt,
        .arrived_at = device->clock.now,
        .is_marked = inbound->has_ecn && arrival->is_marked,
    };

    inbound->ce_count += held.is_marked; /* SRD-ECN-5 */
    g_array_append_val(inbound->held, held);
    if (hold == 0 || held.is_marked || inbound->held->len >= device->choices->ack_every)
        answer_all_held(inbound);
    else
        alarm_set_by(&inbound->ack_alarm, device->clock.now + hold);
}

void acks_init(struct inbound *inbound)
{
    inbound->held = g_array_new(FALSE, FALSE, sizeof(struct held_arrival));
    alarm_init(&inbound->ack_alarm, &inbound->device->clock, answer_all_held, inbound);
}

void acks_clear(struct inbound *inbound)
{
    alarm_cancel(&inbound->ack_alarm);
    g_array_unref(inbound->held);
}
