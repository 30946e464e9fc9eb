#include "app.h"

#include <stdlib.h>

struct srd_qp *app_new_qp(struct app *app, struct srd_qp_config config)
{
    config.send_cq = config.send_cq ? config.send_cq : app->cq;
    config.recv_cq = config.recv_cq ? config.recv_cq : app->cq;
    config.send_depth = config.send_depth ? config.send_depth : APP_DEPTH;
    config.recv_depth = config.recv_depth ? config.recv_depth : APP_DEPTH;
    config.qkey = APP_QKEY;
    OK(srd_qp_create(app->pd, &config, &app->qp));
    OK(srd_qp_start(app->qp));
    app->own.qp = srd_qp_number(app->qp);
    return app->qp;
}

struct app *app_open(const struct fixture *fixture)
{
    struct app *app = calloc(1, sizeof *app);

    if (!app)
        abort();
    OK(srd_client_attach(fixture->socket, &app->device));
    OK(srd_pd_create(app->device, NULL, &app->pd));
    OK(srd_cq_create(app->device, 2 * APP_DEPTH, &app->cq));
    app->own.address = srd_client_config(app->device)->address;
    app->own.memory = (uintptr_t)app->memory;
    OK(srd_region_register(app->pd, app->own.memory, APP_MEMORY, APP_ACCESS, &app->own.key));
    app_new_qp(app, (struct srd_qp_config){.context = app});
    app_set_peer(app, app->own);
    return app;
}

void app_close(struct app *app)
{
    srd_client_detach(app->device);
    HOLDS(is_filled(app->below, APP_BUFFER_SIZE, 0) && is_filled(app->above, APP_BUFFER_SIZE, 0));
    free(app);
}

void app_set_peer(struct app *app, struct peer_info peer)
{
    app->peer = peer;
    OK(srd_ah_create(app->pd, &peer.address, &app->ah));
}

void app_join(struct app *a, struct app *b)
{
    app_set_peer(a, b->own);
    app_set_peer(b, a->own);
}

uint8_t *app_buffer(struct app *app, uint64_t id)
{
    return app->memory + id % APP_DEPTH * APP_BUFFER_SIZE;
}

struct srd_sge app_sge(struct app *app, uint64_t id)
{
    return (struct srd_sge){(uintptr_t)app_buffer(app, id), APP_BUFFER_SIZE, app->own.key};
}

int app_receive(struct app *app, uint64_t id)
{
    struct srd_sge sge = app_sge(app, id);

    return srd_post_recv(app->qp, id, &sge, 1);
}

struct srd_send_wr app_wr(const struct app *app, enum srd_opcode opcode, uint64_t id,
                          const struct srd_sge *sge)
{
    return (struct srd_send_wr){
        .id = id,
        .opcode = opcode,
        .sges = sge,
        .sge_count = sge != NULL,
        .ah = app->ah,
        .dest_qp = app->peer.qp,
        .qkey = APP_QKEY,
        .remote_address = app->peer.memory + id % APP_DEPTH * APP_BUFFER_SIZE,
        .rkey = app->peer.key,
    };
}

int app_post(struct app *app, enum srd_opcode opcode, uint64_t id)
{
    struct srd_sge sge = app_sge(app, id);
    struct srd_send_wr wr = app_wr(app, opcode, id, &sge);

    return srd_post_send(app->qp, &wr);
}

struct srd_completion app_next(struct srd_cq *cq)
{
    struct srd_completion completion;

    AWAIT(srd_cq_poll(cq, &completion, 1) == 1);
    return completion;
}

bool app_has_no_completion(struct app *app)
{
    struct srd_completion completion;

    srd_device_counters(app->device);
    return srd_cq_poll(app->cq, &completion, 1) == 0;
}

void app_exchange(struct app *from, struct app *to)
{
    static uint8_t value;

    memset(app_buffer(from, 1), ++value, APP_BUFFER_SIZE);
    OK(app_receive(to, 2));
    OK(app_post(from, SRD_OP_SEND, 1));
    struct srd_completion received = app_next(to->cq);
    struct srd_completion sent = app_next(from->cq);

    OK(received.status);
    EQUAL(received.id, 2);
    EQUAL(received.length, APP_BUFFER_SIZE);
    EQUAL(received.src_qp, from->own.qp);
    HOLDS(is_filled(app_buffer(to, 2), APP_BUFFER_SIZE, value));
    OK(sent.status);
    EQUAL(sent.id, 1);
}

bool is_filled(const uint8_t *bytes, size_t size, uint8_t value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}
