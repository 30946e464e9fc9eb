#include "script.h"

#include "common/text.h"

#include <inttypes.h>

void script_error(struct script *script, enum error_code code, const char *format, ...)
{
    va_list arguments;

    if (testbed_stopped(script->testbed))
        return;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    script->step_has_failed = true;
    fail_as(&script->testbed->status.error, code, "%s:%u: %s", script->scenario->file,
            script->step->line, text);
}

static bool reads_counts(const struct statement *step)
{
    return expression_has_counts(step->left) || expression_has_counts(step->right);
}

static bool is_statistical(const struct statement *step)
{
    return step->verb == DO_EXPECT_DRAINED ||
           (step->verb == DO_CHECK && (reads_counts(step) || statement_reads(step, V_NOW)));
}

static const char *subject_of(const struct statement *step)
{
    if (!is_statistical(step))
        return NULL;
    if (step->verb == DO_EXPECT_DRAINED)
        return "goodput";
    for (unsigned route = 0; route < FABRIC_MAX_PATHS; route++) {
        if (statement_reads(step, V_PATH + route))
            return "ports";
    }
    if (statement_reads(step, V_PORTS))
        return "ports";
    /* First transmissions are counted where nothing is acknowledged, to measure the window. */
    if (statement_reads(step, V_SENT) && statement_reads(step, V_RESENT) &&
        expression_has_variable(step->left, V_SENT) ==
            expression_has_variable(step->left, V_RESENT))
        return "in-flight";
    if (statement_reads(step, V_RESENT) || statement_reads(step, V_PACKETS) ||
        statement_reads(step, V_DROPPED))
        return "retransmissions";
    return statement_reads(step, V_NOW) ? "latency" : "goodput";
}

void script_check(struct script *script, const struct requirement *rule, const struct host *host,
                  char *message)
{
    struct testbed *testbed = script->testbed;
    uint64_t *count = g_hash_table_lookup(script->checks, rule);

    if (testbed_stopped(testbed)) {
        g_free(message);
        return;
    }
    if (!count) {
        count = g_new0(uint64_t, 1);
        g_hash_table_insert(script->checks, (void *)rule, count);
    }
    ++*count;
    if (!message)
        return;
    script->has_ended = true;
    recorder_add_finding(testbed->recorder,
                         (struct finding){rule, host, testbed->clock.now, .message = message,
                                          .is_statistical = is_statistical(script->step),
                                          .subject = subject_of(script->step)});
}

/* A legal choice of the IUT's that may be why an expectation is not met, or NULL. */
static const char *excuse_of(const struct script *script)
{
    if (script->has_overrun)
        return "it needs larger packets than the IUT grants";
    if (script->scenario->has_network && script->step->verb == DO_CHECK &&
        script->testbed->recorder->statistics.may_have_filled_a_table)
        return "the IUT opens more contexts than its table has to hold";
    return NULL;
}

void script_expect(struct script *script, const struct requirement *rule, const struct host *host,
                   char *message)
{
    if (message && excuse_of(script)) {
        script_error(script, ERROR_UNSUPPORTED, "%s", excuse_of(script));
        g_free(message);
    } else if (!script->step->is_lenient) {
        script_check(script, rule, host, message);
    } else if (message) {
        script_error(script, ERROR_UNSUPPORTED, "%s", message);
        g_free(message);
    }
}

struct record *script_named(struct script *script, unsigned name)
{
    if (script->records[name])
        return script->records[name];
    script_error(script, ERROR_INPUT, "the step that binds '%s' has not run",
                 names_at(script->scenario->names, name)->text);
    return script->records[HOST_IUT];
}

static uint64_t variable(const struct script *script, uint64_t which)
{
    const struct testbed *testbed = script->testbed;
    const struct host *host = &testbed->hosts[HOST_IUT];
    const struct fabric_counts *fabric = fabric_counts(testbed->fabric);
    const uint64_t values[] = {
        [V_DEADLINE] = host->timers.deadline,
        [V_IDLE] = host->timers.idle,
        [V_RTO_MAX] = host->timers.rto_max,
        [V_ACK_DELAY] = host->timers.ack_delay,
        [V_RNR_MIN] = host->timers.rnr_min,
        [V_RNR_MAX] = host->timers.rnr_max,
        [V_LATENCY] = host->timers.latency,
        [V_NOW] = testbed->clock.now,
        [V_I] = script->nesting > 0 ? script->iterations[script->nesting - 1] : 0,
        [V_MAX_SEND] = testbed_max_send(testbed, host),
        [V_MAX_MESSAGE] = testbed_max_message(testbed, host),
        [V_DROPPED] = fabric->dropped,
        [V_DUPLICATED] = fabric->duplicated,
        [V_CORRUPTED] = fabric->corrupted,
        [V_REORDERED] = fabric->reordered,
        [V_MARKED] = fabric->marked,
    };

    if (which >= V_PATH)
        return fabric->forward[which - V_PATH];
    if (which >= V_DROPPED_BY)
        return fabric->dropped_by[which - V_DROPPED_BY];
    return which >= V_POSTED && which <= V_PORTS ? testbed->recorder->statistics.counts[which]
                                                 : values[which];
}

