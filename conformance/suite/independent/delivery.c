#include "delivery.h"

#include "objects.h"
#include "output.h"
#include "regions.h"

#include <string.h>

/* Step 8, SRD-UD-2 */
static struct qp *destination_of(const struct device *device, const struct packet *packet)
{
    struct qp *qp = qp_by_number(device, packet->dest_qp);

    if (!qp || !qp_can_receive(qp) || qp->qkey != packet->qkey)
        return NULL;
    return qp->is_unreliable == (packet->type == PACKET_UD) ? qp : NULL;
}

/* Without the capability `receives`, a QP always has a receive WR. */
static bool has_receive(const struct qp *qp)
{
    return qp->receives.length > 0 || !device_can(qp->device, SRDLAB_CAN_RECEIVES);
}

/* SRD-RCV-10 */
static struct receive take_receive(struct qp *qp)
{
    g_autofree struct receive *oldest = g_queue_pop_head(&qp->receives);

    return oldest ? *oldest : (struct receive){SRDLAB_NONE, BODY_GREATEST};
}

/* SRD-RCV-6, SRD-RCV-8 */
static struct srdlab_event received_event(const struct qp *qp, const struct arrival *arrival)
{
    struct srdlab_event event = event_new(SRDLAB_RECEIVED);
    const struct ah *ah = ah_by_address(qp->device, qp->domain, &arrival->from);

    event.address = arrival->from;
    event.src_qp = arrival->packet.src_qp;
    if (ah && device_can(qp->device, SRDLAB_CAN_AHS))
        event.peer = ah->handle;
    if ((arrival->packet.flags & FLAG_IMMEDIATE) && device_can(qp->device, SRDLAB_CAN_IMMEDIATE))
        event.immediate = arrival->packet.immediate;
    return event;
}

/* SRD-RCV-9 */
static void fail_short_receive(struct qp *qp, struct receive receive)
{
    struct srdlab_event failure = event_new(SRDLAB_RECEIVED);

    failure.id = receive.id;
    failure.status = STATUS_TOO_LONG;
    output_completion(qp, &failure);
}

/* A SEND or a UD packet. */
static enum status deliver_message(struct device *device, const struct arrival *arrival)
{
    const struct packet *packet = &arrival->packet;
    struct qp *qp = destination_of(device, packet);

    if (!qp)
        return STATUS_BAD_QP;
    if (!has_receive(qp)) /* step 12 */
        return STATUS_RNR;

    struct receive receive = take_receive(qp);

    if (packet->body_size > receive.length) { /* step 13 */
        fail_short_receive(qp, receive);
        return STATUS_TOO_SHORT;
    }

    struct srdlab_event event = received_event(qp, arrival);

    event.id = receive.id;
    event.data = (struct srdlab_bytes){packet->body, packet->body_size};
    device->counters.recv_wrs++;
    device->counters.recv_bytes += packet->body_size;
    output_completion(qp, &event); /* SRD-RCV-4 */
    return STATUS_SUCCESS;
}

/* What a READ or WRITE reaches. */
struct target {
    struct qp *qp;
    uint8_t *bytes; /* NULL for an access of no bytes */
};

/* Steps 7 to 11 */
static enum status find_target(const struct device *device, const struct arrival *arrival,
                               struct target *target)
{
    const struct packet *packet = &arrival->packet;
    bool is_read = packet->type == PACKET_READ;
    bool is_unsolicited = packet->flags & FLAG_UNSOLICITED;
    uint64_t size = is_read ? packet->extent : packet->body_size;
    struct qp *qp = destination_of(device, packet);
    const struct region *region = region_by_key(device, packet->rkey);

    *target = (struct target){.qp = qp};
    if (!device_can(device, is_read ? SRDLAB_CAN_READ : SRDLAB_CAN_WRITE))
        return STATUS_MISMATCH;
    if (!qp)
        return STATUS_BAD_QP;
    if (!ah_by_address(device, qp->domain, &arrival->from))
        return STATUS_NO_AH;
    if ((packet->flags & FLAG_IMMEDIATE) && is_unsolicited != qp->is_unsolicited)
        return STATUS_MISMATCH;
    if (size == 0)
        return STATUS_SUCCESS;
    if (!region_allows(region, qp->domain, packet->address, size,
                       is_read ? ACCESS_REMOTE_READ : ACCESS_REMOTE_WRITE))
        return STATUS_BAD_RKEY;
    target->bytes = region->bytes + (packet->address - region->address);
    return STATUS_SUCCESS;
}

/* SRD-RDMA-6 */
static void report_write(struct qp *qp, const struct arrival *arrival)
{
    struct srdlab_event event = received_event(qp, arrival);

    event.written = arrival->packet.extent;
    if (!qp->is_unsolicited) {
        event.id = take_receive(qp).id;
        qp->device->counters.recv_wrs++;
    }
    output_completion(qp, &event);
}

/* SRD-RDMA-3: memory is touched only after the last check. */
static enum status deliver_write(struct device *device, const struct arrival *arrival)
{
    const struct packet *packet = &arrival->packet;
    bool has_immediate = packet->flags & FLAG_IMMEDIATE;
    struct target target;
    enum status verdict = find_target(device, arrival, &target);

    if (verdict != STATUS_SUCCESS)
        return verdict;

    bool can_report =
        target.qp->is_unsolicited ? qp_has_completion_room(target.qp) : has_receive(target.qp);

    if (has_immediate && !can_report) /* step 12 */
        return STATUS_RNR;
    if (target.bytes)
        memcpy(target.bytes, packet->body, packet->body_size);
    device->counters.rdma_write_recv_bytes += packet->body_size;
    if (has_immediate)
        report_write(target.qp, arrival);
    return STATUS_SUCCESS;
}

enum status deliver_send_or_write(struct device *device, const struct arrival *arrival)
{
    if (arrival->packet.type == PACKET_WRITE)
        return deliver_write(device, arrival);
    return deliver_message(device, arrival);
}

enum status deliver_read(const struct inbound *inbound, const struct arrival *arrival,
                         struct packet *response)
{
    uint64_t extent = arrival->packet.extent;
    struct target source;
    enum status verdict = find_target(inbound->device, arrival, &source);

    if (verdict != STATUS_SUCCESS)
        return verdict;
    if (extent + packet_overhead(PACKET_RESPONSE) > inbound->max_packet) /* step 13 */
        return STATUS_TOO_SHORT;
    response->body = source.bytes;
    response->body_size = extent;
    inbound->device->counters.rdma_read_resp_bytes += extent;
    return STATUS_SUCCESS;
}

bool deliver_datagram(struct device *device, const struct arrival *arrival)
{
    return deliver_message(device, arrival) == STATUS_SUCCESS;
}
