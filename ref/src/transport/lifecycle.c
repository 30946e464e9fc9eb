#include "transport/lifecycle.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/abort.h"
#include "transport/dormant.h"
#include "transport/lease.h"
#include "transport/scheduler.h"
#include "transport/sent_packet.h"

/* The context takes no more WRs. Those that still wait get a new context. */
static void detach_from_peer(struct srd_outbound *context)
{
    struct srd_peer *peer = context->peer;

    if (peer->current != context)
        return;
    peer->current = NULL;
    srd_lifecycle_wake_peer(peer);
}

static void destroy(struct srd_outbound *context)
{
    SRD_ASSERT(srd_psn_map_empty(&context->unresolved) && srd_list_empty(&context->lost));
    struct srd_device *device = context->device;

    srd_lease_stop(context);
    detach_from_peer(context);
    if (context->state != SRD_OPENING)
        srd_table_remove(&device->outbound, &context->entry);
    *srd_outbound_cache_slot(context) = NULL;
    srd_list_remove(&context->ready_link);
    srd_timer_cancel(&device->wheel, &context->timer);
    srd_timer_cancel(&device->wheel, &context->pacer);
    srd_peer_put(context->peer);
    srd_pool_free(&device->pool, context);
}

/* OPENING */

static void start_opening(struct srd_outbound *context)
{
    const struct srd_env *env = &context->device->env;

    context->opening.nonce = env->random(env->context); /* SRD-CTX-2 */
    context->opening.attempts = 0;
    context->opening.due = true;
    srd_outbound_wake(context);
}

/* SRD-CTX-3. Nothing is known of the round trip yet. An OPEN is small, so the backoff starts from
 * the shortest timeout. The jitter keeps senders that start together from colliding every time. */
static srd_time wait_after_open(const struct srd_outbound *context, uint32_t attempt)
{
    const struct srd_config *config = &context->device->config;
    srd_time longest = srd_backoff(2 * config->rto_min, attempt, srd_backoff_ceiling(config));

    return longest - srd_mix(context->opening.nonce + attempt) % (longest / 2);
}

/* When that attempt left, or earlier if the application was late. */
static srd_time open_sent_at(const struct srd_outbound *context, uint32_t attempt)
{
    const struct srd_opening *opening = &context->opening;
    srd_time time = opening->first_sent;

    if (attempt == opening->attempts - 1)
        return opening->last_sent;
    for (uint32_t i = 0; i < attempt && attempt < opening->attempts; i++)
        time += wait_after_open(context, i);
    return time;
}

/* `attempt` wraps, so a GRANT could answer several OPENs. This returns the latest of them. */
static uint32_t latest_attempt(const struct srd_opening *opening, uint8_t echoed)
{
    uint32_t laps = opening->attempts > echoed ? (opening->attempts - 1 - echoed) >> 8 : 0;

    return echoed + (laps << 8);
}

static void send_open(struct srd_outbound *context, struct srd_datagram *datagram)
{
    SRD_ASSERT(context->state == SRD_OPENING);
    struct srd_device *device = context->device;
    const struct srd_config *config = &device->config;
    struct srd_opening *opening = &context->opening;
    bool is_stateless = srd_peer_is_stateless(context->peer);

    opening->path = (opening->path + 1) % config->paths; /* SRD-PATH-4 */
    struct srd_packet open = {
        .type = SRD_TYPE_OPEN,
        .nonce = opening->nonce,
        .path = (uint8_t)opening->path,
        .attempt = (uint8_t)opening->attempts,
        .is_stateless = is_stateless,
        .extensions = (uint16_t)(srd_ordinary_extensions(device) |
                                 (is_stateless ? SRD_EXTENSION_STATELESS : 0)), /* SRD-EXT-7 */
    };
    srd_time wait = wait_after_open(context, opening->attempts);

    srd_device_emit(device, &open, &context->peer->address, opening->path, datagram);
    if (opening->attempts++ == 0)
        opening->first_sent = device->now;
    opening->last_sent = device->now;
    opening->give_up_at = srd_min(opening->give_up_at, device->now + config->deadline);
    opening->due = false;
    srd_timer_set(&device->wheel, &context->timer,
                  srd_min(device->now + wait, opening->give_up_at));
}

bool srd_lifecycle_next_open(struct srd_outbound *context, struct srd_datagram *datagram)
{
    if (!context->opening.due)
        return false;
    if (!srd_scheduler_next_wr(context->peer)) {
        destroy(context);
        return false;
    }
    send_open(context, datagram);
    return true;
}

