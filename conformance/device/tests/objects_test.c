/* The calls that wait for the device keep the contracts of both headers. */
#include "app.h"
#include "device/abi/abi.h"

#include <fcntl.h>

Test(objects, errors_are_those_of_libsrd)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *app = app_open(&fixture);
    struct app *other = app_open(&fixture);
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
    EQUAL(srd_region_register(app->pd, 0, 1, 2 * SRD_STATELESS, &number), EINVAL);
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
    fixture_stop(&fixture);
}

Test(objects, destroying_gives_all_back_on_both_sides)
{
    struct fixture fixture = fixture_start(NULL);
    struct resources unused = fixture_resources(&fixture);
    int descriptors = process_descriptors(getpid());
    struct app *app = app_open(&fixture);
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
    EQUAL(fixture_resources(&fixture).mappings, 1); /* the doorbells */
    EQUAL(process_mappings(getpid(), "memfd:srd"), 1);
    app_close(app);
    fixture_await_resources(&fixture, unused);
    EQUAL(process_descriptors(getpid()), descriptors);
    EQUAL(process_mappings(getpid(), "memfd:srd"), 0);
    fixture_stop(&fixture);
}

Test(objects, a_client_at_its_limits_leaves_room_for_the_next)
{
    struct fixture fixture = fixture_start(NULL);
    struct app *greedy = app_open(&fixture);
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
    struct app *next = app_open(&fixture);

    app_join(greedy, next);
    app_exchange(greedy, next);
    app_close(greedy);
    app_close(next);
    fixture_stop(&fixture);
}

Test(objects, a_non_blocking_socket_will_do)
{
    struct fixture fixture = fixture_start(NULL);
    int connection = fixture_connect(&fixture);
    struct srd_device *device;

    OK(fcntl(connection, F_SETFL, O_NONBLOCK));
    OK(fcntl(connection, F_SETFD, 0));
    OK(srd_client_attach_socket(connection, &device));
    EQUAL(fcntl(connection, F_GETFL) & O_NONBLOCK, 0);
    EQUAL(fcntl(connection, F_GETFD), FD_CLOEXEC);
    srd_client_detach(device);
    fixture_stop(&fixture);
    EQUAL(srd_client_attach(fixture.socket, &device), ECONNREFUSED);
}
