/* The control path: calls that wait for the device's reply. Each holds `call_lock` throughout, so
 * that a handle which the device reuses is never still in a table here. */
#include "connection.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Makes a request that changes no table here. `number` may be NULL. */
static int call(struct srd_device *device, struct abi_request request, uint32_t *number)
{
    struct abi_reply reply;

    pthread_mutex_lock(&device->call_lock);
    int error = connection_call(device, &request, &reply, NULL);

    pthread_mutex_unlock(&device->call_lock);
    if (!error && number)
        *number = reply.number;
    return error;
}

/* The caller holds `call_lock`. This succeeds if the device is lost, since its objects are gone. */
static int destroy(struct srd_device *device, enum abi_op op, uint32_t handle, uint32_t value)
{
    struct abi_reply reply;
    int error =
        connection_call(device, &(struct abi_request){op, handle, .value = value}, &reply, NULL);

    return atomic_load(&device->status) ? 0 : error;
}

static int unlock_with(struct srd_device *device, int error)
{
    pthread_mutex_unlock(&device->call_lock);
    return error;
}

/* Has the device create an object, and returns zeroed memory for it with `call_lock` held. On
 * failure it sets reply->error, releases the lock and returns NULL. */
static void *create(struct srd_device *device, const struct abi_request *request, size_t size,
                    struct abi_reply *reply, int *descriptor)
{
    void *object = calloc(1, size);

    pthread_mutex_lock(&device->call_lock);
    reply->error = object ? connection_call(device, request, reply, descriptor) : ENOMEM;
    if (!reply->error)
        return object;
    free(object);
    pthread_mutex_unlock(&device->call_lock);
    return NULL;
}

/* Destroys a new object for which the client could not set up its own side, and releases the
 * lock. */
static int undo(struct srd_device *device, enum abi_op op, uint32_t handle, void *object)
{
    destroy(device, op, handle, 0);
    free(object);
    return unlock_with(device, ENOMEM);
}

int srd_pd_create(struct srd_device *device, void *owner, struct srd_pd **pd)
{
    struct abi_reply reply;
    struct srd_pd *created =
        create(device, &(struct abi_request){.op = ABI_CREATE_PD}, sizeof *created, &reply, NULL);

    (void)owner;
    if (!created)
        return reply.error;
    *created = (struct srd_pd){device, reply.handle};
    *pd = device->pds[reply.handle] = created;
    return unlock_with(device, 0);
}

int srd_pd_destroy(struct srd_pd *pd)
{
    struct srd_device *device = pd->device;

    pthread_mutex_lock(&device->call_lock);
    int error = destroy(device, ABI_DESTROY_PD, pd->handle, 0);

    if (!error) {
        device->pds[pd->handle] = NULL;
        free(pd);
    }
    return unlock_with(device, error);
}

int srd_region_register(struct srd_pd *pd, uint64_t address, uint64_t length, unsigned access,
                        uint32_t *key)
{
    return call(pd->device,
                (struct abi_request){ABI_REGISTER, pd->handle, access, .address = address,
                                     .length = length},
                key);
}

int srd_region_deregister(struct srd_pd *pd, uint32_t key)
{
    pthread_mutex_lock(&pd->device->call_lock);
    return unlock_with(pd->device, destroy(pd->device, ABI_DEREGISTER, pd->handle, key));
}

int srd_ah_create(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah)
{
    return call(pd->device, (struct abi_request){ABI_CREATE_AH, pd->handle, .peer = *address}, ah);
}

int srd_ah_destroy(struct srd_pd *pd, uint32_t ah)
{
    pthread_mutex_lock(&pd->device->call_lock);
    return unlock_with(pd->device, destroy(pd->device, ABI_DESTROY_AH, pd->handle, ah));
}

int srd_channel_create(struct srd_device *device, struct srd_channel **channel)
{
    struct abi_reply reply;
    int socket = -1;
    struct srd_channel *created = create(device, &(struct abi_request){.op = ABI_CREATE_CHANNEL},
                                         sizeof *created, &reply, &socket);

    if (!created)
        return reply.error;
    if (socket < 0)
        return undo(device, ABI_DESTROY_CHANNEL, reply.handle, created);
    *created = (struct srd_channel){device, reply.handle, socket};
    *channel = device->channels[reply.handle] = created;
    return unlock_with(device, 0);
}

static void free_channel(struct srd_channel *channel)
{
    channel->device->channels[channel->handle] = NULL;
    close(channel->socket);
    free(channel);
}

int srd_channel_destroy(struct srd_channel *channel)
{
    struct srd_device *device = channel->device;

    pthread_mutex_lock(&device->call_lock);
    int error = destroy(device, ABI_DESTROY_CHANNEL, channel->handle, 0);

    if (!error)
        free_channel(channel);
    return unlock_with(device, error);
}

int srd_channel_descriptor(const struct srd_channel *channel)
{
    return channel->socket;
}

int srd_channel_take(struct srd_channel *channel, uint64_t *cookie)
{
    struct srd_device *device = channel->device;
    int none;
    int error = abi_receive_message(channel->socket, cookie, sizeof *cookie, &none, 0);

    if (!error && atomic_exchange(&device->page->has_pending_events, false))
        connection_ring_doorbell(device);
    return error && error != EAGAIN ? connection_fail(device, ENODEV) : error;
}

int srd_cq_create(struct srd_device *device, uint32_t depth, struct srd_cq **cq)
{
    struct abi_reply reply;
    int ring = -1;
    struct srd_cq *created = create(device, &(struct abi_request){ABI_CREATE_CQ, .depth = depth},
                                    sizeof *created, &reply, &ring);

    if (!created)
        return reply.error;
    *created = (struct srd_cq){device, reply.handle,
                               .queue = abi_queue_of(depth, sizeof(struct srd_completion))};
    created->queue.ring = connection_map(ring, abi_queue_size(&created->queue));
    if (!created->queue.ring)
        return undo(device, ABI_DESTROY_CQ, reply.handle, created);
    *cq = device->cqs[reply.handle] = created;
    return unlock_with(device, 0);
}

