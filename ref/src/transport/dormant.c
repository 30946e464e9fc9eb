#include "transport/dormant.h"

#include "support/number.h"

#define DORMANT_AFTER SRD_SECOND

/* When the last packet left that was answered. See srd_outbound_on_answer. */
static srd_time last_answered(const struct srd_outbound *context)
{
    return context->retire_at - context->idle / 2;
}

/* A record has no room for a stateless responder's clock, for the backoff after a packet that was
 * never answered (SRD-CC-2), or for the paths' failures (SRD-PATH-6). */
static bool is_at_rest(const struct srd_outbound *context)
{
    return srd_outbound_is_drained(context) && srd_list_empty(&context->peer->flows) &&
           !context->leases && context->cc.silent_since == SRD_NEVER &&
           !srd_paths_have_failures(&context->paths);
}

srd_time srd_dormant_due(const struct srd_outbound *context)
{
    srd_time due = last_answered(context) + DORMANT_AFTER;
    srd_time now = context->device->now;

    /* One that is overdue was not at rest, and is looked at again later. */
    return due > now ? due : now + DORMANT_AFTER;
}

bool srd_dormant_save(const struct srd_outbound *context)
{
    struct srd_peer *peer = context->peer;

    if (context->device->now < last_answered(context) + DORMANT_AFTER || !is_at_rest(context))
        return false;
    peer->dormant = (struct srd_dormant){
        .token = context->entry.number,
        .serial = context->serial,
        .next_psn = context->next_psn,
        .retire_at = context->retire_at,
        .psns_used = (uint32_t)srd_min(context->next_psn - context->first_psn, UINT32_MAX),
        .rtt = (uint32_t)srd_min(context->rtt.smoothed, UINT32_MAX),
        .ce_count = context->ecn.ce_count,
        .idle_ms = (uint32_t)(context->idle / SRD_MS),
        .window = (uint16_t)context->window,
        .max_packet = (uint16_t)context->max_packet,
        .ack_delay_us = (uint16_t)(context->rtt.peer_ack_delay / SRD_US),
        .capabilities = context->capabilities & (SRD_CAN_READ | SRD_CAN_WRITE),
        .has_ecn = context->ecn.is_negotiated,
        .path = srd_paths_resume_at(&context->paths),
    };
    return true;
}

bool srd_dormant_restore(struct srd_outbound *context, struct srd_packet *grant)
{
    const struct srd_device *device = context->device;
    const struct srd_dormant record = context->peer->dormant;
    uint32_t extensions = record.has_ecn ? SRD_EXTENSION_ECN : 0;

    context->peer->dormant.retire_at = 0;
    /* SRD-CTX-8. The peer may also have given the token to its other kind of context meanwhile. */
    if (device->now >= record.retire_at ||
        srd_outbound_find(device, &context->peer->address, record.token))
        return false;
    context->serial = record.serial;
    context->idle = record.idle_ms * SRD_MS;
    context->retire_at = record.retire_at;
    context->ecn.ce_count = record.ce_count;
    context->opening.first_sent = device->now;
    srd_rtt_sample(&context->rtt, record.rtt);
    *grant = (struct srd_packet){
        .token = record.token,
        .psn = record.next_psn,
        .capabilities = record.capabilities | extensions << SRD_EXTENSIONS_SHIFT,
        .window = record.window,
        .max_packet = record.max_packet,
        .ack_delay_us = record.ack_delay_us,
        .path = record.path,
    };
    return true;
}

static bool drop(struct srd_peer *peer, uint64_t token)
{
    if (!peer || peer->dormant.token != token || peer->device->now >= peer->dormant.retire_at)
        return false;
    peer->dormant.retire_at = 0;
    return true;
}

bool srd_dormant_reset(struct srd_device *device, const struct srd_address *address, uint64_t token)
{
    return drop(srd_peer_find(device, address, false), token) ||
           drop(srd_peer_find(device, address, true), token);
}
