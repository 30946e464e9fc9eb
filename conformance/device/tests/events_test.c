/* Completion events. */
#include "app.h"
#include "device/abi/abi.h"

#include <fcntl.h>
#include <poll.h>

static bool is_readable(struct app *app, const struct srd_channel *channel)
{
    struct pollfd watch = {srd_channel_descriptor(channel), POLLIN, 0};

    srd_device_counters(app->device);
    return poll(&watch, 1, 0) == 1;
}

Test(events, arming_brings_one_for_the_next_completion)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *app = app_open(&fixture);
    struct srd_channel *channel;
    uint64_t cookie = 0;

    OK(srd_channel_create(app->device, &channel));
    OK(srd_cq_bind(app->cq, channel, UINT64_MAX));
    EQUAL(srd_cq_bind(app->cq, channel, 1), EINVAL);
    app_exchange(app, app);
    HOLDS(!is_readable(app, channel));
    srd_cq_arm(app->cq);
    HOLDS(!is_readable(app, channel));
    app_exchange(app, app);
    app_exchange(app, app);
    HOLDS(is_readable(app, channel));
    OK(srd_channel_take(channel, &cookie));
    HOLDS(cookie == UINT64_MAX);
    OK(fcntl(srd_channel_descriptor(channel), F_SETFL, O_NONBLOCK));
    EQUAL(srd_channel_take(channel, &cookie), EAGAIN);
    EQUAL(srd_channel_destroy(channel), EBUSY);
    srd_qp_destroy(app->qp);
    OK(srd_cq_destroy(app->cq));
    OK(srd_channel_destroy(channel));
    app_close(app);
    fixture_stop(&fixture);
}

Test(events, a_sleeper_misses_no_completion_of_a_small_cq)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *app = app_open(&fixture);
    struct srd_channel *channel;
    struct srd_completion got;
    uint64_t cookie;

    OK(srd_channel_create(app->device, &channel));
    OK(srd_cq_create(app->device, 1, &app->cq));
    OK(srd_cq_bind(app->cq, channel, 0));
    app_new_qp(app, (struct srd_qp_config){0});
    app_set_peer(app, app->own);
    for (uint64_t id = 0; id < APP_DEPTH; id++)
        OK(app_post(app, SRD_OP_WRITE, id));
    for (int left = 20 * APP_DEPTH; left > 0;) {
        srd_cq_arm(app->cq);
        if (srd_cq_poll(app->cq, &got, 1) == 0)
            OK(srd_channel_take(channel, &cookie));
        else if (left-- > APP_DEPTH)
            OK(app_post(app, SRD_OP_WRITE, got.id));
    }
    app_close(app);
    fixture_stop(&fixture);
}

/* That is more events than the channel's socket holds. */
Test(events, none_is_lost_when_every_cq_has_one)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *app = app_open(&fixture);
    struct srd_channel *channel;
    bool has_arrived[ABI_MAX_CQS] = {0};
    uint64_t cookie = 0;

    OK(srd_channel_create(app->device, &channel));
    OK(fcntl(srd_channel_descriptor(channel), F_SETFL, O_NONBLOCK));
    for (uint64_t i = 0; i < ABI_MAX_CQS / 2; i++) {
        OK(srd_cq_create(app->device, 1, &app->cq));
        OK(srd_cq_bind(app->cq, channel, i));
        srd_cq_arm(app->cq);
        app_new_qp(app, (struct srd_qp_config){.send_depth = 1, .recv_depth = 1});
        OK(srd_post_send(app->qp, &(struct srd_send_wr){.ah = SRD_NO_AH}));
    }
    srd_device_counters(app->device);
    for (int i = 0; i < ABI_MAX_CQS / 2; i++) {
        AWAIT(srd_channel_take(channel, &cookie) == 0);
        HOLDS(cookie < ABI_MAX_CQS && !has_arrived[cookie]);
        has_arrived[cookie] = true;
    }
    HOLDS(!is_readable(app, channel));
    app_close(app);
    fixture_stop(&fixture);
}
