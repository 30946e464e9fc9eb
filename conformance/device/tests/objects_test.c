/* The calls that wait for the device keep the contracts of both headers. */
#include "abi.h"
#include "app.h"

#include <fcntl.h>

Test(objects, errors_are_those_of_libsrd)
{
    struct rig rig = rig_start(NULL);
    struct app *app = app_open(&rig);
    struct app *other = app_open(&rig);
    struct srd_qp_config config = {app->cq, app->cq, .number = other->own.qp};
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t number;

    EQUAL(srd_qp_create(app->pd, &config, &qp), EEXIST);
    config = (struct srd_qp_config){app->cq, other->cq, .send_depth = 1};
    EQUAL(srd_qp_create(app->pd, &config, &qp), EINVAL);
    config = (struct srd_qp_config){app->cq, app->cq, .send_depth = UINT32_MAX};
    EQUAL(srd_qp_create(app->pd, &config, &qp), EINVAL);
    EQUAL(srd_cq_create(app->device, 0, &cq), EINVAL);
    EQUAL(srd_cq_create(app->device, SRD_MAX_CQ_DEPTH + 1, &cq), EINVAL);
    EQUAL(srd_region_register(app->pd, UINT64_MAX, 2, 0, &number), EINVAL);
    EQUAL(srd_region_register(app->pd, 0, 1, APP_ACCESS + 1, &number), EINVAL);
    EQUAL(srd_region_deregister(app->pd, other->own.key), EINVAL);
    EQUAL(srd_ah_create(app->pd, &(struct srd_address){0}, &number), EINVAL);
    EQUAL(srd_ah_destroy(app->pd, other->ah), EINVAL);
    EQUAL(srd_qp_start(app->qp), EINVAL);
    EQUAL(srd_qp_set_state(app->qp, SRD_QP_INIT), EINVAL);
    EQUAL(srd_qp_set_rnr_retry(app->qp, SRD_RNR_FOREVER + 1), EINVAL);
    EQUAL(srd_cq_destroy(app->cq), EBUSY);
    EQUAL(srd_pd_destroy(app->pd), EBUSY);
    app_exchange(app, app);
    app_close(app);
    app_close(other);
    rig_stop(&rig);
}

Test(objects, destroying_gives_all_back_on_both_sides)
{
    struct rig rig = rig_start(NULL);
    struct holdings unused = rig_holdings(&rig);
    int descriptors = process_descriptors(getpid());
    struct app *app = app_open(&rig);
    uint32_t again;

    OK(app_receive(app, 0));
    OK(srd_ah_create(app->pd, &app->own.address, &again));
    EQUAL(again, app->ah);
    srd_qp_destroy(app->qp);
    OK(srd_cq_destroy(app->cq));
    OK(srd_region_deregister(app->pd, app->own.key));
    OK(srd_ah_destroy(app->pd, app->ah));
    EQUAL(srd_pd_destroy(app->pd), EBUSY);
    OK(srd_ah_destroy(app->pd, app->ah));
    OK(srd_pd_destroy(app->pd));
    EQUAL(rig_holdings(&rig).mappings, 1); /* the doorbells */
    EQUAL(process_mappings(getpid(), "memfd:srd"), 1);
    app_close(app);
    rig_await_holdings(&rig, unused);
    EQUAL(process_descriptors(getpid()), descriptors);
    EQUAL(process_mappings(getpid(), "memfd:srd"), 0);
    rig_stop(&rig);
}

Test(objects, a_client_at_its_limits_leaves_room_for_the_next)
{
    struct rig rig = rig_start(NULL);
    struct app *greedy = app_open(&rig);
    struct srd_qp_config config = {greedy->cq, greedy->cq, .send_depth = 1};
    struct srd_channel *channel;
    struct srd_pd *pd;
    struct srd_qp *qp;

    for (int i = 1; i < ABI_MAX_PDS; i++)
        OK(srd_pd_create(greedy->device, NULL, &pd));
    EQUAL(srd_pd_create(greedy->device, NULL, &pd), ENOMEM);
    for (int i = 0; i < ABI_MAX_CHANNELS; i++)
        OK(srd_channel_create(greedy->device, &channel));
    EQUAL(srd_channel_create(greedy->device, &channel), ENOMEM);
    for (int i = 2; i < ABI_MAX_QPS; i++)
        OK(srd_qp_create(greedy->pd, &config, &qp));
    app_new_qp(greedy, config);
    EQUAL(srd_qp_create(greedy->pd, &config, &qp), ENOMEM);
    struct app *next = app_open(&rig);

    app_join(greedy, next);
    app_exchange(greedy, next);
    app_close(greedy);
    app_close(next);
    rig_stop(&rig);
}

Test(objects, a_non_blocking_socket_will_do)
{
    struct rig rig = rig_start(NULL);
    int connection = rig_connect(&rig);
    struct srd_device *device;

    OK(fcntl(connection, F_SETFL, O_NONBLOCK));
    OK(fcntl(connection, F_SETFD, 0));
    OK(srd_client_attach_socket(connection, &device));
    EQUAL(fcntl(connection, F_GETFL) & O_NONBLOCK, 0);
    EQUAL(fcntl(connection, F_GETFD), FD_CLOEXEC);
    srd_client_detach(device);
    rig_stop(&rig);
    EQUAL(srd_client_attach(rig.socket, &device), ECONNREFUSED);
}
