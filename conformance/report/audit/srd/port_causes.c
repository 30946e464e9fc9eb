/* Finds the source ports that lose or delay more than the rest. A sender soon avoids such ports, so
 * each has few packets, and they can only be judged together. */
#include "causes.h"

#include <math.h>

enum {
    LEAST_LOSSES = 3,
    LEAST_TRIES = 4, /* of each port, on average */
    FITTING_ROUNDS = 25,
    LEAST_SLOW_SAMPLES = 4, /* on the slow ports together */
    FEW_SLOW_SAMPLES = 16,
    BURST_SPACINGS = RECENT_ROUND_TRIPS * 3 / 2, /* with room for other traffic in the queue */
};

/* Two classes of ports must explain the losses e^6, or 400, times as well as one. */
#define LEAST_LOG_LIKELIHOOD_RATIO 6.0
#define LEAST_RATE_RATIO 4.0
/* Ports are dead if no more than this share still delivered between the first loss and their own.
 */
#define MOST_SURVIVORS 0.15
#define MOST_FAILING 0.75 /* of the ports; beyond that, the loss is everywhere */
/* A slow port always lags by this share of the round trip, and so many times the usual lag. */
#define LEAST_LAG_OF_ROUND_TRIP 0.15
#define LEAST_LAG_OF_USUAL 2.5
#define LONE_LAG_MARGIN 1.2
#define BURST_ROUND_TRIPS 1.5
#define NEVER_QUITE 1e-6

/* A binomial mixture: a share of the ports is bad, and loses at a higher rate than the good. */
struct mixture {
    double share;
    double bad;
    double good;
};

static double log_likelihood(const struct port_metrics *port, double rate)
{
    rate = CLAMP(rate, NEVER_QUITE, 1 - NEVER_QUITE);
    return (double)port->lost * log(rate) + (double)(port->packets - port->lost) * log1p(-rate);
}

/* Returns the log-likelihood of the port's losses, and stores the chance that it is a bad one. */
static double weigh(const struct port_metrics *port, const struct mixture *mixture, double *chance)
{
    double share = CLAMP(mixture->share, NEVER_QUITE, 1 - NEVER_QUITE);
    double as_bad = log(share) + log_likelihood(port, mixture->bad);
    double as_good = log1p(-share) + log_likelihood(port, mixture->good);
    double both = MAX(as_bad, as_good) + log1p(exp(-fabs(as_bad - as_good)));

    *chance = exp(as_bad - both);
    return both;
}

/* One round of expectation-maximisation. Returns the log-likelihood before it. */
static double refine(const GArray *ports, struct mixture *mixture)
{
    double lost[2] = {0};
    double sent[2] = {NEVER_QUITE, NEVER_QUITE};
    double bad_ports = 0;
    double sum = 0;

    for (guint i = 0; i < ports->len; i++) {
        const struct port_metrics *port = AT(ports, struct port_metrics, i);
        double chance;

        sum += weigh(port, mixture, &chance);
        bad_ports += chance;
        for (int is_bad = 0; is_bad <= 1; is_bad++) {
            lost[is_bad] += (is_bad ? chance : 1 - chance) * (double)port->lost;
            sent[is_bad] += (is_bad ? chance : 1 - chance) * (double)port->packets;
        }
    }
    *mixture = (struct mixture){bad_ports / ports->len, lost[1] / sent[1], lost[0] / sent[0]};
    return sum;
}

static bool fit_two_classes(const GArray *ports, struct mixture *mixture)
{
    struct port_metrics all = {0};
    double fit = 0;

    for (guint i = 0; i < ports->len; i++) {
        all.packets += AT(ports, struct port_metrics, i)->packets;
        all.lost += AT(ports, struct port_metrics, i)->lost;
    }
    if (all.lost < LEAST_LOSSES)
        return false;
    double rate = (double)all.lost / (double)all.packets;

    *mixture = (struct mixture){0.25, sqrt(rate), rate / LEAST_RATE_RATIO};
    for (int i = 0; i < FITTING_ROUNDS; i++)
        fit = refine(ports, mixture);
    return fit - log_likelihood(&all, rate) > LEAST_LOG_LIKELIHOOD_RATIO &&
           mixture->bad > LEAST_RATE_RATIO * mixture->good;
}

