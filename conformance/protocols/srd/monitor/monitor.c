#include "monitor.h"

#include "deliveries.h"
#include "passive.h"
#include "receiver.h"
#include "resources.h"
#include "sender.h"
#include "sequence.h"
#include "service.h"
#include "verdicts.h"
#include "work.h"

#include <string.h>

enum {
    /* Past this a host's state is dropped, and what depends on it is no longer checkable. */
    MAX_CONTEXTS = 1 << 18,
};

struct monitor {
    struct bench bench;
    GPtrArray *views; /* by host; NULL until it is configured */
    struct passive *passive;
    struct service *service; /* NULL for the wire profile */
};

static void open_state(struct view *view)
{
    view->obligations = event_queue_new(view);
    view->resources = resources_new();
    view->deliveries = deliveries_new();
    view->receiver = receiver_new();
    view->sender = sender_new();
    view->work = work_new();
}

static void close_state(struct view *view)
{
    event_queue_free(view->obligations);
    work_free(view->work);
    sender_free(view->sender);
    receiver_free(view->receiver);
    deliveries_free(view->deliveries);
    resources_free(view->resources);
}

static void free_view(void *pointer)
{
    struct view *view = pointer;

    if (!view)
        return;
    close_state(view);
    g_hash_table_unref(view->used_names);
    g_free(view);
}

struct monitor *monitor_new(monitor_report_fn *report, void *context)
{
    struct monitor *monitor = g_new0(struct monitor, 1);

    monitor->bench.report = report;
    monitor->bench.context = context;
    monitor->views = g_ptr_array_new_with_free_func(free_view);
    monitor->passive = passive_new(&monitor->bench);
    return monitor;
}

void monitor_judge_service(struct monitor *monitor, monitor_settle_fn *settle)
{
    monitor->service = service_new(&monitor->bench, settle);
}

uint64_t monitor_owed(const struct monitor *monitor)
{
    return monitor->service ? service_owed(monitor->service) : 0;
}

void monitor_call_in(struct monitor *monitor, uint64_t now)
{
    if (monitor->service)
        service_call_in(monitor->service, now);
}

void monitor_free(struct monitor *monitor)
{
    g_clear_pointer(&monitor->service, service_free);
    passive_free(monitor->passive);
    g_ptr_array_unref(monitor->views);
    g_free(monitor);
}

struct tally monitor_tally(const struct monitor *monitor, const struct requirement *requirement)
{
    struct tally sum = {0};

    for (size_t i = 0; i < TALLY_SLOTS; i++) {
        const struct tally_slot *slot = &monitor->bench.tallies[i];

        if (slot->rule && strcmp(slot->rule, requirement->id) == 0) {
            sum.checked += slot->tally.checked;
            sum.not_checkable += slot->tally.not_checkable;
        }
    }
    return sum;
}

static void judge_timer(struct view *view, const char *name, uint64_t value, uint64_t least,
                        uint64_t most)
{
    JUDGE_ALONE(view, "SRD-TIME-1", value >= least && value <= most,
                "declared %s as %s, which is not between %s and %s", name, TIME(value), TIME(least),
                TIME(most));
}

static void judge_timers(struct view *view, const struct srdlab_timers *timers)
{
    uint64_t quarter_rto = timers->rto_max / 4;

    judge_timer(view, "deadline", timers->deadline, 100 * MILLISECOND, 60 * SECOND);
    judge_timer(view, "idle", timers->idle, 2 * timers->deadline, 3600 * SECOND);
    judge_timer(view, "rto_max", timers->rto_max, MILLISECOND, timers->deadline / 16);
    judge_timer(view, "ack_delay", timers->ack_delay, 0, MIN(10 * MILLISECOND, quarter_rto));
    judge_timer(view, "rnr_min", timers->rnr_min, 10 * MICROSECOND, timers->rnr_max);
    judge_timer(view, "rnr_max", timers->rnr_max, timers->rnr_min, SECOND);
    judge_timer(view, "latency", timers->latency, 0, quarter_rto);
}

static void start(struct monitor *monitor, const struct event *event)
{
    struct view *view = g_new0(struct view, 1);
    struct view *before = monitor->views->pdata[event->host];

    view->bench = &monitor->bench;
    view->host = event->host;
    view->sight = event->sight;
    view->address = event->request->address;
    view->max_packet = address_udp_room(&view->address, event->request->mtu);
    view->timers = event->reply->timers;
    view->capabilities = event->reply->capabilities;
    view->now = event->latest;
    view->used_names = before ? g_hash_table_ref(before->used_names) : key_table_new(g_free);
    open_state(view);
    free_view(before);
    monitor->views->pdata[event->host] = view;
    judge_timers(view, &view->timers);
}

