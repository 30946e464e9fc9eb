/* srd-roce-iut: the adapter of any RoCE device that libibverbs can drive. */
#include "card.h"
#include "iut/serve.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define LATENCY 1000000 /* nanoseconds */

enum {
    WORD = 8,
    FLUSH_POLLS = 10000,
    FLUSH_POLL_US = 100,
    COMPLETIONS_AT_A_TIME = 64,
};

struct qp {
    uint64_t handle;
    struct ibv_qp *verbs;
    unsigned pending; /* WRs of both kinds */
    bool is_in_init;
};

/* A region, or the buffer of a WR. */
struct memory {
    uint64_t handle; /* a region's, or a WR's id */
    uint8_t *bytes;
    size_t size;
    struct ibv_mr *mr; /* NULL if it is empty or deregistered */
    struct qp *qp;
    enum srdlab_op op;
};

struct adapter {
    struct card card;
    char *name;
    GHashTable *qps; /* these three by their handles */
    GHashTable *regions;
    GHashTable *wrs;
};

static bool sends_cnps;

static void free_qp(void *qp)
{
    g_clear_pointer(&((struct qp *)qp)->verbs, ibv_destroy_qp);
    g_free(qp);
}

static void free_memory(void *pointer)
{
    struct memory *memory = pointer;

    g_clear_pointer(&memory->mr, ibv_dereg_mr);
    g_free(memory->bytes);
    g_free(memory);
}

/* NULL, with errno set, if it cannot be registered. */
static struct memory *add_memory(GHashTable *table, uint64_t handle, struct ibv_pd *domain,
                                 struct srdlab_bytes start, unsigned access)
{
    struct memory *memory = g_new(struct memory, 1);

    *memory = (struct memory){handle, g_malloc0(start.size + 1), .size = start.size};
    if (start.data)
        memcpy(memory->bytes, start.data, start.size);
    memory->mr =
        start.size ? ibv_reg_mr(domain, memory->bytes, start.size, access | IBV_ACCESS_LOCAL_WRITE)
                   : NULL;
    if (start.size && !memory->mr) {
        free_memory(memory);
        return NULL;
    }
    g_hash_table_add(table, memory);
    return memory;
}

/* Completions */

