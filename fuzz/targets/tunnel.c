/* A whole endpoint of the tunnel, with a hostile peer that has a real device. */
#include "core/tunnel.h"
#include "support/fuzz.h"
#include "support/input.h"
#include "tests/heap.h"
#include "tests/packets.h"

#include <string.h>

enum {
    MOST_STEPS = 100,
    FLOWS = 4,
    ROOM = 1500,
    RECEIVES = 8,
};

struct sent {
    struct message message;
    size_t size;
    bool is_deliverable; /* Until it has been delivered. */
    uint8_t bytes[ROOM];
};

static struct state {
    struct heap heaps[2]; /* The endpoint's and the peer's, like the next two. */
    struct srd_address addresses[2];
    struct srd_device *devices[2];
    struct tunnel *tunnel;
    bool is_ipv4;
    bool is_cut;
    srd_time now;
    uint64_t offered;
    uint64_t bypassed;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t ah;
    uint32_t key;
    size_t sent_count;
    struct {
        uint32_t sequence;
        srd_time until; /* The endpoint has to remember the flow for this long. */
    } delivered[FLOWS];
} state;

static struct memory {
    struct sent sent[MOST_STEPS];
    uint8_t received[RECEIVES][ROOM];
} memory;

static uint32_t path_mtu(void *context, const struct srd_address *peer)
{
    (void)context, (void)peer;
    return ROOM;
}

static void check_order(const struct message *message)
{
    uint32_t step = message->sequence - state.delivered[message->flow].sequence;

    FUZZ_CHECK(state.now >= state.delivered[message->flow].until || (int32_t)step > 0,
               "SRD-TUN-10");
    state.delivered[message->flow].sequence = message->sequence;
    state.delivered[message->flow].until = state.now + 3 * SRD_SECOND;
}

static void deliver(void *context, const uint8_t *packet, size_t size)
{
    size_t each = state.is_ipv4 ? 4 : 16;
    const uint8_t *source = packet + (state.is_ipv4 ? 12 : 8);
    struct sent *sent = memory.sent;

    (void)context;
    FUZZ_CHECK(packet[0] >> 4 == (state.is_ipv4 ? 4 : 6), "SRD-TUN-3");
    FUZZ_CHECK(memcmp(source, state.addresses[1].ip + 16 - each, each) == 0, "SRD-TUN-3");
    FUZZ_CHECK(memcmp(source + each, state.addresses[0].ip + 16 - each, each) == 0, "SRD-TUN-3");
    while (sent < memory.sent + state.sent_count &&
           (!sent->is_deliverable || sent->size != MESSAGE_HEADER + size ||
            memcmp(sent->bytes + MESSAGE_HEADER, packet, size) != 0))
        sent++;
    FUZZ_CHECK(sent < memory.sent + state.sent_count, "SRD-TUN-10");
    sent->is_deliverable = false;
    if (sent->message.type == MESSAGE_ORDERED)
        check_order(&sent->message);
}

static void bypass(void *context, const uint8_t *packet, size_t size)
{
    (void)context, (void)packet, (void)size;
    state.bypassed++;
}

static void on_change(void *context, const struct srd_address *peer)
{
    (void)context;
    FUZZ_CHECK(tunnel_find(state.tunnel, peer), "change");
}

static void offer_receive(uint64_t slot)
{
    const struct srd_sge sge = {(uintptr_t)memory.received[slot], ROOM, state.key};

    FUZZ_CHECK(srd_post_recv(state.qp, slot, &sge, 1) == 0, "set-up");
}

static void read_answers(void)
{
    struct srd_completion done;
    struct message message;

    while (srd_cq_poll(state.cq, &done, 1)) {
        if (done.opcode != SRD_OP_RECV)
            continue;
        FUZZ_CHECK(!message_decode(memory.received[done.id], done.length, &message), "SRD-TUN-1");
        offer_receive(done.id);
    }
}

static bool pass_datagrams(int from)
{
    static struct srd_datagram datagram;
    bool has_passed = false;

    for (; srd_device_output(state.devices[from], state.now, &datagram); has_passed = true) {
        if (!state.is_cut)
            srd_device_input(state.devices[!from], state.now, state.addresses[from].ip,
                             datagram.bytes, datagram.size);
    }
    return has_passed;
}

static void run_for(srd_time duration)
{
    for (srd_time end = state.now + duration; state.now < end;) {
        bool is_busy = pass_datagrams(1);

        is_busy |= tunnel_poll(state.tunnel, state.now);
        is_busy |= pass_datagrams(0);
        read_answers();
        srd_time next =
            MIN(srd_device_deadline(state.devices[0]), srd_device_deadline(state.devices[1]));

        next = MIN(MIN(next, tunnel_deadline(state.tunnel)), end);
        state.now = MAX(state.now + 10 * SRD_US, is_busy ? 0 : next);
    }
}

static struct packet_plan take_plan(int from)
{
    uint64_t choice = input_take(1);
    struct packet_plan plan = {state.addresses[from], state.addresses[!from],
                               state.is_ipv4 != (choice == UINT8_MAX), choice % 2 ? IP_UDP : IP_TCP,
                               .ecn = choice / 2 % 4};

    plan.source.port = (uint16_t)(choice / 8 % 8);
    plan.payload = input_take(1) * 5;
    return plan;
}

