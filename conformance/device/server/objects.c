#include "objects.h"

#include "keys.h"
#include "rings.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* The length of an array of pointers. */
#define COUNT(table) (sizeof(table) / sizeof(void *))
/* The object with that handle, or NULL. */
#define FIND(table, handle) ((handle) < COUNT(table) ? (table)[handle] : NULL)
/* Sets the reply's handle to the lowest free one. If there is none, the caller returns ENOMEM. */
#define ALLOCATE_HANDLE(call, table)                                                 \
    do {                                                                             \
        while ((call)->reply.handle < COUNT(table) && (table)[(call)->reply.handle]) \
            (call)->reply.handle++;                                                  \
        if ((call)->reply.handle == COUNT(table))                                    \
            return ENOMEM;                                                           \
    } while (0)

static int create_pd(struct call *call)
{
    struct client *client = call->client;

    ALLOCATE_HANDLE(call, client->pds);
    struct client_pd *pd = calloc(1, sizeof *pd);

    if (!pd || srd_pd_create(client->srd, &client->memory, &pd->pd) != 0) {
        free(pd);
        return ENOMEM;
    }
    client->pds[call->reply.handle] = pd;
    return 0;
}

static int destroy_pd(struct client *client, uint32_t handle)
{
    int error = srd_pd_destroy(client->pds[handle]->pd);

    if (!error) {
        free(client->pds[handle]);
        client->pds[handle] = NULL;
    }
    return error;
}

static int create_channel(struct call *call)
{
    struct client *client = call->client;
    int ends[2];

    ALLOCATE_HANDLE(call, client->channels);
    struct client_channel *channel = calloc(1, sizeof *channel);

    if (!channel || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        free(channel);
        return ENOMEM;
    }
    shutdown(ends[0], SHUT_RD);
    channel->socket = ends[0];
    call->descriptor = ends[1];
    client->channels[call->reply.handle] = channel;
    return 0;
}

static int destroy_channel(struct client *client, uint32_t handle)
{
    struct client_channel *channel = FIND(client->channels, handle);

    if (!channel || channel->users > 0)
        return channel ? EBUSY : EINVAL;
    close(channel->socket);
    free(channel);
    client->channels[handle] = NULL;
    return 0;
}

static int create_cq(struct call *call)
{
    struct client *client = call->client;
    struct client_cq made = {0};

    ALLOCATE_HANDLE(call, client->cqs);
    int error = srd_cq_create(client->srd, call->request.depth, &made.cq);

    if (error)
        return error;
    struct client_cq *cq = malloc(sizeof *cq);

    made.queue = abi_queue_of(call->request.depth, sizeof(struct srd_completion));
    made.queue.ring = cq ? memory_share(abi_queue_size(&made.queue), &call->descriptor) : NULL;
    if (!made.queue.ring) {
        srd_cq_destroy(made.cq);
        free(cq);
        return ENOMEM;
    }
    *cq = made;
    client->cqs[call->reply.handle] = cq;
    if (call->reply.handle >= client->cqs_end)
        client->cqs_end = call->reply.handle + 1;
    return 0;
}

static int bind_cq(struct client *client, const struct abi_request *request)
{
    struct client_cq *cq = FIND(client->cqs, request->handle);
    struct client_channel *channel = FIND(client->channels, request->value);

    if (!cq || !channel || cq->channel)
        return EINVAL;
    cq->channel = channel;
    cq->cookie = request->cookie;
    channel->users++;
    return 0;
}

static int destroy_cq(struct client *client, uint32_t handle)
{
    struct client_cq *cq = FIND(client->cqs, handle);
    int error = cq ? srd_cq_destroy(cq->cq) : EINVAL;

    if (error)
        return error;
    if (cq->channel)
        cq->channel->users--;
    client->wrs -= cq->wrs;
    munmap(cq->queue.ring, abi_queue_size(&cq->queue));
    free(cq);
    client->cqs[handle] = NULL;
    return 0;
}

