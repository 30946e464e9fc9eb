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
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&here, IBV_QPT_DRIVER);
    struct ibv_ah_attr address = {.grh.dgid = end_gid(&there), .is_global = 1, .port_num = 1};

    /* libefa takes these, and they reach no card. */
    for (uint64_t id = 0; id < DEPTH; id++) {
        OK(post_send(&here, id, 1));
        OK(post_receive(&here, id, 1));
    }
    EQUAL(qp_move(here.qp, IBV_QPS_ERR), EACCES);
    REFUSED(ibv_alloc_pd(here.context), EACCES);
    REFUSED(ibv_reg_mr(here.pd, here.buffer, 1, 0), EACCES);
    REFUSED(ibv_create_ah(here.pd, &address), EACCES);
    REFUSED(ibv_create_cq(here.context, 1, NULL, NULL, 0), EACCES);
    REFUSED(ibv_create_comp_channel(here.context), EACCES);
    REFUSED(qp_create(&init_attr), EACCES);
}

Test(fork, what_a_child_does_with_inherited_objects_leaves_the_parent_alone)
{
    pair_open(IBV_QPT_DRIVER);
    in_child(use_inherited);
    exchange(&here);
    exchange(&there);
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
    EQUAL(ibv_is_fork_initialized(), IBV_FORK_UNNEEDED);
    OK(ibv_req_notify_cq(here.cq, 0));
    exchange(&here);
    OK(ibv_get_cq_event(here.channel, &(struct ibv_cq *){0}, &(void *){0}));
    ibv_ack_cq_events(here.cq, 1);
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
