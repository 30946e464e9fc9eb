/* When the device dies, is reset or hangs, its clients get errors. */
#include "app.h"
#include "connection.h"

#include <time.h>

enum {
    SLEEPERS = 32,
};

struct sleeper {
    struct srd_channel *channel;
    pthread_t thread;
    _Atomic pid_t id;
    _Atomic int error;
};

static void *sleep_on_channel(void *pointer)
{
    struct sleeper *sleeper = pointer;
    uint64_t cookie;

    sleeper->id = gettid();
    sleeper->error = srd_channel_take(sleeper->channel, &cookie);
    return NULL;
}

static void start_sleeper(struct app *app, struct sleeper *sleeper)
{
    OK(srd_channel_create(app->device, &sleeper->channel));
    OK(pthread_create(&sleeper->thread, NULL, sleep_on_channel, sleeper));
    AWAIT(sleeper->id && process_sleeps(sleeper->id));
}

static int error_of(struct sleeper *sleeper)
{
    AWAIT(sleeper->error);
    OK(pthread_join(sleeper->thread, NULL));
    return sleeper->error;
}

/* Expects receives 0 and 1 to be pending. It polls first, so that polling alone has to notice the
 * loss. */
static void require_loss(struct app *app, int cause)
{
    struct srd_cq *cq;

    for (uint64_t id = 0; id < 2; id++) {
        struct srd_completion got = app_next(app->cq);

        HOLDS(got.id == id && got.opcode == SRD_OP_RECV && got.qp_context == app);
        EQUAL(got.status, SRD_INTERNAL);
    }
    HOLDS(app_has_no_completion(app));
    EQUAL(srd_client_status(app->device), cause);
    EQUAL(app_receive(app, 0), cause);
    EQUAL(app_post(app, SRD_OP_SEND, 0), cause);
    EQUAL(srd_cq_create(app->device, 1, &cq), cause);
    EQUAL(srd_qp_start(app->qp), cause);
    OK(srd_cq_destroy(app->cq));
    srd_qp_destroy(app->qp);
    OK(srd_region_deregister(app->pd, app->own.key));
    OK(srd_ah_destroy(app->pd, app->ah));
    OK(srd_pd_destroy(app->pd));
}

static struct app *open_with_receives(const struct fixture *fixture)
{
    struct app *app = app_open(fixture);

    OK(app_receive(app, 0));
    OK(app_receive(app, 1));
    return app;
}

Test(device_loss, a_killed_device_fails_pollers_and_sleepers)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *polling = open_with_receives(&fixture);
    struct app *sleeping = open_with_receives(&fixture);
    struct sleeper sleeper = {0};

    start_sleeper(sleeping, &sleeper);
    process_kill(fixture.pid);
    EQUAL(error_of(&sleeper), ENODEV);
    require_loss(polling, ENODEV);
    require_loss(sleeping, ENODEV);
    app_close(polling);
    app_close(sleeping);
}

Test(device_loss, what_had_completed_keeps_its_status)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *app = app_open(&fixture);

    OK(app_receive(app, 0));
    OK(app_post(app, SRD_OP_WRITE, 1));
    AWAIT(srd_device_counters(app->device)->rdma_write_wrs == 1);
    fixture_stop(&fixture);
    EQUAL(srd_client_status(app->device), ENODEV);
    OK(app_next(app->cq).status);
    EQUAL(app_next(app->cq).status, SRD_INTERNAL);
    app_close(app);
}

Test(device_loss, a_reset_is_named_to_all_and_the_device_starts_afresh)
{
    static struct sleeper sleepers[SLEEPERS];
    struct fixture fixture = fixture_start(NULL);
    struct resources unused = fixture_resources(&fixture);
    struct app *polling = open_with_receives(&fixture);
    struct app *sleeping = open_with_receives(&fixture);
    struct app *app = app_open(&fixture);

    for (int i = 0; i < SLEEPERS; i++)
        start_sleeper(sleeping, &sleepers[i]);
    app_exchange(app, app);
    OK(srd_client_reset(app->device));
    EQUAL(srd_client_status(app->device), ECONNRESET);
    for (int i = 0; i < SLEEPERS; i++)
        EQUAL(error_of(&sleepers[i]), ECONNRESET);
    require_loss(polling, ECONNRESET);
    require_loss(sleeping, ECONNRESET);
    app_close(polling);
    app_close(sleeping);
    app_close(app);
    app = app_open(&fixture);
    EQUAL(srd_device_counters(app->device)->tx_pkts, 0);
    app_exchange(app, app);
    app_close(app);
    fixture_await_resources(&fixture, unused);
    fixture_stop(&fixture);
}

static void ignore(int number)
{
    (void)number;
}

/* Makes a call time out while signals keep arriving, as they do under a profiler. */
static void time_out(struct app *app)
{
    const struct itimerspec often = {{.tv_nsec = SRD_MS}, {.tv_nsec = SRD_MS}};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;
    struct srd_pd *pd;

    OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL));
    OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
    OK(timer_settime(timer, 0, &often, NULL));
    app->device->timeout_ms = 20;
    EQUAL(srd_pd_create(app->device, NULL, &pd), ETIMEDOUT);
    OK(timer_delete(timer));
}

Test(device_loss, giving_up_on_a_hung_device_wakes_sleepers)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *app = open_with_receives(&fixture);
    struct sleeper sleeper = {0};

    start_sleeper(app, &sleeper);
    process_stop(fixture.pid);
    time_out(app);
    EQUAL(error_of(&sleeper), ETIMEDOUT);
    require_loss(app, ETIMEDOUT);
    app_close(app);
    process_kill(fixture.pid);
}

Test(device_loss, a_device_that_was_given_up_leaves_the_memory_alone_when_it_wakes)
{
    struct fixture near = fixture_start(NULL);
    struct fixture far = fixture_start(NULL);
    struct app *sender = app_open(&near);
    struct app *app = app_open(&far);

    app_join(sender, app);
    app_exchange(sender, app);
    OK(app_receive(app, 0));
    process_stop(far.pid);
    memset(sender->memory, 's', APP_BUFFER_SIZE);
    OK(app_post(sender, SRD_OP_SEND, 0));
    srd_device_counters(sender->device);
    time_out(app);
    EQUAL(app_next(app->cq).status, SRD_INTERNAL);
    OK(kill(far.pid, SIGCONT));
    EQUAL(app_next(sender->cq).status, SRD_BAD_QP);
    HOLDS(is_filled(app->memory, APP_BUFFER_SIZE, 0));
    app_close(sender);
    app_close(app);
    fixture_stop(&near);
    fixture_stop(&far);
}