static void on_opening_timer(struct srd_outbound *context)
{
    struct srd_device *device = context->device;

    if (device->now < context->opening.give_up_at) {
        context->opening.due = true;
        srd_outbound_wake(context);
        return;
    }
    device->counters.unresponsive_remote_events++;
    srd_abort_waiting_wrs(context->peer, srd_peer_timeout_status(context->peer)); /* SRD-SEQ-8 */
    destroy(context);
}

/* ACTIVE */

/* A stateless WRITE cannot move to another context (SRD-STL-15), so an unused stateless context
 * retires early. A WRITE that starts just before that still has time to be answered. */
static srd_time early_retirement(const struct srd_outbound *context)
{
    return context->retire_at - (context->leases ? context->idle / 4 : 0);
}

/* Whether the next WR has begun in this context, or is what it was opened for. */
static bool is_awaited(const struct srd_outbound *context)
{
    const struct srd_wr *wr = srd_scheduler_next_wr(context->peer);

    return wr && (wr->context_serial == context->serial || context->next_psn == context->first_psn);
}

/* No PSN is assigned from retire_at on (SRD-CTX-8), but a verdict that is on its way will move that
 * time. Without the wait for it, a WR of several round trips could start over for ever. */
static srd_time retirement(const struct srd_outbound *context)
{
    srd_time timeout = srd_rtt_timeout(&context->rtt, &context->device->config, 0);

    if (!srd_outbound_is_drained(context))
        return context->retire_at + timeout + context->opening.rtt_error;
    return is_awaited(context) ? context->retire_at : early_retirement(context);
}

/* The context may become unused at any time, so the timer does not pass over the earliest time at
 * which it could then retire. */
static void set_active_timer(struct srd_outbound *context)
{
    struct srd_device *device = context->device;
    srd_time early = early_retirement(context);
    srd_time due = device->now < early ? early : retirement(context);

    srd_timer_set(&device->wheel, &context->timer, srd_min(due, srd_dormant_due(context)));
}

static void start_controller(struct srd_outbound *context, const struct srd_packet *grant)
{
    const struct srd_handshake handshake = {
        .start = context->opening.first_sent,
        .rtt = context->rtt.latest,
        .lost = grant->attempt,
    };
    const struct srd_cc_setup setup = {
        .config = &context->device->config,
        .ack_delay = (uint32_t)context->rtt.peer_ack_delay,
        .max_packet = (uint16_t)context->max_packet,
        .has_ecn = context->ecn.is_negotiated,
    };

    srd_cc_init(&context->cc, setup, context->device->now, &handshake);
}

static void activate(struct srd_outbound *context, const struct srd_packet *grant)
{
    SRD_ASSERT(context->state == SRD_OPENING);
    struct srd_device *device = context->device;
    /* SRD-EXT-9 */
    uint32_t extensions = grant->capabilities >> SRD_EXTENSIONS_SHIFT & device->config.extensions;

    context->state = SRD_ACTIVE;
    context->ecn.is_negotiated = extensions & SRD_EXTENSION_ECN && !context->leases;
    context->first_psn = grant->psn;
    context->floor = grant->psn;
    context->next_psn = grant->psn;
    context->window = (uint32_t)srd_min(grant->window, SRD_MAX_WINDOW);
    context->max_packet = (uint32_t)srd_min(grant->max_packet, device->max_packet);
    context->capabilities = grant->capabilities;
    context->rtt.peer_ack_delay = grant->ack_delay_us * SRD_US;
    start_controller(context, grant);
    srd_paths_init(&context->paths, &device->config, grant->path);
    srd_table_add(&device->outbound, &context->entry, grant->token);
    set_active_timer(context);
    srd_outbound_wake(context);
}

/* SRD-CTX-1, SRD-CTX-4. Returns NULL unless that peer has an opening which the GRANT answers. */
static struct srd_outbound *opening_of(const struct srd_peer *peer, const struct srd_packet *grant)
{
    struct srd_outbound *context = peer ? peer->current : NULL;

    if (!context || context->state != SRD_OPENING || context->opening.attempts == 0 ||
        context->opening.nonce != grant->nonce)
        return NULL;
    return context;
}