/* The sequence numbers lie around the wrap. One byte of the inner packet may be changed. */
static void send_message(bool is_write)
{
    struct sent *sent = &memory.sent[state.sent_count++];
    struct packet_plan plan = take_plan(1);
    struct message *message = &sent->message;
    uint64_t choice = input_take(1);

    *message = (struct message){choice % 8, choice / 8 % 2, .flow = choice / 16 % FLOWS};
    message->mode = (uint8_t)input_take(1);
    message->mtu = message->lag = (uint16_t)input_take(2);
    message->sequence = (uint32_t)input_take(1) - 128;
    plan.id = plan.destination.port = (uint16_t)state.sent_count;
    message_encode(message, sent->bytes);
    sent->size = MESSAGE_HEADER + plan_build(&plan, sent->bytes + MESSAGE_HEADER);
    uint64_t at = MESSAGE_HEADER + input_take(1);

    sent->bytes[at] ^= (uint8_t)input_take(1);
    sent->is_deliverable =
        !is_write && !message_decode(sent->bytes, sent->size, &(struct message){0});
    const struct srd_sge sge = {(uintptr_t)sent->bytes, is_write ? 0 : (uint32_t)sent->size,
                                state.key};

    srd_post_send(state.qp, &(struct srd_send_wr){0, is_write ? SRD_OP_WRITE : SRD_OP_SEND, &sge, 1,
                                                  .ah = state.ah, .dest_qp = MESSAGE_QP,
                                                  .qkey = MESSAGE_QKEY, .has_immediate = is_write});
}

static void send_from_host(void)
{
    const struct packet_plan plan = take_plan(0);
    uint8_t bytes[ROOM];
    size_t size = plan_build(&plan, bytes);

    for (uint64_t n = 1 + input_take(1) % 24; n > 0; n--, state.offered++)
        tunnel_send(state.tunnel, state.now, bytes, size);
}

static void step(void)
{
    uint64_t action = input_take(1) % 8;

    if (action < 3)
        send_message(action == 2);
    else if (action == 3)
        send_from_host();
    else if (action == 4)
        run_for(UINT64_C(1) << (12 + input_take(1) % 21));
    else if (action == 5)
        state.is_cut = !state.is_cut;
    else if (action == 6)
        state.heaps[0].failing_percent = (unsigned)input_take(1) % 101;
    else
        srd_qp_set_busy(state.qp, input_take(1) % 2);
}

static void start_peer(void)
{
    struct srd_pd *pd;

    FUZZ_CHECK(!srd_pd_create(state.devices[1], NULL, &pd) &&
                   !srd_cq_create(state.devices[1], MOST_STEPS, &state.cq),
               "set-up");
    const struct srd_qp_config config = {state.cq, state.cq,     MOST_STEPS,
                                         RECEIVES, MESSAGE_QKEY, .number = MESSAGE_QP};

    FUZZ_CHECK(!srd_qp_create(pd, &config, &state.qp) && !srd_qp_start(state.qp) &&
                   !srd_ah_create(pd, &state.addresses[0], &state.ah) &&
                   !srd_region_register(pd, (uintptr_t)&memory, sizeof memory, SRD_LOCAL_WRITE,
                                        &state.key),
               "set-up");
    for (uint64_t slot = 0; slot < RECEIVES; slot++)
        offer_receive(slot);
}

static void start(uint64_t settings)
{
    state = (struct state){.heaps[1].prng = UINT32_MAX, .is_ipv4 = settings % 2};
    for (unsigned i = 0; i < 2; i++) {
        const struct srd_env env = heap_env(&state.heaps[i]);
        struct srd_config config = SRD_CONFIG_DEFAULT;

        config.address = plan_address(state.is_ipv4, i + 1, TUNNEL_DEFAULT_PORT);
        config.mtu = ROOM;
        state.addresses[i] = config.address;
        FUZZ_CHECK(!srd_device_create(&config, &env, &state.devices[i]), "set-up");
    }
    const struct srd_env env = heap_env(&state.heaps[0]);
    const struct tunnel_config config = {
        state.addresses[0], ROOM, (uint8_t)(MODE_TCP | (settings & 6)), 1, FLOWS, 16};
    const struct tunnel_host host = {NULL, path_mtu, deliver, bypass, on_change};

    FUZZ_CHECK(!tunnel_create(state.devices[0], &env, &config, &host, &state.tunnel), "set-up");
    start_peer();
}

/* After a second without a network, nothing may be held or waiting. */
static void finish(void)
{
    state.is_cut = true;
    run_for(SRD_MS);
    run_for(SRD_SECOND + SRD_MS);
    struct tunnel_counters shown = tunnel_counters(state.tunnel);

    FUZZ_CHECK(state.offered == state.bypassed + shown.ena_srd_tx_pkts + shown.queue_dropped,
               "SRD-TUN-5");
    tunnel_stop(state.tunnel, state.now);
    FUZZ_CHECK(tunnel_counters(state.tunnel).ena_srd_rx_pkts == shown.ena_srd_rx_pkts,
               "SRD-TUN-12");
    srd_device_destroy(state.devices[0]);
    srd_device_destroy(state.devices[1]);
    tunnel_destroy(state.tunnel);
    FUZZ_CHECK(state.heaps[0].blocks == 0, "leak");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_start(data, size);
    start(input_take(1));
    for (int i = 0; i < MOST_STEPS && !input_has_ended(); i++)
        step();
    finish();
    return 0;
}
