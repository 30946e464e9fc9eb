/* The device works by itself, for several processes, and only when there is work. */
#include "app.h"

enum {
    WATCHED_US = 200000,
};

/* A child that attaches, stops, and once continued runs `then`. Gives how to reach it. */
static pid_t fork_app(const struct rig *rig, struct app *peer, void (*then)(struct app *))
{
    struct contact contact;
    int ends[2];

    OK(pipe(ends));
    pid_t child = process_fork();

    if (child == 0) {
        struct app *app = app_open(rig);

        app_aim(app, peer->own);
        EQUAL(write(ends[1], &app->own, sizeof app->own), sizeof app->own);
        OK(raise(SIGSTOP));
        then(app);
        _exit(0);
    }
    process_await_stop(child);
    EQUAL(read(ends[0], &contact, sizeof contact), sizeof contact);
    app_aim(peer, contact);
    close(ends[0]);
    close(ends[1]);
    return child;
}

static void receive_while_stopped(struct app *app)
{
    struct srd_completion got;

    memset(app_slot(app, 2), 'r', APP_SLOT);
    OK(app_receive(app, 0));
    OK(raise(SIGSTOP));
    EQUAL(srd_cq_poll(app->cq, &got, 1), 1);
    OK(got.status);
    HOLDS(is_filled(app_slot(app, 0), APP_SLOT, 's'));
    HOLDS(is_filled(app_slot(app, 1), APP_SLOT, 'w'));
}

Test(offload, it_acknowledges_and_serves_rdma_for_a_stopped_process)
{
    struct rig near = rig_start(NULL);
    struct rig far = rig_start(NULL);
    struct app *app = app_open(&near);
    pid_t child = fork_app(&far, app, receive_while_stopped);

    OK(kill(child, SIGCONT));
    process_await_stop(child);
    memset(app_slot(app, 0), 's', APP_SLOT);
    memset(app_slot(app, 1), 'w', APP_SLOT);
    OK(app_post(app, SRD_OP_SEND, 0));
    OK(app_post(app, SRD_OP_WRITE, 1));
    OK(app_post(app, SRD_OP_READ, 2));
    for (int i = 0; i < 3; i++)
        OK(app_next(app->cq).status);
    HOLDS(is_filled(app_slot(app, 2), APP_SLOT, 'r'));
    OK(kill(child, SIGCONT));
    OK(process_wait(child));
    app_close(app);
    rig_stop(&near);
    rig_stop(&far);
}

static void send_while_stopped(struct app *app)
{
    memset(app_slot(app, 0), 's', APP_SLOT);
    OK(app_post(app, SRD_OP_SEND, 0));
    OK(raise(SIGSTOP));
    OK(app_next(app->cq).status);
}

/* Only a context that is open retransmits, so the child must be using its neighbour's. */
Test(offload, it_retransmits_for_a_stopped_process_in_a_context_that_another_opened)
{
    struct rig near = rig_start(NULL);
    struct rig far = rig_start(NULL);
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
    HOLDS(is_filled(app_slot(receiver, 0), APP_SLOT, 's'));
    AWAIT(srd_device_counters(neighbour->device)->send_wrs == 2);
    OK(kill(child, SIGCONT));
    OK(process_wait(child));
    HOLDS(app_has_no_completion(neighbour));
    app_close(neighbour);
    app_close(receiver);
    rig_stop(&near);
    rig_stop(&far);
}

/* A timer that was set during the traffic may still fire, but one that recurs fails this. */
static bool stays_asleep(const struct rig *rig)
{
    for (int tries = 0; tries < 5; tries++) {
        AWAIT(process_sleeps(rig->pid));
        long before = process_activity(rig->pid);

        usleep(WATCHED_US);
        if (process_activity(rig->pid) == before)
            return true;
    }
    return false;
}

Test(offload, an_idle_device_does_not_run_and_a_doorbell_wakes_it)
{
    struct rig rig = rig_start(NULL);
    struct app *app = app_open(&rig);
    struct app *unread = app_open(&rig);

    app_exchange(app, app);
    OK(app_receive(app, 2));
    OK(srd_cq_create(unread->device, 1, &unread->cq));
    app_new_qp(unread, (struct srd_qp_config){0});
    for (uint64_t id = 0; id < APP_DEPTH; id++)
        OK(app_receive(unread, id));
    srd_qp_destroy(unread->qp);
    HOLDS(stays_asleep(&rig));
    app_exchange(app, app);
    app_close(app);
    app_close(unread);
    rig_stop(&rig);
}
