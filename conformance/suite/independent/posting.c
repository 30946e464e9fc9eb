#include "posting.h"

#include "output.h"
#include "peer.h"

bool posting_has_room(const struct qp *qp)
{
    return qp->works.length < qp->device->choices->send_queue && qp_has_work_room(qp) &&
           device_may_allocate(qp->device);
}

/* SRD-WR-9. The peer's `max_packet` is checked when the WR would get a PSN. */
static bool is_too_long(const struct work *work)
{
    if (work->type == PACKET_WRITE || work->type == PACKET_READ)
        return work->length > RDMA_GREATEST;
    if (work->type == PACKET_SEND && !work->qp->device->choices->checks_length_early)
        return false;
    return work->length > BODY_GREATEST ||
           work->length + packet_overhead(work->type) > work->ah->peer->packet_limit;
}

static enum status check_locally(const struct work *work)
{
    const struct qp *qp = work->qp;

    if (qp->is_unreliable && work->type != PACKET_UD)
        return STATUS_UNSUPPORTED;
    if (qp->device->choices->checks_lkey_first && !work->has_valid_lkey)
        return STATUS_INVALID_LKEY;
    if (work->ah->domain != qp->domain)
        return STATUS_INVALID_AH; /* SRD-WR-15 */
    if (is_too_long(work))
        return STATUS_TOO_LONG;
    return work->has_valid_lkey ? STATUS_SUCCESS : STATUS_INVALID_LKEY; /* SRD-WR-16 */
}

/* SRD-UD-1 */
static void send_datagram(struct work *work)
{
    struct device *device = work->qp->device;
    struct packet packet = work_packet(work, (struct piece){0, work->length, true});
    unsigned port = (unsigned)(device_random(device) % device->choices->ports);

    output_packet(device, &packet,
                  (struct departure){.to = &work->ah->peer->address, .port_index = port});
    work_complete(work, STATUS_SUCCESS);
}

static void start_work(struct work *work)
{
    enum status status = check_locally(work);

    if (status != STATUS_SUCCESS)
        work_complete(work, status);
    else if (work->type == PACKET_UD)
        send_datagram(work);
    else
        peer_make_ready(work, work->qp->device->choices->newest_first);
}

void posting_post(const struct work *wanted)
{
    struct work *work = work_new(wanted);

    if (work->qp->state == QP_SQD)
        work_wait_in(work, &work->qp->held, false); /* SRD-WR-17 */
    else
        start_work(work);
}

void posting_release_held(struct qp *qp)
{
    while (!g_queue_is_empty(&qp->held)) {
        struct work *work = g_queue_peek_head(&qp->held);

        work_stop_waiting(work);
        start_work(work);
    }
}
