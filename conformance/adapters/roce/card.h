/* A RoCE device through libibverbs, and nothing else. A function that can fail returns NULL, or
 * else what went wrong, which lasts until the next call. */
#ifndef ROCE_CARD_H
#define ROCE_CARD_H

#include <glib.h>
#include <infiniband/verbs.h>
#include <srdlab/iut.h>

struct card {
    struct ibv_context *context;
    struct ibv_device_attr limits;
    uint8_t port;
    uint8_t gid_index;
    struct ibv_pd *domains[2]; /* the QPs', and another one */
    struct ibv_cq *cq;
};

/* The capabilities that all of this machine's RDMA devices have, and the first one's name. */
const char *card_survey(uint64_t *capabilities, char **name);

/* Opens the device that has that IP address for RoCEv2. */
const char *card_open(struct card *card, const struct srdlab_address *address);
void card_close(struct card *card);

/* The QP is in the state INIT, so that it takes receive WRs. */
const char *card_create_qp(const struct card *card, struct ibv_qp **qp);
const char *card_reset_qp(const struct card *card, struct ibv_qp *qp);
const char *card_connect_qp(const struct card *card, struct ibv_qp *qp,
                            const struct srdlab_request *request);
const char *card_fail_qp(struct ibv_qp *qp);

/* "cannot ACTION: " and the text of that errno; or NULL if it is 0. */
const char *card_problem(const char *action, int error);

#endif
