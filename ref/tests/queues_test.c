/* What an application sees, and the adapter protocol cannot reach. */
#include "fixture.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

static struct node *a;
static struct node *b;
static srd_time now;

static void set_up(void)
{
    a = node_new(fixture_config(1), 1);
    b = node_new(fixture_config(2), 2);
}

static void tear_down(void)
{
    node_free(a);
    node_free(b);
}

TestSuite(queues, .init = set_up, .fini = tear_down);

static struct srd_completion take(struct srd_cq *cq)
{
    struct srd_completion completion;

    cr_assert_eq(srd_cq_poll(cq, &completion, 1), 1);
    return completion;
}

static enum srd_status outcome(struct srd_qp *qp, struct srd_send_wr wr)
{
    cr_assert_eq(srd_post_send(qp, &wr), 0);
    fixture_run(a, b, &now, SRD_MS);
    return take(a->cq).status;
}

static void offer(struct srd_qp *qp, uint32_t length, uint32_t key)
{
    cr_assert_eq(srd_post_recv(qp, 9, &(struct srd_sge){0, length, key}, 1), 0);
}

Test(queues, gathers_and_scatters_across_entries)
{
    const struct srd_sge from[] = {{100, 3, a->key}, {0, 4, a->key}};
    const struct srd_sge into[] = {{50, 2, b->key}, {0, 0, 0}, {10, 9, b->key}};
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, from);

    memcpy(a->memory + 100, "abc", 4);
    memcpy(a->memory, "defg", 5);
    wr.sge_count = 2;
    cr_assert_eq(srd_post_recv(b->qp, 5, into, 3), 0);
    cr_expect_eq(outcome(a->qp, wr), SRD_SUCCESS);
    struct srd_completion received = take(b->cq);

    cr_expect(received.id == 5 && received.length == 7 && received.ah == SRD_NO_AH);
    cr_expect_arr_eq(received.source.ip, a->config.address.ip, 16);
    cr_expect_str_eq((char *)b->memory + 50, "ab");
    cr_expect_str_eq((char *)b->memory + 10, "cdefg");
}

Test(queues, inline_data_is_copied_when_posted)
{
    char text[SRD_MAX_INLINE + 1] = "inline";
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, NULL);

    wr.inline_data = text;
    wr.inline_size = sizeof text;
    cr_expect_eq(srd_post_send(a->qp, &wr), EINVAL);
    wr.inline_size = SRD_MAX_INLINE;
    offer(b->qp, 64, b->key);
    cr_assert_eq(srd_post_send(a->qp, &wr), 0);
    text[0] = 'X';
    fixture_run(a, b, &now, SRD_MS);
    cr_expect_str_eq((char *)b->memory, "inline");
}

Test(queues, local_faults_are_statuses_and_leave_the_qp_working)
{
    struct srd_sge sge = {FIXTURE_MEMORY - 1, 2, a->key};
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, &sge);
    struct srd_send_wr no_ah = wr;
    uint32_t read_only;

    cr_expect_eq(outcome(a->qp, wr), SRD_INVALID_LKEY);
    sge = (struct srd_sge){0, SRD_MAX_SEND + 1, a->key};
    cr_expect_eq(outcome(a->qp, wr), SRD_TOO_LONG);
    sge.length = SRD_MAX_RDMA + 1;
    cr_expect_eq(outcome(a->qp, node_wr(a, b, SRD_OP_WRITE, &sge)), SRD_TOO_LONG);
    sge.length = 8;
    no_ah.ah = SRD_NO_AH;
    cr_expect_eq(outcome(a->qp, no_ah), SRD_INVALID_AH);
    struct srd_qp *ud = node_add_qp(a, (struct srd_qp_config){.unreliable = true});

    cr_expect_eq(outcome(ud, node_wr(a, b, SRD_OP_READ, &sge)), SRD_UNSUPPORTED);
    cr_assert_eq(srd_region_register(a->pd, 0, 8, 0, &read_only), 0);
    cr_expect_eq(outcome(a->qp, node_wr(a, b, SRD_OP_READ, &(struct srd_sge){0, 8, read_only})),
                 SRD_INVALID_LKEY);
    a->memory_fails = true;
    cr_expect_eq(outcome(a->qp, wr), SRD_INTERNAL);
    a->memory_fails = false;
    offer(b->qp, 8, b->key);
    cr_expect_eq(outcome(a->qp, wr), SRD_SUCCESS);
}

