#include "summary.h"

#include "common/text.h"
#include "protocols/srd/codec/describe.h"

#include <inttypes.h>

enum {
    CONTEXTS_LISTED = 1000,
    CONTEXTS_WITH_PATHS = 10,
    SLOW_PORT_FACTOR = 3,
    SLOW_PORT_SAMPLES = 2,
};
#define FALSE_ALARMS 0.05

struct listed {
    uint64_t weight;
    struct context context; /* of which only the ports are its own to follow */
};

/* What a port is held against. */
struct usual {
    unsigned ports;
    double loss;
    uint64_t round_trip; /* the mean of the middling port */
};

struct summary {
    struct metrics totals;
    uint64_t contexts;
    GArray *listed;
    uint64_t least_weight; /* that can still get on the list */
};

static void clear_listed(void *listed)
{
    g_clear_pointer(&((struct listed *)listed)->context.ports, g_array_unref);
}

struct summary *summary_new(void)
{
    struct summary *summary = g_new0(struct summary, 1);

    summary->listed = g_array_new(false, false, sizeof(struct listed));
    g_array_set_clear_func(summary->listed, clear_listed);
    return summary;
}

void summary_free(struct summary *summary)
{
    g_array_unref(summary->listed);
    g_free(summary);
}

static json_t *write_time_stats(const struct time_stats *time_stats)
{
    if (time_stats->samples == 0)
        return json_null();
    return json_pack("{so so so so}", "samples", json_count(time_stats->samples), "least",
                     json_count(time_stats->least), "mean", json_count(time_stats_mean(time_stats)),
                     "most", json_count(time_stats->most));
}

static void write_figures(const struct metrics *metrics, json_t *object)
{
    json_t *rejections = json_object();

    json_object_set_new(object, "packets", json_count(metrics->packets));
    for (enum count count = 0; count < COUNT_END; count++)
        json_object_set_new(object, count_names[count], json_count(metrics->counts[count]));
    for (uint64_t verdict = 0; verdict <= STATUS_END; verdict++) {
        if (metrics->rejections[verdict] > 0)
            json_object_set_new(rejections,
                                verdict == STATUS_END ? "unknown" : wire_verdict_name(verdict).text,
                                json_count(metrics->rejections[verdict]));
    }
    json_object_set_new(object, "rejections", rejections);
    json_object_set_new(object, "rtt_ns", write_time_stats(&metrics->round_trips));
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

    return (a > b) - (a < b);
}

static const char *state_of(const struct port_metrics *port, const struct usual *usual)
{
    if (is_failing(port, usual))
        return "failing";
    return usual->round_trip > 0 && port->round_trips.samples >= SLOW_PORT_SAMPLES &&
                   port->round_trips.least > SLOW_PORT_FACTOR * usual->round_trip
               ? "slow"
               : NULL;
}

static json_t *write_paths(GArray *ports)
{
    json_t *paths = json_array();

    if (!ports)
        return paths;
    g_autoptr(GArray) by_speed = g_array_copy(ports);

    g_array_sort(by_speed, by_mean);
    const struct port_metrics *middle = AT(by_speed, struct port_metrics, ports->len / 2);
    struct usual usual = {ports->len, usual_loss(ports), time_stats_mean(&middle->round_trips)};

    for (guint i = 0; i < ports->len; i++) {
        const struct port_metrics *port = AT(ports, struct port_metrics, i);

        json_array_append_new(paths,
                              json_pack("{si so so so ss*}", "port", port->port, "packets",
                                        json_count(port->packets), "lost", json_count(port->lost),
                                        "rtt_ns", write_time_stats(&port->round_trips), "state",
                                        state_of(port, &usual)));
    }
    return paths;
}

static json_t *write_gaps(const struct context *context)
{
    const uint64_t *counts = context->metrics.counts;
    json_t *gaps = json_array();

    if (!context->grant.type && context->token != 0)
        json_array_append_new(gaps, json_string("no_grant"));
    if (counts[COUNT_DATA] > 0 && counts[COUNT_REPLIES] + counts[COUNT_RESETS] == 0)
        json_array_append_new(gaps, json_string("no_replies"));
    if (counts[COUNT_DATA] == 0 && counts[COUNT_REPLIES] > 0)
        json_array_append_new(gaps, json_string("no_data"));
    else if (counts[COUNT_MISSED] > 0)
        json_array_append_new(gaps, json_string("missed_frames"));
    return gaps;
}