static void add_port(struct port_metrics *sum, const struct port_metrics *port)
{
    sum->packets += port->packets;
    sum->lost += port->lost;
    sum->waits += port->waits;
    sum->first_loss = MIN(sum->first_loss, port->first_loss);
    sum->last_loss = MAX(sum->last_loss, port->last_loss);
    time_stats_merge(&sum->lags, port->lags);
}

/* Whether the ports that lost packets all stopped at one moment, and for longer than a burst. */
static bool have_died(const struct analysis *analysis)
{
    const GArray *ports = analysis->ports;
    struct port_metrics all = {.first_loss = NEVER};
    unsigned losers = 0;
    unsigned survivors = 0;
    unsigned revived = 0;

    for (guint i = 0; i < ports->len; i++) {
        if (AT(ports, struct port_metrics, i)->lost > 0)
            add_port(&all, AT(ports, struct port_metrics, i));
    }
    for (guint i = 0; i < ports->len; i++) {
        const struct port_metrics *port = AT(ports, struct port_metrics, i);

        losers += port->lost > 0;
        survivors += port->lost > 0 && port->last_success_before_a_loss > all.first_loss;
        revived += port->lost == 1 && port->last_success > port->last_loss;
    }
    /* Where each port is used about once, none could have survived. */
    bool were_tried =
        2 * all.lost >= 3 * (uint64_t)losers ||
        analysis->context->metrics.counts[COUNT_DATA] >= (uint64_t)LEAST_TRIES * ports->len;

    return were_tried && all.lost >= LEAST_LOSSES && survivors <= MOST_SURVIVORS * losers &&
           2 * revived <= losers &&
           (2 * analysis->transfer.overflows < all.lost || all.lost > losers);
}

bool find_failing_ports(struct analysis *analysis)
{
    const GArray *ports = analysis->ports;
    struct port_metrics good = {0};
    struct port_metrics bad = {.first_loss = NEVER};
    struct mixture mixture;
    bool is_dead = have_died(analysis);
    double chance = 1;

    if (!is_dead && !fit_two_classes(ports, &mixture))
        return false;
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int));

    for (guint i = 0; i < ports->len; i++) {
        const struct port_metrics *port = AT(ports, struct port_metrics, i);

        if (!is_dead)
            weigh(port, &mixture, &chance);
        add_port(chance > 0.5 && port->lost > 0 ? &bad : &good, port);
        if (chance > 0.5 && port->lost > 0)
            g_array_append_val(numbers, port->port);
    }
    if (numbers->len == 0 || numbers->len > MOST_FAILING * ports->len)
        return false;
    is_dead |= (double)bad.lost > (1 - MOST_SURVIVORS) * (double)bad.packets;
    analysis_report_loss(
        analysis,
        (struct cause){is_dead ? CAUSE_DEAD_PORTS : CAUSE_LOSSY_PORTS,
                       (uint64_t)(bad.waits / analysis->flight),
                       bad.first_loss,
                       bad.last_loss,
                       g_strdup_printf("%u of %u source ports %s. They lost %" PRIu64 " of %" PRIu64
                                       " packets, and the others %" PRIu64 " of %" PRIu64 ".",
                                       numbers->len, ports->len,
                                       is_dead ? "stopped delivering" : "are lossy", bad.lost,
                                       bad.packets, good.lost, good.packets),
                       {{"lost", bad.lost},
                        {"packets", bad.packets},
                        {"lost_elsewhere", good.lost},
                        {"packets_elsewhere", good.packets}},
                       .ports = g_array_ref(numbers)});
    return true;
}

/* Only a port's first and last loss have a time. One that also lost packets outside the outage is
 * taken to have had an even share of those inside. */
void discount_outage(struct analysis *analysis, uint64_t start, uint64_t end, uint64_t lost)
{
    uint64_t share = (lost + analysis->ports->len / 2) / analysis->ports->len;

    analysis->lost -= MIN(lost, analysis->lost);
    for (guint i = 0; i < analysis->ports->len; i++) {
        struct port_metrics *port = AT(analysis->ports, struct port_metrics, i);

        if (port->lost == 0 || port->last_loss < start || port->first_loss > end)
            continue;
        bool is_inside = port->first_loss >= start && port->last_loss <= end;
        uint64_t inside = is_inside ? port->lost : MIN(share, port->lost - 1);

        port->waits *= 1 - (double)inside / (double)port->lost;
        port->lost -= inside;
        port->packets -= inside;
    }
}

