#include "transport/transmit.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/abort.h"
#include "transport/lease.h"
#include "transport/lifecycle.h"
#include "transport/recovery.h"
#include "transport/rnr.h"
#include "transport/scheduler.h"
#include "transport/tracing.h"

enum {
    WINDOW_BEFORE_A_VERDICT = 48, /* This keeps SRD-CC-1 even with the largest packets. */
    MIN_ATTEMPTS = 16,
    AMPLE_ATTEMPTS = 2048,
};

static enum srd_type type_of(const struct srd_wr *wr)
{
    if (wr->completion.opcode == SRD_OP_SEND)
        return SRD_TYPE_SEND;
    return wr->completion.opcode == SRD_OP_WRITE ? SRD_TYPE_WRITE : SRD_TYPE_READ;
}

/* The same, as it goes on the wire in that context. */
static enum srd_type wire_type_of(const struct srd_outbound *context, const struct srd_wr *wr)
{
    if (!context->leases)
        return type_of(wr);
    return type_of(wr) == SRD_TYPE_WRITE ? SRD_TYPE_STATELESS_WRITE : SRD_TYPE_STATELESS_READ;
}

/* A segment has to fit the packet that carries its bytes, which for a READ is the RESPONSE
 * (SRD-PKT-4). */
static uint32_t next_segment_size(const struct srd_outbound *context, const struct srd_wr *wr)
{
    enum srd_type reply = context->leases ? SRD_TYPE_STATELESS_REPLY : SRD_TYPE_RESPONSE;
    enum srd_type payload_type = type_of(wr) == SRD_TYPE_READ ? reply : wire_type_of(context, wr);

    return (uint32_t)srd_min(wr->completion.length - wr->next_offset,
                             srd_packet_max_body(payload_type, context->max_packet));
}

/* Returns an error status if the GRANT rules the WR out (SRD-WR-9, SRD-EXT-6). */
static enum srd_status status_under_grant(const struct srd_outbound *context,
                                          const struct srd_wr *wr)
{
    if (type_of(wr) == SRD_TYPE_SEND)
        return next_segment_size(context, wr) < wr->completion.length ? SRD_TOO_LONG : SRD_SUCCESS;
    uint32_t needed = type_of(wr) == SRD_TYPE_WRITE ? SRD_CAN_WRITE : SRD_CAN_READ;

    return context->capabilities & needed ? SRD_SUCCESS : SRD_MISMATCH;
}

static bool must_wait_for_verdicts(const struct srd_outbound *context, const struct srd_wr *wr)
{
    if (srd_list_empty(&wr->sent_packets))
        return false;
    /* A WR starts over in a new context only when its old packets are resolved (SRD-RDMA-1). */
    if (wr->context_serial != context->serial)
        return true;
    /* Immediate data says that all the bytes are in place, so it goes last (SRD-RDMA-5). */
    return wr->has_immediate &&
           wr->next_offset + next_segment_size(context, wr) == wr->completion.length;
}

static bool window_is_open(const struct srd_outbound *context)
{
    uint64_t window = context->window;

    if (!context->has_verdict)
        window = srd_min(window, WINDOW_BEFORE_A_VERDICT);
    return context->next_psn - context->floor < window; /* SRD-SEQ-5 */
}

static bool may_assign_psns(const struct srd_outbound *context)
{
    return context->state == SRD_ACTIVE &&
           context->device->now < context->retire_at; /* SRD-CTX-8 */
}

/* Returns the WR that can have the next PSN, or NULL. On the way it sets aside those that have to
 * wait, and fails those that cannot be sent at all. */
static struct srd_wr *next_wr(struct srd_outbound *context)
{
    struct srd_wr *wr;

    while (may_assign_psns(context) && (wr = srd_scheduler_next_wr(context->peer))) {
        if (must_wait_for_verdicts(context, wr)) {
            srd_list_remove(&wr->link); /* Its last verdict resubmits it. */
            continue;
        }
        if (wr->needs_retry && srd_rnr_hold_back(wr))
            continue;
        if (wr->context_serial != context->serial && wr->lease_end > 0) {
            srd_abort_wr(wr, SRD_RESET); /* SRD-STL-15 */
            continue;
        }
        if (wr->context_serial != context->serial) {
            wr->context_serial = context->serial;
            wr->next_offset = 0; /* SRD-RDMA-1 */
        }
        enum srd_status status = status_under_grant(context, wr);

        if (status == SRD_SUCCESS)
            return window_is_open(context) ? wr : NULL;
        srd_abort_wr(wr, status);
    }
    return NULL;
}

