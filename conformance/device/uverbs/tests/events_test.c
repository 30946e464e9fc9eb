/* Completion channels and asynchronous events. */
#include "fixture.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int take_event(void)
{
    struct ibv_cq *cq = NULL;
    void *context = NULL;
    int result = ibv_get_cq_event(here.channel, &cq, &context);

    return result || (cq == here.cq && context == &here) ? result : EBADMSG;
}

static int take_async_event(void)
{
    return ibv_get_async_event(here.context, &(struct ibv_async_event){0});
}

static int destroy_cq(void)
{
    return ibv_destroy_cq(here.cq);
}

static void do_nothing(int signal)
{
    (void)signal;
}

Test(events, arming_brings_one_for_the_next_completion)
{
    struct sleeper sleeper;

    pair_open(IBV_QPT_DRIVER);
    EQUAL(ibv_req_notify_cq(here.cq, 1), EOPNOTSUPP);
    sleeper_start(&sleeper, take_event);
    HOLDS(!sleeper.is_done);
    OK(ibv_req_notify_cq(here.cq, 0));
    OK(post_receive(&there, 1, 1));
    OK(post_receive(&there, 1, 1));
    OK(post_send(&here, 2, 1));
    OK(sleeper_join(&sleeper));
    OK(post_send(&here, 2, 1));
    SUCCEEDS(&there);
    SUCCEEDS(&there);
    OK(ibv_dealloc_pd(ibv_alloc_pd(here.context)));
    HOLDS(!is_readable(here.channel->fd));
    ibv_ack_cq_events(here.cq, 1);
    pair_close();
}

/* The poll writes over the doorbell that armed the CQ, before the card has seen that. */
Test(events, none_is_missed_by_the_usual_loop)
{
    struct ibv_wc wc;

    pair_open(IBV_QPT_DRIVER);
    OK(ibv_req_notify_cq(here.cq, 0));
    for (int i = 0, received = 0; i < 1000; i++) {
        OK(post_receive(&here, 1, 1));
        OK(post_send(&there, 2, 1));
        while (received == i) {
            OK(take_event());
            ibv_ack_cq_events(here.cq, 1);
            OK(ibv_req_notify_cq(here.cq, 0));
            received += ibv_poll_cq(here.cq, 1, &wc);
        }
        SUCCEEDS(&there);
    }
    pair_close();
}

Test(events, destroying_a_cq_waits_for_their_acknowledgement)
{
    struct sleeper sleeper;

    pair_open(IBV_QPT_DRIVER);
    OK(ibv_req_notify_cq(here.cq, 0));
    exchange(&here);
    OK(take_event());
    OK(ibv_destroy_qp(here.qp));
    sleeper_start(&sleeper, destroy_cq);
    usleep(100000);
    OK(ibv_dealloc_pd(ibv_alloc_pd(here.context)));
    HOLDS(!sleeper.is_done);
    ibv_ack_cq_events(here.cq, 1);
    OK(sleeper_join(&sleeper));
    here.qp = NULL;
    here.cq = NULL;
    pair_close();
}

/* Gives a second CQ of the channel, whose event is in the channel. */
static struct ibv_cq *cq_with_an_event(void)
{
    struct end other = here;

    other.cq = ibv_create_cq(here.context, 1, NULL, here.channel, 0);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&other, IBV_QPT_DRIVER);

    other.qp = qp_create(&init_attr);
    qp_start(other.qp, RNR_FOREVER);
    OK(ibv_req_notify_cq(other.cq, 0));
    exchange(&other);
    OK(ibv_destroy_qp(other.qp));
    return other.cq;
}

/* Or else a caller that trusts poll(2) would block in ibv_get_cq_event. */
Test(events, those_of_a_destroyed_cq_leave_the_channel)
{
    pair_open(IBV_QPT_DRIVER);
    struct ibv_cq *earlier = cq_with_an_event();

    HOLDS(is_readable(here.channel->fd));
    OK(ibv_destroy_cq(earlier));
    HOLDS(!is_readable(here.channel->fd));
    earlier = cq_with_an_event();
    OK(ibv_req_notify_cq(here.cq, 0));
    exchange(&here);
    OK(ibv_destroy_cq(cq_with_an_event()));
    OK(ibv_destroy_cq(earlier));
    OK(take_event());
    HOLDS(!is_readable(here.channel->fd));
    ibv_ack_cq_events(here.cq, 1);
    pair_close();
}

Test(events, a_signal_or_cancellation_ends_a_wait)
{
    int (*const waits[])(void) = {take_event, take_async_event};
    struct sleeper sleeper;

    pair_open(IBV_QPT_DRIVER);
    OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL));
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++) {
        sleeper_start(&sleeper, waits[i]);
        OK(pthread_kill(sleeper.thread, SIGUSR1));
        EQUAL(sleeper_join(&sleeper), EINTR);
        sleeper_start(&sleeper, waits[i]);
        OK(pthread_cancel(sleeper.thread));
        sleeper_join(&sleeper);
        HOLDS(!sleeper.is_done);
    }
    exchange(&here);
    pair_close();
}

static void control(const char *action)
{
    char *words[] = {"srdlab", "control", getenv("SRDLAB_RACK"), (char *)action, "device",
                     "5",      NULL};
    pid_t child;
    int status;

    OK(posix_spawnp(&child, *words, NULL, NULL, words, environ));
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static void port_becomes(enum ibv_event_type type, enum ibv_port_state state)
{
    struct ibv_async_event event;
    struct ibv_port_attr port;

    OK(ibv_get_async_event(here.context, &event));
    EQUAL(event.event_type, type);
    EQUAL(event.element.port_num, 1);
    OK(ibv_query_port(here.context, 1, &port));
    EQUAL(port.state, state);
}

Test(events, a_port_goes_down_and_comes_back_and_no_message_is_lost)
{
    struct ibv_wc wc;

    end_open(&here, FLAPPING_DEVICE, IBV_QPT_DRIVER);
    end_open(&there, 1, IBV_QPT_DRIVER);
    end_meet(&here, &there);
    control("down");
    port_becomes(IBV_EVENT_PORT_ERR, IBV_PORT_DOWN);
    OK(post_receive(&there, 1, 1));
    OK(post_send(&here, 2, 1));
    usleep(20000);
    EQUAL(ibv_poll_cq(there.cq, 1, &wc), 0);
    control("up");
    port_becomes(IBV_EVENT_PORT_ACTIVE, IBV_PORT_ACTIVE);
    SUCCEEDS(&there);
    SUCCEEDS(&here);
    pair_close();
}
