#include "context.h"

#include "output.h"
#include "sent.h"

static int compare_psns(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

struct context *context_new(struct peer *peer)
{
    struct context *context = g_new0(struct context, 1);

    context->device = peer->device;
    context->peer = peer;
    context->link.data = context;
    context->serial = ++peer->last_serial;
    context->unresolved = g_tree_new(compare_psns);
    context->unused_since = NEVER;
    context->unanswered_since = NEVER;
    congestion_init(&context->congestion, peer->device);
    paths_init(&context->paths, peer->device);
    g_queue_push_tail_link(&peer->contexts, &context->link);
    peer->current = context;
    return context;
}

void context_free(struct context *context)
{
    struct peer *peer = context->peer;

    if (peer->current == context)
        peer->current = NULL;
    g_queue_unlink(&peer->contexts, &context->link);
    alarm_cancel(&context->open_alarm);
    paths_clear(&context->paths);
    g_tree_destroy(context->unresolved);
    g_free(context);
}

struct context *context_find(const struct peer *peer, uint64_t token)
{
    for (GList *link = peer->contexts.head; link; link = link->next) {
        struct context *context = link->data;

        if (context->token == token)
            return context;
    }
    return NULL;
}

uint64_t context_unresolved_count(const struct context *context)
{
    return (uint64_t)g_tree_nnodes(context->unresolved);
}

struct sent_packet *context_packet_from(const struct context *context, uint64_t psn)
{
    GTreeNode *node = g_tree_lower_bound(context->unresolved, &psn);

    return node ? g_tree_node_value(node) : NULL;
}

uint64_t context_floor(const struct context *context)
{
    const struct sent_packet *lowest = context_packet_from(context, 0);

    return lowest ? lowest->psn : context->next_psn;
}

bool context_is_stale(const struct device *device, uint64_t sent_at, uint64_t idle)
{
    return device->clock.now >= sent_at + output_delay(device) + idle / 2;
}

bool context_should_retire(const struct context *context)
{
    const struct choices *choices = context->device->choices;
    uint64_t now = context->device->clock.now;
    uint64_t usable_for = context->idle / 2;

    if (context_is_stale(context->device, context->answered_at, context->idle))
        return true;
    if (context->unused_since != NEVER &&
        now - context->unused_since >= percent_of(usable_for, choices->linger_percent))
        return true;
    return context->next_psn - context->first_psn >= choices->context_psns &&
           context->peer->rdma_works == 0;
}

bool context_has_room(const struct context *context, uint64_t size)
{
    uint64_t count = context_unresolved_count(context);

    if (context->next_psn >= context_floor(context) + context->window) /* SRD-SEQ-5 */
        return false;
    if (count >= context->device->choices->max_unresolved)
        return false;
    /* SRD-CC-1 */
    return context->has_verdict ||
           (count < FIRST_FLIGHT_PACKETS && context->unresolved_bytes + size <= FIRST_FLIGHT_BYTES);
}

/* SRD-CC-2. Packets leave up to `latency` late, so the back-off begins that much sooner. */
static void detect_silence(struct context *context)
{
    struct device *device = context->device;
    uint64_t patience = percent_of(device->timers.rto_max, device->choices->silence_percent) -
                        device->timers.latency;

    if (context->is_silent || context->unanswered_since == NEVER)
        return;
    if (device->clock.now - context->unanswered_since >= patience) {
        context->is_silent = true;
        device->counters.impaired_remote_conn_events++;
    }
}

uint64_t context_backoff_time(struct context *context)
{
    const struct device *device = context->device;

    detect_silence(context);
    if (!context->is_silent)
        return 0;
    return context->latest_sent + device->timers.rto_max / device->choices->silent_probes + 1;
}

void context_note_transmission(struct context *context)
{
    context->latest_sent = context->device->clock.now;
    context->unanswered_since = MIN(context->unanswered_since, context->latest_sent);
}

void context_note_reply(struct context *context)
{
    context->unanswered_since = NEVER;
    context->is_silent = false;
}

/* The count starts again, but a back-off that has begun lasts until a reply comes. */
void context_note_empty(struct context *context)
{
    detect_silence(context);
    context->unanswered_since = NEVER;
}