static void on_arrival(struct view *view, const struct srdlab_request *request)
{
    struct seen seen = {.peer = request->address, .port = request->address.port};

    const char *problem = wire_decode(request->data, &seen.packet);

    if (problem) {
        const char *rule = strcmp(problem, "type") == 0 ? "SRD-EXT-3" : "SRD-PKT-5";

        view_count(view, rule, SIGHT_PACKETS);
        view_should_ignore(view, rule);
        return;
    }
    if (!wire_is_plain(request->data, &seen.packet))
        seen.extension_rule = wire_has_longer_header(&seen.packet) ? "SRD-EXT-2" : "SRD-EXT-1";
    view->ignored_by = NULL;
    seen.peer.port = (uint16_t)seen.packet.f[F_SERVICE_PORT];
    switch (seen.packet.type) {
    case WIRE_OPEN:
        receiver_on_open(view, &seen);
        break;
    case WIRE_GRANT:
        sender_on_grant(view, &seen);
        break;
    case WIRE_RESET:
        sequence_on_reset(view, &seen);
        break;
    case WIRE_ACK:
    case WIRE_RESPONSE:
        sequence_on_answer(view, &seen);
        break;
    case WIRE_UD:
        deliveries_on_datagram(view, &seen);
        break;
    default:
        receiver_on_data(view, &seen);
    }
}

/* False if it cannot be read. */
static bool judge_form(struct view *view, struct srdlab_bytes datagram, struct seen *seen)
{
    const char *problem = wire_decode(datagram, &seen->packet);
    const uint64_t *f = seen->packet.f;

    if (!view_judge_form(view, datagram, problem, &seen->packet))
        return false;
    JUDGE_ALONE(view, "SRD-PKT-3", f[F_SERVICE_PORT] == view->address.port,
                "gave its service port as %" PRIu64 ", but it is %u", f[F_SERVICE_PORT],
                view->address.port);
    JUDGE_ALONE(view, "SRD-PKT-4", datagram.size <= view->max_packet,
                "sent %zu bytes, and its MTU leaves room for %" PRIu64, datagram.size,
                view->max_packet);
    return true;
}

static void on_sent(struct view *view, const struct srdlab_event *output)
{
    struct seen seen = {.peer = output->address, .port = output->source_port};

    if (!judge_form(view, output->data, &seen))
        return;
    switch (seen.packet.type) {
    case WIRE_OPEN:
        sender_sent_open(view, &seen);
        break;
    case WIRE_GRANT:
        receiver_sent_grant(view, &seen);
        break;
    case WIRE_RESET:
        receiver_sent_reset(view, &seen);
        break;
    case WIRE_ACK:
    case WIRE_RESPONSE:
        verdicts_sent(view, &seen);
        break;
    case WIRE_UD:
        work_sent_datagram(view, &seen);
        break;
    default:
        sequence_sent(view, &seen);
    }
}

static void on_output(struct view *view, const struct srdlab_event *output)
{
    if (output->event == SRDLAB_SENT)
        on_sent(view, output);
    else if (output->event == SRDLAB_COMPLETED)
        work_on_completed(view, output);
    else
        deliveries_on_received(view, output);
}

static void on_call(struct view *view, const struct event *event)
{
    if (event->request->op == SRDLAB_PACKET) {
        on_arrival(view, event->request);
        return;
    }
    work_on_call(view, event->request);
    resources_on_call(view, event->request, event->reply);
}

static void pass_time(struct view *view, const struct event *event)
{
    view->slack = MAX(view->slack, view->timers.latency + event->latest - event->earliest);
    view->frame = 0;
    while (event_queue_next(view->obligations) < event->earliest) {
        view->now = MAX(view->now, event_queue_next(view->obligations));
        event_queue_run_next(view->obligations);
    }
    view->now = event->latest;
    view->frame = event->frame;
}

void monitor_feed(struct monitor *monitor, const struct event *event)
{
    if (monitor->service) {
        service_feed(monitor->service, event);
        return;
    }
    if (event->host >= monitor->views->len)
        g_ptr_array_set_size(monitor->views, (int)event->host + 1);
    if (event->request && event->request->op == SRDLAB_CONFIGURE)
        start(monitor, event);
    struct view *view = monitor->views->pdata[event->host];

    g_return_if_fail(view);
    view->sight &= event->sight;
    pass_time(view, event);
    if (event->request)
        on_call(view, event);
    else if (event->output)
        on_output(view, event->output);
    if (receiver_size(view->receiver) + sender_size(view->sender) > MAX_CONTEXTS) {
        close_state(view);
        open_state(view);
        view->sight = 0;
    }
}

void monitor_overhear(struct monitor *monitor, const struct observation *observation)
{
    passive_judge(monitor->passive, observation);
}
