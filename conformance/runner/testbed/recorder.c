#include "recorder.h"

#include "common/text.h"
#include "iut/protocol.h"
#include "protocols/monitor/digest.h"
#include "protocols/profiles/profiles.h"

#include <inttypes.h>

/* How much an IUT may put out before it counts as flooding: far more than any need. */
enum {
    OUTPUTS_TO_BEGIN_WITH = 50000,
    OUTPUTS_FOR_A_PACKET_OF_WORK = 50,
    OUTPUTS_FOR_A_MILLISECOND = 20,
    OUTPUTS_OF_ANY_STACK = 1000, /* in a millisecond; some resend a whole window that often */
    OUTPUTS_FOR_AN_RNR_MAX = 16, /* a sender retries that often while a buffer is lacking */
    SMALLEST_FRAGMENT = 256,     /* bytes that count as one packet of work */
};

void recorder_add_finding(struct recorder *recorder, struct finding finding)
{
    const struct requirement *rule = finding.requirement;

    if (!status_add_finding(recorder->options.status, finding) || !recorder->journal)
        return;
    g_autofree char *line = text_one_line(finding.message);

    journal_note(recorder->journal, finding.time, "BROKEN %s: %s", rule ? rule->id : "expectation",
                 line);
}

/* What the monitor counts for a requirement that no one packet breaks; or NULL. */
static const char *subject_of(const struct rules *rules, const char *id)
{
    const struct statistical_rule *rule = rules->statistical;

    while (rule->id && !text_is(id, rule->id))
        rule++;
    return rule->subject;
}

static char *describe_violation(const struct recorder *recorder, const struct violation *violation)
{
    const struct host *host = &recorder->options.hosts[violation->host];
    const struct srdlab_event *event = recorder->in_hand;
    GString *text = g_string_new("the IUT ");

    if (recorder->options.scenario->has_network)
        g_string_append_printf(text, "on host %s ", host->name);
    g_string_append(text, violation->message);
    if (recorder->evidence && violation->wr != 0)
        explain_message(text, recorder->evidence, violation->wr);
    else if (recorder->evidence && event && event->event == SRDLAB_RECEIVED)
        explain_damage(text, recorder->evidence, host, event->data);
    return g_string_free(text, false);
}

static void on_violation(void *context, const struct violation *violation)
{
    struct recorder *recorder = context;
    const struct host *host = &recorder->options.hosts[violation->host];
    const struct rules *rules = recorder->options.scenario->protocol->rules;
    const char *id = violation->requirement->id;
    const char *subject = subject_of(rules, id);
    struct finding finding = {
        .requirement = violation->requirement,
        .host = host,
        .time = violation->time,
        .frame = violation->frame,
        .is_from_monitor = true,
        .is_statistical = subject != NULL,
        .subject = subject,
    };

    if (host->has_starved && text_index(id, rules->hold_without_memory) < 0)
        return;
    finding.message = describe_violation(recorder, violation);
    recorder_add_finding(recorder, finding);
}

static const struct host *host_at(const struct recorder *recorder,
                                  const struct srdlab_address *address)
{
    return host_with_ip(recorder->options.hosts, recorder->options.scenario->hosts, address);
}

/* The runner sends only to a peer that it has connected. */
static const struct host *host_of_peer(const struct recorder *recorder, const struct host *host,
                                       uint64_t peer)
{
    unsigned i = 0;

    while (host->ahs[i / AHS_FOR_A_HOST][i % AHS_FOR_A_HOST] != peer)
        i++;
    return &recorder->options.hosts[i / AHS_FOR_A_HOST];
}

static void keep_output(struct recorder *recorder, const struct host *host,
                        const struct iut_output *output)
{
    const struct srdlab_event *event = &output->event;

    message_log_add_event(recorder->evidence->messages, host, event);
    if (event->event == SRDLAB_SENT)
        datagram_log_add(&recorder->evidence->datagrams,
                         (struct datagram_entry){
                             DATAGRAM_SENT, host, host_at(recorder, &event->address), host->clock,
                             host->frames, .bytes = g_bytes_ref(output->bytes)});
}

static void keep_request(struct recorder *recorder, const struct host *host,
                         const struct srdlab_request *request)
{
    if (request->op == SRDLAB_SEND)
        message_log_add_post(recorder->evidence->messages, host,
                             host_of_peer(recorder, host, request->peer), request);
    if (request->op == SRDLAB_PACKET)
        datagram_log_add(
            &recorder->evidence->datagrams,
            (struct datagram_entry){DATAGRAM_ARRIVED, host_at(recorder, &request->address), host,
                                    request->now,
                                    .bytes = g_bytes_new(request->data.data, request->data.size)});
}

static void publish(struct recorder *recorder, struct host *host, const struct iut_output *output)
{
    host->pending -= output->event.event == SRDLAB_COMPLETED;
    host->deliveries += output->event.event == SRDLAB_RECEIVED;
    if (recorder->evidence)
        keep_output(recorder, host, output);
    statistics_count_output(&recorder->statistics, host, &output->event);
    if (output->event.event <= SRDLAB_RECEIVED)
        recorder->options.observe(recorder->options.observer, host, output);
}

