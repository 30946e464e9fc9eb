#include "flight.h"

#include "number.h"
#include "wr.h"

enum {
    HEADER_WEIGHT = 60,
    LEAST_WEIGHT_DIVISOR = 16, /* of the largest packet, since some queues count packets */
    ATTEMPTS_WITHOUT_REST = 2,
};

uint32_t srd_flight_weight(const struct srd_flight *flight)
{
    return (uint32_t)srd_max(flight->size + HEADER_WEIGHT,
                             flight->context->max_packet / LEAST_WEIGHT_DIVISOR);
}

struct srd_flight *srd_flight_find(const struct srd_outbound *context, uint64_t psn)
{
    if (psn < context->floor)
        return NULL;
    const union srd_psn_slot *slot = srd_psn_map_find(&context->flights, psn);

    return slot ? slot->flight : NULL;
}

static srd_time give_up_at(const struct srd_flight *flight)
{
    return flight->first_sent + flight->context->device->config.deadline;
}

static srd_time timeout(const struct srd_flight *flight)
{
    const struct srd_outbound *context = flight->context;

    return srd_rtt_timeout(&context->rtt, &context->device->config,
                           context->paths->at[flight->path].rtt);
}

static bool is_in_flight(const struct srd_flight *flight)
{
    return flight->state == SRD_FLIGHT_FLYING || flight->state == SRD_FLIGHT_OVERTAKEN;
}

static void enter(struct srd_flight *flight, enum srd_flight_state state, srd_time until)
{
    flight->state = state;
    srd_timer_set(&flight->context->device->wheel, &flight->timer,
                  srd_min(until, give_up_at(flight)));
}

void srd_flight_on_sent(struct srd_flight *flight, uint32_t path)
{
    struct srd_outbound *context = flight->context;
    struct srd_device *device = context->device;

    if (flight->attempts++ == 0)
        flight->first_path = path;
    flight->path = path;
    flight->last_sent = device->now;
    context->last_sent = device->now;
    srd_list_append(&context->paths->at[path].flights, &flight->link);
    srd_congestion_on_send(&context->congestion, device, &context->rtt, srd_flight_weight(flight));
    enter(flight, SRD_FLIGHT_FLYING, device->now + timeout(flight));
}

/* Only order within a path says anything about loss (SRD-SEQ-11). */
void srd_flight_overtake_earlier(struct srd_flight *flight, srd_time elapsed)
{
    struct srd_outbound *context = flight->context;
    struct srd_list *order = &context->paths->at[flight->path].flights;
    srd_time allowed = elapsed + srd_rtt_reorder_window(&context->rtt);

    while (flight->state == SRD_FLIGHT_FLYING && order->next != &flight->link) {
        struct srd_flight *earlier = SRD_CONTAINER(order->next, struct srd_flight, link);

        srd_list_remove(&earlier->link);
        enter(earlier, SRD_FLIGHT_OVERTAKEN,
              earlier->last_sent + srd_min(allowed, timeout(earlier)));
    }
}

static void queue_for_resending(struct srd_flight *flight)
{
    enter(flight, SRD_FLIGHT_LOST, SRD_NEVER);
    srd_list_append(&flight->context->lost, &flight->link);
    srd_outbound_wake(flight->context);
}

/* A packet that is lost every time, as one too large for the path is, backs off by itself. While it
 * rests it takes no room from the others. */
static void on_lost(struct srd_flight *flight)
{
    struct srd_outbound *context = flight->context;
    srd_time rto_max = context->device->config.rto_max;

    srd_list_remove(&flight->link);
    srd_paths_on_loss(context->paths, flight->path);
    srd_congestion_release(&context->congestion, srd_flight_weight(flight));
    srd_congestion_on_loss(&context->congestion, flight->last_sent);
    if (flight->attempts <= ATTEMPTS_WITHOUT_REST) {
        queue_for_resending(flight);
        return;
    }
    srd_time rest = srd_doubled(timeout(flight), flight->attempts - ATTEMPTS_WITHOUT_REST, rto_max);

    enter(flight, SRD_FLIGHT_RESTING, flight->last_sent + rest);
    srd_outbound_wake(context);
}

static void on_timer(struct srd_device *device, struct srd_timer *timer)
{
    struct srd_flight *flight = SRD_CONTAINER(timer, struct srd_flight, timer);

    if (device->now >= give_up_at(flight)) { /* SRD-SEQ-8 */
        device->counters.unresponsive_remote_events++;
        srd_wr_complete(flight->wr, srd_peer_silence_status(flight->context->peer));
    } else if (flight->state == SRD_FLIGHT_RESTING) {
        queue_for_resending(flight);
    } else if (flight->state == SRD_FLIGHT_OVERTAKEN) {
        on_lost(flight);
    } else if (device->now < flight->last_sent + timeout(flight)) {
        /* Round trips have grown since it was sent. */
        enter(flight, SRD_FLIGHT_FLYING, flight->last_sent + timeout(flight));
    } else {
        device->counters.retrans_timeout_events++;
        on_lost(flight);
    }
}

struct srd_flight *srd_flight_create(struct srd_outbound *context, struct srd_wr *wr, uint32_t size)
{
    struct srd_heap *heap = &context->device->heap;
    struct srd_flight *flight = srd_heap_get(heap, sizeof *flight);
    union srd_psn_slot *slot =
        flight ? srd_psn_map_add(&context->flights, heap, context->next_psn) : NULL;

    if (!slot) {
        srd_heap_put(heap, flight);
        return NULL;
    }
    slot->flight = flight;
    flight->context = context;
    flight->wr = wr;
    flight->psn = context->next_psn++; /* SRD-SEQ-1 */
    flight->offset = wr->cut;
    flight->size = size;
    flight->last = wr->cut + size == wr->completion.length;
    flight->first_sent = context->device->now;
    srd_list_init(&flight->link);
    srd_list_init(&flight->wr_link);
    srd_list_append(&wr->flights, &flight->wr_link);
    srd_timer_init(&flight->timer, on_timer);
    wr->cut += size;
    wr->all_cut = flight->last;
    return flight;
}

void srd_flight_resolve(struct srd_flight *flight)
{
    struct srd_outbound *context = flight->context;
    struct srd_device *device = context->device;

    if (is_in_flight(flight))
        srd_congestion_release(&context->congestion, srd_flight_weight(flight));
    srd_list_remove(&flight->link);
    srd_list_remove(&flight->wr_link);
    srd_timer_cancel(&device->wheel, &flight->timer);
    srd_psn_map_remove(&context->flights, &device->heap, flight->psn);
    srd_heap_put(&device->heap, flight);

    /* SRD-SEQ-3, SRD-SEQ-4 */
    context->floor = srd_psn_map_next(&context->flights, context->floor, context->next_psn);
    srd_outbound_wake(context);
    if (srd_psn_map_empty(&context->flights))
        srd_outbound_on_drained(context);
}
