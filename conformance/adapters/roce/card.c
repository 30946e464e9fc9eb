#include "card.h"

#include <errno.h>
#include <string.h>

enum {
    MOST_GIDS = 1024,
    QUEUE_DEPTH = 512,
    CQ_DEPTH = 16 * QUEUE_DEPTH,
    HOP_LIMIT = 64,
    LEAST_MTU_BITS = 8, /* of IBV_MTU_256, which is 1 */
    REMOTE_ACCESS = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
};

static char problem[256];

const char *card_problem(const char *action, int error)
{
    if (error == 0)
        return NULL;
    g_snprintf(problem, sizeof problem, "cannot %s: %s", action, g_strerror(error));
    return problem;
}

const char *card_survey(uint64_t *capabilities, char **name)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);

    *name = NULL;
    *capabilities = SRDLAB_CAN_IMMEDIATE | SRDLAB_CAN_RECEIVES | SRDLAB_CAN_QPS | SRDLAB_CAN_WRITE |
                    SRDLAB_CAN_READ | SRDLAB_CAN_DOMAINS | SRDLAB_CAN_ATOMICS;
    for (struct ibv_device **device = devices; device && *device; device++) {
        struct ibv_context *context = ibv_open_device(*device);
        struct ibv_device_attr limits;

        if (!context)
            continue;
        if (ibv_query_device(context, &limits) != 0 || limits.atomic_cap == IBV_ATOMIC_NONE)
            *capabilities &= ~(uint64_t)SRDLAB_CAN_ATOMICS;
        *name = *name ? *name : g_strdup(ibv_get_device_name(*device));
        ibv_close_device(context);
    }
    if (devices)
        ibv_free_device_list(devices);
    return *name ? NULL : "libibverbs finds no RDMA device that it can open";
}

/* A GID of RoCEv2 is the IP address, in the form that the adapter protocol has too. */
static bool find_gid(struct card *card, const struct srdlab_address *address)
{
    g_autofree struct ibv_gid_entry *entries = g_new(struct ibv_gid_entry, MOST_GIDS);
    ssize_t count = ibv_query_gid_table(card->context, entries, MOST_GIDS, 0);

    for (ssize_t i = 0; i < count; i++) {
        if (entries[i].gid_type == IBV_GID_TYPE_ROCE_V2 &&
            memcmp(entries[i].gid.raw, address->ip, sizeof address->ip) == 0) {
            card->port = (uint8_t)entries[i].port_num;
            card->gid_index = (uint8_t)entries[i].gid_index;
            return true;
        }
    }
    return false;
}

static void open_context(struct card *card, const struct srdlab_address *address)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);

    for (struct ibv_device **device = devices; device && *device && !card->context; device++) {
        card->context = ibv_open_device(*device);
        if (card->context && !find_gid(card, address))
            ibv_close_device(g_steal_pointer(&card->context));
    }
    if (devices)
        ibv_free_device_list(devices);
}

const char *card_open(struct card *card, const struct srdlab_address *address)
{
    open_context(card, address);
    if (!card->context)
        return "no RDMA device has that address for RoCEv2; see --iut-address, and 'ibv_devinfo "
               "-v'";
    int error = ibv_query_device(card->context, &card->limits);

    for (size_t i = 0; i < G_N_ELEMENTS(card->domains) && !error; i++) {
        card->domains[i] = ibv_alloc_pd(card->context);
        error = card->domains[i] ? 0 : errno;
    }
    if (error)
        return card_problem("set the device up", error);
    card->cq = ibv_create_cq(card->context, MIN(CQ_DEPTH, card->limits.max_cqe), NULL, NULL, 0);
    return card->cq ? NULL : card_problem("create a CQ", errno);
}

void card_close(struct card *card)
{
    g_clear_pointer(&card->cq, ibv_destroy_cq);
    for (size_t i = 0; i < G_N_ELEMENTS(card->domains); i++)
        g_clear_pointer(&card->domains[i], ibv_dealloc_pd);
    g_clear_pointer(&card->context, ibv_close_device);
}

static const char *initialise(const struct card *card, struct ibv_qp *qp)
{
    struct ibv_qp_attr init = {
        .qp_state = IBV_QPS_INIT, .port_num = card->port, .qp_access_flags = REMOTE_ACCESS};

    if (card->limits.atomic_cap != IBV_ATOMIC_NONE)
        init.qp_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
    return card_problem("move a QP to INIT", ibv_modify_qp(qp, &init,
                                                           IBV_QP_STATE | IBV_QP_PKEY_INDEX |
                                                               IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
}

const char *card_create_qp(const struct card *card, struct ibv_qp **qp)
{
    uint32_t depth = (uint32_t)MIN(QUEUE_DEPTH, card->limits.max_qp_wr);
    struct ibv_qp_init_attr attributes = {
        .send_cq = card->cq,
        .recv_cq = card->cq,
        .cap = {depth, depth, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = true,
    };

    *qp = ibv_create_qp(card->domains[0], &attributes);
    return *qp ? initialise(card, *qp) : card_problem("create a QP", errno);
}

const char *card_fail_qp(struct ibv_qp *qp)
{
    return card_problem(
        "put a QP in error",
        ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE));
}

const char *card_reset_qp(const struct card *card, struct ibv_qp *qp)
{
    int error = ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE);

    return error ? card_problem("reset a QP", error) : initialise(card, qp);
}

const char *card_connect_qp(const struct card *card, struct ibv_qp *qp,
                            const struct srdlab_request *request)
{
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = (enum ibv_mtu)(g_bit_storage(request->path_mtu) - LEAST_MTU_BITS),
        .dest_qp_num = (uint32_t)request->dest_qp,
        .rq_psn = (uint32_t)request->receive_psn,
        .sq_psn = (uint32_t)request->send_psn,
        .ah_attr = {.grh = {.sgid_index = card->gid_index, .hop_limit = HOP_LIMIT},
                    .is_global = true,
                    .port_num = card->port},
        .max_rd_atomic = (uint8_t)request->max_rd_atomic,
        .max_dest_rd_atomic = (uint8_t)request->max_rd_atomic,
        .min_rnr_timer = (uint8_t)request->min_rnr_timer,
        .timeout = (uint8_t)request->timeout,
        .retry_cnt = (uint8_t)request->retry_cnt,
        .rnr_retry = (uint8_t)request->rnr_retry,
    };

    memcpy(attributes.ah_attr.grh.dgid.raw, request->address.ip, sizeof request->address.ip);
    int error = ibv_modify_qp(qp, &attributes,
                              IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                  IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

    if (error)
        return card_problem("move a QP to RTR", error);
    attributes.qp_state = IBV_QPS_RTS;
    return card_problem("move a QP to RTS",
                        ibv_modify_qp(qp, &attributes,
                                      IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
                                          IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                          IBV_QP_MAX_QP_RD_ATOMIC));
}
