#include "judge.h"

#include "common/text.h"
#include "protocols/srd/monitor/passive_checker.h"
#include "protocols/srd/monitor/srd_monitor.h"

#include <inttypes.h>

enum {
    VIOLATIONS_LISTED = 100, /* of each rule */
};
/* Most captures count in microseconds. */
#define DOUBT MICROSECOND

struct breaches {
    uint64_t count;
    json_t *first;
};

struct judge {
    const struct audit_options *options;
    struct check_log *log;
    struct passive_checker *passive;
    struct monitor *monitor;
    GHashTable *breaches; /* by requirement */
    const struct observation *in_hand;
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
    struct judge *judge = owner;
    const struct requirement *rule = violation->requirement;
    struct breaches *breaches = g_hash_table_lookup(judge->breaches, rule);
    const struct context *context =
        violation->frame == judge->in_hand->frame ? judge->in_hand->context : NULL;

    if (!breaches) {
        breaches = g_new(struct breaches, 1);
        *breaches = (struct breaches){0, json_array()};
        g_hash_table_insert(judge->breaches, (void *)rule, breaches);
    }
    if (breaches->count++ >= VIOLATIONS_LISTED)
        return;
    json_array_append_new(
        breaches->first,
        json_pack("{ss ss ss so so so* ss}", "requirement", rule->id, "text", rule->text, "device",
                  address_show(violation->device).text, "frame",
                  json_count(violation->frame ? violation->frame : judge->in_hand->frame),
                  "time_ns", json_count(violation->time), "context",
                  context ? json_count(context->number) : NULL, "message", violation->message));
}

struct judge *judge_new(const struct audit_options *options)
{
    struct judge *judge = g_new0(struct judge, 1);

    judge->options = options;
    judge->log = check_log_new(on_violation, judge);
    judge->passive = passive_checker_new(judge->log);
    judge->monitor = srd_monitor_new(judge->log);
    judge->breaches = g_hash_table_new_full(NULL, NULL, NULL, free_breaches);
    return judge;
}

void judge_free(struct judge *judge)
{
    monitor_free(judge->monitor);
    passive_checker_free(judge->passive);
    check_log_free(judge->log);
    g_hash_table_unref(judge->breaches);
    g_free(judge->contradiction);
    g_free(judge);
}

static void feed(struct judge *judge, struct event event)
{
    judge->now = MAX(judge->now, judge->in_hand->time);
    event.visibility = VISIBLE_PACKETS;
    event.earliest = time_since(DOUBT, judge->now);
    event.latest = judge->now;
    event.frame = judge->in_hand->frame;
    monitor_feed(judge->monitor, &event);
}

static void start_device(struct judge *judge)
{
    struct srdlab_request configure = {SRDLAB_CONFIGURE, .address = *judge->options->complete_at,
                                       .mtu = UINT16_MAX};
    struct srdlab_reply reply = {.timers = judge->options->timers};

    judge->has_started = true;
    feed(judge, (struct event){.request = &configure, .reply = &reply});
}

/* A faulty receiver does that too, but a capture that lost a frame is far more common. */
static bool answers_the_unseen(const struct observation *observation)
{
    const struct context *context = observation->context;
    const uint64_t *f = observation->packet.f;
    enum wire_type type = observation->packet.type;

    if (type != WIRE_GRANT && type != WIRE_ACK && type != WIRE_RESPONSE)
        return false;
    const struct entry *entry =
        type == WIRE_GRANT ? &context->opening : context_entry(context, f[F_PSN]);
    const struct transmission *trigger = entry_find(entry, f[F_ATTEMPT]);

    if (type == WIRE_GRANT && context->grant.type)
        return false;
    if (!entry && f[F_PSN] < context->floor) /* it may have been forgotten */
        return false;
    return !trigger || trigger->frame == 0 || (type != WIRE_GRANT && !context->grant.type);
}

/* What in the packet shows that the promise of --complete-at and --timers is false; or NULL. */
static char *contradiction_in(const struct judge *judge, const struct observation *observation,
                              bool leaves)
{
    const struct srdlab_timers *timers = &judge->options->timers;
    const uint64_t *f = observation->packet.f;

    if (observation->condition == PACKET_CUT || observation->condition == PACKET_STUB)
        return g_strdup_printf("the snap length cut frame %" PRIu64, observation->frame);
    if (answers_the_unseen(observation))
        return g_strdup_printf("frame %" PRIu64 " answers a packet that the capture lacks",
                               observation->frame);
    if (!leaves || observation->packet.type != WIRE_GRANT ||
        wire_grant_states(&observation->packet, timers))
        return NULL;
    return g_strdup_printf("the GRANT in frame %" PRIu64 " tells of other timers; try --timers "
                           "'idle=%" PRIu64 "ms ack_delay=%" PRIu64 "us'",
                           observation->frame, f[F_IDLE_MS], f[F_ACK_DELAY_US]);
}

void judge_take(struct judge *judge, const struct observation *observation)
{
    const struct srdlab_address *device = judge->options->complete_at;
    /* One that it sends to itself shows once or twice, depending on how it was captured. */
    bool is_shown = device && !address_equal(&observation->from, &observation->to);
    bool leaves = is_shown && address_equal(&observation->from, device);
    bool arrives = is_shown && address_equal(&observation->to, device);

    judge->in_hand = observation;
    if (!leaves)
        passive_checker_feed(judge->passive, observation);
    if ((!leaves && !arrives) || judge->contradiction)
        return;
    struct srdlab_event sent = {SRDLAB_SENT, observation->to, observation->port,
                                .data = observation->bytes};
    struct srdlab_request arrival = {SRDLAB_PACKET, .address = observation->from,
                                     .data = observation->bytes};

    judge->contradiction = contradiction_in(judge, observation, leaves);
    if (!judge->has_started)
        start_device(judge);
    arrival.address.port = observation->port;
    feed(judge, leaves ? (struct event){.output = &sent} : (struct event){.request = &arrival});
}

bool judge_was_told_truly(const struct judge *judge, const struct input *input, GError **error)
{
    const struct srdlab_address *device = judge->options->complete_at;

    if (!device)
        return true;
    if (!judge->has_started)
        return fail(error, "--complete-at: no SRD packet passes between %s and another device",
                    address_show(device).text);
    if (judge->contradiction)
        return fail(error, "--complete-at: %s", judge->contradiction);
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

const char *judge_write(const struct judge *judge, const struct input *input, json_t *audit)
{
    const GPtrArray *rules = requirements_all();
    json_t *violations = json_array();
    json_t *broken = json_object();
    json_t *checked = json_object();
    json_t *not_checkable = json_array();
    bool has_failed = false;

    for (guint i = 0; i < rules->len; i++) {
        const struct requirement *rule = rules->pdata[i];
        const struct breaches *breaches = g_hash_table_lookup(judge->breaches, rule);
        struct check_count tally = check_log_count(judge->log, rule);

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
    if (judge->options->complete_at)
        json_object_set_new(audit, "complete_at",
                            json_string(address_show(judge->options->complete_at).text));
    if (json_object_size(checked) == 0)
        return "not_checkable";
    if (has_failed)
        return "fail";
    return json_object_size(broken) > 0 ? "warn" : "pass";
}
