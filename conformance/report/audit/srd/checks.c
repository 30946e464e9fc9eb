#include "checks.h"

#include "protocols/srd/monitor/passive_checker.h"
#include "protocols/srd/monitor/srd_monitor.h"
#include "protocols/srd/monitor/tunnel_checker.h"

#include <inttypes.h>

/* Most captures count in microseconds. */
#define TIME_UNCERTAINTY MICROSECOND

struct checks {
    struct findings *findings;
    struct check_log *log;
    struct passive_checker *passive;
    struct tunnel_checker *tunnel;
    const struct observation *current;
    /* For the device of --complete-at. */
    const struct srdlab_address *complete_at;
    struct monitor *monitor;
    struct srdlab_timers timers;
    bool has_started;
    uint64_t now;
    char *contradiction;
};

static void on_violation(void *owner, const struct violation *violation)
{
    const struct checks *checks = owner;
    const struct observation *current = checks->current;
    const struct context *context = violation->frame == current->frame ? current->context : NULL;

    findings_add(checks->findings, violation,
                 (struct listed_violation){
                     .device = address_show(violation->device),
                     .frame = violation->frame ? violation->frame : current->frame,
                     .noun = "context",
                     .context = context ? context->number : NEVER,
                 });
}

struct checks *checks_new(struct findings *findings, const struct completeness *completeness)
{
    struct checks *checks = g_new0(struct checks, 1);

    checks->findings = findings;
    checks->complete_at = completeness->device;
    checks->timers = completeness->timers;
    checks->log = check_log_new(on_violation, checks);
    checks->passive = passive_checker_new(checks->log);
    checks->tunnel = tunnel_checker_new(checks->log, checks->complete_at);
    checks->monitor = srd_monitor_new(checks->log);
    return checks;
}

void checks_free(struct checks *checks)
{
    monitor_free(checks->monitor);
    tunnel_checker_free(checks->tunnel);
    passive_checker_free(checks->passive);
    check_log_free(checks->log);
    g_free(checks->contradiction);
    g_free(checks);
}

static void feed(struct checks *checks, struct event event)
{
    checks->now = MAX(checks->now, checks->current->time);
    event.visibility = VISIBLE_PACKETS;
    event.earliest = time_since(TIME_UNCERTAINTY, checks->now);
    event.latest = checks->now;
    event.frame = checks->current->frame;
    monitor_feed(checks->monitor, &event);
}

static void start_device(struct checks *checks)
{
    struct srdlab_request configure = {SRDLAB_CONFIGURE, .address = *checks->complete_at,
                                       .mtu = UINT16_MAX};
    struct srdlab_reply reply = {.timers = checks->timers};

    checks->has_started = true;
    feed(checks, (struct event){.request = &configure, .reply = &reply});
}

/* A faulty receiver also answers packets that it never got,
 * but a capture that lost a frame is far more common. */
static bool answers_missing_packet(const struct observation *observation)
{
    const struct context *context = observation->context;
    const uint64_t *f = observation->packet.f;
    enum wire_type type = observation->packet.type;

    if (type != WIRE_GRANT && type != WIRE_ACK && wire_plain_type(type) != WIRE_RESPONSE)
        return false;
    const struct psn_record *record =
        type == WIRE_GRANT ? &context->opening : context_find_psn(context, f[F_PSN]);
    const struct transmission *trigger = psn_record_find_attempt(record, f[F_ATTEMPT]);

    if (type == WIRE_GRANT && context->grant.type)
        return false;
    if (!record && f[F_PSN] < context->floor) /* it may have been forgotten */
        return false;
    return !trigger || trigger->frame == 0 || (type != WIRE_GRANT && !context->grant.type);
}

/* Says how the packet contradicts --complete-at or --timers; or NULL if it does not. */
static char *contradiction_in(const struct checks *checks, const struct observation *observation,
                              bool leaves)
{
    const struct srdlab_timers *timers = &checks->timers;
    const uint64_t *f = observation->packet.f;

    if (observation->condition == PACKET_TRUNCATED ||
        observation->condition == PACKET_HEADER_TRUNCATED)
        return g_strdup_printf("the snap length cut frame %" PRIu64, observation->frame);
    if (answers_missing_packet(observation))
        return g_strdup_printf("frame %" PRIu64 " answers a packet that the capture lacks",
                               observation->frame);
    if (!leaves || observation->packet.type != WIRE_GRANT ||
        wire_grant_matches_timers(&observation->packet, timers))
        return NULL;
    return g_strdup_printf("the GRANT in frame %" PRIu64 " tells of other timers; try --timers "
                           "'idle=%" PRIu64 "ms ack_delay=%" PRIu64 "us'",
                           observation->frame, f[F_IDLE_MS], f[F_ACK_DELAY_US]);
}

void checks_feed(struct checks *checks, const struct observation *observation)
{
    const struct srdlab_address *device = checks->complete_at;
    /* One that it sends to itself shows once or twice, depending on how it was captured. */
    bool is_shown = device && !address_equal(&observation->from, &observation->to);
    bool leaves = is_shown && address_equal(&observation->from, device);
    bool arrives = is_shown && address_equal(&observation->to, device);

    checks->current = observation;
    tunnel_checker_feed(checks->tunnel, observation);
    if (!leaves)
        passive_checker_feed(checks->passive, observation);
    if ((!leaves && !arrives) || checks->contradiction)
        return;
    struct srdlab_event sent = {SRDLAB_SENT, observation->to, observation->port,
                                .data = observation->bytes, .ecn = observation->ecn};
    struct srdlab_request arrival = {SRDLAB_PACKET, .address = observation->from,
                                     .data = observation->bytes, .ecn = observation->ecn};

    checks->contradiction = contradiction_in(checks, observation, leaves);
    if (!checks->has_started)
        start_device(checks);
    arrival.address.port = observation->port;
    feed(checks, leaves ? (struct event){.output = &sent} : (struct event){.request = &arrival});
}

bool checks_finish(struct checks *checks, GError **error)
{
    findings_count(checks->findings, checks->log);
    if (checks->complete_at && !checks->has_started)
        return fail(error, "--complete-at: no SRD packet passes between %s and another device",
                    address_show(checks->complete_at).text);
    return !checks->contradiction || fail(error, "--complete-at: %s", checks->contradiction);
}

uint64_t checks_tunnel_messages(const struct checks *checks)
{
    return tunnel_checker_messages(checks->tunnel);
}