static void report(struct adapter *adapter, const struct ibv_wc *wc, struct srdlab_reply *reply)
{
    struct memory *wr = g_hash_table_lookup(adapter->wrs, &wc->wr_id);
    struct srdlab_event event = {SRDLAB_COMPLETED,         .id = wc->wr_id,
                                 .status = wc->status,     .peer = SRDLAB_NONE,
                                 .immediate = SRDLAB_NONE, .written = SRDLAB_NONE};

    if (!wr) {
        reply->emit(reply, &event); /* for the monitor to find */
        return;
    }
    event.event = wr->op == SRDLAB_RECV ? SRDLAB_RECEIVED : SRDLAB_COMPLETED;
    event.qp = wr->qp->handle;
    if (wc->status == IBV_WC_SUCCESS && wr->op == SRDLAB_RECV) {
        event.immediate =
            wc->wc_flags & IBV_WC_WITH_IMM ? GUINT32_FROM_BE(wc->imm_data) : SRDLAB_NONE;
        if (wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
            event.written = wc->byte_len;
        else
            event.data = (struct srdlab_bytes){wr->bytes, MIN(wc->byte_len, wr->size)};
    } else if (wc->status == IBV_WC_SUCCESS && (wr->op == SRDLAB_READ || wr->op == SRDLAB_ATOMIC)) {
        uint64_t *word = (void *)wr->bytes;

        if (wr->op == SRDLAB_ATOMIC)
            *word = GUINT64_TO_BE(*word);
        event.data = (struct srdlab_bytes){wr->bytes, wr->size};
    }
    reply->emit(reply, &event);
    wr->qp->pending--;
    g_hash_table_remove(adapter->wrs, wr);
}

static void poll_completions(struct adapter *adapter, struct srdlab_reply *reply)
{
    struct ibv_wc completions[COMPLETIONS_AT_A_TIME];
    int count = ibv_poll_cq(adapter->card.cq, COMPLETIONS_AT_A_TIME, completions);

    for (int i = 0; i < count; i++)
        report(adapter, &completions[i], reply);
    if (count < 0)
        reply->error = "cannot poll the CQ";
}

/* QPs */

static const char *create_qp(struct adapter *adapter, uint64_t handle, struct srdlab_reply *reply)
{
    struct qp *qp = g_new(struct qp, 1);

    *qp = (struct qp){handle, .is_in_init = true};
    g_hash_table_add(adapter->qps, qp);
    const char *problem = card_create_qp(&adapter->card, &qp->verbs);

    reply->number = problem ? 0 : qp->verbs->qp_num;
    return problem;
}

static const char *flush_qp(struct adapter *adapter, struct qp *qp, struct srdlab_reply *reply)
{
    const char *problem = card_fail_qp(qp->verbs);

    for (unsigned i = 0; i < FLUSH_POLLS && qp->pending > 0 && !problem; i++) {
        g_usleep(FLUSH_POLL_US);
        poll_completions(adapter, reply);
    }
    return problem || qp->pending == 0 ? problem
                                       : "the device does not flush the WRs of a QP in error";
}

static const char *connect_qp(struct adapter *adapter, struct qp *qp,
                              const struct srdlab_request *request, struct srdlab_reply *reply)
{
    const char *problem = qp->is_in_init ? NULL : flush_qp(adapter, qp, reply);

    if (!problem && !qp->is_in_init)
        problem = card_reset_qp(&adapter->card, qp->verbs);
    qp->is_in_init = false;
    return problem ? problem : card_connect_qp(&adapter->card, qp->verbs, request);
}

/* WRs */

static void set_atomic(struct ibv_send_wr *wr, const struct srdlab_request *request)
{
    bool is_swap = request->data.size > WORD;
    uint64_t operands[2] = {0};

    memcpy(operands, request->data.data, MIN(request->data.size, sizeof operands));
    wr->opcode = is_swap ? IBV_WR_ATOMIC_CMP_AND_SWP : IBV_WR_ATOMIC_FETCH_AND_ADD;
    wr->wr.atomic.remote_addr = request->remote_address;
    wr->wr.atomic.rkey = (uint32_t)request->rkey;
    wr->wr.atomic.compare_add = GUINT64_FROM_BE(operands[is_swap]);
    wr->wr.atomic.swap = is_swap ? GUINT64_FROM_BE(operands[0]) : 0;
}

static int post_send(struct ibv_qp *qp, const struct srdlab_request *request,
                     struct ibv_sge *buffer)
{
    bool has_immediate = request->immediate != SRDLAB_NONE;
    struct ibv_send_wr *refused;
    struct ibv_send_wr wr = {
        .wr_id = request->id,
        .sg_list = buffer,
        .num_sge = buffer->length > 0,
        .opcode = IBV_WR_RDMA_READ,
        .send_flags = request->fence ? IBV_SEND_FENCE : 0,
        .imm_data = GUINT32_TO_BE((uint32_t)request->immediate),
        .wr.rdma = {request->remote_address, (uint32_t)request->rkey},
    };

    if (request->op == SRDLAB_SEND)
        wr.opcode = has_immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
    else if (request->op == SRDLAB_WRITE)
        wr.opcode = has_immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
    else if (request->op == SRDLAB_ATOMIC)
        set_atomic(&wr, request);
    return ibv_post_send(qp, &wr, &refused);
}

static const char *post(struct adapter *adapter, struct qp *qp,
                        const struct srdlab_request *request, struct srdlab_reply *reply)
{
    bool has_data = request->op == SRDLAB_SEND || request->op == SRDLAB_WRITE;
    struct srdlab_bytes empty = {NULL, request->op == SRDLAB_ATOMIC ? WORD : request->length};
    struct memory *wr = add_memory(adapter->wrs, request->id, adapter->card.domains[0],
                                   has_data ? request->data : empty, 0);
    struct ibv_recv_wr *refused;

    if (!wr)
        return card_problem("register a buffer", errno);
    struct ibv_sge buffer = {(uintptr_t)wr->bytes, (uint32_t)wr->size, wr->mr ? wr->mr->lkey : 0};
    struct ibv_recv_wr recv = {request->id, .sg_list = &buffer, .num_sge = wr->size > 0};
    int error = request->op == SRDLAB_RECV ? ibv_post_recv(qp->verbs, &recv, &refused)
                                           : post_send(qp->verbs, request, &buffer);

    wr->qp = qp;
    wr->op = request->op;
    qp->pending += error == 0;
    reply->again = abs(error) == ENOMEM;
    if (error)
        g_hash_table_remove(adapter->wrs, wr);
    return reply->again ? NULL : card_problem("post a WR", abs(error));
}

/* Regions */

static const char *add_region(struct adapter *adapter, const struct srdlab_request *request,
                              struct srdlab_reply *reply)
{
    unsigned atomics =
        adapter->card.limits.atomic_cap == IBV_ATOMIC_NONE ? 0 : IBV_ACCESS_REMOTE_ATOMIC;
    unsigned access = (request->readable ? IBV_ACCESS_REMOTE_READ : 0) |
                      (request->writable ? IBV_ACCESS_REMOTE_WRITE | atomics : 0);
    const struct memory *region =
        add_memory(adapter->regions, request->region, adapter->card.domains[request->domain > 0],
                   request->data, access);

    if (!region)
        return card_problem("register a region", errno);
    reply->rkey = region->mr ? region->mr->rkey : 0;
    reply->remote_address = (uintptr_t)region->bytes;
    return NULL;
}

static const char *use_region(struct adapter *adapter, const struct srdlab_request *request,
                              struct srdlab_reply *reply)
{
    struct memory *region = g_hash_table_lookup(adapter->regions, &request->region);

    if (!region || request->offset > region->size ||
        request->length > region->size - request->offset)
        return "there is no such region, or it is shorter";
    reply->data = (struct srdlab_bytes){region->bytes + request->offset, request->length};
    if (request->op == SRDLAB_DEREGISTER && region->mr)
        return card_problem("deregister a region", ibv_dereg_mr(g_steal_pointer(&region->mr)));
    return NULL;
}

/* The adapter protocol */

static const char *describe(struct adapter *adapter, struct srdlab_reply *reply)
{
    g_free(adapter->name);
    const char *problem = card_survey(&reply->capabilities, &adapter->name);

    reply->protocol = SRDLAB_PROTOCOL;
    reply->name = adapter->name;
    reply->profile = "roce";
    reply->clock = "wall";
    reply->capabilities |= sends_cnps ? SRDLAB_CAN_ECN : 0;
    reply->timers.latency = LATENCY;
    return problem;
}

/* The QPs go first, so that the device no longer uses any memory. */
static void reset(struct adapter *adapter)
{
    g_hash_table_remove_all(adapter->qps);
    g_hash_table_remove_all(adapter->wrs);
    g_hash_table_remove_all(adapter->regions);
    card_close(&adapter->card);
}

static const char *use_qp(struct adapter *adapter, const struct srdlab_request *request,
                          struct srdlab_reply *reply)
{
    struct qp *qp = g_hash_table_lookup(adapter->qps, &request->qp);
    const char *problem;

    switch (qp && qp->verbs ? request->op : SRDLAB_HELLO) {
    case SRDLAB_CONNECT_QP:
        return connect_qp(adapter, qp, request, reply);
    case SRDLAB_FAIL_QP:
        qp->is_in_init = false;
        return card_fail_qp(qp->verbs);
    case SRDLAB_DESTROY_QP:
        problem = flush_qp(adapter, qp, reply);
        g_clear_pointer(&qp->verbs, ibv_destroy_qp);
        return problem;
    case SRDLAB_RECV:
    case SRDLAB_SEND:
    case SRDLAB_WRITE:
    case SRDLAB_READ:
    case SRDLAB_ATOMIC:
        return post(adapter, qp, request, reply);
    default:
        return "there is no such QP, or no such operation in the profile 'roce'";
    }
}

static const char *use_card(struct adapter *adapter, const struct srdlab_request *request,
                            struct srdlab_reply *reply)
{
    switch (request->op) {
    case SRDLAB_CREATE_QP:
        return create_qp(adapter, request->qp, reply);
    case SRDLAB_REGISTER:
        return add_region(adapter, request, reply);
    case SRDLAB_DEREGISTER:
    case SRDLAB_PEEK:
        return use_region(adapter, request, reply);
    case SRDLAB_ADVANCE:
        reply->now = request->now;
        poll_completions(adapter, reply);
        return reply->error;
    default:
        return use_qp(adapter, request, reply);
    }
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct adapter *adapter = instance;

    if (request->op == SRDLAB_HELLO) {
        reply->error = describe(adapter, reply);
    } else if (request->op == SRDLAB_RESET) {
        reset(adapter);
    } else if (request->op == SRDLAB_CONFIGURE) {
        reset(adapter);
        reply->error = card_open(&adapter->card, &request->address);
        reply->error = reply->error ? reply->error : create_qp(adapter, 0, reply);
    } else {
        reply->error =
            adapter->card.cq ? use_card(adapter, request, reply) : "the device is not configured";
    }
}

static void *open_adapter(void)
{
    struct adapter *adapter = g_new0(struct adapter, 1);

    adapter->qps = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_qp, NULL);
    adapter->regions = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_memory, NULL);
    adapter->wrs = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_memory, NULL);
    return adapter;
}

static void close_adapter(void *instance)
{
    struct adapter *adapter = instance;

    reset(adapter);
    g_hash_table_unref(adapter->qps);
    g_hash_table_unref(adapter->regions);
    g_hash_table_unref(adapter->wrs);
    g_free(adapter->name);
    g_free(adapter);
}

int main(int argc, char **argv)
{
    static const struct srdlab_plugin plugin = {SRDLAB_PROTOCOL, open_adapter, call, close_adapter};

    sends_cnps = argc == 2 && strcmp(argv[1], "--cnp") == 0;
    if (argc == 1 || sends_cnps)
        return serve(&plugin);
    (void)fputs("Usage: srd-roce-iut [--cnp]\n\nSpeaks srdlab's adapter protocol for this "
                "machine's RoCE device; 'srdlab run' starts it.\n"
                "With --cnp, it declares that the device answers ECN marks with CNPs.\n",
                stderr);
    return 2;
}