/* Each transmission reads the application's memory anew, so the device holds no copy. */
static enum srd_status gather(const struct srd_outbound *context, const struct srd_wr *wr,
                              uint32_t offset, uint32_t size, struct srd_datagram *datagram)
{
    if (type_of(wr) == SRD_TYPE_READ)
        return SRD_SUCCESS;
    return srd_wr_gather(wr, offset, srd_packet_body(wire_type_of(context, wr), datagram->bytes),
                         size);
}

/* The body must already be in the datagram. */
static void send_packet(struct srd_sent_packet *sent, uint32_t path, struct srd_datagram *datagram)
{
    SRD_ASSERT(sent->psn >= sent->context->floor);
    struct srd_outbound *context = sent->context;
    const struct srd_wr *wr = sent->wr;
    struct srd_packet packet = {
        .type = wire_type_of(context, wr),
        .token = context->entry.number,
        .psn = sent->psn,
        .floor = context->floor,
        .path = (uint8_t)path,
        .attempt = (uint8_t)sent->attempts, /* SRD-SEQ-2 */
        .address = wr->remote_address + sent->offset,
        .rkey = wr->rkey,
        .ecn = context->ecn.is_negotiated ? SRD_ECT_0 : SRD_NOT_ECT, /* SRD-ECN-1, SRD-ECN-2 */
    };

    srd_wr_fill_header(wr, sent->is_last, &packet);
    if (context->leases)
        srd_lease_stamp(sent, &packet);
    if (type_of(wr) == SRD_TYPE_READ)
        packet.extent = sent->size;
    else
        packet.body_size = sent->size;
    srd_device_emit(context->device, &packet, &context->peer->address, path, datagram);
    *srd_outbound_cache_slot(context) = context;
    context->last_was_retransmission = sent->attempts > 0;
    srd_recovery_on_sent(sent, path);
    SRD_TRACE(context->device, srd_trace_sent(sent));
}

/* This and the next return false if they had to fail the WR instead. */
static bool retransmit(struct srd_sent_packet *sent, struct srd_datagram *datagram)
{
    struct srd_outbound *context = sent->context;
    struct srd_device *device = context->device;
    enum srd_status status = gather(context, sent->wr, sent->offset, sent->size, datagram);

    if (status != SRD_SUCCESS) {
        srd_abort_wr(sent->wr, status);
        return false;
    }
    send_packet(sent, srd_paths_pick_other(&context->paths, sent->path), datagram);
    device->counters.retrans_pkts++;
    device->counters.retrans_bytes += datagram->size;
    return true;
}

static bool send_new(struct srd_outbound *context, struct srd_wr *wr, struct srd_datagram *datagram)
{
    uint32_t size = next_segment_size(context, wr);
    /* The payload is read first, so that a PSN is never assigned and then not sent. */
    enum srd_status status = gather(context, wr, wr->next_offset, size, datagram);
    struct srd_sent_packet *sent = NULL;

    if (status == SRD_SUCCESS)
        sent = srd_sent_packet_create(context, wr, size);
    if (!sent) {
        srd_abort_wr(wr, status == SRD_SUCCESS ? SRD_INTERNAL : status);
        return false;
    }
    if (wr->needs_retry)
        srd_rnr_on_retried(wr);
    if (wr->fully_segmented)
        srd_list_remove(&wr->link);
    srd_scheduler_end_turn(wr->flow);
    /* A packet that is alone has no load to spread, and does better on a path that just worked. */
    bool keeps_path = sent->psn == context->floor || context->cc.limits.keeps_path;
    uint32_t path = srd_paths_pick(&context->paths, &context->device->config, sent->cwnd_bytes,
                                   srd_cc_burst_room(&context->cc), keeps_path);

    send_packet(sent, path, datagram);
    return true;
}