/* Some stacks give no send completions. The monitor infers them, so that the rest of the runner
 * need not know the difference. */
static void on_inferred_completion(void *context, unsigned index, uint64_t id, bool has_arrived)
{
    struct recorder *recorder = context;
    struct host *host = &recorder->options.hosts[index];
    uint64_t status =
        has_arrived ? STATUS_SUCCESS : recorder->options.scenario->protocol->status_gave_up;
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    struct iut_output completion = {{SRDLAB_COMPLETED, .id = id, .status = status}, nothing};

    host->clock = MAX(host->clock, recorder->options.clock->now);
    if (recorder->journal)
        journal_inferred(recorder->journal, host, &completion);
    publish(recorder, host, &completion);
}

static struct evidence *evidence_new(bool sees_packets)
{
    struct evidence *evidence = g_new0(struct evidence, 1);

    evidence->messages = message_log_new();
    evidence->sees_packets = sees_packets;
    return evidence;
}

static void evidence_free(struct evidence *evidence)
{
    message_log_free(evidence->messages);
    datagram_log_clear(&evidence->datagrams);
    g_free(evidence);
}

struct recorder *recorder_new(const struct recorder_options *options)
{
    struct recorder *recorder = g_new0(struct recorder, 1);
    struct journal_options journal_options = {
        options->hosts,
        options->scenario->hosts,
        protocol_of(iut_identity(options->hosts[HOST_IUT].iut)->profile)->codec,
        options->scenario->protocol->words,
        scenario_known_extensions(options->scenario),
    };

    recorder->options = *options;
    recorder->journal = options->keeps_journal ? journal_new(&journal_options) : NULL;
    recorder->check_log = check_log_new(on_violation, recorder);
    recorder->monitor = protocol_of(options->profile)
                            ->new_monitor(recorder->check_log, on_inferred_completion, recorder);
    if (options->profile == PROFILE_SERVICE)
        recorder->evidence = evidence_new(options->sees_packets);
    recorder->statistics = statistics_new(options->scenario->protocol);
    recorder->outputs_allowed = OUTPUTS_TO_BEGIN_WITH;
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    g_clear_pointer(&recorder->journal, journal_free);
    g_clear_pointer(&recorder->evidence, evidence_free);
    monitor_free(recorder->monitor);
    check_log_free(recorder->check_log);
    statistics_clear(&recorder->statistics);
    g_free(recorder);
}

static struct event event_at(const struct recorder *recorder, const struct host *host,
                             uint64_t time)
{
    return (struct event){
        .host = host->index,
        .visibility = VISIBLE_ALL,
        .earliest = time_since(recorder->slack, time),
        .latest = time,
    };
}

void recorder_tick(struct recorder *recorder)
{
    const struct recorder_options *options = &recorder->options;

    for (unsigned i = 0; i < options->scenario->hosts && !status_is_stopped(options->status); i++) {
        const struct host *host = &options->hosts[i];
        struct event tick = event_at(recorder, host, options->clock->now);

        if (!host->iut)
            return;
        if (host->starts > 0 && !host->is_down)
            monitor_feed(recorder->monitor, &tick);
    }
}

static void check_for_flood(struct recorder *recorder, const struct host *host)
{
    struct test_status *status = recorder->options.status;
    uint64_t now = recorder->options.clock->now;
    uint64_t rate = recorder->options.profile == PROFILE_WIRE ? OUTPUTS_FOR_A_MILLISECOND
                                                              : OUTPUTS_OF_ANY_STACK;

    if (host->timers.rnr_max > 0)
        recorder->retry_rate =
            MAX(recorder->retry_rate, OUTPUTS_FOR_AN_RNR_MAX * MILLISECOND / host->timers.rnr_max);
    rate += recorder->retry_rate;
    /* Each silent peer may get its own retransmissions. */
    rate *= 1 + recorder->options.scenario->addresses->len;
    if (status_is_stopped(status) ||
        recorder->outputs <= recorder->outputs_allowed + now / MILLISECOND * rate)
        return;
    fail_as(&status->error, ERROR_IUT_BROKE,
            "the IUT flooded: %" PRIu64 " events by %s, far more than its work explains",
            recorder->outputs, units_show_time(now).text);
    status->dead_host = host;
}

bool recorder_add_output(struct recorder *recorder, struct host *host,
                         const struct iut_output *output)
{
    struct event event = event_at(recorder, host, host->clock);

    event.output = &output->event;
    event.frame = output->event.event == SRDLAB_SENT ? ++host->frames : 0;
    if (recorder->journal)
        journal_output(recorder->journal, host, event.frame, output);
    recorder->in_hand = &output->event;
    monitor_feed(recorder->monitor, &event);
    recorder->in_hand = NULL;
    if (!status_count_work(recorder->options.status, output->event.data.size))
        return false;
    publish(recorder, host, output);
    if (recorder->options.profile == PROFILE_SERVICE)
        recorder->fingerprint =
            digest_of(&(uint64_t){recorder->fingerprint ^ host->clock}, 1, output->event.data);
    recorder->outputs++;
    check_for_flood(recorder, host);
    return true;
}

