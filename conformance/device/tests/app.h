/* A test application with one object of each kind. A function that does not return int fails the
 * test on an error. */
#ifndef DEVICE_TESTS_APP_H
#define DEVICE_TESTS_APP_H

#include "fixture.h"

enum {
    APP_QKEY = 7,
    APP_DEPTH = 64,
    APP_BUFFER_SIZE = 256,
    APP_MEMORY = APP_DEPTH * APP_BUFFER_SIZE,
    APP_ACCESS = SRD_LOCAL_WRITE | SRD_REMOTE_WRITE | SRD_REMOTE_READ,
};

/* What a peer needs to reach an application. */
struct peer_info {
    struct srd_address address;
    uint16_t qp;
    uint32_t key;
    uint64_t memory;
};

struct app {
    struct srd_device *device;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    struct peer_info own;
    struct peer_info peer;
    uint32_t ah;
    uint8_t below[APP_BUFFER_SIZE]; /* not registered */
    uint8_t memory[APP_MEMORY];
    uint8_t above[APP_BUFFER_SIZE]; /* not registered */
};

/* The new application is its own peer. */
struct app *app_open(const struct fixture *fixture);
void app_close(struct app *app);
void app_set_peer(struct app *app, struct peer_info peer);
void app_join(struct app *a, struct app *b);

/* Creates and starts a QP, which becomes app->qp. The previous QP is not destroyed. A CQ that is
 * NULL in `config` is app->cq. */
struct srd_qp *app_new_qp(struct app *app, struct srd_qp_config config);

/* A WR's id selects the buffer of app->memory that it uses. */
uint8_t *app_buffer(struct app *app, uint64_t id);
struct srd_sge app_sge(struct app *app, uint64_t id);
int app_receive(struct app *app, uint64_t id);

/* Returns a WR for the peer. RDMA goes to the peer's buffer with the same id. */
struct srd_send_wr app_wr(const struct app *app, enum srd_opcode opcode, uint64_t id,
                          const struct srd_sge *sge);
int app_post(struct app *app, enum srd_opcode opcode, uint64_t id);

struct srd_completion app_next(struct srd_cq *cq);

/* Waits until the device has handled all that was posted, and then polls. */
bool app_has_no_completion(struct app *app);

/* Sends one message, and checks all that both see of it. */
void app_exchange(struct app *from, struct app *to);

/* Whether all those bytes have that value. */
bool is_filled(const uint8_t *bytes, size_t size, uint8_t value);

#endif
