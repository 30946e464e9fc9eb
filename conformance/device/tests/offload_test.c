/* The device works by itself, for several processes, and only when there is work. */
#include "app.h"

enum {
    WATCHED_US = 200000,
};

/* Forks a child that attaches, stops, and runs `then` once it is continued. `peer` is set up to
 * send to it. */
static pid_t fork_app(const struct fixture *fixture, struct app *peer, void (*then)(struct app *))
{
    struct peer_info peer_info;
    int ends[2];

    OK(pipe(ends));
    pid_t child = process_fork();

    if (child == 0) {
        struct app *app = app_open(fixture);

        app_set_peer(app, peer->own);
        EQUAL(write(ends[1], &app->own, sizeof app->own), sizeof app->own);
        OK(raise(SIGSTOP));
        then(app);
        _exit(0);
    }
    process_await_stop(child);
    EQUAL(read(ends[0], &peer_info, sizeof peer_info), sizeof peer_info);
    app_set_peer(peer, peer_info);
    close(ends[0]);
    close(ends[1]);
    return child;
}

static void receive_while_stopped(struct app *app)
{
    struct srd_completion got;

    memset(app_buffer(app, 2), 'r', APP_BUFFER_SIZE);
    OK(app_receive(app, 0));
    OK(raise(SIGSTOP));
    EQUAL(srd_cq_poll(app->cq, &got, 1), 1);
    OK(got.status);
    HOLDS(is_filled(app_buffer(app, 0), APP_BUFFER_SIZE, 's'));
    HOLDS(is_filled(app_buffer(app, 1), APP_BUFFER_SIZE, 'w'));
}

Test(offload, it_acknowledges_and_serves_rdma_for_a_stopped_process)
{
    struct fixture near = fixture_start(NULL);
    struct fixture far = fixture_start(NULL);
    struct app *app = app_open(&near);
    pid_t child = fork_app(&far, app, receive_while_stopped);

    OK(kill(child, SIGCONT));
    process_await_stop(child);
    memset(app_buffer(app, 0), 's', APP_BUFFER_SIZE);
    memset(app_buffer(app, 1), 'w', APP_BUFFER_SIZE);
    OK(app_post(app, SRD_OP_SEND, 0));
    OK(app_post(app, SRD_OP_WRITE, 1));
    OK(app_post(app, SRD_OP_READ, 2));
    for (int i = 0; i < 3; i++)
        OK(app_next(app->cq).status);
    HOLDS(is_filled(app_buffer(app, 2), APP_BUFFER_SIZE, 'r'));
    OK(kill(child, SIGCONT));
    OK(process_wait(child));
    app_close(app);
    fixture_stop(&near);
    fixture_stop(&far);
}

static void send_while_stopped(struct app *app)
{
    memset(app_buffer(app, 0), 's', APP_BUFFER_SIZE);
    OK(app_post(app, SRD_OP_SEND, 0));
    OK(raise(SIGSTOP));
    OK(app_next(app->cq).status);
}

/* Only a context that is open retransmits, so the child must be using its neighbour's. */
Test(offload, it_retransmits_for_a_stopped_process_in_a_context_that_another_opened)
{
    struct fixture near = fixture_start(NULL);
    struct fixture far = fixture_start(NULL);
    struct app *neighbour = app_open(&near);
    struct app *receiver = app_open(&far);

    app_join(neighbour, receiver);
    app_exchange(neighbour, receiver);
    pid_t child = fork_app(&near, receiver, send_while_stopped);

    OK(app_receive(receiver, 0));
    process_stop(far.pid);
    OK(kill(child, SIGCONT));
    process_await_stop(child);
    uint64_t before = srd_device_counters(neighbour->device)->retrans_pkts;

    AWAIT(srd_device_counters(neighbour->device)->retrans_pkts >= before + 2);
    OK(kill(far.pid, SIGCONT));
    OK(app_next(receiver->cq).status);
    HOLDS(is_filled(app_buffer(receiver, 0), APP_BUFFER_SIZE, 's'));
    AWAIT(srd_device_counters(neighbour->device)->send_wrs == 2);
    OK(kill(child, SIGCONT));
    OK(process_wait(child));
    HOLDS(app_has_no_completion(neighbour));
    app_close(neighbour);
    app_close(receiver);
    fixture_stop(&near);
    fixture_stop(&far);
}

/* A timer that was set during the traffic may still fire, but one that recurs fails this. */
static bool stays_asleep(const struct fixture *fixture)
{
    for (int tries = 0; tries < 5; tries++) {
        AWAIT(process_sleeps(fixture->pid));
        long before = process_activity(fixture->pid);

        usleep(WATCHED_US);
        if (process_activity(fixture->pid) == before)
            return true;
    }
    return false;
}

Test(offload, an_idle_device_does_not_run_and_a_doorbell_wakes_it)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *app = app_open(&fixture);
    struct app *unread = app_open(&fixture);

    app_exchange(app, app);
    OK(app_receive(app, 2));
    OK(srd_cq_create(unread->device, 1, &unread->cq));
    app_new_qp(unread, (struct srd_qp_config){0});
    for (uint64_t id = 0; id < APP_DEPTH; id++)
        OK(app_receive(unread, id));
    srd_qp_destroy(unread->qp);
    HOLDS(stays_asleep(&fixture));
    app_exchange(app, app);
    app_close(app);
    app_close(unread);
    fixture_stop(&fixture);
}
