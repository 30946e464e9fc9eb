#include "codec/packet.h"
#include "fixture.h"
#include "support/number.h"
#include "support/siphash.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEEDS = 150,
    WRITES = 12,
    MOST_KEPT = 4096,
    LONGEST_WRITE = 5000,
};

/* It keeps every datagram, and may deliver each at any later time, any number of times. */
struct network {
    struct node *nodes[2]; /* The requester, and the responder. */
    uint64_t prng;
    unsigned loss_percent;
    unsigned clock_percent; /* The responder's clock runs at this rate. */
    srd_time now;
    size_t kept;
    struct {
        size_t to;
        struct srd_datagram datagram;
    } history[MOST_KEPT];
};

static srd_time time_at(const struct network *network, size_t node)
{
    return node == 0 ? network->now : network->now * network->clock_percent / 100;
}

static void deliver(struct network *network, size_t index)
{
    size_t to = network->history[index].to;
    const struct srd_datagram *datagram = &network->history[index].datagram;

    srd_device_input(network->nodes[to]->device, time_at(network, to),
                     network->nodes[!to]->config.address.ip, datagram->bytes, datagram->size);
}

static void step(struct network *network)
{
    for (size_t from = 0; from < 2; from++) {
        for (size_t at; at = network->kept % MOST_KEPT,
                        srd_device_output(network->nodes[from]->device, time_at(network, from),
                                          &network->history[at].datagram);
             network->kept++) {
            network->history[at].to = !from;
            if (random_below(&network->prng, 100) >= network->loss_percent)
                deliver(network, at);
        }
        network->now += 20 * SRD_US + random_below(&network->prng, 20 * SRD_US);
    }
    if (network->kept > 0 && random_below(&network->prng, 4) == 0)
        deliver(network, random_below(&network->prng, srd_min(network->kept, MOST_KEPT)));
}

static struct network *network_new(uint64_t seed, uint32_t extensions)
{
    struct network *network = calloc(1, sizeof *network);
    struct srd_config config = fixture_config(2);

    config.extensions = extensions;
    config.mtu = 1500;
    network->nodes[0] = node_new(fixture_config(1), seed);
    network->nodes[1] = node_new(config, ~seed);
    network->prng = srd_mix(seed);
    network->clock_percent = 100;
    return network;
}

static void network_free(struct network *network)
{
    node_free(network->nodes[0]);
    node_free(network->nodes[1]);
    free(network);
}

static uint32_t stateless_key(struct node *node)
{
    uint32_t key;

    cr_assert_eq(srd_region_register(node->pd, 0, FIXTURE_MEMORY,
                                     SRD_REMOTE_READ | SRD_REMOTE_WRITE | SRD_STATELESS, &key),
                 0);
    return key;
}

static void post(struct network *network, enum srd_opcode opcode, uint32_t rkey, uint32_t size)
{
    struct node *node = network->nodes[0];
    struct srd_sge sge = {0, size, node->key};
    struct srd_send_wr wr = {.opcode = opcode, &sge, 1, .dest_qp = 1, FIXTURE_QKEY, .rkey = rkey};

    cr_assert_eq(srd_ah_create_stateless(node->pd, &network->nodes[1]->config.address, &wr.ah), 0);
    cr_assert_eq(srd_post_send(node->qp, &wr), 0);
}

static enum srd_status await_completion(struct network *network)
{
    struct srd_completion completion;

    while (srd_cq_poll(network->nodes[0]->cq, &completion, 1) == 0)
        step(network);
    return completion.status;
}

static enum srd_status transfer(struct network *network, enum srd_opcode opcode, uint32_t rkey,
                                uint32_t size)
{
    post(network, opcode, rkey, size);
    return await_completion(network);
}

/* Keeps the node's next datagram without delivering it. */
static struct srd_packet next_packet(struct network *network, size_t from)
{
    struct srd_datagram *datagram = &network->history[network->kept].datagram;
    struct srd_packet packet;

    cr_assert(srd_device_output(network->nodes[from]->device, time_at(network, from), datagram));
    cr_assert_eq(srd_packet_decode(datagram->bytes, datagram->size, &packet), 0);
    network->history[network->kept++].to = !from;
    return packet;
}

Test(stateless, siphash_gives_the_values_of_its_authors)
{
    const uint64_t counting[] = {UINT64_C(0x0706050403020100), UINT64_C(0x0F0E0D0C0B0A0908)};

    cr_expect_eq(srd_siphash(counting, counting, 0), UINT64_C(0x726FDB47DD0E0E31));
    cr_expect_eq(srd_siphash(counting, counting, 1), UINT64_C(0x93F5F5799A932462));
    cr_expect_eq(srd_siphash(counting, counting, 2), UINT64_C(0x3F2ACC7F57C29BDB));
}