void recorder_add_last_outputs(struct recorder *recorder, struct host *host, const GArray *outputs)
{
    if (recorder->options.profile != PROFILE_SERVICE)
        return;
    for (guint i = 0; i < outputs->len && !status_is_stopped(recorder->options.status); i++) {
        const struct iut_output *output = AT(outputs, struct iut_output, i);

        if (output->event.event != SRDLAB_SENT)
            recorder_add_output(recorder, host, output);
    }
}

void recorder_mark(struct recorder *recorder)
{
    statistics_mark(&recorder->statistics, recorder->options.clock->now);
    if (recorder->evidence)
        recorder->evidence->messages->marked = recorder->evidence->messages->messages->len;
}

static void journal_request(struct recorder *recorder, struct host *host,
                            struct srdlab_request *request)
{
    bool is_packet = request->op == SRDLAB_PACKET;

    request->now = MAX(recorder->options.clock->now, host->clock);
    host->frames += is_packet;
    if (recorder->journal && request->op != SRDLAB_ADVANCE)
        journal_call(recorder->journal, host, is_packet ? host->frames : 0, request);
}

/* The monitor learns what the IUT declared from the reply to `configure`. */
static void add_declarations(const struct host *host, struct srdlab_reply *reply)
{
    const struct iut_identity *identity = iut_identity(host->iut);

    if (reply->timers.deadline == 0)
        reply->timers = identity->timers;
    reply->capabilities = identity->capabilities;
    reply->completions = completions_names[identity->completions];
}

static void judge_request(struct recorder *recorder, struct host *host,
                          const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct event event = event_at(recorder, host, request->now);
    enum srdlab_op op = request->op;
    uint64_t bytes = request->data.size + (op == SRDLAB_READ ? request->length : 0);

    if (op == SRDLAB_CONFIGURE)
        add_declarations(host, reply);
    if (protocol_is_post(op)) {
        host->pending++;
        statistics_count_post(&recorder->statistics, request);
    }
    recorder->statistics.arrivals[host->index] += op == SRDLAB_PACKET;
    if (recorder->evidence)
        keep_request(recorder, host, request);
    /* Packets between IUTs earn nothing, or two could keep each other flooding. */
    if (op != SRDLAB_PACKET || !recorder->options.scenario->has_network)
        recorder->outputs_allowed += OUTPUTS_FOR_A_PACKET_OF_WORK * (1 + bytes / SMALLEST_FRAGMENT);
    event.request = request;
    event.reply = reply;
    event.frame = op == SRDLAB_PACKET ? host->frames : 0;
    monitor_feed(recorder->monitor, &event);
}

bool recorder_begin_call(struct recorder *recorder, struct host *host,
                         struct srdlab_request *request)
{
    if (!status_count_work(recorder->options.status, request->data.size + request->length))
        return false;
    journal_request(recorder, host, request);
    recorder->calls++;
    return true;
}

void recorder_end_call(struct recorder *recorder, struct host *host,
                       const struct srdlab_request *request, struct srdlab_reply *reply,
                       bool was_answered)
{
    struct test_status *status = recorder->options.status;

    if (!was_answered) {
        bool is_alive =
            status->error->code == ERROR_UNSUPPORTED || status->error->code == ERROR_AT_LIMIT;

        status->dead_host = is_alive ? NULL : host;
        return;
    }
    host->clock = reply->now;
    if (request->op != SRDLAB_RESET && request->op != SRDLAB_ADVANCE && !reply->again)
        judge_request(recorder, host, request, reply);
}

void recorder_add_arrival(struct recorder *recorder, struct host *host,
                          struct srdlab_request *packet)
{
    struct srdlab_reply none = protocol_blank_reply();

    journal_request(recorder, host, packet);
    judge_request(recorder, host, packet, &none);
}

void recorder_add_drop(struct recorder *recorder, const struct fabric_drop *drop)
{
    const struct drop_count *count =
        drops_add(recorder->statistics.drops, recorder->options.scenario, drop);

    if (recorder->journal)
        journal_drop(recorder->journal, drop->time, drop->datagram.data, count->cause,
                     count->place);
    if (!recorder->evidence)
        return;
    struct datagram_entry entry = {
        .stage = DATAGRAM_DROPPED,
        .from = &recorder->options.hosts[drop->datagram.host],
        .to = host_at(recorder, &drop->datagram.peer),
        .time = drop->time,
        .bytes = g_bytes_ref(drop->datagram.data),
        .drop = g_strdup_printf("%s at %s", count->cause, count->place),
    };

    datagram_log_add(&recorder->evidence->datagrams, entry);
}