static int create_qp(struct call *call, struct client_pd *pd)
{
    struct client *client = call->client;
    const struct abi_request *request = &call->request;
    struct client_qp made = {.pd = pd,
                             .send_cq = FIND(client->cqs, request->send_cq),
                             .recv_cq = FIND(client->cqs, request->recv_cq)};

    if (!made.send_cq || !made.recv_cq)
        return EINVAL;
    ALLOCATE_HANDLE(call, client->qps);
    struct srd_qp_config config = {
        .send_cq = made.send_cq->cq,
        .recv_cq = made.recv_cq->cq,
        .send_depth = request->depth,
        .recv_depth = request->recv_depth,
        .qkey = request->value,
        .number = request->number,
        .unreliable = request->unreliable,
        .unsolicited = request->unsolicited,
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        .context = (void *)(uintptr_t)request->cookie,
    };
    int error = srd_qp_create(pd->pd, &config, &made.qp);

    if (error)
        return error;
    struct client_qp *qp = malloc(sizeof *qp);
    size_t size = abi_qp_layout(&config, &made.sends, &made.receives);

    if (!qp || !abi_qp_attach(memory_share(size, &call->descriptor), &made.sends, &made.receives)) {
        srd_qp_destroy(made.qp);
        free(qp);
        return ENOMEM;
    }
    *qp = made;
    qp->trapped = (struct trapped_qp){.qp = qp->qp, .violation = &client->violation};
    traps_add_qp(client->traps, &qp->trapped);
    client->qps[call->reply.handle] = qp;
    call->reply.number = srd_qp_number(qp->qp);
    return 0;
}

static void destroy_qp(struct client *client, uint32_t handle)
{
    struct client_qp *qp = client->qps[handle];

    traps_remove_qp(client->traps, &qp->trapped);
    srd_qp_destroy(qp->qp);
    munmap(qp->sends.ring, abi_queue_size(&qp->sends) + abi_queue_size(&qp->receives));
    free(qp);
    client->qps[handle] = NULL;
}

/* A flush has to find every WR. Some may be held back, and more may wait behind those in the ring.
 */
static void prepare_flush(struct client *client, struct client_qp *qp)
{
    traps_release_qp(client->traps, &qp->trapped);
    qp->trapped.is_exempt = true;
    rings_post_all_wrs(client);
    qp->trapped.is_exempt = false;
}

static bool flushes(const struct abi_request *request)
{
    return request->op == ABI_DESTROY_QP ||
           (request->op == ABI_SET_STATE &&
            (request->value == SRD_QP_RESET || request->value == SRD_QP_ERROR));
}

static int call_on_qp(struct client *client, const struct abi_request *request)
{
    struct client_qp *qp = FIND(client->qps, request->handle);

    if (!qp)
        return EINVAL;
    if (flushes(request))
        prepare_flush(client, qp);
    if (request->op == ABI_SET_STATE)
        return request->value <= SRD_QP_ERROR ? srd_qp_set_state(qp->qp, request->value) : EINVAL;
    if (request->op == ABI_SET_RNR_RETRY)
        return srd_qp_set_rnr_retry(qp->qp, request->value);
    if (request->op == ABI_SET_QKEY)
        srd_qp_set_qkey(qp->qp, request->value);
    else
        destroy_qp(client, request->handle);
    return 0;
}

static int call_on_pd(struct call *call)
{
    const struct abi_request *request = &call->request;
    struct client_pd *pd = FIND(call->client->pds, request->handle);

    if (!pd)
        return EINVAL;
    switch (request->op) {
    case ABI_DESTROY_PD:
        return destroy_pd(call->client, request->handle);
    case ABI_REGISTER:
    case ABI_CREATE_AH:
        return keys_add(call->client, pd, request, &call->reply.number);
    case ABI_DEREGISTER:
    case ABI_DESTROY_AH:
        return keys_drop(call->client, pd, request->op == ABI_DESTROY_AH, request->value);
    case ABI_CREATE_QP:
        return create_qp(call, pd);
    default:
        return EINVAL;
    }
}

int objects_call(struct call *call)
{
    switch (call->request.op) {
    case ABI_CREATE_PD:
        return create_pd(call);
    case ABI_CREATE_CHANNEL:
        return create_channel(call);
    case ABI_DESTROY_CHANNEL:
        return destroy_channel(call->client, call->request.handle);
    case ABI_CREATE_CQ:
        return create_cq(call);
    case ABI_BIND_CQ:
        return bind_cq(call->client, &call->request);
    case ABI_DESTROY_CQ:
        return destroy_cq(call->client, call->request.handle);
    case ABI_SET_STATE:
    case ABI_SET_QKEY:
    case ABI_SET_RNR_RETRY:
    case ABI_DESTROY_QP:
        return call_on_qp(call->client, &call->request);
    default:
        return call_on_pd(call);
    }
}

void objects_destroy_all(struct client *client)
{
    for (uint32_t i = 0; i < ABI_MAX_QPS; i++) {
        if (client->qps[i])
            destroy_qp(client, i);
    }
    for (uint32_t i = 0; i < ABI_MAX_CQS; i++)
        destroy_cq(client, i);
    for (uint32_t i = 0; i < ABI_MAX_CHANNELS; i++)
        destroy_channel(client, i);
    for (uint32_t i = 0; i < ABI_MAX_PDS; i++) {
        if (client->pds[i]) {
            keys_drop_all(client, client->pds[i]);
            destroy_pd(client, i);
        }
    }
}
