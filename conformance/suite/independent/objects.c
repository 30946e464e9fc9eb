#include "objects.h"

#include "output.h"
#include "peer.h"
#include "posting.h"
#include "work.h"

void objects_init(struct device *device)
{
    device->qps = g_hash_table_new(g_int64_hash, g_int64_equal);
    device->qps_by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
    device->ahs = g_hash_table_new(g_int64_hash, g_int64_equal);
    device->next_qp_number = (uint16_t)device->choices->first_qp_number;
}

void objects_clear(struct device *device)
{
    g_autoptr(GList) qps = g_hash_table_get_values(device->qps);
    g_autoptr(GList) ahs = g_hash_table_get_values(device->ahs);

    for (GList *link = qps; link; link = link->next)
        qp_destroy(link->data);
    for (GList *link = ahs; link; link = link->next)
        ah_destroy(link->data);
    g_hash_table_destroy(device->qps);
    g_hash_table_destroy(device->qps_by_number);
    g_hash_table_destroy(device->ahs);
}

static uint64_t choose_qp_number(struct device *device, uint64_t wanted)
{
    if (device->choices->takes_qp_number && wanted <= UINT16_MAX && !qp_by_number(device, wanted))
        return wanted;
    while (qp_by_number(device, device->next_qp_number))
        device->next_qp_number++;
    return device->next_qp_number++;
}

struct qp *qp_create(struct device *device, const struct qp *wanted)
{
    uint64_t count = g_hash_table_size(device->qps);

    if (count > UINT16_MAX || count >= device->choices->max_objects || !device_may_allocate(device))
        return NULL;

    struct qp *qp = g_memdup2(wanted, sizeof *wanted);

    qp->device = device;
    qp->number = choose_qp_number(device, wanted->number);
    if (qp->cq_depth > 0)
        qp->cq_depth += device->choices->cq_slack;
    g_hash_table_insert(device->qps, &qp->handle, qp);
    g_hash_table_insert(device->qps_by_number, &qp->number, qp);
    return qp;
}

/* SRD-WR-8 */
static void flush_works(const struct device *device, GQueue *works)
{
    while (!g_queue_is_empty(works)) {
        GList *link = device->choices->flushes_newest_first ? works->tail : works->head;

        work_complete(link->data, STATUS_FLUSHED);
    }
}

static void flush_receives(struct qp *qp)
{
    while (!g_queue_is_empty(&qp->receives)) {
        g_autofree struct receive *receive = g_queue_pop_head(&qp->receives);
        struct srdlab_event event = event_new(SRDLAB_RECEIVED);

        event.id = receive->id;
        event.status = STATUS_FLUSHED;
        output_completion(qp, &event);
    }
}

void qp_fail(struct qp *qp)
{
    qp->state = QP_ERROR;
    flush_works(qp->device, &qp->works);
    flush_receives(qp);
}

void qp_destroy(struct qp *qp)
{
    struct device *device = qp->device;

    output_resume(qp); /* nobody could read its completions later */
    qp_fail(qp);
    if (device->choices->reuses_qp_number)
        device->next_qp_number = (uint16_t)qp->number;
    g_hash_table_remove(device->qps, &qp->handle);
    g_hash_table_remove(device->qps_by_number, &qp->number);
    g_free(qp);
}

static bool is_next_state(enum qp_state from, enum qp_state to)
{
    if (to == QP_RTS)
        return from == QP_RTR || from == QP_SQD;
    return (from == QP_INIT && to == QP_RTR) || (from == QP_RTS && to == QP_SQD);
}

bool qp_modify(struct qp *qp, enum qp_state state)
{
    if (!is_next_state(qp->state, state))
        return false;
    qp->state = state;
    if (state == QP_RTS)
        posting_release_held(qp);
    return true;
}

struct qp *qp_find(const struct device *device, uint64_t handle)
{
    return g_hash_table_lookup(device->qps, &handle);
}

struct qp *qp_by_number(const struct device *device, uint64_t number)
{
    return g_hash_table_lookup(device->qps_by_number, &number);
}

bool qp_can_receive(const struct qp *qp)
{
    return qp->state == QP_RTR || qp->state == QP_RTS || qp->state == QP_SQD;
}

bool qp_has_completion_room(const struct qp *qp)
{
    return qp->cq_depth == 0 || qp->unread.length < qp->cq_depth;
}

/* SRD-WR-18. A queue that does not refuse grows instead. */
bool qp_has_work_room(const struct qp *qp)
{
    if (qp->cq_depth == 0 || !qp->device->choices->cq_refuses)
        return true;
    return qp->completions + qp->works.length + qp->receives.length < qp->cq_depth;
}

bool qp_post_receive(struct qp *qp, struct receive receive)
{
    if (qp->receives.length >= qp->device->choices->receive_queue || !qp_has_work_room(qp) ||
        !device_may_allocate(qp->device))
        return false;
    g_queue_push_tail(&qp->receives, g_memdup2(&receive, sizeof receive));
    return true;
}

struct ah *ah_create(struct device *device, uint64_t handle, uint64_t domain,
                     const struct srdlab_address *address)
{
    if (g_hash_table_size(device->ahs) >= device->choices->max_objects ||
        !device_may_allocate(device))
        return NULL;

    struct ah *ah = g_new0(struct ah, 1);

    ah->handle = handle;
    ah->domain = domain;
    ah->created_at = device->clock.now;
    ah->peer = peer_obtain(device, address);
    ah->peer_link.data = ah;
    if (device->choices->names_newest_ah)
        g_queue_push_head_link(&ah->peer->ahs, &ah->peer_link);
    else
        g_queue_push_tail_link(&ah->peer->ahs, &ah->peer_link);
    g_hash_table_insert(device->ahs, &ah->handle, ah);
    return ah;
}

void ah_destroy(struct ah *ah)
{
    struct peer *peer = ah->peer;

    flush_works(peer->device, &ah->works);
    g_hash_table_remove(peer->device->ahs, &ah->handle);
    g_queue_unlink(&peer->ahs, &ah->peer_link);
    if (g_queue_is_empty(&peer->ahs))
        peer_free(peer);
    g_free(ah);
}

struct ah *ah_find(const struct device *device, uint64_t handle)
{
    return g_hash_table_lookup(device->ahs, &handle);
}

struct ah *ah_by_address(const struct device *device, uint64_t domain,
                         const struct srdlab_address *address)
{
    const struct peer *peer = peer_find(device, address);

    for (GList *link = peer ? peer->ahs.head : NULL; link; link = link->next) {
        struct ah *ah = link->data;

        if (ah->domain == domain)
            return ah;
    }
    return NULL;
}
