#include "outbound.h"

#include "flight.h"
#include "number.h"
#include "wr.h"

/* After so long without a packet, what was learnt of the paths is not worth its memory. */
#define QUIET_TIME SRD_SECOND

struct srd_outbound *srd_outbound_find(const struct srd_device *device,
                                       const struct srd_address *address, uint64_t token)
{
    return SRD_TABLE_FIND(&device->outbound, address, token, struct srd_outbound, entry);
}

void srd_outbound_wake(struct srd_outbound *context)
{
    if (!srd_list_linked(&context->ready_link))
        srd_list_append(&context->device->ready, &context->ready_link);
}

static void on_pacer(struct srd_device *device, struct srd_timer *timer)
{
    (void)device;
    srd_outbound_wake(SRD_CONTAINER(timer, struct srd_outbound, pacer));
}

/* WRs that still wait go on a new context. */
static void step_down(struct srd_outbound *context)
{
    struct srd_peer *peer = context->peer;

    if (peer->current != context)
        return;
    peer->current = NULL;
    srd_peer_wake(peer);
}

/* The context has no flights. */
static void destroy(struct srd_outbound *context)
{
    struct srd_device *device = context->device;

    step_down(context);
    if (context->state != SRD_OPENING)
        srd_table_remove(&device->outbound, &context->entry);
    srd_list_remove(&context->ready_link);
    srd_timer_cancel(&device->wheel, &context->timer);
    srd_timer_cancel(&device->wheel, &context->pacer);
    srd_peer_put(context->peer);
    srd_heap_put(&device->heap, context->paths);
    srd_heap_put(&device->heap, context);
}

/* OPENING */

static void draw_nonce(struct srd_outbound *context)
{
    const struct srd_env *env = &context->device->env;

    context->opening.nonce = env->random(env->context); /* SRD-CTX-2 */
    context->opening.attempts = 0;
    context->opening.due = true;
    srd_outbound_wake(context);
}

bool srd_outbound_next_open(struct srd_outbound *context, struct srd_datagram *datagram)
{
    struct srd_device *device = context->device;
    const struct srd_config *config = &device->config;
    struct srd_opening *opening = &context->opening;

    if (!opening->due || !srd_peer_next_wr(context->peer)) {
        if (opening->due)
            destroy(context);
        return false;
    }
    opening->path = (opening->path + 1) % config->paths; /* SRD-PATH-4 */
    struct srd_packet open = {
        .type = SRD_TYPE_OPEN,
        .nonce = opening->nonce,
        .path = (uint8_t)opening->path,
        .attempt = (uint8_t)opening->attempts,
    };
    /* SRD-CTX-3. Half of rto_max, since every WR for this peer hangs on one packet. */
    srd_time wait = srd_doubled(srd_rtt_timeout(&context->rtt, config, 0), opening->attempts,
                                config->rto_max / 2);

    srd_device_emit(device, &open, &context->peer->entry.address, opening->path, datagram);
    if (opening->attempts++ == 0)
        opening->first_sent = device->now;
    opening->last_sent = device->now;
    opening->give_up_at = srd_min(opening->give_up_at, device->now + config->deadline);
    opening->due = false;
    srd_timer_set(&device->wheel, &context->timer,
                  srd_min(device->now + wait, opening->give_up_at));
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
    srd_peer_fail_waiting(context->peer, srd_peer_silence_status(context->peer)); /* SRD-SEQ-8 */
    destroy(context);
}

/* ACTIVE */

static void set_active_timer(struct srd_outbound *context)
{
    struct srd_device *device = context->device;
    srd_time quiet_at = context->paths ? device->now + QUIET_TIME : SRD_NEVER;

    srd_timer_set(&device->wheel, &context->timer, srd_min(context->retire_at, quiet_at));
}

static void activate(struct srd_outbound *context, const struct srd_packet *grant)
{
    struct srd_device *device = context->device;

    context->state = SRD_ACTIVE;
    context->first_psn = grant->psn;
    context->floor = grant->psn;
    context->next_psn = grant->psn;
    context->window = (uint32_t)srd_min(grant->window, SRD_MAX_WINDOW);
    context->max_packet = (uint32_t)srd_min(grant->max_packet, device->max_packet);
    context->capabilities = grant->capabilities;
    context->rtt.peer_ack_delay = grant->ack_delay_us * SRD_US;
    srd_congestion_init(&context->congestion, context->max_packet, device->now);
    srd_table_add(&device->outbound, &context->entry, &context->peer->entry.address, grant->token);
    set_active_timer(context);
    srd_outbound_wake(context);
}

