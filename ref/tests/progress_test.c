/* WRs complete whatever the two devices' timers are, and however they compare with the network's
 * round trip and with an outage. */
#include "pair.h"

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
