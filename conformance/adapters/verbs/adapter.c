/* srd-verbs-iut: an SRD QP on the first EFA device, through nothing but libibverbs and libefa. It
 * is for 'srdlab run --fabric own'. Its address is its GID. */
#include "common/address.h"
#include "iut/serve.h"

#include <errno.h>
#include <infiniband/efadv.h>
#include <string.h>

enum {
    DEPTH = 512,
    PORT = 1,
    MAX_MESSAGE = 8928,
};

struct buffer {
    uint64_t id; /* of a send */
    uint8_t bytes[MAX_MESSAGE];
};

struct device {
    struct ibv_context *context;
    struct ibv_port_attr port;
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    struct ibv_mr *mr;
    struct ibv_qp *qp;
    GHashTable *ahs; /* by the peer's handle */
    GQueue idle;     /* buffers for sends */
    /* The first half is for receives. */
    struct buffer buffers[2 * DEPTH];
};

static const char *open_device(struct device *device)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct efadv_device_attr attr;

    for (size_t i = 0; devices && devices[i] && !device->context; i++) {
        device->context = ibv_open_device(devices[i]);
        if (device->context && efadv_query_device(device->context, &attr, sizeof attr) != 0)
            ibv_close_device(g_steal_pointer(&device->context));
    }
    if (devices)
        ibv_free_device_list(devices);
    if (!device->context)
        return "this host has no EFA device; 'srdlab exec' gives it emulated ones";
    return ibv_query_port(device->context, PORT, &device->port) ? g_strerror(errno) : NULL;
}

static void hello(struct device *device, struct srdlab_reply *reply)
{
    reply->error = open_device(device);
    reply->protocol = SRDLAB_PROTOCOL;
    reply->name = "EFA verbs";
    reply->profile = "service";
    reply->clock = "wall";
    reply->max_message = MIN(device->port.max_msg_sz, MAX_MESSAGE);
    /* EFA's timers are not published. These values are generous, so that they promise little. */
    reply->timers = (struct srdlab_timers){.deadline = 2 * SECOND,
                                           .idle = 60 * SECOND,
                                           .rto_max = 125 * MILLISECOND,
                                           .latency = 10 * MILLISECOND};
}

static int post_receive(const struct device *device, const struct buffer *buffer)
{
    struct ibv_sge sge = {(uintptr_t)buffer->bytes, MAX_MESSAGE, device->mr->lkey};
    struct ibv_recv_wr wr = {(uint64_t)(buffer - device->buffers), NULL, &sge, 1};
    struct ibv_recv_wr *bad;

    return ibv_post_recv(device->qp, &wr, &bad);
}

