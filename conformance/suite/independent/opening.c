#include "opening.h"

#include "context.h"
#include "output.h"
#include "rnr.h"

/* SRD-CTX-3. The timeout doubles, which also meets SRD-CC-2. */
static void send_open(struct context *context)
{
    struct device *device = context->device;
    struct packet open = {
        .type = PACKET_OPEN, .nonce = context->nonce, .extensions = device->extensions};

    context->open_path = paths_for_open(&context->paths, context->open_path);
    open.path = context->open_path;
    open.attempt = history_add(&context->opens, device->clock.now);
    output_packet(
        device, &open,
        (struct departure){.to = &context->peer->address, .port_index = context->open_path});

    uint64_t timeout =
        congestion_timeout(&context->congestion, context->opens.count, device_random(device));

    alarm_set(&context->open_alarm, MIN(device->clock.now + timeout, context->open_deadline));
}

/* SRD-CTX-2 */
static void open_with_new_nonce(struct context *context)
{
    context->nonce = device_random(context->device);
    context->opens.count = 0;
    send_open(context);
}

/* SRD-SEQ-8. A WR with PSNs in a retired context does not wait for the opening. */
static void fail_opening(struct context *context)
{
    struct peer *peer = context->peer;

    peer->device->counters.unresponsive_remote_events++;
    context_free(context);
    for (struct work *work = peer_next_work(peer); work; work = peer_next_work(peer)) {
        if (g_queue_is_empty(&work->unresolved))
            work_complete(work, peer_silence_status(work));
        else
            work_stop_waiting(work);
    }
    if (!peer->device->choices->spares_rnr_waiters)
        rnr_fail_waiting(peer);
}

static void open_timed_out(void *owner)
{
    struct context *context = owner;

    if (context->device->clock.now >= context->open_deadline)
        fail_opening(context);
    else
        send_open(context);
}

void opening_start(struct peer *peer)
{
    struct device *device = peer->device;
    struct context *context = context_new(peer);

    context->open_deadline = device_give_up_time(device, device->clock.now);
    context->open_path = context->paths.current;
    alarm_init(&context->open_alarm, &device->clock, open_timed_out, context);
    open_with_new_nonce(context);
}

static void adopt_terms(struct context *context, const struct packet *grant)
{
    context->token = grant->token;
    context->first_psn = grant->psn;
    context->next_psn = grant->psn; /* SRD-SEQ-1 */
    context->window = grant->window;
    context->idle = grant->idle_ms * MILLISECOND;
    context->offers = grant->offers;
    context->packet_limit = MIN(grant->max_packet, context->peer->packet_limit);
    context->has_ecn =
        grant->extensions & context->device->extensions & EXTENSION_ECN; /* SRD-EXT-9 */
    context->congestion.peer_ack_delay = grant->ack_delay_us * MICROSECOND;
}

bool opening_take_grant(struct device *device, const struct arrival *arrival)
{
    const struct packet *grant = &arrival->packet;
    struct peer *peer = peer_find(device, &arrival->from);
    struct context *context = peer ? peer->current : NULL;
    uint64_t now = device->clock.now;
    uint64_t sent_at = 0;

    /* SRD-CTX-1, SRD-CTX-4 */
    if (!context || context->token != 0 || context->nonce != grant->nonce)
        return false;
    peer->has_echoed = true;

    bool is_timed = history_find(&context->opens, grant->attempt, &sent_at);
    bool is_late = context_is_stale(device, sent_at, grant->idle_ms * MILLISECOND);

    if (is_late || context_find(peer, grant->token)) {
        open_with_new_nonce(context); /* the deadline runs on */
        return true;
    }
    alarm_cancel(&context->open_alarm);
    adopt_terms(context, grant);
    context->answered_at = sent_at;
    if (is_timed)
        congestion_sample(&context->congestion, now - sent_at);
    peer->used_until = now + 1;
    peer_wake(peer);
    return true;
}
