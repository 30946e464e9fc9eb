/* What a forked child may do, and that its parent is none the worse. */
#include "fixture.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((weak)) int __lsan_do_recoverable_leak_check(void);

static void in_child(void (*work)(void))
{
    int status;
    pid_t child = fixture_fork();

    if (child == 0) {
        work();
        _exit(EXIT_SUCCESS);
    }
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static void use_inherited(void)
{
    struct ibv_qp_init_attr_ex wish = qp_wish(&here, IBV_QPT_DRIVER);
    struct ibv_ah_attr address = {.grh.dgid = end_gid(&there), .is_global = 1, .port_num = 1};
    struct ibv_wc wc;

    EQUAL(post_send(&here, 1, 1), EACCES);
    EQUAL(post_receive(&here, 1, 1), EACCES);
    ibv_wr_start(here.qp_ex);
    ibv_wr_send(next_wr(&here, 1));
    EQUAL(ibv_wr_complete(here.qp_ex), EACCES);
    EQUAL(ibv_poll_cq(here.cq, 1, &wc), -EACCES);
    EQUAL(ibv_start_poll(here.cq_ex, &(struct ibv_poll_cq_attr){0}), EACCES);
    EQUAL(ibv_req_notify_cq(here.cq, 0), EACCES);
    EQUAL(qp_move(here.qp, IBV_QPS_ERR), EACCES);
    FAILS(ibv_get_cq_event(here.channel, &(struct ibv_cq *){0}, &(void *){0}), EACCES);
    FAILS(ibv_get_async_event(here.context, &(struct ibv_async_event){0}), EACCES);
    REFUSED(ibv_alloc_pd(here.context), EACCES);
    REFUSED(ibv_reg_mr(here.pd, here.buffer, 1, 0), EACCES);
    REFUSED(ibv_create_ah(here.pd, &address), EACCES);
    REFUSED(ibv_create_cq(here.context, 1, NULL, NULL, 0), EACCES);
    REFUSED(ibv_create_comp_channel(here.context), EACCES);
    REFUSED(qp_create(&wish), EACCES);
}

static void complete_parents_batch(void)
{
    EQUAL(ibv_wr_complete(here.qp_ex), EACCES);
}

Test(fork, inherited_objects_refuse_work_even_if_their_locks_were_held)
{
    pair_open(IBV_QPT_DRIVER);
    ibv_wr_start(here.qp_ex);
    in_child(use_inherited);
    ibv_wr_send(next_wr(&here, 1));
    address_wr(&here);
    in_child(complete_parents_batch);
    ibv_wr_abort(here.qp_ex);
    exchange(&here);
    pair_close();
}

static void clean_up(void)
{
    pair_close();
    if (__lsan_do_recoverable_leak_check)
        OK(__lsan_do_recoverable_leak_check());
}

Test(fork, a_child_may_destroy_its_copies_and_then_has_no_leak)
{
    pair_open(IBV_QPT_DRIVER);
    OK(ibv_fork_init());
    EQUAL(ibv_is_fork_initialized(), IBV_FORK_UNNEEDED);
    OK(post_receive(&there, 1, 100));
    in_child(clean_up);
    OK(post_send(&here, 2, 100));
    EQUAL(SUCCEEDS(&there).wr_id, 1);
    OK(memcmp(here.buffer, there.buffer, 100));
    pair_close();
}

static void send_to_parent(void)
{
    struct end own;

    end_open(&own, 0, IBV_QPT_DRIVER);
    end_meet(&own, &there);
    memcpy(own.buffer, "child", sizeof "child");
    OK(post_send(&own, 2, sizeof "child"));
    SUCCEEDS(&own);
    end_close(&own);
}

Test(fork, a_child_can_open_the_device_anew)
{
    pair_open(IBV_QPT_DRIVER);
    OK(post_receive(&there, 1, 100));
    in_child(send_to_parent);
    EQUAL(SUCCEEDS(&there).byte_len, sizeof "child");
    OK(memcmp(there.buffer, "child", sizeof "child"));
    exchange(&here);
    pair_close();
}
