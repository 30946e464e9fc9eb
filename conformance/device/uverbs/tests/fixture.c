#include "fixture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/efadv.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Ends a test that hangs. */
    PATIENCE_SECONDS = 30,
};

struct end here;
struct end there;

static bool is_child;

pid_t fixture_fork(void)
{
    pid_t child = fork();

    HOLDS(child >= 0);
    if (child == 0) {
        is_child = true;
        alarm(PATIENCE_SECONDS);
    }
    return child;
}

void mismatch(long long got, long long expected, const char *text, const char *file, int line)
{
    char message[512];

    (void)snprintf(message, sizeof message, "%s:%d: %s is %lld, not %lld", file, line, text, got,
                   expected);
    if (!is_child)
        cr_assert_fail("%s", message);
    (void)fprintf(stderr, "%s\n", message);
    _exit(EXIT_FAILURE);
}

struct ibv_wc completes(struct end *end, enum ibv_wc_status status, uint32_t code, const char *file,
                        int line)
{
    struct ibv_wc wc;
    int count;

    while ((count = ibv_poll_cq(end->cq, 1, &wc)) == 0)
        usleep(50);
    equal(count, 1, "ibv_poll_cq", file, line);
    equal(wc.vendor_err, code, "vendor_err", file, line);
    equal(wc.status, status, "status", file, line);
    return wc;
}

struct ibv_context *device_open(int index)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    size_t position = 0;

    alarm(PATIENCE_SECONDS);
    if (!list || !list[0])
        mismatch(0, DEVICES, "without 'srdlab exec', the number of devices", __FILE__, __LINE__);
    while (ibv_get_device_index(list[position]) != index)
        position++;
    struct ibv_context *context = ibv_open_device(list[position]);

    ibv_free_device_list(list);
    return context;
}

/* Most features add no symbol, and the device's capabilities are under test. So this goes by the
 * name of the file, which is libefa.so.1.ABI.RELEASE.PATCH. */
bool libefa_has(enum libefa_feature feature)
{
    Dl_info library;
    char path[PATH_MAX];

    HOLDS(dladdr(dlsym(RTLD_DEFAULT, "efadv_query_device"), &library));
    HOLDS(realpath(library.dli_fname, path));
    const char *abi = strstr(path, "libefa.so.1.");

    HOLDS(abi);
    const char *dot = strchr(abi + strlen("libefa.so.1."), '.');

    HOLDS(dot);
    return strtol(dot + 1, NULL, 10) >= feature;
}

uint32_t qkey(void)
{
    static uint32_t chosen;

    if (!chosen)
        chosen = (uint32_t)getpid();
    return chosen;
}

struct ibv_qp_init_attr_ex qp_attributes(const struct end *end, enum ibv_qp_type type)
{
    const uint64_t sends = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    const uint64_t writes = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
    const uint64_t rdma = IBV_QP_EX_WITH_RDMA_READ | (libefa_has(RDMA_WRITES) ? writes : 0);

    return (struct ibv_qp_init_attr_ex){
        .send_cq = end->cq,
        .recv_cq = end->cq,
        .cap = {DEPTH, DEPTH, .max_send_sge = 2, .max_recv_sge = 2, .max_inline_data = MAX_INLINE},
        .qp_type = type,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = end->pd,
        .send_ops_flags = type == IBV_QPT_DRIVER ? sends | rdma : sends,
    };
}

struct ibv_qp *qp_create(struct ibv_qp_init_attr_ex *init_attr)
{
    struct efadv_qp_init_attr efa = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};

    if (init_attr->qp_type != IBV_QPT_DRIVER)
        return ibv_create_qp_ex(init_attr->pd->context, init_attr);
    return efadv_create_qp_ex(init_attr->pd->context, init_attr, &efa, sizeof efa);
}

int qp_move(struct ibv_qp *qp, enum ibv_qp_state state)
{
    return ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE);
}

void qp_start(struct ibv_qp *qp, uint8_t rnr_retry)
{
    struct ibv_qp_attr attr = {IBV_QPS_INIT, .qkey = qkey(), .port_num = 1, .rnr_retry = rnr_retry};
    int retries = rnr_retry == RNR_FOREVER ? 0 : IBV_QP_RNR_RETRY;

    OK(ibv_modify_qp(qp, &attr, TO_INIT));
    OK(qp_move(qp, IBV_QPS_RTR));
    attr.qp_state = IBV_QPS_RTS;
    OK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | retries));
}

void end_replace_qp(struct end *end, struct ibv_qp *qp)
{
    HOLDS(qp);
    if (end->qp)
        OK(ibv_destroy_qp(end->qp));
    end->qp = qp;
    end->qp_ex = ibv_qp_to_qp_ex(qp);
}

static void make_buffer(struct end *end)
{
    static uint32_t seed;

    end->buffer = malloc(BUFFER_SIZE);
    HOLDS(end->buffer);
    for (size_t i = 0; i < BUFFER_SIZE; i++) {
        seed = seed * 1664525 + 1013904223;
        end->buffer[i] = (uint8_t)(seed >> 24);
    }
    end->mr = ibv_reg_mr(end->pd, end->buffer, BUFFER_SIZE, ALL_ACCESS);
    HOLDS(end->mr);
}

