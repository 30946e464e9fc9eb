/* Threads that share objects. */
#include "fixture.h"

enum {
    THREADS = 4,
    EACH = 100,
    MESSAGES = THREADS * EACH,
};

static atomic_uint next_id;
static atomic_uint completions;
static atomic_uint times_sent[MESSAGES];

/* By turns through each interface. */
static int try_send(uint32_t id)
{
    struct ibv_sge sge = {(uintptr_t)&id, sizeof id, 0};
    struct ibv_send_wr wr = send_wr(&here, id, &sge, 1);

    wr.send_flags |= IBV_SEND_INLINE;
    if (id % 2)
        return post(&here, wr);
    ibv_wr_start(here.qp_ex);
    ibv_wr_send(next_wr(&here, id));
    ibv_wr_set_inline_data(here.qp_ex, &id, sizeof id);
    address_wr(&here);
    return ibv_wr_complete(here.qp_ex);
}

static void count_completion(uint64_t id, enum ibv_wc_status status)
{
    times_sent[id] += status == IBV_WC_SUCCESS;
    completions++;
}

static void poll_both_ways(void)
{
    struct ibv_wc wc;

    if (ibv_poll_cq(here.cq, 1, &wc) == 1)
        count_completion(wc.wr_id, wc.status);
    if (ibv_start_poll(here.cq_ex, &(struct ibv_poll_cq_attr){0}) == 0) {
        count_completion(here.cq_ex->wr_id, here.cq_ex->status);
        ibv_end_poll(here.cq_ex);
    }
}

static void *send_and_poll(void *nothing)
{
    for (int i = 0; i < EACH; i++) {
        uint32_t id = next_id++;

        while (try_send(id) == ENOMEM)
            poll_both_ways();
    }
    while (completions < MESSAGES)
        poll_both_ways();
    return nothing;
}

static void run_all(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    void *failure;

    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < THREADS; i++) {
        OK(pthread_join(threads[i], &failure));
        HOLDS(!failure);
    }
}

Test(threads, share_a_qp_and_a_cq_and_each_message_counts_once)
{
    unsigned times_received[MESSAGES] = {0};
    struct ibv_recv_wr *bad;

    pair_open(IBV_QPT_DRIVER);
    struct ibv_cq *too_small = there.cq;

    there.cq = ibv_create_cq(there.context, MESSAGES, NULL, NULL, 0);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&there, IBV_QPT_DRIVER);

    init_attr.cap.max_recv_wr = MESSAGES;
    end_replace_qp(&there, qp_create(&init_attr));
    OK(ibv_destroy_cq(too_small));
    qp_start(there.qp, RNR_FOREVER);
    for (uint64_t i = 0; i < MESSAGES; i++) {
        struct ibv_sge sge = part(&there, i * sizeof(uint32_t), sizeof(uint32_t));

        OK(ibv_post_recv(there.qp, &(struct ibv_recv_wr){i, NULL, &sge, 1}, &bad));
    }
    run_all(send_and_poll);
    for (int i = 0; i < MESSAGES; i++) {
        uint32_t id;

        memcpy(&id, there.buffer + SUCCEEDS(&there).wr_id * sizeof id, sizeof id);
        HOLDS(id < MESSAGES);
        EQUAL(++times_received[id], 1);
        EQUAL(times_sent[i], 1);
    }
    pair_close();
}

static void *make_and_destroy(void *nothing)
{
    for (int i = 0; i < 10; i++) {
        struct end own = here;

        own.cq = ibv_create_cq(here.context, 1, NULL, here.channel, 0);
        own.mr = ibv_reg_mr(here.pd, here.buffer, BUFFER_SIZE, ALL_ACCESS);
        struct ibv_qp_init_attr_ex init_attr = qp_attributes(&own, IBV_QPT_DRIVER);

        own.qp = qp_create(&init_attr);
        if (!own.mr || !own.qp || ibv_destroy_qp(own.qp) || ibv_dereg_mr(own.mr) ||
            ibv_destroy_cq(own.cq))
            return &here;
    }
    return nothing;
}

Test(threads, make_and_destroy_objects_of_one_context)
{
    pair_open(IBV_QPT_DRIVER);
    run_all(make_and_destroy);
    EQUAL(here.channel->refcnt, 1);
    exchange(&here);
    pair_close();
}

static int work_while_cancelled(void)
{
    struct ibv_wc wc;
    int state;

    pthread_cancel(pthread_self());
    int error =
        ibv_poll_cq(here.cq, 1, &wc) || post_receive(&there, 1, 1) || post_send(&here, 2, 1);

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return error || state != PTHREAD_CANCEL_ENABLE;
}

Test(threads, are_not_cancelled_while_they_post_or_poll)
{
    struct sleeper sleeper;

    pair_open(IBV_QPT_DRIVER);
    sleeper_start(&sleeper, work_while_cancelled);
    OK(sleeper_join(&sleeper));
    HOLDS(sleeper.is_done);
    EQUAL(SUCCEEDS(&here).wr_id, 2);
    pair_close();
}
