#include "findings.h"

#include "common/text.h"
#include "protocols/srd/monitor/passive_checker.h"
#include "protocols/srd/monitor/srd_monitor.h"
#include "protocols/srd/monitor/tunnel_checker.h"

#include <inttypes.h>

enum {
    VIOLATIONS_LISTED = 100, /* of each rule */
};
/* Most captures count in microseconds. */
#define TIME_UNCERTAINTY MICROSECOND

static void clear_violation(void *violation)
{
    g_free(((struct listed_violation *)violation)->message);
}

static void on_violation(void *owner, const struct violation *violation)
{
    struct findings *findings = owner;
    const struct observation *current = findings->current;
    const struct context *context = violation->frame == current->frame ? current->context : NULL;
    struct rule_result *result = AT(findings->rules, struct rule_result, 0);

    while (result->rule != violation->requirement)
        result++;
    findings->rules_broken += result->broken == 0;
    if (result->broken++ >= VIOLATIONS_LISTED)
        return;
    struct listed_violation listed = {
        .device = *violation->device,
        .frame = violation->frame ? violation->frame : current->frame,
        .time = violation->time,
        .context = context ? context->number : NEVER,
        .message = g_strdup(violation->message),
    };

    g_array_append_val(result->violations, listed);
}

struct findings *findings_new(const struct audit_options *options)
{
    const GPtrArray *rules = requirements_all();
    struct findings *findings = g_new0(struct findings, 1);

    findings->rules = g_array_new(false, false, sizeof(struct rule_result));
    for (guint i = 0; i < rules->len; i++) {
        struct rule_result result = {.rule = rules->pdata[i]};

        result.violations = g_array_new(false, false, sizeof(struct listed_violation));
        g_array_set_clear_func(result.violations, clear_violation);
        g_array_append_val(findings->rules, result);
    }
    findings->complete_at = options->complete_at;
    findings->timers = options->timers;
    findings->log = check_log_new(on_violation, findings);
    findings->passive = passive_checker_new(findings->log);
    findings->tunnel = tunnel_checker_new(findings->log, findings->complete_at);
    findings->monitor = srd_monitor_new(findings->log);
    return findings;
}

void findings_free(struct findings *findings)
{
    monitor_free(findings->monitor);
    tunnel_checker_free(findings->tunnel);
    passive_checker_free(findings->passive);
    check_log_free(findings->log);
    for (guint i = 0; i < findings->rules->len; i++)
        g_array_unref(AT(findings->rules, struct rule_result, i)->violations);
    g_array_unref(findings->rules);
    g_free(findings->contradiction);
    g_free(findings);
}

static void feed(struct findings *findings, struct event event)
{
    findings->now = MAX(findings->now, findings->current->time);
    event.visibility = VISIBLE_PACKETS;
    event.earliest = time_since(TIME_UNCERTAINTY, findings->now);
    event.latest = findings->now;
    event.frame = findings->current->frame;
    monitor_feed(findings->monitor, &event);
}

static void start_device(struct findings *findings)
{
    struct srdlab_request configure = {SRDLAB_CONFIGURE, .address = *findings->complete_at,
                                       .mtu = UINT16_MAX};
    struct srdlab_reply reply = {.timers = findings->timers};

    findings->has_started = true;
    feed(findings, (struct event){.request = &configure, .reply = &reply});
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
static char *contradiction_in(const struct findings *findings,
                              const struct observation *observation, bool leaves)
{
    const struct srdlab_timers *timers = &findings->timers;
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

void findings_feed(struct findings *findings, const struct observation *observation)
{
    const struct srdlab_address *device = findings->complete_at;
    /* One that it sends to itself shows once or twice, depending on how it was captured. */
    bool is_shown = device && !address_equal(&observation->from, &observation->to);
    bool leaves = is_shown && address_equal(&observation->from, device);
    bool arrives = is_shown && address_equal(&observation->to, device);

    findings->current = observation;
    tunnel_checker_feed(findings->tunnel, observation);
    if (!leaves)
        passive_checker_feed(findings->passive, observation);
    if ((!leaves && !arrives) || findings->contradiction)
        return;
    struct srdlab_event sent = {SRDLAB_SENT, observation->to, observation->port,
                                .data = observation->bytes, .ecn = observation->ecn};
    struct srdlab_request arrival = {SRDLAB_PACKET, .address = observation->from,
                                     .data = observation->bytes, .ecn = observation->ecn};

    findings->contradiction = contradiction_in(findings, observation, leaves);
    if (!findings->has_started)
        start_device(findings);
    arrival.address.port = observation->port;
    feed(findings, leaves ? (struct event){.output = &sent} : (struct event){.request = &arrival});
}

bool findings_check_completeness(const struct findings *findings, const struct input *input,
                                 GError **error)
{
    const struct srdlab_address *device = findings->complete_at;

    if (!device)
        return true;
    if (!findings->has_started)
        return fail(error, "--complete-at: no SRD packet passes between %s and another device",
                    address_show(device).text);
    if (findings->contradiction)
        return fail(error, "--complete-at: %s", findings->contradiction);
    return input->dropped == 0 ||
           fail(error, "--complete-at: the capturing program dropped %" PRIu64 " frames",
                input->dropped);
}

enum conclusion findings_finish(struct findings *findings)
{
    enum conclusion conclusion = CONFORMS;

    findings->tunnel_messages = tunnel_checker_messages(findings->tunnel);
    for (guint i = 0; i < findings->rules->len; i++) {
        struct rule_result *result = AT(findings->rules, struct rule_result, i);

        result->checked = check_log_count(findings->log, result->rule).checked;
        findings->rules_checked += result->checked > 0;
        if (result->broken > 0 && result->rule->is_must)
            conclusion = DOES_NOT_CONFORM;
    }
    return findings->rules_checked > 0 ? conclusion : NO_VERDICT;
}