/* The lower quartile of the ports' mean lags, so that most of them may be slow. */
double usual_lag(const GArray *ports)
{
    g_autoptr(GArray) means = g_array_new(false, false, sizeof(double));

    for (guint i = 0; i < ports->len; i++) {
        const struct time_stats *lags = &AT(ports, struct port_metrics, i)->lags;
        double mean = (double)time_stats_mean(lags);

        if (lags->samples > 0)
            g_array_append_val(means, mean);
    }
    return means->len > 0 ? units_quantile(means, 0.25) : 0;
}

/* A sender may give a port up after a packet or two. Those have to lag further than any on the
 * ports that are not slow, or it may just have met a queue or a pause. */
static double least_lone_lag(const GArray *ports, double least)
{
    double lag = 2 * least;

    for (guint i = 0; i < ports->len; i++) {
        const struct time_stats *lags = &AT(ports, struct port_metrics, i)->lags;

        if ((double)lags->least <= least)
            lag = MAX(lag, LONE_LAG_MARGIN * (double)lags->most);
    }
    return lag;
}

/* In a burst, each packet waits behind those before it. So a few may lag without a slow port, but
 * not by much, and not so that they are sent again. */
static bool could_be_a_burst(const struct analysis *analysis, const struct port_metrics *slow,
                             double extra)
{
    return slow->lags.samples < FEW_SLOW_SAMPLES &&
           2 * analysis->context->metrics.counts[COUNT_SPURIOUS] < slow->lags.samples &&
           extra < MIN((double)analysis_time_for(analysis, BURST_SPACINGS),
                       BURST_ROUND_TRIPS *
                           (double)time_stats_mean(&analysis->context->metrics.round_trips));
}

static void report_slow_ports(struct analysis *analysis, GArray *numbers,
                              const struct port_metrics *slow, double extra)
{
    const struct metrics *metrics = &analysis->context->metrics;
    const GArray *ports = analysis->ports;
    uint64_t round_trip = metrics->round_trips.least;
    double waits = extra * (double)slow->lags.samples;
    /* A packet that is late is also sent again. */
    uint64_t repeats = MIN(slow->packets, metrics->counts[COUNT_SPURIOUS]);
    uint64_t cost = (uint64_t)(waits / analysis->flight) + analysis_time_for(analysis, repeats);

    analysis->has_slow_ports = true;
    analysis->transfer.slow_delay = (uint64_t)(waits / (double)metrics->round_trips.samples);
    transfer_report(
        &analysis->transfer,
        (struct cause){
            CAUSE_SLOW_PORTS, cost,
            .text = g_strdup_printf("%u of %u source ports are slow. Their %" PRIu64
                                    " packets took %s longer than others, whose round trip is %s.",
                                    numbers->len, ports->len, slow->packets, BRIEF(extra),
                                    BRIEF(round_trip)),
            .evidence = {{"packets", slow->packets},
                         {"extra_ns", (uint64_t)extra},
                         {"least_rtt_ns", round_trip}},
            .ports = g_array_ref(numbers)});
}

void find_slow_ports(struct analysis *analysis)
{
    const GArray *ports = analysis->ports;
    uint64_t round_trip = analysis->context->metrics.round_trips.least;
    double usual = usual_lag(ports);
    double least = MAX(LEAST_LAG_OF_ROUND_TRIP * (double)round_trip, LEAST_LAG_OF_USUAL * usual);
    double least_alone = least_lone_lag(ports, least);
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int));
    struct port_metrics slow = {0};

    for (guint i = 0; i < ports->len; i++) {
        const struct port_metrics *port = AT(ports, struct port_metrics, i);

        if (port->lags.samples > 0 &&
            (double)port->lags.least > (port->lags.samples > 2 ? least : least_alone)) {
            add_port(&slow, port);
            g_array_append_val(numbers, port->port);
        }
    }
    double extra = (double)time_stats_mean(&slow.lags) - usual;

    if (slow.lags.samples >= LEAST_SLOW_SAMPLES && !could_be_a_burst(analysis, &slow, extra))
        report_slow_ports(analysis, numbers, &slow, extra);
}
