#include "findings.h"

#include "common/text.h"
#include "protocols/srd/monitor/passive_checker.h"
#include "protocols/srd/monitor/srd_monitor.h"

#include <inttypes.h>

enum {
    VIOLATIONS_LISTED = 100, /* of each rule */
};
/* Most captures count in microseconds. */
#define TIME_UNCERTAINTY MICROSECOND

struct breaches {
    uint64_t count;
    json_t *first;
};

struct findings {
    const struct audit_options *options;
    struct check_log *log;
    struct passive_checker *passive;
    struct monitor *monitor;
    GHashTable *breaches; /* by requirement */
    const struct observation *current;
    /* For the device of which the capture is complete. */
    bool has_started;
    uint64_t now;
    char *contradiction;
};

static void free_breaches(void *breaches)
{
    json_decref(((struct breaches *)breaches)->first);
    g_free(breaches);
}

static void on_violation(void *owner, const struct violation *violation)
{
    struct findings *findings = owner;
    const struct requirement *rule = violation->requirement;
    struct breaches *breaches = g_hash_table_lookup(findings->breaches, rule);
    const struct context *context =
        violation->frame == findings->current->frame ? findings->current->context : NULL;

    if (!breaches) {
        breaches = g_new(struct breaches, 1);
        *breaches = (struct breaches){0, json_array()};
        g_hash_table_insert(findings->breaches, (void *)rule, breaches);
    }
    if (breaches->count++ >= VIOLATIONS_LISTED)
        return;
    json_array_append_new(
        breaches->first,
        json_pack("{ss ss ss so so so* ss}", "requirement", rule->id, "text", rule->text, "device",
                  address_show(violation->device).text, "frame",
                  json_count(violation->frame ? violation->frame : findings->current->frame),
                  "time_ns", json_count(violation->time), "context",
                  context ? json_count(context->number) : NULL, "message", violation->message));
}

struct findings *findings_new(const struct audit_options *options)
{
    struct findings *findings = g_new0(struct findings, 1);

    findings->options = options;
    findings->log = check_log_new(on_violation, findings);
    findings->passive = passive_checker_new(findings->log);
    findings->monitor = srd_monitor_new(findings->log);
    findings->breaches = g_hash_table_new_full(NULL, NULL, NULL, free_breaches);
    return findings;
}

void findings_free(struct findings *findings)
{
    monitor_free(findings->monitor);
    passive_checker_free(findings->passive);
    check_log_free(findings->log);
    g_hash_table_unref(findings->breaches);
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
    struct srdlab_request configure = {SRDLAB_CONFIGURE, .address = *findings->options->complete_at,
                                       .mtu = UINT16_MAX};
    struct srdlab_reply reply = {.timers = findings->options->timers};

    findings->has_started = true;
    feed(findings, (struct event){.request = &configure, .reply = &reply});
}

/* A faulty receiver does that too, but a capture that lost a frame is far more common. */
static bool answers_missing_packet(const struct observation *observation)
{
    const struct context *context = observation->context;
    const uint64_t *f = observation->packet.f;
    enum wire_type type = observation->packet.type;

    if (type != WIRE_GRANT && type != WIRE_ACK && type != WIRE_RESPONSE)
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

/* What in the packet shows that the promise of --complete-at and --timers is false; or NULL. */
static char *contradiction_in(const struct findings *findings,
                              const struct observation *observation, bool leaves)
{
    const struct srdlab_timers *timers = &findings->options->timers;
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
    const struct srdlab_address *device = findings->options->complete_at;
    /* One that it sends to itself shows once or twice, depending on how it was captured. */
    bool is_shown = device && !address_equal(&observation->from, &observation->to);
    bool leaves = is_shown && address_equal(&observation->from, device);
    bool arrives = is_shown && address_equal(&observation->to, device);

    findings->current = observation;
    if (!leaves)
        passive_checker_feed(findings->passive, observation);
    if ((!leaves && !arrives) || findings->contradiction)
        return;
    struct srdlab_event sent = {SRDLAB_SENT, observation->to, observation->port,
                                .data = observation->bytes};
    struct srdlab_request arrival = {SRDLAB_PACKET, .address = observation->from,
                                     .data = observation->bytes};

    findings->contradiction = contradiction_in(findings, observation, leaves);
    if (!findings->has_started)
        start_device(findings);
    arrival.address.port = observation->port;
    feed(findings, leaves ? (struct event){.output = &sent} : (struct event){.request = &arrival});
}

bool findings_check_completeness(const struct findings *findings, const struct input *input,
                                 GError **error)
{
    const struct srdlab_address *device = findings->options->complete_at;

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

static void list_violations(const struct breaches *breaches, const struct input *input,
                            json_t *violations)
{
    for (size_t i = 0; i < json_array_size(breaches->first); i++) {
        json_t *violation = json_array_get(breaches->first, i);
        uint64_t frame = (uint64_t)json_integer_of(violation, "frame");
        const struct input_file *file = input_file_of(input, frame);
        g_autofree char *name = text_one_line(file->path);

        json_object_set_new(violation, "file", json_string(name));
        json_object_set_new(violation, "file_frame", json_count(frame - file->frames_before));
        json_array_append(violations, violation);
    }
}

const char *findings_write(const struct findings *findings, const struct input *input,
                           json_t *audit)
{
    const GPtrArray *rules = requirements_all();
    json_t *violations = json_array();
    json_t *broken = json_object();
    json_t *checked = json_object();
    json_t *not_checkable = json_array();
    bool has_failed = false;

    for (guint i = 0; i < rules->len; i++) {
        const struct requirement *rule = rules->pdata[i];
        const struct breaches *breaches = g_hash_table_lookup(findings->breaches, rule);
        struct check_count tally = check_log_count(findings->log, rule);

        if (tally.checked > 0)
            json_object_set_new(checked, rule->id, json_count(tally.checked));
        else
            json_array_append_new(not_checkable, json_string(rule->id));
        if (!breaches)
            continue;
        has_failed |= rule->is_must;
        json_object_set_new(broken, rule->id, json_count(breaches->count));
        list_violations(breaches, input, violations);
    }
    json_object_update_new(audit,
                           json_pack("{so so so so}", "violations", violations, "broken", broken,
                                     "checked", checked, "not_checkable", not_checkable));
    if (findings->options->complete_at)
        json_object_set_new(audit, "complete_at",
                            json_string(address_show(findings->options->complete_at).text));
    if (json_object_size(checked) == 0)
        return "not_checkable";
    if (has_failed)
        return "fail";
    return json_object_size(broken) > 0 ? "warn" : "pass";
}
