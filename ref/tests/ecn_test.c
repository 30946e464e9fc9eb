#include "fixture.h"
#include "transport/outbound.h"

#include <criterion/criterion.h>

enum {
    PACKETS = 6,
};

static struct node *sender;
static struct node *receiver;
static srd_time now;
static uint64_t token;

static void free_nodes(void)
{
    node_free(sender);
    node_free(receiver);
}

static struct srd_packet decoded(const struct srd_datagram *datagram)
{
    struct srd_packet packet;

    cr_assert_eq(srd_packet_decode(datagram->bytes, datagram->size, &packet), SRD_WELL_FORMED);
    return packet;
}

static void take(struct node *from, struct srd_datagram *datagram)
{
    while (!srd_device_output(from->device, now, datagram)) {
        now = srd_device_deadline(from->device);
        cr_assert_neq(now, SRD_NEVER);
    }
}

static void give(struct node *to, const struct srd_datagram *datagram, bool marked)
{
    const struct node *from = to == sender ? receiver : sender;

    srd_device_input_ecn(to->device, now, from->config.address.ip, datagram->bytes, datagram->size,
                         marked ? SRD_CE : datagram->ecn);
}

static const struct srd_ecn_feedback *feedback(void)
{
    return &srd_outbound_find(sender->device, &receiver->config.address, token)->ecn;
}

/* Posts PACKETS WRs of one packet each, and carries out the opening. */
static void open_context(uint32_t asked, uint32_t granted, enum srd_opcode opcode)
{
    static struct srd_datagram datagram;
    struct srd_config configs[] = {fixture_config(1), fixture_config(2)};

    configs[0].extensions = asked;
    configs[0].controller = SRD_CC_FIXED;
    configs[0].fixed_window = PACKETS;
    configs[0].rto_min = configs[0].rto_max;
    configs[1].extensions = granted;
    configs[1].ack_delay = SRD_MS;
    sender = node_new(configs[0], 1);
    receiver = node_new(configs[1], 2);
    struct srd_send_wr wr = node_wr(sender, receiver, opcode, NULL);

    node_wr(receiver, sender, opcode, NULL); /* RDMA needs an AH at the target. */
    for (int i = 0; i < PACKETS; i++)
        cr_assert_eq(srd_post_send(sender->qp, &wr), 0);
    take(sender, &datagram);
    cr_expect(decoded(&datagram).extensions == asked && datagram.ecn == SRD_NOT_ECT);
    give(receiver, &datagram, false);
    take(receiver, &datagram);
    cr_expect_eq(datagram.ecn, SRD_NOT_ECT);
    token = decoded(&datagram).token;
    give(sender, &datagram, false);
}

Test(ecn, is_used_only_if_both_devices_have_it)
{
    static struct srd_datagram datagram;

    for (uint32_t choice = 0; choice < 4; choice++) {
        bool is_used = choice == 3;

        open_context(choice & 1, choice >> 1, SRD_OP_WRITE);
        cr_expect_eq(feedback()->is_negotiated, is_used);
        take(sender, &datagram);
        cr_expect_eq(datagram.ecn, is_used ? SRD_ECT_0 : SRD_NOT_ECT);
        give(receiver, &datagram, true);
        take(receiver, &datagram);
        cr_expect_eq(datagram.ecn, is_used ? SRD_ECT_0 : SRD_NOT_ECT);
        cr_expect_eq(decoded(&datagram).flags, is_used ? SRD_FLAG_MARKED | SRD_FLAG_COUNTED : 0);
        give(sender, &datagram, false);
        cr_expect(feedback()->marked == is_used && feedback()->new_marks == is_used);
        free_nodes();
    }
}

