/* What cost a RoCE connection time. */
#include "report/audit/common/time_causes.h"
#include "state.h"

enum {
    MOST_HOPS = 32, /* hop limits that differ by more were different from the start */
};

#define EVEN 0.8 /* the share of one time that another must reach to count as the same */

static void find_recoveries(struct transfer *transfer, const struct roce_metrics *metrics)
{
    static const struct {
        enum cause_kind kind;
        const char *reason;
    } kinds[ROCE_RECOVERY_KINDS] = {
        [ROCE_GO_BACK_N] = {CAUSE_GO_BACK_N, "a packet was lost or overtaken"},
        [ROCE_TIMEOUT] = {CAUSE_TIMEOUT, "it had waited in vain for an answer"},
        [ROCE_NOT_READY] = {CAUSE_RNR, "the responder had no buffer"},
    };

    for (size_t i = 0; i < ROCE_RECOVERY_KINDS; i++) {
        const struct roce_recoveries *all = &metrics->recoveries[i];

        if (all->count == 0)
            continue;
        const char *reason = metrics->counts.responses > 0
                                 ? kinds[i].reason
                                 : "it got no answer, or a NAK that the capture lacks";
        char *text =
            g_strdup_printf("The requester went back %s because %s, and sent %s again.",
                            COUNT(all->count, "time"), reason, COUNT(all->repeats, "packet"));

        transfer_report(
            transfer,
            (struct cause){kinds[i].kind, all->cost, all->start, all->end, text,
                           .evidence = {{"times", all->count}, {"retransmissions", all->repeats}}});
    }
}

/* The cost is the time beyond what the rate before the first CNP would have needed. */
static void find_cnps(struct transfer *transfer, const struct roce_metrics *metrics)
{
    uint64_t start = metrics->first_cnp_time;
    uint64_t duration = time_since(start, metrics->last_time);
    double before = goodput_of(metrics->bytes_before_cnp, metrics->first_time, start);
    double after = goodput_of(metrics->counts.accepted_bytes - metrics->bytes_before_cnp, start,
                              metrics->last_time);
    uint64_t cost = after < before ? (uint64_t)((double)duration * (1 - after / before)) : 0;

    if (metrics->counts.cnps == 0)
        return;
    char *text = g_strdup_printf(
        "The requester got %s. Its goodput was %s before the first, and %s after it.",
        COUNT(metrics->counts.cnps, "CNP"), units_show_brief_rate(before).text,
        units_show_brief_rate(after).text);

    transfer_report(transfer, (struct cause){CAUSE_CNP, cost, start, metrics->last_time, text,
                                             .evidence = {{"cnps", metrics->counts.cnps}}});
}

/* A requester with a backlog sends its messages in bursts, unless its window holds only one. */
static bool keeps_time(const struct roce_connection *connection)
{
    double mean = (double)time_stats_mean(&connection->pauses);

    return (double)connection->pauses.least > EVEN * mean &&
           mean < EVEN * (double)connection->metrics.round_trips.least;
}

static struct transfer transfer_of(struct diagnosis *diagnosis,
                                   const struct roce_connection *connection)
{
    const struct roce_metrics *metrics = &connection->metrics;
    const struct roce_counts *counts = &metrics->counts;
    uint64_t psns = connection->highest + 1 - connection->first;

    return (struct transfer){
        .diagnosis = diagnosis,
        .noun = "connection",
        .number = metrics->number,
        .flow = roce_flow_id(metrics),
        .start = metrics->first_time,
        .duration = time_since(metrics->first_time, metrics->last_time),
        .timeline = connection->timeline,
        .flight = &connection->flight,
        .round_trips = metrics->round_trips,
        .psns = psns,
        .transmissions = psns + counts->retransmissions,
        .lost = metrics->recoveries[ROCE_GO_BACK_N].count + metrics->recoveries[ROCE_TIMEOUT].count,
        .granted_window = NEVER,
        .is_troubled = counts->retransmissions > 0,
        .keeps_time = keeps_time(connection),
        .is_throttled = counts->cnps > 0,
        .least = metrics->round_trips.least,
    };
}

/* Requests leave their requester in order, and both devices usually start with one hop limit. */
static bool is_far_from_requester(const struct roce_connection *connection)
{
    int further = connection->hop_limits[1] - connection->hop_limits[0];

    return connection->metrics.round_trips.least < MICROSECOND ||
           connection->metrics.counts.reordered >= LEAST_EVENTS ||
           (further > 0 && further < MOST_HOPS);
}

static void find_limits(struct roce_auditor *auditor, const struct roce_connection *connection,
                        struct transfer *transfer)
{
    const struct srdlab_address *place = auditor->checker.complete_at;
    bool is_at_requester = place && address_equal(place, &connection->metrics.requester);
    bool is_at_responder = place && address_equal(place, &connection->metrics.responder);

    if (!connection->timeline) {
        auditor->without_timeline++;
    } else if (transfer->round_trips.samples == 0 || is_at_responder ||
               (!is_at_requester && is_far_from_requester(connection))) {
        auditor->far_from_requester++;
    } else {
        auditor->assumed_at_requester +=
            !is_at_requester && connection->hop_limits[0] <= connection->hop_limits[1];
        estimate_base(transfer, (double)time_stats_mean(&connection->lags));
        find_limits_over_time(transfer);
        find_unexplained_time(transfer);
    }
}

void roce_find_causes(struct roce_auditor *auditor, const struct roce_connection *connection)
{
    const struct roce_metrics *metrics = &connection->metrics;
    struct diagnosis *diagnosis = auditor->results->diagnosis;
    struct transfer transfer = transfer_of(diagnosis, connection);

    diagnosis_add_transfer(diagnosis, metrics->counts.accepted_bytes, metrics->first_time,
                           metrics->last_time);
    find_recoveries(&transfer, metrics);
    find_cnps(&transfer, metrics);
    auditor->without_responses +=
        metrics->counts.responses == 0 && metrics->recoveries[ROCE_TIMEOUT].count > 0;
    if (metrics->counts.requests >= PACKETS_FOR_A_TIMELINE)
        find_limits(auditor, connection, &transfer);
}

void roce_explain_blind_spots(const struct roce_auditor *auditor)
{
    struct diagnosis *diagnosis = auditor->results->diagnosis;

    if (auditor->without_responses > 0)
        diagnosis_add_limit(diagnosis,
                            "For %s, the capture has no response. It cannot tell a timeout from a "
                            "NAK.",
                            COUNT(auditor->without_responses, "RoCE connection"));
    if (auditor->far_from_requester > 0)
        diagnosis_add_limit(diagnosis,
                            "For %s, the capture lacks responses or was not taken at the "
                            "requester. It cannot show queueing, a fall in rate, or what held the "
                            "requester back.",
                            COUNT(auditor->far_from_requester, "RoCE connection"));
    if (auditor->assumed_at_requester > 0)
        diagnosis_add_limit(diagnosis,
                            "For %s, nothing shows where the capture was taken, and the requester "
                            "is assumed. At the responder, a full window looks like an idle "
                            "application.",
                            COUNT(auditor->assumed_at_requester, "RoCE connection"));
    if (auditor->without_timeline > 0)
        diagnosis_add_limit(diagnosis,
                            "There are too many RoCE connections to follow all over time, so that "
                            "was not done for %" PRIu64 ". Select some with --context.",
                            auditor->without_timeline);
}
