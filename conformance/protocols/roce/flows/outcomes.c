#include "outcomes.h"

#include "common/compare.h"
#include "common/text.h"

static void on_transmission(void *owner, const struct roce_connection *connection,
                            const struct roce_transmission *transmission)
{
    GArray *transmissions = owner;

    if (connection->metrics.counts.responses > 0 && transmissions->len < MAX_PROBES)
        g_array_append_vals(transmissions, transmission, 1);
}

struct roce_outcomes *roce_outcomes_new(struct pass *pass)
{
    struct roce_outcomes *outcomes = g_new(struct roce_outcomes, 1);

    outcomes->transmissions = g_array_new(false, false, sizeof(struct roce_transmission));
    outcomes->scan = roce_scan_new(pass, (struct roce_hooks){.on_transmission = on_transmission,
                                                             .owner = outcomes->transmissions});
    return outcomes;
}

void roce_outcomes_free(struct roce_outcomes *outcomes)
{
    roce_scan_free(outcomes->scan);
    g_array_unref(outcomes->transmissions);
    g_free(outcomes);
}

static int by_time(const void *first, const void *second)
{
    const struct roce_transmission *a = first;
    const struct roce_transmission *b = second;

    return compare_numbers(a->time, b->time);
}

/* A responder discards what follows a loss without a word, so those packets count as arrived. One
 * that no response names takes the round trip of the one before. */
bool roce_outcomes_finish(struct roce_outcomes *outcomes, GArray *probes, GError **error)
{
    GArray *all = outcomes->transmissions;
    uint64_t round_trip = NEVER;

    if (all->len == MAX_PROBES)
        input_warn(outcomes->scan->pass->input,
                   "the trace ends after %u packets; --from chooses a later part", all->len);
    g_array_sort(all, by_time);
    for (guint i = 0; i < all->len && round_trip == NEVER; i++)
        round_trip = AT(all, struct roce_transmission, i)->round_trip;
    for (guint i = 0; i < all->len && round_trip != NEVER; i++) {
        const struct roce_transmission *one = AT(all, struct roce_transmission, i);
        struct probe probe = {0};

        round_trip = one->round_trip == NEVER ? round_trip : one->round_trip;
        if (!one->is_lost)
            probe_arrive(&probe, round_trip / 2);
        g_array_append_val(probes, probe);
    }
    return roce_scan_has_packets(outcomes->scan, error);
}
