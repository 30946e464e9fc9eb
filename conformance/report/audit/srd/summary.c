#include "summary.h"

#include "common/compare.h"
#include "common/text.h"
#include "protocols/srd/codec/describe.h"
#include "report/audit/common/diagnosis.h"

enum {
    CONTEXTS_LISTED = 1000,
    SLOW_PORT_FACTOR = 3,
    SLOW_PORT_SAMPLES = 2,
};
#define FALSE_ALARMS 0.05

/* What a port is compared with: the context's ports as a whole. */
struct usual {
    unsigned ports;
    double loss;
    uint64_t round_trip; /* the median of the ports' means */
};

static void clear_listed(void *pointer)
{
    struct listed_context *listed = pointer;

    g_clear_pointer(&listed->context.ports, g_array_unref);
    g_free(listed->port_states);
}

struct summary *summary_new(void)
{
    struct summary *summary = g_new0(struct summary, 1);

    summary->first_time = NEVER;
    summary->listed = g_array_new(false, false, sizeof(struct listed_context));
    g_array_set_clear_func(summary->listed, clear_listed);
    return summary;
}

void summary_free(struct summary *summary)
{
    g_array_unref(summary->listed);
    g_free(summary);
}

double summary_goodput_of(const struct context *context)
{
    return goodput_of(context->metrics.accepted_bytes, context->first_time, context->last_time);
}

double summary_goodput(const struct summary *summary)
{
    return goodput_of(summary->totals.accepted_bytes, summary->first_time, summary->last_time);
}

struct label summary_rejection_name(uint64_t verdict)
{
    return verdict == STATUS_END ? (struct label){"unknown"} : wire_verdict_name(verdict);
}

/* The rate of loss on ports that work. Each leaves out the one success that chose it. */
static double usual_loss(const GArray *ports)
{
    double lost = 1;
    double packets = 2;

    for (guint i = 0; i < ports->len; i++) {
        const struct port_metrics *port = AT(ports, struct port_metrics, i);

        if (port->lost < port->packets) {
            lost += (double)port->lost;
            packets += (double)port->packets - 1;
        }
    }
    return lost / packets;
}

/* Whether it lost half or more, and chance would hardly do that to any of the ports. */
static bool is_failing(const struct port_metrics *port, const struct usual *usual)
{
    double chance = usual->ports;

    if (port->lost < 2 || 2 * port->lost < port->packets)
        return false;
    for (uint64_t i = 0; i < port->lost; i++)
        chance *= usual->loss * (double)(port->packets - i) / (double)(i + 1);
    return chance < FALSE_ALARMS;
}

static int by_mean(const void *first, const void *second)
{
    uint64_t a = time_stats_mean(&((const struct port_metrics *)first)->round_trips);
    uint64_t b = time_stats_mean(&((const struct port_metrics *)second)->round_trips);

    return compare_numbers(a, b);
}

static enum port_state state_of(const struct port_metrics *port, const struct usual *usual)
{
    if (is_failing(port, usual))
        return PORT_FAILING;
    return usual->round_trip > 0 && port->round_trips.samples >= SLOW_PORT_SAMPLES &&
                   port->round_trips.least > SLOW_PORT_FACTOR * usual->round_trip
               ? PORT_SLOW
               : PORT_NORMAL;
}

static enum port_state *classify_ports(GArray *ports)
{
    enum port_state *states = g_new(enum port_state, ports->len);
    g_autoptr(GArray) by_speed = g_array_copy(ports);

    g_array_sort(by_speed, by_mean);
    const struct port_metrics *middle = AT(by_speed, struct port_metrics, ports->len / 2);
    struct usual usual = {ports->len, usual_loss(ports), time_stats_mean(&middle->round_trips)};

    for (guint i = 0; i < ports->len; i++)
        states[i] = state_of(AT(ports, struct port_metrics, i), &usual);
    return states;
}

static void find_gaps(const struct context *context, bool gaps[GAP_END])
{
    const uint64_t *counts = context->metrics.counts;

    gaps[GAP_GRANT] = !context->grant.type && context->token != 0;
    gaps[GAP_REPLIES] = counts[COUNT_DATA] > 0 && counts[COUNT_REPLIES] + counts[COUNT_RESETS] == 0;
    gaps[GAP_DATA] = counts[COUNT_DATA] == 0 && counts[COUNT_REPLIES] > 0;
    gaps[GAP_FRAMES] = !gaps[GAP_DATA] && counts[COUNT_MISSED] > 0;
}

/* Failures come before losses, and losses before sheer size. */
static uint64_t weight_of(const struct context *context)
{
    const struct metrics *metrics = &context->metrics;
    bool failed = metrics->counts[COUNT_RESETS] > 0 || metrics->counts[COUNT_PSNS] == 0;

    for (size_t i = 0; i < G_N_ELEMENTS(metrics->rejections); i++)
        failed |= metrics->rejections[i] > 0;
    return (uint64_t)failed << 62 | MIN(metrics->counts[COUNT_LOST], UINT32_MAX / 4) << 32 |
           MIN(metrics->packets, UINT32_MAX);
}

static int by_weight(const void *first, const void *second)
{
    const struct listed_context *a = first;
    const struct listed_context *b = second;

    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return compare_numbers(a->context.number, b->context.number);
}

static void keep_heaviest(struct summary *summary)
{
    g_array_sort(summary->listed, by_weight);
    if (summary->listed->len <= CONTEXTS_LISTED)
        return;
    g_array_set_size(summary->listed, CONTEXTS_LISTED);
    summary->least_weight =
        AT(summary->listed, struct listed_context, CONTEXTS_LISTED - 1)->weight + 1;
}

void summary_add(struct summary *summary, const struct context *context)
{
    struct listed_context listed = {.weight = weight_of(context), .context = *context};

    metrics_add(&summary->totals, &context->metrics);
    summary->contexts++;
    summary->first_time = MIN(summary->first_time, context->first_time);
    summary->last_time = MAX(summary->last_time, context->last_time);
    if (listed.weight < summary->least_weight)
        return;
    if (context->ports)
        g_array_ref(context->ports);
    g_array_append_val(summary->listed, listed);
    if (summary->listed->len > CONTEXTS_LISTED + CONTEXTS_LISTED / 4)
        keep_heaviest(summary);
}

void summary_finish(struct summary *summary, const struct flow_tracker *tracker)
{
    const struct time_stats *all = &summary->totals.round_trips;
    uint64_t median = histogram_quantile(flow_tracker_round_trips(tracker), 0.5);
    uint64_t p99 = histogram_quantile(flow_tracker_round_trips(tracker), 0.99);

    summary->median_round_trip = CLAMP(median, all->least, all->most);
    summary->p99_round_trip = CLAMP(p99, all->least, all->most);
    summary->stalls = *flow_tracker_stalls(tracker);
    keep_heaviest(summary);
    for (guint i = 0; i < summary->listed->len; i++) {
        struct listed_context *listed = AT(summary->listed, struct listed_context, i);

        find_gaps(&listed->context, listed->gaps);
        if (i < CONTEXTS_WITH_PATHS && listed->context.ports)
            listed->port_states = classify_ports(listed->context.ports);
    }
}