Test(queues, memory_that_the_target_cannot_reach_is_a_rejection)
{
    struct srd_sge sge = {0, 8, a->key};

    node_wr(b, a, SRD_OP_SEND, NULL);
    offer(b->qp, 8, b->key + 1);
    cr_expect_eq(outcome(a->qp, node_wr(a, b, SRD_OP_SEND, &sge)), SRD_BAD_QP);
    cr_expect_eq(take(b->cq).status, SRD_INVALID_LKEY);
    b->memory_fails = true;
    cr_expect_eq(outcome(a->qp, node_wr(a, b, SRD_OP_WRITE, &sge)), SRD_BAD_RKEY);
    cr_expect_eq(outcome(a->qp, node_wr(a, b, SRD_OP_READ, &sge)), SRD_BAD_RKEY);
}

Test(queues, a_region_can_have_a_chosen_key_and_another_address)
{
    struct srd_region_config config = {100, 5000, 8, SRD_LOCAL_WRITE | SRD_REMOTE_WRITE, b->key};
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_WRITE, &(struct srd_sge){0, 8, a->key});

    node_wr(b, a, SRD_OP_SEND, NULL);
    cr_expect_eq(srd_region_create(b->pd, &config), EEXIST);
    config.key = 0;
    cr_expect_eq(srd_region_create(b->pd, &config), EINVAL);
    wr.rkey = config.key = b->key + 1;
    cr_assert_eq(srd_region_create(b->pd, &config), 0);
    memcpy(a->memory, "written", 8);
    wr.remote_address = config.address;
    cr_expect_eq(outcome(a->qp, wr), SRD_BAD_RKEY);
    wr.remote_address = config.iova;
    cr_expect_eq(outcome(a->qp, wr), SRD_SUCCESS);
    cr_expect_str_eq((char *)b->memory + config.address, "written");
}

Test(queues, a_region_that_goes_is_not_read_again)
{
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, &(struct srd_sge){0, 8, a->key});

    cr_assert_eq(srd_post_send(a->qp, &wr), 0);
    fixture_run(a, b, &now, SRD_MS); /* RNR */
    cr_assert_eq(srd_region_deregister(a->pd, a->key), 0);
    cr_expect_eq(srd_region_deregister(a->pd, a->key), EINVAL);
    fixture_run(a, b, &now, 20 * SRD_MS);
    cr_expect_eq(take(a->cq).status, SRD_INVALID_LKEY);
}

Test(queues, domains_share_neither_keys_nor_ahs)
{
    struct srd_sge sge = {0, 8, a->key};
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_WRITE, &sge);
    struct srd_pd *first = b->pd;
    uint32_t ah;

    node_wr(b, a, SRD_OP_SEND, NULL);
    cr_assert_eq(srd_pd_create(b->device, b, &b->pd), 0);
    wr.dest_qp = srd_qp_number(node_add_qp(b, (struct srd_qp_config){0}));
    cr_expect_eq(outcome(a->qp, wr), SRD_NO_AH_AT_PEER);
    cr_assert_eq(srd_ah_create(b->pd, &a->config.address, &ah), 0);
    cr_expect_eq(outcome(a->qp, wr), SRD_BAD_RKEY);
    cr_expect_eq(srd_ah_destroy(first, ah), EINVAL);
    cr_expect_eq(srd_pd_destroy(b->pd), EBUSY);
}

Test(queues, an_ah_lasts_as_often_as_it_was_created)
{
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, NULL);
    struct srd_completion none;

    cr_assert_eq(node_wr(a, b, SRD_OP_SEND, NULL).ah, wr.ah);
    cr_assert_eq(srd_post_send(a->qp, &wr), 0);
    cr_assert_eq(srd_ah_destroy(a->pd, wr.ah), 0);
    cr_expect_eq(srd_cq_poll(a->cq, &none, 1), 0);
    cr_assert_eq(srd_ah_destroy(a->pd, wr.ah), 0);
    cr_expect_eq(take(a->cq).status, SRD_FLUSHED);
}

