/* Any thread may make any call. */
#include "app.h"
#include "connection.h"

#include <sched.h>

enum {
    THREADS = 4,
    EACH = 500,
    WRS = THREADS * EACH,
};

static struct app *app;
static _Atomic uint64_t next_id;
static _Atomic int completed;
static _Atomic bool has_completed[WRS];

static void take_one(void)
{
    struct srd_completion got;

    if (srd_cq_poll(app->cq, &got, 1) == 0) {
        sched_yield();
        return;
    }
    HOLDS(got.id < WRS && !atomic_exchange(&has_completed[got.id], true));
    completed++;
}

static void *post_and_poll(void *unused)
{
    for (uint64_t id; (id = next_id++) < WRS;) {
        for (int error; (error = app_post(app, SRD_OP_WRITE, id)) != 0; take_one())
            HOLDS(error == ENOMEM || error == EINVAL);
    }
    while (completed < WRS)
        take_one();
    return unused;
}

Test(threads, each_wr_completes_once_while_objects_and_states_change)
{
    struct fixture fixture = fixture_start(NULL);
    pthread_t threads[THREADS];
    struct srd_qp *qp;

    app = app_open(&fixture);
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, post_and_poll, NULL));
    while (completed < WRS) {
        OK(srd_qp_set_state(app->qp, SRD_QP_RESET));
        OK(srd_qp_start(app->qp));
        OK(srd_qp_create(app->pd, &(struct srd_qp_config){app->cq, app->cq, .qkey = 0}, &qp));
        srd_qp_destroy(qp);
    }
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    HOLDS(app_has_no_completion(app));
    app_close(app);
    fixture_stop(&fixture);
}

/* Recreates the moment when one thread has written its WR but not yet rung the doorbell, and
 * another thread makes a call. */
Test(threads, a_call_does_not_overtake_a_wr_whose_doorbell_is_still_to_ring)
{
    struct fixture fixture = fixture_start(NULL);

    app = app_open(&fixture);
    AWAIT(app->device->page->is_asleep && process_sleeps(fixture.pid));
    app->device->page->is_asleep = false;
    OK(app_receive(app, 0));
    app->device->page->doorbell_pending = false;
    OK(srd_qp_set_state(app->qp, SRD_QP_ERROR));
    connection_ring_doorbell(app->device);
    EQUAL(app_next(app->cq).status, SRD_FLUSHED);
    app_close(app);
    fixture_stop(&fixture);
}
