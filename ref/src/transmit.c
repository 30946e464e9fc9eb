#include "transmit.h"

#include "flight.h"
#include "number.h"
#include "wr.h"

enum {
    WINDOW_BEFORE_A_VERDICT = 48, /* SRD-CC-1, even with the largest packets */
};

static enum srd_type type_of(const struct srd_wr *wr)
{
    if (wr->completion.opcode == SRD_OP_SEND)
        return SRD_TYPE_SEND;
    return wr->completion.opcode == SRD_OP_WRITE ? SRD_TYPE_WRITE : SRD_TYPE_READ;
}

/* SRD-PKT-4 */
static uint32_t next_piece_size(const struct srd_outbound *context, const struct srd_wr *wr)
{
    enum srd_type carrier = type_of(wr) == SRD_TYPE_READ ? SRD_TYPE_RESPONSE : type_of(wr);

    return (uint32_t)srd_min(wr->completion.length - wr->cut,
                             srd_packet_room(carrier, context->max_packet));
}

/* What the GRANT rules out (SRD-WR-9, SRD-EXT-6). */
static enum srd_status status_under_grant(const struct srd_outbound *context,
                                          const struct srd_wr *wr)
{
    if (type_of(wr) == SRD_TYPE_SEND)
        return next_piece_size(context, wr) < wr->completion.length ? SRD_TOO_LONG : SRD_SUCCESS;
    uint32_t needed = type_of(wr) == SRD_TYPE_WRITE ? SRD_CAN_WRITE : SRD_CAN_READ;

    return context->capabilities & needed ? SRD_SUCCESS : SRD_MISMATCH;
}

static bool must_wait_for_its_flights(const struct srd_outbound *context, const struct srd_wr *wr)
{
    if (srd_list_empty(&wr->flights))
        return false;
    if (wr->context_serial != context->serial)
        return true; /* SRD-RDMA-1 */
    /* SRD-RDMA-5 */
    return wr->has_immediate && wr->cut + next_piece_size(context, wr) == wr->completion.length;
}

static bool window_is_open(const struct srd_outbound *context)
{
    uint64_t window = context->window;

    if (!context->has_verdict)
        window = srd_min(window, WINDOW_BEFORE_A_VERDICT);
    return context->next_psn - context->floor < window; /* SRD-SEQ-5 */
}

/* The WR that could have the next PSN, or NULL. */
static struct srd_wr *next_wr(struct srd_outbound *context)
{
    struct srd_wr *wr;

    while (context->state == SRD_ACTIVE && (wr = srd_peer_next_wr(context->peer))) {
        if (must_wait_for_its_flights(context, wr)) {
            srd_list_remove(&wr->link); /* its last verdict brings it back */
            continue;
        }
        if (wr->context_serial != context->serial) {
            wr->context_serial = context->serial;
            wr->cut = 0; /* SRD-RDMA-1 */
        }
        enum srd_status status = status_under_grant(context, wr);

        if (status == SRD_SUCCESS)
            return window_is_open(context) ? wr : NULL;
        srd_wr_complete(wr, status);
    }
    return NULL;
}

/* Each transmission reads the application's memory anew, so the device holds no copy. */
static enum srd_status gather(const struct srd_wr *wr, uint32_t offset, uint32_t size,
                              struct srd_datagram *datagram)
{
    if (type_of(wr) == SRD_TYPE_READ)
        return SRD_SUCCESS;
    return srd_wr_gather(wr, offset, srd_packet_body(type_of(wr), datagram->bytes), size);
}

/* The body is in place. */
static void send_flight(struct srd_flight *flight, uint32_t path, struct srd_datagram *datagram)
{
    struct srd_outbound *context = flight->context;
    const struct srd_wr *wr = flight->wr;
    struct srd_packet packet = {
        .type = type_of(wr),
        .token = context->entry.number,
        .psn = flight->psn,
        .floor = context->floor,
        .path = (uint8_t)path,
        .attempt = (uint8_t)flight->attempts, /* SRD-SEQ-2 */
        .address = wr->remote_address + flight->offset,
        .rkey = wr->rkey,
    };

    srd_wr_address(wr, flight->last, &packet);
    if (packet.type == SRD_TYPE_READ)
        packet.extent = flight->size;
    else
        packet.body_size = flight->size;
    srd_device_emit(context->device, &packet, &context->entry.address, path, datagram);
    context->resent_last = flight->attempts > 0;
    srd_flight_on_sent(flight, path);
}

/* This and the next give false if they had to fail the WR instead. */
static bool send_again(struct srd_flight *flight, struct srd_datagram *datagram)
{
    struct srd_outbound *context = flight->context;
    struct srd_device *device = context->device;
    enum srd_status status = gather(flight->wr, flight->offset, flight->size, datagram);

    if (status != SRD_SUCCESS) {
        srd_wr_complete(flight->wr, status);
        return false;
    }
    send_flight(flight, srd_paths_pick_other(context->paths, flight->path), datagram);
    device->counters.retrans_pkts++;
    device->counters.retrans_bytes += datagram->size;
    return true;
}

static bool send_new(struct srd_outbound *context, struct srd_wr *wr, struct srd_datagram *datagram)
{
    uint32_t size = next_piece_size(context, wr);
    /* First, so that a PSN is never assigned and then not sent. */
    enum srd_status status = gather(wr, wr->cut, size, datagram);
    struct srd_flight *flight = NULL;

    if (status == SRD_SUCCESS && srd_outbound_use_paths(context))
        flight = srd_flight_create(context, wr, size);
    if (!flight) {
        srd_wr_complete(wr, status == SRD_SUCCESS ? SRD_INTERNAL : status);
        return false;
    }
    if (wr->all_cut)
        srd_list_remove(&wr->link);
    srd_lane_end_turn(wr->lane);
    uint32_t path = srd_paths_pick(context->paths, srd_flight_weight(flight),
                                   context->congestion.limit, flight->psn == context->floor);

    send_flight(flight, path, datagram);
    return true;
}

static bool limits_allow(struct srd_outbound *context)
{
    struct srd_device *device = context->device;
    srd_time when = srd_congestion_next_send(&context->congestion, &device->config, &context->rtt);

    if (when > device->now && when != SRD_NEVER)
        srd_timer_set(&device->wheel, &context->pacer, when);
    return when <= device->now;
}

static bool next_data(struct srd_outbound *context, struct srd_datagram *datagram)
{
    for (;;) {
        struct srd_flight *lost = SRD_LIST_FIRST(&context->lost, struct srd_flight, link);
        struct srd_wr *wr = next_wr(context);

        if ((!lost && !wr) || !limits_allow(context))
            return false;
        /* Retransmissions come first. In a silence they take turns with new packets, in case it is
         * only the old ones that cannot get through. */
        if (wr && context->resent_last && srd_congestion_is_silent(&context->congestion))
            lost = NULL;
        if (lost ? send_again(lost, datagram) : send_new(context, wr, datagram))
            return true;
    }
}

bool srd_transmit_next(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_outbound *context;

    while ((context = SRD_LIST_FIRST(&device->ready, struct srd_outbound, ready_link))) {
        srd_list_remove(&context->ready_link);
        if (context->state == SRD_OPENING) {
            if (srd_outbound_next_open(context, datagram))
                return true;
        } else if (next_data(context, datagram)) {
            srd_outbound_wake(context);
            return true;
        }
    }
    return false;
}