static json_t *write_context(const struct context *context, bool with_paths)
{
    json_t *json = json_pack(
        "{so ss ss so* so so so so}", "number", json_count(context->number), "sender",
        address_show(&context->sender).text, "receiver", address_show(&context->receiver).text,
        "token", context->token ? json_sprintf("0x%016" PRIx64, context->token) : NULL,
        "first_frame", json_count(context->first_frame), "last_frame",
        json_count(context->last_frame), "start_ns", json_count(context->first_time), "end_ns",
        json_count(context->last_time));

    write_figures(&context->metrics, json);
    json_object_set_new(json, "gaps", write_gaps(context));
    json_object_set_new(json, "ports", json_count(context->ports ? context->ports->len : 0));
    if (with_paths)
        json_object_set_new(json, "paths", write_paths(context->ports));
    return json;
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
    const struct listed *a = first;
    const struct listed *b = second;

    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return (a->context.number > b->context.number) - (a->context.number < b->context.number);
}

static void keep_heaviest(struct summary *summary)
{
    g_array_sort(summary->listed, by_weight);
    if (summary->listed->len <= CONTEXTS_LISTED)
        return;
    g_array_set_size(summary->listed, CONTEXTS_LISTED);
    summary->least_weight = AT(summary->listed, struct listed, CONTEXTS_LISTED - 1)->weight + 1;
}

void summary_add(struct summary *summary, const struct context *context)
{
    struct listed listed = {weight_of(context), *context};

    metrics_add(&summary->totals, &context->metrics);
    summary->contexts++;
    if (listed.weight < summary->least_weight)
        return;
    if (context->ports)
        g_array_ref(context->ports);
    g_array_append_val(summary->listed, listed);
    if (summary->listed->len > CONTEXTS_LISTED + CONTEXTS_LISTED / 4)
        keep_heaviest(summary);
}

static json_t *write_stalls(const struct stalls *stalls)
{
    static const char *const causes[] = {"slow_reply", "opening", "loss", "rnr"};
    json_t *list = json_array();

    for (const struct stall *stall = stalls->worst; stall < stalls->worst + stalls->count; stall++)
        json_array_append_new(
            list, json_pack("{so so so so so ss so sb}", "context", json_count(stall->context),
                            "start_ns", json_count(stall->start.time), "length_ns",
                            json_count(stall_length(stall)), "first_frame",
                            json_count(stall->start.frame), "last_frame",
                            json_count(stall->end.frame), "cause", causes[stall->cause], "signs",
                            json_count(stall->symptoms), "recovered", stall->recovered));
    return list;
}

static json_t *write_quantile(const struct flow_tracker *tracker, const struct time_stats *all,
                              double share)
{
    uint64_t time = histogram_quantile(flow_tracker_round_trips(tracker), share);

    return json_count(CLAMP(time, all->least, all->most));
}

void summary_write(struct summary *summary, const struct flow_tracker *tracker, json_t *audit)
{
    const struct time_stats *all = &summary->totals.round_trips;
    json_t *totals = json_pack("{so}", "contexts", json_count(summary->contexts));
    json_t *contexts = json_array();

    write_figures(&summary->totals, totals);
    if (all->samples > 0)
        json_object_update_new(json_object_get(totals, "rtt_ns"),
                               json_pack("{so so}", "median", write_quantile(tracker, all, 0.5),
                                         "p99", write_quantile(tracker, all, 0.99)));
    keep_heaviest(summary);
    for (guint i = 0; i < summary->listed->len; i++)
        json_array_append_new(contexts,
                              write_context(&AT(summary->listed, struct listed, i)->context,
                                            i < CONTEXTS_WITH_PATHS));
    json_object_set_new(audit, "totals", totals);
    json_object_set_new(audit, "stalls", write_stalls(flow_tracker_stalls(tracker)));
    json_object_set_new(audit, "contexts", contexts);
}