Test(queues, slots_are_freed_by_polling_and_not_by_a_predecessor)
{
    struct srd_qp_config config = {.send_depth = 1, .number = 7, .context = &now};
    struct srd_qp *qp = node_add_qp(a, config);
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, NULL);

    cr_assert_eq(srd_post_send(qp, &wr), 0);
    cr_expect_eq(srd_post_send(qp, &wr), ENOMEM);
    srd_qp_destroy(qp);
    config.context = NULL;
    qp = node_add_qp(a, config);
    cr_assert_eq(srd_post_send(qp, &wr), 0);
    struct srd_completion old = take(a->cq);

    cr_expect(old.status == SRD_FLUSHED && old.qp_destroyed && old.qp_context == &now);
    offer(b->qp, 0, 0);
    fixture_run(a, b, &now, SRD_MS);
    cr_expect_eq(srd_post_send(qp, &wr), ENOMEM);
    cr_expect_not(take(a->cq).qp_destroyed);
    cr_expect_eq(srd_post_send(qp, &wr), 0);
}

Test(queues, a_cq_outlives_its_last_qp)
{
    offer(a->qp, 8, a->key);
    offer(a->qp, 8, a->key);
    cr_expect_eq(srd_cq_destroy(a->cq), EBUSY);
    srd_qp_destroy(a->qp);
    cr_expect_eq(take(a->cq).status, SRD_FLUSHED);
    cr_expect_eq(srd_cq_destroy(a->cq), 0);
    cr_expect_eq(srd_region_deregister(a->pd, a->key), 0);
    cr_expect_eq(srd_pd_destroy(a->pd), 0);
}

Test(queues, states_control_posting_and_receiving)
{
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, NULL);
    struct srd_send_wr back = node_wr(b, a, SRD_OP_SEND, NULL);

    cr_assert_eq(srd_qp_set_state(b->qp, SRD_QP_RESET), 0);
    cr_expect_eq(srd_post_recv(b->qp, 0, NULL, 0), EINVAL);
    cr_expect_eq(srd_qp_set_state(b->qp, SRD_QP_RTS), EINVAL);
    cr_assert_eq(srd_qp_set_state(b->qp, SRD_QP_INIT), 0);
    offer(b->qp, 0, 0);
    cr_expect_eq(outcome(a->qp, wr), SRD_BAD_QP);
    cr_assert_eq(srd_qp_set_state(b->qp, SRD_QP_RTR), 0);
    cr_expect_eq(srd_post_send(b->qp, &back), EINVAL);
    cr_assert_eq(srd_qp_set_state(a->qp, SRD_QP_SQD), 0);
    cr_assert_eq(srd_post_send(a->qp, &wr), 0);
    cr_expect_eq(fixture_run(a, b, &now, SRD_MS), 0);
    cr_assert_eq(srd_qp_set_state(a->qp, SRD_QP_RTS), 0);
    fixture_run(a, b, &now, SRD_MS);
    cr_expect_eq(take(a->cq).status, SRD_SUCCESS);
}

Test(queues, unsolicited_completions_are_bounded_by_the_cq)
{
    struct srd_qp_config config = {.unsolicited = true};
    struct srd_qp *qp = node_add_qp(a, config);
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_WRITE, NULL);

    cr_assert_eq(srd_cq_create(b->device, 1, &config.recv_cq), 0);
    node_wr(b, a, SRD_OP_SEND, NULL);
    wr.dest_qp = srd_qp_number(node_add_qp(b, config));
    wr.has_immediate = true;
    cr_assert_eq(srd_qp_set_rnr_retry(qp, 0), 0);
    cr_expect_eq(outcome(qp, wr), SRD_SUCCESS);
    cr_expect_eq(outcome(qp, wr), SRD_RNR);
    cr_expect(take(config.recv_cq).unsolicited);
    cr_expect_eq(outcome(qp, wr), SRD_SUCCESS);
}