bool srd_lifecycle_on_grant(struct srd_device *device, const struct srd_address *from,
                            const struct srd_packet *grant)
{
    struct srd_outbound *context = opening_of(srd_peer_find(device, from, false), grant);

    if (!context)
        context = opening_of(srd_peer_find(device, from, true), grant);
    if (!context)
        return false;
    struct srd_peer *peer = context->peer;
    bool is_stateless = srd_peer_is_stateless(peer) && grant->is_stateless;
    srd_time earliest = open_sent_at(context, grant->attempt);
    srd_time sent_at = open_sent_at(context, latest_attempt(&context->opening, grant->attempt));

    srd_peer_on_grant(peer);
    context->idle = grant->idle_ms * SRD_MS;
    context->opening.rtt_error = sent_at - earliest;
    context->retire_at = earliest + context->idle / 2; /* SRD-CTX-8 */
    /* A GRANT is of no use if it is already stale, repeats a token, or finds no memory. No later
     * one may take its place (SRD-CTX-4), so the opening starts again. It keeps its deadline, or
     * the WRs could wait for ever. */
    if (device->now >= context->retire_at || srd_outbound_find(device, from, grant->token) ||
        (is_stateless && !srd_lease_start(context, grant))) {
        start_opening(context);
        return true;
    }
    srd_rtt_sample(&context->rtt, srd_max(device->now - sent_at, 1));
    /* The OPENs before this one may have been slower, and not lost. */
    context->rtt.variation =
        srd_max(context->rtt.variation, (sent_at - context->opening.first_sent) / 4);
    activate(context, grant);
    return true;
}

/* Verdicts move retire_at on without moving the timer, so this often finds nothing to do yet. */
static void on_active_timer(struct srd_outbound *context)
{
    if (context->device->now >= retirement(context)) {
        context->state = SRD_RETIRED;
        if (srd_outbound_is_drained(context))
            destroy(context);
        else
            detach_from_peer(context);
        return;
    }
    if (srd_dormant_save(context))
        destroy(context);
    else
        set_active_timer(context);
}

/* Any state */

static void on_timer(void *owner, struct srd_timer *timer)
{
    struct srd_outbound *context = SRD_CONTAINER(timer, struct srd_outbound, timer);

    (void)owner;
    switch (context->state) {
    case SRD_OPENING:
        on_opening_timer(context);
        break;
    case SRD_ACTIVE:
        on_active_timer(context);
        break;
    case SRD_RETIRED: /* srd_outbound_on_drained has set the timer. */
        if (srd_outbound_is_drained(context))
            destroy(context);
        break;
    }
}

static void on_pacer(void *owner, struct srd_timer *timer)
{
    (void)owner;
    srd_outbound_wake(SRD_CONTAINER(timer, struct srd_outbound, pacer));
}

/* Creates the peer's current context, or wakes a dormant one. Returns false if memory ran out. */
static bool open_context(struct srd_peer *peer)
{
    SRD_ASSERT(!peer->current);
    struct srd_device *device = peer->device;
    struct srd_outbound *context = srd_pool_calloc(&device->pool, sizeof *context);
    struct srd_packet grant;

    if (!context)
        return false;
    context->device = device;
    context->peer = peer;
    context->serial = ++device->last_serial;
    context->opening.give_up_at = SRD_NEVER;
    context->opening.path = srd_prng_below(&device->prng, device->config.paths);
    srd_list_init(&context->ready_link);
    srd_list_init(&context->lost);
    srd_list_init(&context->rack.in_flight);
    srd_timer_init(&context->timer, on_timer);
    srd_timer_init(&context->pacer, on_pacer);
    peer->references++;
    peer->current = context;
    if (!srd_dormant_restore(context, &grant)) {
        start_opening(context);
        return true;
    }
    activate(context, &grant);
    context->first_psn -= peer->dormant.psns_used;
    return true;
}

void srd_lifecycle_wake_peer(struct srd_peer *peer)
{
    if (peer->current) {
        srd_outbound_prefetch(peer->current);
        srd_outbound_wake(peer->current);
    } else if (srd_scheduler_next_wr(peer) && !open_context(peer)) {
        srd_abort_waiting_wrs(peer, SRD_INTERNAL);
    }
}

bool srd_lifecycle_on_reset(struct srd_device *device, const struct srd_address *from,
                            const struct srd_packet *reset)
{
    struct srd_outbound *context = srd_outbound_find(device, from, reset->token);

    if (!context)
        return srd_dormant_reset(device, from, reset->token);
    /* SRD-CTX-6. Nobody knows whether these packets were delivered, so they cannot be sent again.
     */
    while (!srd_psn_map_empty(&context->unresolved))
        srd_abort_wr(srd_sent_packet_find(context, context->floor)->wr, SRD_RESET);
    destroy(context);
    return true;
}