int srd_cq_bind(struct srd_cq *cq, struct srd_channel *channel, uint64_t cookie)
{
    if (channel->device != cq->device)
        return EINVAL;
    return call(cq->device,
                (struct abi_request){ABI_BIND_CQ, cq->handle, channel->handle, .cookie = cookie},
                NULL);
}

static void free_cq(struct srd_cq *cq)
{
    cq->device->cqs[cq->handle] = NULL;
    work_forget_cq(cq);
    munmap(cq->queue.ring, abi_queue_size(&cq->queue));
    free(cq);
}

int srd_cq_destroy(struct srd_cq *cq)
{
    struct srd_device *device = cq->device;

    pthread_mutex_lock(&device->call_lock);
    int error = destroy(device, ABI_DESTROY_CQ, cq->handle, 0);

    if (!error)
        free_cq(cq);
    return unlock_with(device, error);
}

int srd_qp_create(struct srd_pd *pd, const struct srd_qp_config *config, struct srd_qp **qp)
{
    struct srd_device *device = pd->device;

    if (!config->send_cq || !config->recv_cq || config->send_cq->device != device ||
        config->recv_cq->device != device)
        return EINVAL;
    struct abi_request request = {
        ABI_CREATE_QP,
        pd->handle,
        config->qkey,
        config->send_depth,
        .cookie = (uintptr_t)config->context,
        .number = config->number,
        .send_cq = config->send_cq->handle,
        .recv_cq = config->recv_cq->handle,
        .recv_depth = config->recv_depth,
        .unreliable = config->unreliable,
        .unsolicited = config->unsolicited,
    };
    struct abi_reply reply;
    int rings = -1;
    struct srd_qp *created = create(device, &request, sizeof *created, &reply, &rings);

    if (!created)
        return reply.error;
    *created = (struct srd_qp){
        .device = device,
        .handle = reply.handle,
        .serial = device->qps_created++,
        .recv_cq = request.recv_cq,
        .config = *config,
        .state = SRD_QP_RESET,
    };
    created->config.number = (uint16_t)reply.number;
    size_t size = abi_qp_layout(config, &created->sends, &created->receives);

    if (!abi_qp_attach(connection_map(rings, size), &created->sends, &created->receives))
        return undo(device, ABI_DESTROY_QP, reply.handle, created);
    pthread_mutex_lock(&device->lock);
    *qp = device->qps[reply.handle] = created;
    pthread_mutex_unlock(&device->lock);
    return unlock_with(device, 0);
}

static void free_qp(struct srd_qp *qp)
{
    work_forget_qp(qp);
    munmap(qp->sends.ring, abi_queue_size(&qp->sends) + abi_queue_size(&qp->receives));
    free(qp);
}

void srd_qp_destroy(struct srd_qp *qp)
{
    struct srd_device *device = qp->device;

    pthread_mutex_lock(&device->call_lock);
    destroy(device, ABI_DESTROY_QP, qp->handle, 0);
    free_qp(qp);
    pthread_mutex_unlock(&device->call_lock);
}

uint16_t srd_qp_number(const struct srd_qp *qp)
{
    return qp->config.number;
}

/* The caller holds `call_lock`. No thread may post meanwhile, since the device evicts a client that
 * posts a WR in the wrong state. */
static int change_state(struct srd_qp *qp, enum srd_qp_state state)
{
    struct srd_device *device = qp->device;
    struct abi_reply reply;

    pthread_mutex_lock(&device->lock);
    int error = connection_call(
        device, &(struct abi_request){ABI_SET_STATE, qp->handle, .value = state}, &reply, NULL);

    if (!error)
        qp->state = state;
    pthread_mutex_unlock(&device->lock);
    return error;
}

int srd_qp_set_state(struct srd_qp *qp, enum srd_qp_state state)
{
    pthread_mutex_lock(&qp->device->call_lock);
    return unlock_with(qp->device, change_state(qp, state));
}

int srd_qp_start(struct srd_qp *qp)
{
    pthread_mutex_lock(&qp->device->call_lock);
    int error = atomic_load(&qp->device->status);

    if (!error && qp->state != SRD_QP_RESET)
        error = EINVAL;
    for (enum srd_qp_state state = SRD_QP_INIT; !error && state <= SRD_QP_RTS; state++)
        error = change_state(qp, state);
    return unlock_with(qp->device, error);
}

void srd_qp_set_qkey(struct srd_qp *qp, uint32_t qkey)
{
    call(qp->device, (struct abi_request){ABI_SET_QKEY, qp->handle, .value = qkey}, NULL);
}

int srd_qp_set_rnr_retry(struct srd_qp *qp, unsigned count)
{
    return call(qp->device, (struct abi_request){ABI_SET_RNR_RETRY, qp->handle, .value = count},
                NULL);
}

void objects_free_all(struct srd_device *device)
{
    device->pending_size = 0;
    for (size_t i = 0; i < ABI_MAX_QPS; i++) {
        if (device->qps[i])
            free_qp(device->qps[i]);
    }
    for (size_t i = 0; i < ABI_MAX_CQS; i++) {
        if (device->cqs[i])
            free_cq(device->cqs[i]);
    }
    for (size_t i = 0; i < ABI_MAX_CHANNELS; i++) {
        if (device->channels[i])
            free_channel(device->channels[i]);
    }
    for (size_t i = 0; i < ABI_MAX_PDS; i++)
        free(device->pds[i]);
}