Test(stateless, no_old_packet_writes_after_success_whatever_the_clocks_do)
{
    static const uint8_t zeros[LONGEST_WRITE];

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct network *network = network_new(seed, SRD_EXTENSION_STATELESS);
        uint8_t *source = network->nodes[0]->memory;
        uint8_t *target = network->nodes[1]->memory;
        uint32_t key = stateless_key(network->nodes[1]);

        network->loss_percent = (unsigned)random_below(&network->prng, 20);
        network->clock_percent = 25 + (unsigned)random_below(&network->prng, 300);
        for (int i = 1; i <= WRITES; i++) {
            uint32_t size = 1 + (uint32_t)random_below(&network->prng, LONGEST_WRITE);

            memset(source, i, size);
            cr_assert_eq(transfer(network, SRD_OP_WRITE, key, size), SRD_SUCCESS, "seed %lu", seed);
            cr_assert_arr_eq(target, source, size);
            memset(target, 0, size);
            for (size_t old = 0; old < srd_min(network->kept, MOST_KEPT); old++)
                deliver(network, old);
            cr_assert_arr_eq(target, zeros, sizeof zeros, "seed %lu", seed);
        }
        network_free(network);
    }
}

Test(stateless, a_responder_keeps_nothing_and_its_cookies_outlast_many_periods)
{
    struct network *network = network_new(1, SRD_EXTENSION_STATELESS);
    struct node *responder = network->nodes[1];
    uint32_t key = stateless_key(responder);
    uint64_t before = responder->live_bytes;

    for (int i = 0; i < 60; i++) {
        memset(responder->memory, i, LONGEST_WRITE);
        cr_assert_eq(transfer(network, SRD_OP_READ, key, LONGEST_WRITE), SRD_SUCCESS);
        cr_assert_arr_eq(network->nodes[0]->memory, responder->memory, LONGEST_WRITE);
        network->kept = 0;
        network->now += SRD_SECOND;
    }
    fixture_run(network->nodes[0], responder, &network->now, 3 * SRD_SECOND);
    cr_expect_eq(responder->live_bytes, before);
    network_free(network);
}

Test(stateless, only_regions_that_opt_in_are_served_and_a_restart_is_noticed)
{
    struct network *network = network_new(2, SRD_EXTENSION_STATELESS);
    struct node *responder = network->nodes[1];

    cr_expect_eq(transfer(network, SRD_OP_WRITE, responder->key, 10), SRD_BAD_RKEY);
    cr_expect_eq(transfer(network, SRD_OP_READ, responder->key, 10), SRD_BAD_RKEY);
    cr_expect_eq(transfer(network, SRD_OP_SEND, 0, 10), SRD_UNSUPPORTED);
    node_restart(responder);
    cr_expect_eq(transfer(network, SRD_OP_WRITE, stateless_key(responder), 10), SRD_RESET);
    cr_expect_eq(transfer(network, SRD_OP_WRITE, stateless_key(responder), 10), SRD_SUCCESS);
    network_free(network);
}

Test(stateless, a_peer_without_the_extension_gets_an_ordinary_context)
{
    struct network *network = network_new(3, 0);
    struct node *peer = network->nodes[1];
    uint32_t ah;

    cr_expect_eq(transfer(network, SRD_OP_WRITE, stateless_key(peer), 10), SRD_NO_AH_AT_PEER);
    cr_assert_eq(srd_ah_create(peer->pd, &network->nodes[0]->config.address, &ah), 0);
    cr_expect_eq(transfer(network, SRD_OP_WRITE, peer->key, LONGEST_WRITE), SRD_SUCCESS);
    network_free(network);
}

/* SRD-CTX-4 */
Test(stateless, a_grant_that_finds_no_memory_is_not_replaced_by_a_later_one)
{
    struct network *network = network_new(4, SRD_EXTENSION_STATELESS);

    post(network, SRD_OP_WRITE, stateless_key(network->nodes[1]), LONGEST_WRITE);
    struct srd_packet open = next_packet(network, 0);

    deliver(network, 0);
    cr_assert_eq(next_packet(network, 1).type, SRD_TYPE_GRANT);
    network->nodes[0]->failing_percent = 100;
    deliver(network, 1);
    network->nodes[0]->failing_percent = 0;
    deliver(network, 1);
    struct srd_packet next = next_packet(network, 0);

    cr_expect_eq(next.type, SRD_TYPE_OPEN);
    cr_expect_neq(next.nonce, open.nonce);
    cr_expect_eq(await_completion(network), SRD_SUCCESS);
    network_free(network);
}
