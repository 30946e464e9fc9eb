#include "output.h"

#include "objects.h"

enum {
    EVENTS_PER_REPLY = 65536
};

struct stored_event {
    struct device *device;
    struct srdlab_event event;
    uint8_t *bytes;
    struct alarm alarm;
    GList link;
};

struct srdlab_event event_new(enum srdlab_event_type type)
{
    return (struct srdlab_event){
        .event = type,
        .id = SRDLAB_NONE,
        .peer = SRDLAB_NONE,
        .immediate = SRDLAB_NONE,
        .written = SRDLAB_NONE,
        .crc = SRDLAB_NONE,
    };
}

static struct stored_event *store_event(struct device *device, const struct srdlab_event *event,
                                        GQueue *queue)
{
    struct stored_event *stored = g_new0(struct stored_event, 1);

    stored->device = device;
    stored->event = *event;
    stored->bytes = g_memdup2(event->data.data, event->data.size);
    stored->event.data.data = stored->bytes;
    stored->link.data = stored;
    g_queue_push_tail_link(queue, &stored->link);
    return stored;
}

static void free_stored(struct stored_event *stored, GQueue *queue)
{
    g_queue_unlink(queue, &stored->link);
    g_free(stored->bytes);
    g_free(stored);
}

/* A completion outlives its QP, so the QP is looked up only now. */
static void emit_now(struct device *device, const struct srdlab_event *event)
{
    struct qp *qp = event->event == SRDLAB_SENT ? NULL : qp_find(device, event->qp);

    if (qp && qp->is_paused) {
        store_event(device, event, &qp->unread); /* SRD-WR-18 */
        return;
    }
    if (qp)
        qp->completions--;
    if (event->event == SRDLAB_SENT) {
        device->counters.tx_pkts++;
        device->counters.tx_bytes += event->data.size;
    }
    device->emitted++;
    device->reply->emit(device->reply, event);
}

static void emit_delayed(void *owner)
{
    struct stored_event *stored = owner;

    emit_now(stored->device, &stored->event);
    free_stored(stored, &stored->device->delayed);
}

static void emit_after(struct device *device, const struct srdlab_event *event, uint64_t delay)
{
    if (!device->reply)
        return;
    if (delay == 0 && !output_is_full(device)) {
        emit_now(device, event);
        return;
    }

    struct stored_event *stored = store_event(device, event, &device->delayed);

    alarm_init(&stored->alarm, &device->clock, emit_delayed, stored);
    alarm_set(&stored->alarm, device->clock.now + delay);
}

uint64_t output_delay(const struct device *device)
{
    return percent_of(device->timers.latency, device->choices->latency_percent);
}

size_t output_packet(struct device *device, struct packet *packet, struct departure departure)
{
    uint8_t bytes[PACKET_GREATEST];
    struct srdlab_event event = event_new(SRDLAB_SENT);

    packet->service_port = device->address.port; /* SRD-PKT-3 */
    event.address = *departure.to;
    event.source_port = device->choices->first_port + departure.port_index;
    event.ecn = departure.is_ect ? CODEPOINT_ECT0 : CODEPOINT_NOT_ECT; /* SRD-ECN-1, SRD-ECN-2 */
    event.data = (struct srdlab_bytes){bytes, packet_encode(packet, bytes)};
    emit_after(device, &event, departure.hold + output_delay(device));
    return event.data.size;
}

void output_completion(struct qp *qp, struct srdlab_event *event)
{
    event->qp = qp->handle;
    qp->completions++;
    emit_after(qp->device, event, output_delay(qp->device));
}

void output_resume(struct qp *qp)
{
    qp->is_paused = false;
    while (qp->unread.head) {
        struct stored_event *stored = qp->unread.head->data;

        emit_after(qp->device, &stored->event, 0);
        free_stored(stored, &qp->unread);
    }
}

bool output_is_full(const struct device *device)
{
    return device->emitted >= EVENTS_PER_REPLY;
}

void output_clear(struct device *device)
{
    while (device->delayed.head) {
        struct stored_event *stored = device->delayed.head->data;

        alarm_cancel(&stored->alarm);
        free_stored(stored, &device->delayed);
    }
}
