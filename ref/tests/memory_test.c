#include "fixture.h"

#include <criterion/criterion.h>

static void exchange(struct node *a, struct node *b, srd_time *now)
{
    static const enum srd_opcode opcodes[] = {SRD_OP_SEND, SRD_OP_WRITE, SRD_OP_READ};
    struct srd_completion completions[FIXTURE_DEPTH];

    for (int i = 0; i < 99; i++) {
        struct srd_sge sge = {0, i % 3 ? 20000 : 64, a->key};
        struct srd_send_wr wr = node_wr(a, b, opcodes[i % 3], &sge);

        cr_assert_eq(srd_post_send(a->qp, &wr), 0);
        if (i % 3 == 0)
            cr_assert_eq(srd_post_recv(b->qp, 0, &(struct srd_sge){0, 64, b->key}, 1), 0);
    }
    fixture_run(a, b, now, 5 * SRD_MS);
    cr_assert_eq(srd_cq_poll(b->cq, completions, FIXTURE_DEPTH), 33);
    cr_assert_eq(srd_cq_poll(a->cq, completions, FIXTURE_DEPTH), 99);
}

Test(memory, none_is_allocated_once_warm_and_all_goes_back_when_idle)
{
    struct node *a = node_new(fixture_config(1), 1);
    struct node *b = node_new(fixture_config(2), 2);
    srd_time now = 0;

    node_wr(a, b, SRD_OP_SEND, NULL);
    node_wr(b, a, SRD_OP_SEND, NULL);
    uint64_t at_rest = a->live_bytes + b->live_bytes;

    for (int round = 0; round < 40; round++)
        exchange(a, b, &now);
    uint64_t allocations = a->allocations + b->allocations;

    for (int round = 0; round < 100; round++)
        exchange(a, b, &now);
    cr_expect_eq(a->allocations + b->allocations, allocations);
    cr_expect_gt(a->live_bytes + b->live_bytes, at_rest);
    fixture_run(a, b, &now, 60 * SRD_SECOND);
    cr_expect_eq(a->live_bytes + b->live_bytes, at_rest);
    cr_expect_eq(srd_device_deadline(a->device), SRD_NEVER);
    cr_expect_eq(srd_device_deadline(b->device), SRD_NEVER);
    node_free(a);
    node_free(b);
}

Test(memory, openings_cannot_exhaust_it)
{
    struct srd_config small = fixture_config(2);
    struct node *a = node_new(fixture_config(1), 1);
    uint64_t full = 0;
    srd_time now = 0;

    small.max_contexts = 64;
    struct node *b = node_new(small, 2);

    for (int round = 0; round < 500; round++) {
        struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, NULL);

        cr_assert_eq(srd_post_send(a->qp, &wr), 0);
        cr_assert_eq(fixture_run(a, b, &now, 1), 2); /* OPEN and GRANT */
        node_restart(a);
        if (round == 100)
            full = b->live_bytes;
    }
    cr_expect_eq(b->live_bytes, full);
    node_free(a);
    node_free(b);
}

/* Returns the number of packets that it takes to deliver one SEND. */
static unsigned send_one(struct node *a, struct node *b, srd_time *now)
{
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, NULL);
    struct srd_completion completion;

    cr_assert_eq(srd_post_recv(b->qp, 0, NULL, 0), 0);
    cr_assert_eq(srd_post_send(a->qp, &wr), 0);
    unsigned packets = fixture_run(a, b, now, SRD_MS);

    cr_assert(srd_cq_poll(a->cq, &completion, 1) == 1 && completion.status == SRD_SUCCESS);
    cr_assert(srd_cq_poll(b->cq, &completion, 1) == 1 && completion.status == SRD_SUCCESS);
    return packets;
}

Test(memory, an_idle_context_takes_none_and_needs_no_handshake_until_it_retires)
{
    struct node *a = node_new(fixture_config(1), 1);
    struct node *b = node_new(fixture_config(2), 2);
    srd_time now = 0;

    node_wr(a, b, SRD_OP_SEND, NULL);
    uint64_t at_rest = a->live_bytes;

    cr_assert_eq(send_one(a, b, &now), 4); /* OPEN, GRANT, SEND and ACK */
    for (srd_time pause = 50 * SRD_MS; pause < 12 * SRD_SECOND; pause += 100 * SRD_MS) {
        cr_assert_eq(fixture_run(a, b, &now, pause), 0);
        if (pause > 4 * SRD_SECOND)
            cr_assert_eq(a->live_bytes, at_rest);
        cr_assert_eq(send_one(a, b, &now), pause < b->config.idle / 2 ? 2 : 4);
    }
    node_free(a);
    node_free(b);
}