void end_open(struct end *end, int device, enum ibv_qp_type type)
{
    *end = (struct end){.context = device_open(device)};
    HOLDS(end->context);
    end->pd = ibv_alloc_pd(end->context);
    end->channel = ibv_create_comp_channel(end->context);
    HOLDS(end->pd && end->channel);
    struct ibv_cq_init_attr_ex cq = {4 * DEPTH, end, end->channel,
                                     .wc_flags = IBV_WC_STANDARD_FLAGS};

    end->cq_ex = ibv_create_cq_ex(end->context, &cq);
    HOLDS(end->cq_ex);
    end->cq = ibv_cq_ex_to_cq(end->cq_ex);
    make_buffer(end);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(end, type);

    end_replace_qp(end, qp_create(&init_attr));
    qp_start(end->qp, RNR_FOREVER);
}

void end_close(struct end *end)
{
    OK(end->qp ? ibv_destroy_qp(end->qp) : 0);
    OK(end->ah ? ibv_destroy_ah(end->ah) : 0);
    OK(ibv_dereg_mr(end->mr));
    OK(end->cq ? ibv_destroy_cq(end->cq) : 0);
    OK(ibv_destroy_comp_channel(end->channel));
    OK(ibv_dealloc_pd(end->pd));
    OK(ibv_close_device(end->context));
    free(end->buffer);
    *end = (struct end){0};
}

union ibv_gid end_gid(const struct end *end)
{
    union ibv_gid gid;

    OK(ibv_query_gid(end->context, 1, 0, &gid));
    return gid;
}

void end_meet(struct end *end, struct end *peer)
{
    struct ibv_ah_attr attr = {.grh.dgid = end_gid(peer), .is_global = 1, .port_num = 1};

    end->peer = peer;
    end->ah = ibv_create_ah(end->pd, &attr);
    HOLDS(end->ah);
}

void pair_open(enum ibv_qp_type type)
{
    end_open(&here, 0, type);
    end_open(&there, 1, type);
    end_meet(&here, &there);
    end_meet(&there, &here);
}

void pair_close(void)
{
    end_close(&here);
    end_close(&there);
}

struct ibv_sge part(const struct end *end, size_t offset, uint32_t length)
{
    return (struct ibv_sge){(uintptr_t)end->buffer + offset, length, end->mr->lkey};
}

struct ibv_send_wr send_wr(const struct end *end, uint64_t id, struct ibv_sge *sges, int count)
{
    return (struct ibv_send_wr){
        .wr_id = id,
        .sg_list = sges,
        .num_sge = count,
        .opcode = IBV_WR_SEND,
        .send_flags = IBV_SEND_SIGNALED,
        .wr.ud = {end->ah, end->peer->qp->qp_num, qkey()},
    };
}

int post(const struct end *end, struct ibv_send_wr wr)
{
    struct ibv_send_wr *bad = NULL;
    int error = ibv_post_send(end->qp, &wr, &bad);

    HOLDS(bad == (error ? &wr : NULL));
    return error;
}

int post_send(const struct end *end, uint64_t id, uint32_t length)
{
    struct ibv_sge sge = part(end, 0, length);

    return post(end, send_wr(end, id, &sge, 1));
}

int post_receive(const struct end *end, uint64_t id, uint32_t length)
{
    struct ibv_sge sge = part(end, 0, length);
    struct ibv_recv_wr wr = {id, NULL, &sge, 1};
    struct ibv_recv_wr *bad = NULL;
    int error = ibv_post_recv(end->qp, &wr, &bad);

    HOLDS(bad == (error ? &wr : NULL));
    return error;
}

struct ibv_qp_ex *next_wr(const struct end *end, uint64_t id)
{
    end->qp_ex->wr_id = id;
    end->qp_ex->wr_flags = IBV_SEND_SIGNALED;
    return end->qp_ex;
}

void address_wr(const struct end *end)
{
    ibv_wr_set_ud_addr(end->qp_ex, end->ah, end->peer->qp->qp_num, qkey());
}

void exchange(struct end *end)
{
    const uint64_t id = UINT64_C(0xE8C4A26E00000000);
    const uint32_t size = 77;

    OK(post_receive(end->peer, id, MAX_SEND));
    OK(post_send(end, id + 1, size));
    struct ibv_wc received = SUCCEEDS(end->peer);

    EQUAL(received.wr_id, id);
    EQUAL(received.byte_len, size + (end->qp->qp_type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0));
    EQUAL(SUCCEEDS(end).wr_id, id + 1);
}

bool is_readable(int descriptor)
{
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) == 1;
}

void stop_blocking(int descriptor)
{
    OK(fcntl(descriptor, F_SETFL, O_NONBLOCK));
}

static void *make_call(void *subject)
{
    struct sleeper *sleeper = subject;

    sleeper->id = gettid();
    int result = sleeper->call();

    sleeper->error = result == -1 ? errno : result;
    sleeper->is_done = true;
    return NULL;
}

static bool is_asleep(int thread)
{
    char text[256] = "";

    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    int file = open(text, O_RDONLY);
    bool is_read = file >= 0 && read(file, text, sizeof text - 1) > 0;

    if (file >= 0)
        close(file);
    return is_read && strstr(text, ") S ");
}

void sleeper_start(struct sleeper *sleeper, int (*call)(void))
{
    *sleeper = (struct sleeper){.call = call};
    OK(pthread_create(&sleeper->thread, NULL, make_call, sleeper));
    while (!sleeper->is_done && !is_asleep(sleeper->id))
        usleep(100);
}

int sleeper_join(struct sleeper *sleeper)
{
    OK(pthread_join(sleeper->thread, NULL));
    return sleeper->error;
}