static uint64_t host_member(struct script *script, const struct host *host, unsigned key)
{
    const struct statistics *statistics = &script->testbed->recorder->statistics;

    if (!host->iut)
        return key == K_NUMBER ? PEER_QP : 0;
    if (key == K_SUCCEEDED)
        return statistics->succeeded[host->index];
    if (key == K_ARRIVALS)
        return statistics->arrivals[host->index];
    if (key == K_LOST)
        return statistics->lost[host->index];
    if (key == K_FAULTS)
        return iut_identity(host->iut)->host == IUT_SUPERVISED ? iut_socket_failures(host->iut) : 0;
    /* The one field that a host has is the window. */
    return key < MAX_FIELDS ? statistics->windows[host->index] : host->first_qp;
}

static bool counts_packets(const struct operand *operand)
{
    if (operand->kind == OPERAND_VARIABLE)
        return operand->value >= V_SENT;
    return operand->key == K_ARRIVALS;
}

static uint64_t value_of(void *context, const struct operand *operand)
{
    struct script *script = context;

    if (counts_packets(operand) && !script->testbed->backend->sees_packets)
        script_error(script, ERROR_UNSUPPORTED, "it needs to see the packets");
    if (operand->kind == OPERAND_VARIABLE && operand->value >= V_MARKED &&
        operand->value < V_PATH && script->testbed->backend->kernel_counts)
        script_error(script, ERROR_UNSUPPORTED,
                     "netem counts neither marks nor the causes of drops; the fabric 'live' does");
    if (operand->kind == OPERAND_VARIABLE)
        return variable(script, operand->value);
    if (operand->value < script->scenario->hosts)
        return host_member(script, &script->testbed->hosts[operand->value], operand->key);
    return record_get(script_named(script, (unsigned)operand->value), operand->key);
}

uint64_t script_operand(struct script *script, const struct operand *operand)
{
    return operand->kind == OPERAND_LITERAL ? operand->value : value_of(script, operand);
}

uint64_t script_evaluate(struct script *script, const struct expression *expression)
{
    return expression_value(expression, value_of, script);
}

bool script_has(const struct script *script, unsigned key)
{
    return statement_argument(script->step, key) != NULL;
}

uint64_t script_value(struct script *script, const struct argument *argument)
{
    unsigned key = argument->key;
    uint64_t value = script_evaluate(script, argument->number);

    if (value <= key_max(script_words(script), key) ||
        (value == SRDLAB_NONE && (key == F_IMMEDIATE || key == K_WRITTEN)))
        return value;
    script_error(script, ERROR_INPUT, "%s is at most %" PRIu64 ", and comes to %" PRIu64,
                 key_name(script_words(script), key), key_max(script_words(script), key), value);
    return 0;
}

uint64_t script_number(struct script *script, unsigned key, uint64_t otherwise)
{
    const struct argument *argument = statement_argument(script->step, key);

    return argument ? script_value(script, argument) : otherwise;
}

uint64_t script_choice(const struct script *script, unsigned key)
{
    const struct argument *argument = statement_argument(script->step, key);

    return argument ? (uint64_t)text_index(argument->word, key_choices(key)) : 0;
}

struct record *script_record(struct script *script, unsigned key)
{
    const struct argument *argument = statement_argument(script->step, key);

    return argument ? script_named(script, argument->name) : NULL;
}

GBytes *script_bytes(struct script *script, unsigned key)
{
    const struct argument *argument = statement_argument(script->step, key);

    if (!argument)
        return NULL;
    if (argument->bytes)
        return g_bytes_ref(argument->bytes);
    struct srdlab_bytes data = script_named(script, argument->name)->packet.body;

    return g_bytes_new(data.data, data.size);
}

GBytes *script_payload(struct script *script, uint64_t default_size)
{
    GBytes *data = script_bytes(script, K_DATA);
    uint64_t size = data ? 0 : script_number(script, K_SIZE, default_size);

    if (!status_count_work(&script->testbed->status, size))
        size = 0;
    return data ? data : pattern_new(++script->testbed->last_handle, size);
}

struct host *script_host(struct script *script, unsigned key, unsigned otherwise)
{
    const struct argument *argument = statement_argument(script->step, key);

    return &script->testbed->hosts[argument ? argument->name : otherwise];
}

struct host *script_acting_host(struct script *script)
{
    const struct record *qp = script_record(script, K_QP);

    return script_host(script, K_ON, qp ? qp->host->index : HOST_IUT);
}

struct host *script_destination(struct script *script, const struct host *actor)
{
    return script_host(script, K_TO, actor->index == 0 ? 1 : 0);
}

uint64_t script_handle(struct script *script, const struct record *record, const struct host *host)
{
    if (!record)
        return 0;
    if (record->host != host || record->host_starts != host->starts || record->destroyed)
        script_error(script, ERROR_INPUT, "that QP or region is another host's, or is gone");
    return record->handle;
}

void script_bind(struct script *script, struct record *record)
{
    unsigned name = script->step->binds;

    if (name == NO_NAME || script->testbed->status.error) {
        record_unref(record);
        return;
    }
    record_unref(script->records[name]);
    script->records[name] = record;
}

void script_check_send_size(struct script *script, uint64_t size)
{
    if (size > MAX_LITERAL_SIZE)
        script_error(script, ERROR_INPUT, "a message has at most %d MiB", MAX_LITERAL_SIZE >> 20);
}