static int start_qp(const struct device *device, uint32_t qkey)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .qkey = qkey, .port_num = PORT};
    int error = ibv_modify_qp(device->qp, &attr,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

    for (size_t i = 0; i < DEPTH && !error; i++)
        error = post_receive(device, &device->buffers[i]);
    attr.qp_state = IBV_QPS_RTR;
    error = error ? error : ibv_modify_qp(device->qp, &attr, IBV_QP_STATE);
    attr.qp_state = IBV_QPS_RTS;
    return error ? error : ibv_modify_qp(device->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

static int configure(struct device *device, const struct srdlab_request *request,
                     struct srdlab_reply *reply)
{
    union ibv_gid gid;

    if (ibv_query_gid(device->context, PORT, 0, &gid) ||
        !(device->pd = ibv_alloc_pd(device->context)) ||
        !(device->cq = ibv_create_cq(device->context, 2 * DEPTH, NULL, NULL, 0)) ||
        !(device->mr = ibv_reg_mr(device->pd, device->buffers, sizeof device->buffers,
                                  (int)IBV_ACCESS_LOCAL_WRITE)))
        return errno;
    struct ibv_qp_init_attr attr = {.send_cq = device->cq,
                                    .recv_cq = device->cq,
                                    .cap = {DEPTH, DEPTH, 1, 1, 0},
                                    .qp_type = IBV_QPT_DRIVER,
                                    .sq_sig_all = true};

    device->qp = efadv_create_driver_qp(device->pd, &attr, EFADV_QP_DRIVER_TYPE_SRD);
    if (!device->qp)
        return errno;
    for (size_t i = 0; i < DEPTH; i++)
        g_queue_push_tail(&device->idle, &device->buffers[DEPTH + i]);
    reply->number = device->qp->qp_num;
    reply->address = address_from(gid.raw, sizeof gid.raw, request->address.port);
    return start_qp(device, (uint32_t)request->qkey);
}

/* The device itself cannot be reset through verbs, so it keeps its contexts. */
static void reset(struct device *device)
{
    if (device->qp)
        ibv_destroy_qp(g_steal_pointer(&device->qp));
    g_hash_table_remove_all(device->ahs);
    g_queue_clear(&device->idle);
    if (device->mr)
        ibv_dereg_mr(g_steal_pointer(&device->mr));
    if (device->cq)
        ibv_destroy_cq(g_steal_pointer(&device->cq));
    if (device->pd)
        ibv_dealloc_pd(g_steal_pointer(&device->pd));
}

static int connect_to(const struct device *device, const struct srdlab_request *request)
{
    struct ibv_ah_attr attr = {.is_global = true, .port_num = PORT};

    memcpy(attr.grh.dgid.raw, request->address.ip, sizeof attr.grh.dgid);
    struct ibv_ah *ah = ibv_create_ah(device->pd, &attr);

    if (!ah)
        return errno;
    g_hash_table_insert(device->ahs, g_memdup2(&request->peer, sizeof request->peer), ah);
    return 0;
}

static int send_one(struct device *device, const struct srdlab_request *request, bool *again)
{
    struct ibv_ah *ah = g_hash_table_lookup(device->ahs, &request->peer);
    struct ibv_send_wr *bad;

    if (!ah || request->data.size > MAX_MESSAGE)
        return EINVAL;
    struct buffer *buffer = g_queue_pop_head(&device->idle);

    *again = !buffer;
    if (!buffer)
        return 0;
    struct ibv_sge sge = {(uintptr_t)buffer->bytes, (uint32_t)request->data.size, device->mr->lkey};
    struct ibv_send_wr wr = {
        .wr_id = (uint64_t)(buffer - device->buffers),
        .sg_list = &sge,
        .num_sge = request->data.size > 0,
        .opcode = IBV_WR_SEND,
        .wr.ud = {ah, (uint32_t)request->dest_qp, (uint32_t)request->qkey},
    };

    buffer->id = request->id;
    if (request->data.size > 0)
        memcpy(buffer->bytes, request->data.data, request->data.size);
    return ibv_post_send(device->qp, &wr, &bad);
}

static int poll_all(struct device *device, struct srdlab_reply *reply)
{
    struct ibv_wc wc;
    int error = 0;

    for (int i = 0; i < 2 * DEPTH && !error && ibv_poll_cq(device->cq, 1, &wc) == 1; i++) {
        struct buffer *buffer = &device->buffers[wc.wr_id];
        bool is_send = wc.wr_id >= DEPTH;

        reply->emit(reply, &(struct srdlab_event){
                               is_send ? SRDLAB_COMPLETED : SRDLAB_RECEIVED,
                               .id = is_send ? buffer->id : SRDLAB_NONE,
                               .status = wc.status == IBV_WC_SUCCESS ? 0 : MAX(wc.vendor_err, 1),
                               .src_qp = SRDLAB_NONE,
                               .peer = SRDLAB_NONE,
                               .immediate = SRDLAB_NONE,
                               .written = SRDLAB_NONE,
                               .data = {buffer->bytes, is_send || wc.status ? 0 : wc.byte_len},
                           });
        if (is_send)
            g_queue_push_tail(&device->idle, buffer);
        else
            error = post_receive(device, buffer);
    }
    return error;
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct device *device = instance;
    int error = 0;

    reply->now = request->now;
    if (request->op == SRDLAB_HELLO)
        hello(device, reply);
    else if (request->op == SRDLAB_RESET)
        reset(device);
    else if (request->op == SRDLAB_CONFIGURE && device->context)
        error = configure(device, request, reply);
    else if (!device->qp)
        reply->error = "not configured";
    else if (request->op == SRDLAB_CONNECT)
        error = connect_to(device, request);
    else if (request->op == SRDLAB_SEND)
        error = send_one(device, request, &reply->again);
    else
        error = poll_all(device, reply);
    if (error)
        reply->error = g_strerror(error);
}

static void destroy_ah(void *ah)
{
    ibv_destroy_ah(ah);
}

static void *open_instance(void)
{
    struct device *device = g_new0(struct device, 1);

    device->ahs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, destroy_ah);
    return device;
}

static void close_instance(void *instance)
{
    struct device *device = instance;

    reset(device);
    if (device->context)
        ibv_close_device(device->context);
    g_hash_table_unref(device->ahs);
    g_free(device);
}

int main(int argc, char **argv)
{
    static const struct srdlab_plugin plugin = {SRDLAB_PROTOCOL, open_instance, call,
                                                close_instance};

    return serve_as_program(&plugin, argc, argv);
}
