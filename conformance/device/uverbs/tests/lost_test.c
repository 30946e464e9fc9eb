/* A device that dies. There is only one to spare, so this is one test. */
#include "fixture.h"

#include <criterion/redirect.h>

static int take_event(void)
{
    return ibv_get_cq_event(here.channel, &(struct ibv_cq *){0}, &(void *){0});
}

Test(lost, it_is_told_once_and_fails_all_but_destruction, .init = cr_redirect_stderr)
{
    struct ibv_async_event event;
    struct sleeper sleeper;

    end_open(&here, DOOMED_DEVICE, IBV_QPT_DRIVER);
    end_meet(&here, &here);
    HOLDS(!is_readable(here.context->async_fd));
    OK(ibv_req_notify_cq(here.cq, 0));
    sleeper_start(&sleeper, take_event);
    OK(post_receive(&here, 1, 1));
    OK(post_send(&here, 2, SIZE_THAT_KILLS));
    OK(ibv_get_async_event(here.context, &event));
    EQUAL(event.event_type, IBV_EVENT_DEVICE_FATAL);
    ibv_ack_async_event(&event);
    stop_blocking(here.context->async_fd);
    FAILS(ibv_get_async_event(here.context, &event), EAGAIN);
    OK(sleeper_join(&sleeper));
    ibv_ack_cq_events(here.cq, 1);
    uint64_t first = COMPLETES(&here, IBV_WC_LOC_QP_OP_ERR, 2).wr_id;

    EQUAL(first + COMPLETES(&here, IBV_WC_LOC_QP_OP_ERR, 2).wr_id, 1 + 2);
    OK(post_send(&here, 3, 1));
    EQUAL(COMPLETES(&here, IBV_WC_LOC_QP_OP_ERR, 2).wr_id, 3);
    OK(post_receive(&here, 4, 1));
    EQUAL(COMPLETES(&here, IBV_WC_LOC_QP_OP_ERR, 2).wr_id, 4);
    EQUAL(qp_move(here.qp, IBV_QPS_ERR), ENODEV);
    REFUSED(ibv_alloc_pd(here.context), ENODEV);
    HOLDS(!device_open(DOOMED_DEVICE));
    end_close(&here);
}
