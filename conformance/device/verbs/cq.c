/* Making completion queues, and their events. */
#include "objects.h"

#include <sys/socket.h>

struct channel {
    struct ibv_comp_channel verbs;
    struct srd_channel *own;
    pthread_mutex_t lock; /* for all below, and for taking an event */
    struct cq *cqs;
    uint64_t cookies;
};

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    if (is_inherited(context))
        return refuse(INHERITED);
    struct channel *channel = malloc(sizeof *channel);
    struct srd_channel *own = NULL;
    int error = channel ? srd_channel_create(context_of(context)->device, &own) : ENOMEM;

    if (error) {
        free(channel);
        return refuse(error);
    }
    *channel = (struct channel){
        {context, srd_channel_descriptor(own), 0}, own, .lock = PTHREAD_MUTEX_INITIALIZER};
    return &channel->verbs;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    int error = 0;

    if (!is_inherited(channel->context))
        error = channel->refcnt > 0 ? EBUSY : srd_channel_destroy(((struct channel *)channel)->own);
    if (!error)
        free(channel);
    return outcome(error);
}

static int join(struct cq *cq, struct channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    cq->cookie = ++channel->cookies;
    int error = srd_cq_bind(cq->own, channel->own, cq->cookie);

    if (!error) {
        cq->next = channel->cqs;
        channel->cqs = cq;
        channel->verbs.refcnt++;
    }
    pthread_mutex_unlock(&channel->lock);
    return error;
}

/* NULL if it has been destroyed. */
static struct cq *find(const struct channel *channel, uint64_t cookie)
{
    struct cq *cq = channel->cqs;

    while (cq && cq->cookie != cookie)
        cq = cq->next;
    return cq;
}

/* Leaves the next event, which is its CQ's cookie, in the channel. Gives what recv(2) gives. */
static ssize_t peek(const struct channel *channel, uint64_t *cookie, int flags)
{
    return recv(channel->verbs.fd, cookie, sizeof *cookie, MSG_PEEK | flags);
}

/* So that the descriptor is not readable for a CQ that has been destroyed. */
static void drop_stale_events(struct channel *channel)
{
    uint64_t cookie;

    while (peek(channel, &cookie, MSG_DONTWAIT) > 0 && !find(channel, cookie))
        srd_channel_take(channel->own, &cookie);
}

/* Like libibverbs, it waits until every event has been acknowledged. */
static void leave(struct cq *cq, struct channel *channel)
{
    struct ibv_cq *verbs = &cq->verbs.plain;
    struct cq **place = &channel->cqs;

    pthread_mutex_lock(&channel->lock);
    while (*place != cq)
        place = &(*place)->next;
    *place = cq->next;
    channel->verbs.refcnt--;
    drop_stale_events(channel);
    pthread_mutex_unlock(&channel->lock);
    pthread_mutex_lock(&verbs->mutex);
    while (verbs->comp_events_completed != cq->events)
        pthread_cond_wait(&verbs->cond, &verbs->mutex);
    pthread_mutex_unlock(&verbs->mutex);
}

/* Never waits. Gives no CQ if another thread was faster. */
static int claim_event(struct channel *channel, struct cq **cq)
{
    int cancelling = defer_cancelling();
    uint64_t cookie = 0;
    int error = 0;

    pthread_mutex_lock(&channel->lock);
    if (peek(channel, &cookie, MSG_DONTWAIT) >= 0 || errno != EAGAIN)
        error = srd_channel_take(channel->own, &cookie);
    *cq = error ? NULL : find(channel, cookie);
    if (*cq)
        (*cq)->events++;
    drop_stale_events(channel);
    pthread_mutex_unlock(&channel->lock);
    restore_cancelling(cancelling);
    return error;
}

/* It waits here, and not in srd_channel_take, so that a signal can end the wait. */
static int await_event(struct channel *channel, struct cq **cq)
{
    uint64_t cookie;

    if (is_inherited(channel->verbs.context))
        return INHERITED;
    if (peek(channel, &cookie, 0) < 0 && (errno == EINTR || errno == EAGAIN))
        return errno;
    return claim_event(channel, cq);
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    struct cq *found = NULL;

    while (!found) {
        if (outcome(await_event((struct channel *)channel, &found)))
            return -1;
    }
    *cq = &found->verbs.plain;
    *cq_context = (*cq)->cq_context;
    return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned nevents)
{
    if (is_inherited(cq->context))
        return;
    pthread_mutex_lock(&cq->mutex);
    cq->comp_events_completed += nevents;
    pthread_cond_signal(&cq->cond);
    pthread_mutex_unlock(&cq->mutex);
}

static int arm(struct ibv_cq *cq, int solicited_only)
{
    if (solicited_only || is_inherited(cq->context))
        return solicited_only ? EOPNOTSUPP : INHERITED;
    srd_cq_arm(((struct cq *)cq)->own);
    return 0;
}

static int check(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr)
{
    uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;

    if (is_inherited(context))
        return INHERITED;
    if (attr->comp_mask & ~(uint32_t)IBV_CQ_INIT_ATTR_MASK_FLAGS ||
        attr->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS ||
        flags & ~(uint32_t)IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
        return EOPNOTSUPP;
    if (attr->channel && attr->channel->context != context)
        return EINVAL;
    return attr->cqe == 0 || attr->cqe > SRD_MAX_CQ_DEPTH || attr->comp_vector > 0 ? EINVAL : 0;
}

static struct ibv_cq_ex *create(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
    int error = check(context, attr);
    struct cq *cq = error ? refuse(error) : calloc(1, sizeof *cq);

    if (!cq)
        return NULL;
    uint32_t depth = power_of_two_from(attr->cqe);

    cq->verbs.plain = (struct ibv_cq){context,
                                      attr->channel,
                                      attr->cq_context,
                                      .cqe = (int)depth,
                                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                                      .cond = PTHREAD_COND_INITIALIZER};
    poll_equip(cq);
    error = srd_cq_create(context_of(context)->device, depth, &cq->own);
    if (!error && attr->channel && (error = join(cq, (struct channel *)attr->channel)))
        srd_cq_destroy(cq->own);
    if (!error)
        return &cq->verbs.extended;
    free(cq);
    return refuse(error);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    return (struct ibv_cq *)create(
        context, &(struct ibv_cq_init_attr_ex){(uint32_t)cqe, cq_context, channel,
                                               .comp_vector = (uint32_t)comp_vector});
}

struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
                                  struct efa_cq_init_attr *efa_attr, uint32_t size)
{
    struct efa_cq_init_attr own;

    if (sized_struct_read(&own, sizeof own, efa_attr, size,
                          END_OF(struct efa_cq_init_attr, wc_flags)) ||
        own.comp_mask)
        return refuse(EINVAL);
    if (own.flags || own.wc_flags & ~(uint64_t)(EFA_WC_SGID | EFA_WC_UNSOLICITED))
        return refuse(EOPNOTSUPP);
    return create(context, attr);
}

struct efa_cq *efadv_cq_from_ibv_cq_ex(struct ibv_cq_ex *cq)
{
    return &((struct cq *)cq)->efa;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    if (is_inherited(cq->context)) {
        free(cq);
        return 0;
    }
    int error = srd_cq_destroy(((struct cq *)cq)->own);

    if (error)
        return outcome(error);
    if (cq->channel)
        leave((struct cq *)cq, (struct channel *)cq->channel);
    free(cq);
    return 0;
}

void cq_offer(struct verbs_context *context)
{
    context->create_cq_ex = create;
    context->context.ops.req_notify_cq = arm;
}
