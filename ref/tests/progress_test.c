/* WRs complete whatever the two devices' timers are, and however they compare with the network's
 * round trip and with an outage. */
#include "pair.h"

#include "codec/packet.h"
#include "support/number.h"

#include <criterion/criterion.h>
#include <limits.h>

enum {
    SEEDS = 600,
    PATIENCE = 200, /* A WR may take so many times the longest timer. */
};

static struct srd_config draw_config(uint32_t number, uint64_t *prng)
{
    struct srd_config config = fixture_config(number);

    config.deadline = 100 * SRD_MS << random_below(prng, 10);
    config.idle = config.deadline * (2 + random_below(prng, 4));
    config.rto_max = config.deadline / (16U << random_below(prng, 3));
    config.mtu = random_below(prng, 2) ? 1500 : 9000;
    return config;
}

static void post_any(struct pair *pair, uint64_t *prng)
{
    static const enum srd_opcode opcodes[] = {SRD_OP_SEND, SRD_OP_WRITE, SRD_OP_READ};
    enum srd_opcode opcode = opcodes[random_below(prng, 3)];
    bool is_rdma = opcode != SRD_OP_SEND;
    uint32_t size = (uint32_t)random_below(prng, is_rdma ? 60000 : 1000);

    pair_post(pair, opcode, size, is_rdma && random_below(prng, 2));
}

Test(progress, on_any_round_trip_a_wr_completes_and_succeeds_if_the_timers_allow)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t prng = srd_mix(seed);
        struct srd_config sender = draw_config(1, &prng);
        struct srd_config receiver = draw_config(2, &prng);
        struct pair *pair = pair_new(sender, receiver, seed);
        srd_time round_trip = 2 + random_below(&prng, receiver.idle * 6 / 10);

        pair->delay = round_trip / 2;
        post_any(pair, &prng);
        pair_drain(pair, PATIENCE * (sender.deadline + receiver.idle));
        cr_expect_eq(pair->pending, 0, "seed %u", (unsigned)seed);
        if (round_trip < receiver.idle / 2 && 4 * round_trip < sender.deadline)
            cr_expect_eq(pair->failed, 0, "seed %u", (unsigned)seed);
        pair_free(pair);
    }
}

/* The longer outages take more OPENs than their `attempt` can count. */
Test(progress, a_loss_after_a_long_opening_is_repaired_soon)
{
    struct srd_config configs[] = {fixture_config(1), fixture_config(2)};

    for (size_t i = 0; i < 2; i++) {
        configs[i].deadline = 60 * SRD_SECOND;
        configs[i].idle = 120 * SRD_SECOND;
    }
    for (srd_time outage = SRD_SECOND; outage < 59 * SRD_SECOND; outage += 3 * SRD_SECOND) {
        struct pair *pair = pair_new(configs[0], configs[1], outage);

        pair->down_until = outage;
        pair->data_to_drop = 1;
        pair_post(pair, SRD_OP_SEND, 1, false);
        pair_drain(pair, outage + 2 * configs[0].rto_max);
        cr_expect(pair->pending == 0 && pair->failed == 0, "%u s", (unsigned)(outage / SRD_SECOND));
        pair_free(pair);
    }
}

Test(progress, the_reply_to_a_flushed_wr_shows_that_the_peer_is_not_silent)
{
    struct pair *pair = pair_new(fixture_config(1), fixture_config(2), 1);

    for (int i = 0; i < 3; i++) {
        pair_post(pair, SRD_OP_SEND, 1, false);
        pair_run(pair, i == 0 ? SRD_MS : SRD_US);
        cr_assert_eq(srd_qp_set_state(pair->sender->qp, SRD_QP_RESET), 0);
        cr_assert_eq(srd_qp_start(pair->sender->qp), 0);
        pair_run(pair, 50 * SRD_MS);
    }
    cr_expect_eq(srd_device_counters(pair->sender->device)->impaired_remote_conn_events, 0);
    pair_free(pair);
}

/* SRD-WR-14, SRD-RNR-4. A first reply that comes very late, among many losses, brings the rate down
 * furthest. */
Test(progress, however_low_its_rate_a_quiet_sender_transmits_within_its_deadline)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t prng = srd_mix(seed);
        struct srd_config sender = draw_config(1, &prng);
        struct srd_config receiver = draw_config(2, &prng);
        struct pair *pair = pair_new(sender, receiver, seed);
        const struct srd_counters *counters = srd_device_counters(pair->sender->device);

        pair->delay = SRD_US;
        pair_post(pair, SRD_OP_SEND, 1, false);
        pair_run(pair, SRD_US + 1); /* The GRANT is on its way. */
        pair->delay = 1 + random_below(&prng, sender.deadline / 4);
        pair_run(pair, SRD_US + 1); /* The SEND is, too. */
        pair->data_to_drop = UINT_MAX;
        pair_post(pair, SRD_OP_WRITE, 1 + (uint32_t)random_below(&prng, 60000), false);
        pair_drain(pair, PATIENCE * (sender.deadline + receiver.idle));
        uint64_t sent = counters->tx_pkts;

        pair_post(pair, SRD_OP_SEND, 1, false);
        pair_run(pair, sender.deadline + 1);
        /* The WR may also have failed along with an opening that was in progress. */
        cr_expect(counters->tx_pkts > sent || pair->pending == 0, "seed %u", (unsigned)seed);
        pair_free(pair);
    }
}

static unsigned new_sends;

static void count_new_sends(const struct srd_datagram *datagram)
{
    struct srd_packet packet;

    (void)srd_packet_decode(datagram->bytes, datagram->size, &packet);
    new_sends += packet.attempt == 0;
}

/* SRD-RNR-3 */
Test(progress, retries_that_pile_up_in_an_outage_do_not_leave_all_at_once)
{
    for (uint64_t seed = 0; seed < SEEDS / 10; seed++) {
        uint64_t prng = srd_mix(seed);
        struct pair *pair = pair_new(fixture_config(1), fixture_config(2), seed);
        const struct srd_config *config = &pair->sender->config;
        const struct srd_sge sge = {0, 1, pair->sender->key};
        const struct srd_send_wr wr = node_wr(pair->sender, pair->receiver, SRD_OP_SEND, &sge);
        unsigned most = 0;

        cr_assert_eq(srd_qp_set_rnr_retry(pair->sender->qp, SRD_RNR_FOREVER), 0);
        for (uint64_t left = 65 + random_below(&prng, 400); left > 0; left--)
            cr_assert_eq(srd_post_send(pair->sender->qp, &wr), 0);
        pair_run(pair, 10 * config->rnr_max);
        pair->down_until = pair->now + random_below(&prng, config->deadline * 3 / 4);
        pair->on_data = count_new_sends;
        while (pair->now < pair->down_until + config->deadline / 2) {
            new_sends = 0;
            pair_run(pair, config->rnr_max);
            most = (unsigned)srd_max(most, new_sends);
        }
        cr_expect(most <= 64 && new_sends > 0, "seed %u: %u", (unsigned)seed, most);
        pair_free(pair);
    }
}
