#include "tunnel_checker.h"

#include "tunnel_order.h"
#include "tunnel_start.h"

struct tunnel_checker {
    struct checker checker; /* for the device that sent the current packet */
    struct tunnel_order *order;
    struct tunnel_start *start; /* NULL unless the capture is complete at some device */
    uint64_t messages;
};

struct tunnel_checker *tunnel_checker_new(struct check_log *log,
                                          const struct srdlab_address *complete_at)
{
    struct tunnel_checker *tunnel = g_new0(struct tunnel_checker, 1);

    tunnel->checker = (struct checker){.log = log, .visibility = VISIBLE_PACKETS};
    tunnel->order = tunnel_order_new();
    tunnel->start = complete_at ? tunnel_start_new(complete_at) : NULL;
    return tunnel;
}

void tunnel_checker_free(struct tunnel_checker *tunnel)
{
    tunnel_order_free(tunnel->order);
    g_clear_pointer(&tunnel->start, tunnel_start_free);
    g_free(tunnel);
}

uint64_t tunnel_checker_messages(const struct tunnel_checker *tunnel)
{
    return tunnel->messages;
}

static void check_addresses(struct checker *checker, const struct observation *outer,
                            const struct inner_packet *inner)
{
    unsigned version = address_is_ipv4(&outer->from) ? 4 : 6;

    CHECK(checker, "SRD-TUN-2",
          inner->version == version && address_same_ip(&inner->source, &outer->from) &&
              address_same_ip(&inner->destination, &outer->to),
          "sent an inner IPv%u packet from %s to %s in an IPv%u packet to %s", inner->version,
          address_show_ip(&inner->source).text, address_show_ip(&inner->destination).text, version,
          address_show_ip(&outer->to).text);
}

static void check_message(struct tunnel_checker *tunnel, const struct observation *send)
{
    struct checker *checker = &tunnel->checker;
    struct tunnel_message message;
    const char *problem = tunnel_decode(send->packet.body, &message);

    checker->address = send->from;
    checker->now = send->time;
    checker->frame = send->frame;
    if (problem) {
        CHECK(checker, "SRD-TUN-1", false, "sent a malformed tunnel message (%s)", problem);
        return;
    }
    CHECK(checker, "SRD-TUN-1", message.is_canonical,
          "sent a tunnel message in which a reserved byte or bit is set");
    if (tunnel_has_inner_packet(&message))
        check_addresses(checker, send, &message.inner);
    if (message.type == TUNNEL_ORDERED)
        tunnel_order_check(tunnel->order, checker, send, &message);
    if (tunnel->start)
        tunnel_start_take_message(tunnel->start, checker, send, &message);
}

static bool is_first_of_its_psn(const struct observation *send)
{
    const struct psn_record *record = context_find_psn(send->context, send->packet.f[F_PSN]);

    for (unsigned i = 0; record && i < record->count; i++) {
        const struct transmission *earlier = psn_record_transmission(record, i);

        if (!earlier || earlier->frame > 0)
            return false;
    }
    return true;
}

void tunnel_checker_feed(struct tunnel_checker *tunnel, const struct observation *observation)
{
    bool is_whole = observation->condition == PACKET_WHOLE;

    if (tunnel->start && is_whole && observation->packet.type == WIRE_ACK)
        tunnel_start_take_ack(tunnel->start, observation);
    if (!tunnel_is_message(&observation->packet) || !observation->context)
        return;
    tunnel->messages += is_first_of_its_psn(observation);
    if (is_whole)
        check_message(tunnel, observation);
}
