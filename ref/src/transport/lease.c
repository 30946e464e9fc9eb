#include "transport/lease.h"

#include "support/number.h"
#include "transport/scheduler.h"

static struct srd_wr *wr_of(struct srd_list *link)
{
    return SRD_CONTAINER(link, struct srd_wr, link);
}

/* When a request has to leave, to reach the responder as its clock comes to `expires`. The highest
 * clock was half a round trip old when it came, and a request takes the other half. */
static srd_time time_to_reach(const struct srd_outbound *context, uint64_t expires)
{
    const struct srd_leases *leases = context->leases;
    srd_time ahead = srd_min(expires - leases->clock, context->device->config.deadline);
    srd_time time = leases->clock_seen + ahead + context->rtt.variation;

    return time - srd_min(time, context->rtt.smoothed);
}

/* A request that is already on its way may bring the news. While others keep leaving, they will. */
static srd_time next_probe_time(const struct srd_outbound *context, const struct srd_wr *first)
{
    const struct srd_config *config = &context->device->config;
    const struct srd_leases *leases = context->leases;
    srd_time due = time_to_reach(context, first->lease_end);
    srd_time patience = srd_backoff(srd_rtt_timeout(&context->rtt, config, 0),
                                    srd_max(leases->probes, 1) - 1, srd_backoff_ceiling(config));

    if (leases->last_request >= due)
        return leases->last_request + srd_max(patience, context->rtt.smoothed);
    due = srd_max(due, leases->last_request + context->rtt.smoothed / 2);
    due = srd_min(due, leases->last_request + context->idle / 4); /* The cookie must stay fresh. */
    return srd_min(due, leases->last_request + config->rto_max);  /* SRD-STL-14 */
}

static void schedule(struct srd_outbound *context)
{
    struct srd_leases *leases = context->leases;
    const struct srd_wr *first = wr_of(srd_list_first(&leases->wrs));

    if (first)
        srd_timer_set(&context->device->wheel, &leases->timer,
                      srd_min(next_probe_time(context, first), leases->give_up_at));
    else if (srd_outbound_is_drained(context))
        srd_outbound_on_drained(context);
}

/* SRD-STL-14 */
static void give_up_overdue(struct srd_outbound *context)
{
    struct srd_leases *leases = context->leases;

    leases->give_up_at = SRD_NEVER;
    for (struct srd_list *link = leases->wrs.next, *next; link != &leases->wrs; link = next) {
        srd_time deadline = wr_of(link)->answered_at + context->device->config.deadline;

        next = link->next;
        if (context->device->now >= deadline)
            srd_wr_complete(wr_of(link), SRD_UNRESPONSIVE);
        else
            leases->give_up_at = srd_min(leases->give_up_at, deadline);
    }
}

static void on_timer(void *owner, struct srd_timer *timer)
{
    const struct srd_device *device = owner;
    struct srd_leases *leases = SRD_CONTAINER(timer, struct srd_leases, timer);
    struct srd_outbound *context = leases->context;

    if (device->now >= leases->give_up_at)
        give_up_overdue(context);
    const struct srd_wr *first = wr_of(srd_list_first(&leases->wrs));

    if (first && device->now >= next_probe_time(context, first)) {
        leases->is_probe_due = true;
        leases->last_request = device->now;
        leases->probes++;
        srd_outbound_wake(context);
    }
    schedule(context);
}

bool srd_lease_start(struct srd_outbound *context, const struct srd_packet *grant)
{
    struct srd_leases *leases = srd_pool_calloc(&context->device->pool, sizeof *leases);

    if (!leases)
        return false;
    leases->context = context;
    leases->cookie = grant->cookie;
    leases->clock = grant->clock;
    leases->clock_seen = context->device->now;
    leases->give_up_at = SRD_NEVER;
    srd_list_init(&leases->wrs);
    srd_timer_init(&leases->timer, on_timer);
    context->leases = leases;
    return true;
}

void srd_lease_stop(struct srd_outbound *context)
{
    struct srd_leases *leases = context->leases;
    struct srd_wr *unfinished;

    if (!leases)
        return;
    while ((unfinished = srd_scheduler_find_leased(context->peer, context->serial)))
        srd_wr_complete(unfinished, SRD_RESET);
    while (!srd_list_empty(&leases->wrs))
        srd_wr_complete(wr_of(leases->wrs.next), SRD_RESET); /* SRD-STL-15 */
    srd_timer_cancel(&context->device->wheel, &leases->timer);
    srd_pool_free(&context->device->pool, leases);
    context->leases = NULL;
}

/* The first lease ends a round trip after the packet should arrive. A longer one would delay the
 * completion, and a shorter one would often run out on the way (SRD-STL-13, SRD-STL-16). */
void srd_lease_stamp(const struct srd_sent_packet *sent, struct srd_packet *request)
{
    const struct srd_outbound *context = sent->context;
    const struct srd_device *device = context->device;
    struct srd_leases *leases = context->leases;
    srd_time first = 2 * context->rtt.smoothed + srd_rtt_reorder_window(&context->rtt);

    request->cookie = leases->cookie; /* SRD-STL-11 */
    leases->last_request = device->now;
    if (request->type != SRD_TYPE_STATELESS_WRITE)
        return;
    srd_time ahead = device->now - leases->clock_seen +
                     srd_backoff(first, sent->attempts, device->config.deadline / 2);

    request->expires = leases->clock + srd_min(ahead, UINT64_MAX - leases->clock);
    sent->wr->lease_end = srd_max(sent->wr->lease_end, request->expires);
}

/* SRD-STL-12. The list is in the order of the leases' ends, which is nearly that of arrival. */
void srd_lease_await(struct srd_outbound *context, struct srd_wr *wr)
{
    struct srd_leases *leases = context->leases;
    struct srd_list *place = &leases->wrs;

    while (place->previous != &leases->wrs && wr_of(place->previous)->lease_end > wr->lease_end)
        place = place->previous;
    srd_list_append(place, &wr->link);
    wr->answered_at = context->device->now;
    leases->give_up_at =
        srd_min(leases->give_up_at, wr->answered_at + context->device->config.deadline);
}

void srd_lease_on_clock(struct srd_outbound *context, const struct srd_packet *reply)
{
    struct srd_leases *leases = context->leases;
    struct srd_wr *wr;

    if (reply->clock >= leases->clock) {
        leases->cookie = reply->cookie;
        leases->clock = reply->clock;
        leases->clock_seen = context->device->now;
        leases->probes = 0;
    }
    while ((wr = wr_of(srd_list_first(&leases->wrs))) && leases->clock >= wr->lease_end)
        srd_wr_complete(wr, wr->rejection);
    schedule(context);
}

bool srd_lease_next_probe(struct srd_outbound *context, struct srd_datagram *datagram)
{
    struct srd_leases *leases = context->leases;

    if (!leases || !leases->is_probe_due)
        return false;
    struct srd_packet probe = {
        .type = SRD_TYPE_PROBE, .token = context->entry.number, .cookie = leases->cookie};
    /* Each repeat tries the next path. None ends the current burst of data packets, or the next
     * burst could have the same path (SRD-PATH-1). */
    uint32_t path = (uint32_t)((context->paths.current + srd_max(leases->probes, 1) - 1) %
                               context->device->config.paths);

    leases->is_probe_due = false;
    srd_device_emit(context->device, &probe, &context->peer->address, path, datagram);
    return true;
}