Test(queues, counters_add_up)
{
    const struct srd_counters *mine = srd_device_counters(a->device);
    const struct srd_counters *theirs = srd_device_counters(b->device);
    struct srd_sge sge = {0, 20000, a->key};
    struct srd_send_wr write = node_wr(a, b, SRD_OP_WRITE, &sge);
    struct srd_send_wr read = node_wr(a, b, SRD_OP_READ, &sge);
    struct srd_send_wr send = node_wr(a, b, SRD_OP_SEND, &sge);

    cr_expect_eq(outcome(a->qp, write) + outcome(a->qp, read), 2 * SRD_NO_AH_AT_PEER);
    node_wr(b, a, SRD_OP_SEND, NULL);
    cr_expect_eq(outcome(a->qp, write) + outcome(a->qp, read), SRD_SUCCESS);
    sge.length = 100;
    offer(b->qp, 500, b->key);
    cr_expect_eq(outcome(a->qp, send), SRD_SUCCESS);
    cr_expect(mine->send_wrs == 1 && mine->send_bytes == 100);
    cr_expect(theirs->recv_wrs == 1 && theirs->recv_bytes == 100);
    cr_expect(mine->rdma_write_wrs == 1 && mine->rdma_write_bytes == 20000 &&
              mine->rdma_write_wr_err == 1);
    cr_expect(mine->rdma_read_wrs == 1 && mine->rdma_read_bytes == 20000 &&
              mine->rdma_read_wr_err == 1);
    cr_expect(theirs->rdma_write_recv_bytes == 20000 && theirs->rdma_read_resp_bytes == 20000);
    cr_expect(mine->tx_pkts == theirs->rx_pkts && mine->tx_bytes == theirs->rx_bytes);
    cr_expect(mine->retrans_pkts == 0 && theirs->rx_drops == 0);

    b->config.address = fixture_config(3).address; /* now nothing reaches it */
    cr_assert_eq(srd_post_send(a->qp, &send), 0);
    fixture_run(a, b, &now, 3 * SRD_SECOND);
    cr_expect_eq(take(a->cq).status, SRD_UNRESPONSIVE);
    cr_expect(mine->retrans_pkts > 8 && mine->retrans_bytes == 144 * mine->retrans_pkts);
    cr_expect_geq(mine->retrans_timeout_events, mine->retrans_pkts);
    cr_expect(mine->impaired_remote_conn_events == 1 && mine->unresponsive_remote_events == 1);
}

Test(queues, a_bad_configuration_is_named)
{
    struct srd_config config = fixture_config(1);

    cr_expect_null(srd_config_problem(&config));
    config.idle = config.deadline;
    cr_expect(strstr(srd_config_problem(&config), "idle"));
    config.window = SRD_MAX_WINDOW + 1;
    cr_expect(strstr(srd_config_problem(&config), "window"));
}

Test(queues, the_backlog_is_what_waits_for_that_peer_on_all_qps)
{
    static struct srd_datagram datagram;
    struct srd_qp *second = node_add_qp(a, (struct srd_qp_config){.number = 2});
    struct srd_send_wr wr = node_wr(a, b, SRD_OP_SEND, &(struct srd_sge){0, 8000, a->key});
    const struct srd_config elsewhere = fixture_config(3);
    uint32_t other;
    size_t waiting = 0;

    cr_assert_eq(srd_ah_create(a->pd, &elsewhere.address, &other), 0);
    for (int i = 0; i < 401; i++)
        offer(b->qp, 8000, b->key);
    cr_assert_eq(outcome(a->qp, wr), SRD_SUCCESS);
    for (; waiting < 400; waiting++) {
        cr_assert_eq(srd_ah_backlog(a->pd, wr.ah), waiting);
        cr_assert_eq(srd_post_send(waiting % 3 ? a->qp : second, &wr), 0);
    }
    cr_expect_eq(srd_ah_backlog(a->pd, other), 0);
    cr_expect_eq(srd_ah_backlog(a->pd, SRD_NO_AH), 0);
    while (srd_device_output(a->device, now, &datagram))
        cr_assert_eq(srd_ah_backlog(a->pd, wr.ah), --waiting);
    cr_expect(waiting > 0 && waiting < 400, "the congestion window lets only some go");
    fixture_run(a, b, &now, SRD_SECOND);
    cr_expect_eq(srd_ah_backlog(a->pd, wr.ah), 0);
}