Test(ecn, a_dormant_context_keeps_what_was_granted)
{
    static struct srd_datagram datagram;

    for (uint32_t granted = 0; granted <= SRD_EXTENSION_ECN; granted++) {
        open_context(SRD_EXTENSION_ECN, granted, SRD_OP_WRITE);
        struct srd_send_wr wr = node_wr(sender, receiver, SRD_OP_READ, NULL);

        fixture_run(sender, receiver, &now, 3 * SRD_SECOND);
        cr_assert_null(srd_outbound_find(sender->device, &receiver->config.address, token));
        cr_assert_eq(srd_post_send(sender->qp, &wr), 0);
        take(sender, &datagram);
        cr_expect(decoded(&datagram).type == SRD_TYPE_READ && decoded(&datagram).token == token);
        cr_expect_eq(datagram.ecn, granted ? SRD_ECT_0 : SRD_NOT_ECT);
        free_nodes();
    }
}

/* Marks the packets whose bits are set, and returns how many ACKs left without a delay. */
static size_t exchange(unsigned marks, struct srd_datagram acks[PACKETS])
{
    static struct srd_datagram data[PACKETS];
    size_t count = 0;

    open_context(SRD_EXTENSION_ECN, SRD_EXTENSION_ECN, SRD_OP_WRITE);
    for (int i = 0; i < PACKETS; i++)
        take(sender, &data[i]);
    for (int i = 0; i < PACKETS; i++) {
        give(receiver, &data[i], marks >> i & 1);
        bool is_answered = srd_device_output(receiver->device, now, &acks[count]);

        cr_assert_eq(is_answered, marks >> i & 1);
        if (is_answered)
            cr_expect_eq(decoded(&acks[count++]).psn, decoded(&data[i]).psn);
    }
    return count;
}

Test(ecn, each_mark_is_counted_once_whichever_acks_are_overtaken)
{
    static struct srd_datagram acks[PACKETS];

    for (unsigned marks = 1; marks < 1 << PACKETS; marks++) {
        size_t count = exchange(marks, acks);
        size_t first = marks % count;

        for (size_t i = 0; i < count; i++) {
            size_t index = (first + i) % count;

            give(sender, &acks[index], false);
            cr_expect(feedback()->marked);
            cr_expect_eq(feedback()->new_marks, index == first ? first + 1 : index > first);
        }
        free_nodes();
    }
}

Test(ecn, the_count_wraps)
{
    struct srd_ecn_feedback state = {.is_negotiated = true, .ce_count = UINT32_MAX - 1};
    struct srd_packet ack = {.type = SRD_TYPE_ACK, .flags = SRD_FLAG_COUNTED, .ce_count = 1};

    srd_ecn_on_reply(&state, &ack);
    cr_expect(state.new_marks == 3 && !state.marked);
    ack.ce_count = UINT32_MAX;
    srd_ecn_on_reply(&state, &ack);
    cr_expect(state.new_marks == 0 && state.ce_count == 1);
}

Test(ecn, a_read_is_marked_on_either_way, .fini = free_nodes)
{
    static struct srd_datagram datagram;

    open_context(SRD_EXTENSION_ECN, SRD_EXTENSION_ECN, SRD_OP_READ);
    for (unsigned ways = 0; ways < 4; ways++) {
        take(sender, &datagram);
        give(receiver, &datagram, ways & 1);
        take(receiver, &datagram);
        cr_expect_eq(datagram.ecn, SRD_ECT_0);
        give(sender, &datagram, ways & 2);
        cr_expect(feedback()->marked == (ways > 0) && feedback()->new_marks == (ways > 0));
    }
}

Test(ecn, nothing_is_written_past_a_datagram_of_api_version_1)
{
    static struct srd_datagram datagram;
    struct srd_config config = fixture_config(1);

    config.api_version = 1;
    struct node *node = node_new(config, 1);
    struct srd_send_wr wr = node_wr(node, node, SRD_OP_SEND, NULL);

    cr_assert_eq(srd_post_send(node->qp, &wr), 0);
    datagram.ecn = SRD_CE;
    take(node, &datagram);
    cr_expect_eq(datagram.ecn, SRD_CE);
    node_free(node);
}
