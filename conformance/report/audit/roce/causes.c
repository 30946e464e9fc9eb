/* What cost a RoCE connection time. */
#include "state.h"

static void report(struct diagnosis *diagnosis, const struct roce_metrics *metrics,
                   struct cause cause)
{
    cause.noun = "connection";
    cause.context = metrics->number;
    cause.flow = flow_of(metrics);
    diagnosis_add(diagnosis, cause);
}

static void find_setbacks(struct diagnosis *diagnosis, const struct roce_metrics *metrics)
{
    static const struct {
        enum cause_kind kind;
        const char *reason;
    } kinds[ROCE_SETBACK_KINDS] = {
        [ROCE_GO_BACK_N] = {CAUSE_GO_BACK_N, "a packet was lost or overtaken"},
        [ROCE_TIMEOUT] = {CAUSE_TIMEOUT, "it had waited in vain for an answer"},
        [ROCE_NOT_READY] = {CAUSE_RNR, "the responder had no buffer"},
    };

    for (size_t i = 0; i < ROCE_SETBACK_KINDS; i++) {
        const struct roce_setbacks *all = &metrics->setbacks[i];

        if (all->count == 0)
            continue;
        char *text = g_strdup_printf("The requester went back %s because %s, and sent %s again.",
                                     COUNT(all->count, "time"), kinds[i].reason,
                                     COUNT(all->repeats, "packet"));

        report(
            diagnosis, metrics,
            (struct cause){kinds[i].kind, all->cost, all->start, all->end, text,
                           .evidence = {{"times", all->count}, {"retransmissions", all->repeats}}});
    }
}

/* The cost is the time beyond what the rate before the first CNP would have needed. */
static void find_cnps(struct diagnosis *diagnosis, const struct roce_metrics *metrics)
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

    report(diagnosis, metrics,
           (struct cause){CAUSE_CNP, cost, start, metrics->last_time, text,
                          .evidence = {{"cnps", metrics->counts.cnps}}});
}

void roce_find_causes(struct diagnosis *diagnosis, const struct roce_metrics *metrics)
{
    diagnosis_add_transfer(diagnosis, metrics->counts.accepted_bytes, metrics->first_time,
                           metrics->last_time);
    find_setbacks(diagnosis, metrics);
    find_cnps(diagnosis, metrics);
}
