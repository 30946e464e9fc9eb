#include "outcomes.h"

#include "common/compare.h"
#include "common/text.h"

/* One transmission. */
struct outcome {
    uint64_t context;
    uint64_t psn;
    unsigned attempt;
    bool was_seen;
    uint64_t frame; /* its place in the order, even if it was not seen */
    uint64_t time;
    uint64_t round_trip;
    struct probe probe;
};

static void on_observation(void *owner, const struct observation *observation)
{
    struct outcomes *outcomes = owner;

    outcomes->is_full |= outcomes->list->len >= MAX_PROBES / 2;
    if (!outcomes->is_full)
        flow_tracker_record(outcomes->tracker, observation);
}

/* Every attempt up to the last was sent, whether or not it got as far as the capture point. The
 * last is left out if nothing shows how it ended. */
static void on_psn_final(void *owner, const struct context *context,
                         const struct psn_record *record)
{
    GArray *outcomes = ((struct outcomes *)owner)->list;
    bool has_replies = context->metrics.counts[COUNT_REPLIES] > 0;
    bool is_known = record->verdict_frame > 0 || record->psn < context->floor || !has_replies;
    bool was_given_up = record->verdict_frame == 0 && has_replies && record->last_attempt > 0;
    uint64_t frame = record->verdict_frame;

    for (unsigned attempt = record->last_attempt + 1U; attempt-- > 0;) {
        const struct transmission *seen = psn_record_find_attempt(record, attempt);
        struct outcome outcome = {context->number, record->psn, attempt, .round_trip = NEVER};

        if (seen && seen->frame > 0) {
            frame = seen->frame;
            outcome.was_seen = true;
            outcome.time = seen->time;
            outcome.round_trip = seen->round_trip;
        }
        outcome.frame = frame;
        /* One that expired is answered, and still has to be sent again. */
        outcome.probe.arrived =
            (attempt >= psn_record_losses(record) && !was_given_up) || (seen && seen->is_answered);
        outcome.probe.duplicated = outcome.probe.arrived && seen && seen->copy_delay != NEVER;
        outcome.probe.copy_delay = outcome.probe.duplicated ? seen->copy_delay : 0;
        if ((is_known || !outcome.probe.arrived) && outcomes->len < MAX_PROBES)
            g_array_append_val(outcomes, outcome);
    }
}

static int by_psn(const void *first, const void *second)
{
    const struct outcome *a = first;
    const struct outcome *b = second;

    if (a->context != b->context)
        return compare_numbers(a->context, b->context);
    return a->psn != b->psn ? compare_numbers(a->psn, b->psn)
                            : compare_numbers(a->attempt, b->attempt);
}

static int by_frame(const void *first, const void *second)
{
    return compare_numbers(((const struct outcome *)first)->frame,
                           ((const struct outcome *)second)->frame);
}

/* First transmissions leave in the order of their PSNs. So one that was overtaken, or lost, before
 * the capture point belongs ahead of the earliest of the later ones, and was at least that late. */
static void restore_order(GArray *outcomes)
{
    const struct outcome *earliest = NULL;

    g_array_sort(outcomes, by_psn);
    for (guint i = outcomes->len; i-- > 0;) {
        struct outcome *outcome = AT(outcomes, struct outcome, i);

        if (outcome->attempt > 0)
            continue;
        if (earliest && earliest->context == outcome->context && earliest->frame < outcome->frame) {
            outcome->frame = earliest->frame;
            if (outcome->was_seen && outcome->probe.arrived)
                outcome->probe.delay = time_since(earliest->time, outcome->time);
        } else if (outcome->was_seen) {
            earliest = outcome;
        }
    }
    g_array_sort(outcomes, by_frame); /* which is stable */
}

/* A packet that no reply names takes the round trip of the one before. */
static void write_probes(GArray *outcomes, GArray *probes)
{
    uint64_t round_trip = NEVER;

    for (guint i = 0; i < outcomes->len && round_trip == NEVER; i++)
        round_trip = AT(outcomes, struct outcome, i)->round_trip;
    for (guint i = 0; i < outcomes->len; i++) {
        struct outcome *outcome = AT(outcomes, struct outcome, i);

        round_trip = outcome->round_trip == NEVER ? round_trip : outcome->round_trip;
        if (outcome->probe.arrived && round_trip != NEVER)
            outcome->probe.delay += round_trip / 2;
        g_array_append_val(probes, outcome->probe);
    }
}

struct outcomes *outcomes_new(struct pass *pass)
{
    struct outcomes *outcomes = g_new0(struct outcomes, 1);

    outcomes->list = g_array_new(false, false, sizeof(struct outcome));
    outcomes->tracker = flow_tracker_new((struct flow_tracker_hooks){on_psn_final, NULL, outcomes});
    outcomes->scan =
        scan_new(pass, (struct scan_options){outcomes->tracker, on_observation, outcomes});
    return outcomes;
}

void outcomes_free(struct outcomes *outcomes)
{
    scan_free(outcomes->scan);
    flow_tracker_free(outcomes->tracker);
    g_array_unref(outcomes->list);
    g_free(outcomes);
}

bool outcomes_finish(struct outcomes *outcomes, GArray *probes, GError **error)
{
    if (outcomes->is_full)
        input_warn(outcomes->scan->pass->input,
                   "the trace ends after %u packets; --from chooses a later part",
                   outcomes->list->len);
    restore_order(outcomes->list);
    write_probes(outcomes->list, probes);
    return scan_has_packets(outcomes->scan, error);
}