bool srd_outbound_on_grant(struct srd_device *device, const struct srd_address *from,
                           const struct srd_packet *grant)
{
    struct srd_peer *peer = SRD_TABLE_FIND(&device->peers, from, 0, struct srd_peer, entry);
    struct srd_outbound *context = peer ? peer->current : NULL;

    /* SRD-CTX-1, SRD-CTX-4 */
    if (!context || context->state != SRD_OPENING || context->opening.attempts == 0 ||
        context->opening.nonce != grant->nonce)
        return false;
    const struct srd_opening *opening = &context->opening;
    bool answers_latest = grant->attempt == opening->attempts - 1;
    srd_time sent = answers_latest ? opening->last_sent : opening->first_sent;

    peer->has_answered = true;
    context->idle = grant->idle_ms * SRD_MS;
    context->retire_at = sent + context->idle / 2;
    /* A GRANT that is stale already, or that repeats a token, is no use. Start again, but under the
     * same deadline, or the WRs could wait for ever. */
    if (device->now >= context->retire_at || srd_outbound_find(device, from, grant->token)) {
        draw_nonce(context);
        return true;
    }
    if (answers_latest || grant->attempt == 0)
        srd_rtt_sample(&context->rtt, srd_max(device->now - sent, 1));
    activate(context, grant);
    return true;
}

bool srd_outbound_use_paths(struct srd_outbound *context)
{
    if (context->paths)
        return true;
    context->paths = srd_paths_create(context->device);
    set_active_timer(context);
    return context->paths != NULL;
}

void srd_outbound_on_answer(struct srd_outbound *context, srd_time sent)
{
    context->has_verdict = true;
    context->retire_at = srd_max(context->retire_at, sent + context->idle / 2);
}

static void on_active_timer(struct srd_outbound *context)
{
    struct srd_device *device = context->device;
    bool drained = srd_psn_map_empty(&context->flights);

    if (device->now >= context->retire_at) { /* SRD-CTX-8 */
        context->state = SRD_RETIRED;
        if (drained)
            destroy(context);
        else
            step_down(context);
        return;
    }
    if (drained && device->now - context->last_sent >= QUIET_TIME) {
        srd_heap_put(&device->heap, context->paths);
        context->paths = NULL;
    }
    set_active_timer(context);
}

/* RETIRED */

void srd_outbound_on_drained(struct srd_outbound *context)
{
    /* By timer, because the caller may still be using the context. */
    if (context->state == SRD_RETIRED)
        srd_timer_set(&context->device->wheel, &context->timer, 0);
}

/* Any state */

static void on_timer(struct srd_device *device, struct srd_timer *timer)
{
    struct srd_outbound *context = SRD_CONTAINER(timer, struct srd_outbound, timer);

    (void)device;
    switch (context->state) {
    case SRD_OPENING:
        on_opening_timer(context);
        break;
    case SRD_ACTIVE:
        on_active_timer(context);
        break;
    case SRD_RETIRED:
        destroy(context);
        break;
    }
}

bool srd_outbound_open(struct srd_peer *peer)
{
    struct srd_device *device = peer->device;
    struct srd_outbound *context = srd_heap_get(&device->heap, sizeof *context);

    if (!context)
        return false;
    context->device = device;
    context->peer = peer;
    context->serial = ++device->last_serial;
    context->opening.give_up_at = SRD_NEVER;
    context->opening.path = srd_roll(&device->dice, device->config.paths);
    srd_list_init(&context->ready_link);
    srd_list_init(&context->lost);
    srd_timer_init(&context->timer, on_timer);
    srd_timer_init(&context->pacer, on_pacer);
    peer->references++;
    peer->current = context;
    draw_nonce(context);
    return true;
}

bool srd_outbound_on_reset(struct srd_device *device, const struct srd_address *from,
                           const struct srd_packet *reset)
{
    struct srd_outbound *context = srd_outbound_find(device, from, reset->token);

    if (!context)
        return false;
    while (!srd_psn_map_empty(&context->flights))
        srd_wr_complete(srd_flight_find(context, context->floor)->wr, SRD_RESET); /* SRD-CTX-6 */
    destroy(context);
    return true;
}