/* However low the rate, each unresolved PSN gets several attempts before its deadline, so that
 * congestion alone fails no WR. The few that use up half of it then get theirs faster and faster.
 * The bound of rto_max is for SRD-SEQ-7. */
static srd_time longest_retransmission_gap(const struct srd_sent_packet *lost)
{
    const struct srd_device *device = lost->context->device;
    srd_time deadline = device->config.deadline;
    srd_time left = deadline - srd_min(device->now - lost->first_sent, deadline);
    uint64_t attempts = (uint64_t)MIN_ATTEMPTS * lost->context->unresolved_count;

    return srd_min(srd_min(deadline, 2 * left) / attempts, device->config.rto_max);
}

/* A new packet has to leave before its context retires. That time follows from the peer's timers,
 * so the sender's own deadline is a second bound (SRD-WR-14, SRD-RNR-4). */
static srd_time longest_new_packet_gap(const struct srd_outbound *context)
{
    const struct srd_device *device = context->device;

    return srd_min((context->retire_at - device->now) / 2, device->config.deadline);
}

/* If the controller allows the packet only later, this sets the pacer for that time. `lost` is NULL
 * for a new packet. */
static bool congestion_allows(struct srd_outbound *context, const struct srd_sent_packet *lost)
{
    struct srd_device *device = context->device;
    srd_time longest_gap =
        lost ? longest_retransmission_gap(lost) : longest_new_packet_gap(context);
    srd_time when = srd_cc_next_send(&context->cc, longest_gap);

    if (when > device->now && when != SRD_NEVER)
        srd_timer_set(&device->wheel, &context->pacer, when);
    return when <= device->now;
}

/* Each new PSN has a deadline to meet, so lost packets that fill the window are resolved first,
 * unless there is ample time. A smaller packet may pass them, in case their size is the trouble. */
static bool can_afford(const struct srd_outbound *context, const struct srd_wr *wr)
{
    srd_time one_attempt_each = context->unresolved_count * context->rtt.smoothed;

    return context->unresolved_bytes < context->cc.limits.cwnd ||
           one_attempt_each <= context->device->config.deadline / AMPLE_ATTEMPTS ||
           next_segment_size(context, wr) < srd_sent_packet_find(context, context->floor)->size;
}

/* Retransmissions come first. While no replies come, new packets are mixed in, in case it is only
 * the old ones that cannot get through. A fixed pattern could lock onto one of the losses. */
static bool is_turn_of_new_packet(const struct srd_outbound *context)
{
    struct srd_device *device = context->device;

    return context->last_was_retransmission && srd_cc_is_silent(&context->cc) &&
           srd_cc_next_send(&context->cc, SRD_NEVER) <= device->now &&
           srd_prng_below(&device->prng, 2) == 0;
}

static bool next_data(struct srd_outbound *context, struct srd_datagram *datagram)
{
    for (;;) {
        struct srd_sent_packet *lost = SRD_LIST_FIRST(&context->lost, struct srd_sent_packet, link);
        struct srd_wr *wr = next_wr(context);

        if (!lost && !wr) {
            srd_cc_on_idle(&context->cc);
            return false;
        }
        if (wr && !can_afford(context, wr)) {
            if (srd_cc_is_silent(&context->cc))
                srd_scheduler_end_turn(wr->flow); /* Another QP may have a smaller one. */
            wr = NULL;
        }
        if ((!lost && !wr) || !congestion_allows(context, lost))
            return false;
        if (wr && is_turn_of_new_packet(context))
            lost = NULL;
        if (lost ? retransmit(lost, datagram) : send_new(context, wr, datagram))
            return true;
    }
}

/* A context that has nothing to send leaves the ready list until some event wakes it. */
bool srd_transmit_next(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_outbound *context;

    while ((context = SRD_LIST_FIRST(&device->ready, struct srd_outbound, ready_link))) {
        srd_list_remove(&context->ready_link);
        if (context->state == SRD_OPENING) {
            if (srd_lifecycle_next_open(context, datagram))
                return true;
        } else if (srd_lease_next_probe(context, datagram) || next_data(context, datagram)) {
            srd_outbound_wake(context);
            return true;
        }
    }
    return false;
}
