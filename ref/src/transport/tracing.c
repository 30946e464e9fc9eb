#include "transport/tracing.h"

#include "support/assert.h"

static void emit(const struct srd_outbound *context, struct srd_trace_event event)
{
    const struct srd_device *device = context->device;

    SRD_ASSERT(device->trace);
    event.time = device->now;
    event.peer = context->peer->address;
    event.token = context->entry.number;
    event.cwnd = context->cc.limits.cwnd;
    event.bytes_in_flight = context->cc.bytes_in_flight;
    event.pacing_rate = (uint64_t)(context->cc.limits.rate * (float)SRD_SECOND);
    event.smoothed_rtt = context->rtt.smoothed;
    event.latest_rtt = context->rtt.latest;
    device->trace(device->trace_context, &event);
}

static void emit_for_packet(const struct srd_sent_packet *sent, struct srd_trace_event event)
{
    event.psn = sent->psn;
    event.attempt = sent->attempts - 1;
    event.size = sent->size;
    event.path = sent->path;
    emit(sent->context, event);
}

void srd_trace_sent(const struct srd_sent_packet *sent)
{
    emit_for_packet(sent, (struct srd_trace_event){.type = SRD_TRACE_SENT});
}

void srd_trace_verdict(const struct srd_sent_packet *sent, enum srd_status verdict)
{
    emit_for_packet(sent, (struct srd_trace_event){.type = SRD_TRACE_VERDICT, .verdict = verdict});
}

void srd_trace_lost(const struct srd_sent_packet *sent, bool timed_out)
{
    emit_for_packet(sent, (struct srd_trace_event){.type = SRD_TRACE_LOST, .timed_out = timed_out});
}

void srd_trace_metrics(const struct srd_outbound *context)
{
    struct srd_trace_event event = {.type = SRD_TRACE_METRICS, .marked = context->ecn.marked};

    emit(context, event);
}

void srd_trace_path(const struct srd_outbound *context, uint32_t path)
{
    struct srd_trace_event event = {.type = SRD_TRACE_PATH, .path = path};

    event.failures = srd_paths_failures(&context->paths, path);
    emit(context, event);
}
