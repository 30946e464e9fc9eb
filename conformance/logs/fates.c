#include "logs/fates.h"

#include "base/text.h"

/* One transmission. */
struct fate {
    uint64_t context;
    uint64_t psn;
    unsigned attempt;
    bool was_seen;
    uint64_t frame; /* its place in the order, also if it was not */
    uint64_t time;
    uint64_t round_trip;
    struct probe probe;
};

struct gathering {
    struct ledger *ledger;
    GArray *fates;
    bool is_full;
};

static void on_sighting(void *owner, const struct sighting *sighting)
{
    struct gathering *gathering = owner;

    gathering->is_full |= gathering->fates->len >= MAX_PROBES / 2;
    if (!gathering->is_full)
        ledger_record(gathering->ledger, sighting);
}

/* Every attempt up to the last was sent, whether or not it got as far as the capture point. The
 * last is left out if nothing shows how it ended. */
static void on_settled(void *owner, const struct context *context, const struct entry *entry)
{
    GArray *fates = ((struct gathering *)owner)->fates;
    bool has_replies = context->figures.counts[COUNT_REPLIES] > 0;
    bool is_known = entry->verdict_frame > 0 || entry->psn < context->floor || !has_replies;
    bool was_given_up = entry->verdict_frame == 0 && has_replies && entry->last_attempt > 0;
    uint64_t frame = entry->verdict_frame;

    for (unsigned attempt = entry->last_attempt + 1U; attempt-- > 0;) {
        const struct transmission *seen = entry_find(entry, attempt);
        struct fate fate = {context->number, entry->psn, attempt, .round_trip = NEVER};

        if (seen && seen->frame > 0) {
            frame = seen->frame;
            fate.was_seen = true;
            fate.time = seen->time;
            fate.round_trip = seen->round_trip;
        }
        fate.frame = frame;
        fate.probe.arrived = attempt >= entry_losses(entry) && !was_given_up;
        fate.probe.duplicated = fate.probe.arrived && seen && seen->copy_delay != NEVER;
        fate.probe.copy_delay = fate.probe.duplicated ? seen->copy_delay : 0;
        if ((is_known || !fate.probe.arrived) && fates->len < MAX_PROBES)
            g_array_append_val(fates, fate);
    }
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_psn(const void *first, const void *second)
{
    const struct fate *a = first;
    const struct fate *b = second;

    if (a->context != b->context)
        return compare(a->context, b->context);
    return a->psn != b->psn ? compare(a->psn, b->psn) : compare(a->attempt, b->attempt);
}

static int by_frame(const void *first, const void *second)
{
    return compare(((const struct fate *)first)->frame, ((const struct fate *)second)->frame);
}

/* First transmissions leave in the order of their PSNs. So one that was overtaken, or lost, before
 * the capture point belongs ahead of the earliest of the later ones, and was at least that late. */
static void restore_order(GArray *fates)
{
    const struct fate *earliest = NULL;

    g_array_sort(fates, by_psn);
    for (guint i = fates->len; i-- > 0;) {
        struct fate *fate = AT(fates, struct fate, i);

        if (fate->attempt > 0)
            continue;
        if (earliest && earliest->context == fate->context && earliest->frame < fate->frame) {
            fate->frame = earliest->frame;
            if (fate->was_seen && fate->probe.arrived)
                fate->probe.delay = time_since(earliest->time, fate->time);
        } else if (fate->was_seen) {
            earliest = fate;
        }
    }
    g_array_sort(fates, by_frame); /* which is stable */
}

/* A packet that no reply names takes the round trip of the one before. */
static void write_probes(GArray *fates, GArray *probes)
{
    uint64_t round_trip = NEVER;

    for (guint i = 0; i < fates->len && round_trip == NEVER; i++)
        round_trip = AT(fates, struct fate, i)->round_trip;
    for (guint i = 0; i < fates->len; i++) {
        struct fate *fate = AT(fates, struct fate, i);

        round_trip = fate->round_trip == NEVER ? round_trip : fate->round_trip;
        if (fate->probe.arrived && round_trip != NEVER)
            fate->probe.delay += round_trip / 2;
        g_array_append_val(probes, fate->probe);
    }
}

bool fates_read(struct scan_options options, GArray *probes, GPtrArray *warnings, GError **error)
{
    g_autoptr(GArray) fates = g_array_new(false, false, sizeof(struct fate));
    struct gathering gathering = {.fates = fates};

    gathering.ledger = ledger_new((struct ledger_hooks){on_settled, NULL, &gathering});
    options.ledger = gathering.ledger;
    options.take = on_sighting;
    options.owner = &gathering;
    struct scan *scan = scan_run(&options, error);

    ledger_free(gathering.ledger);
    if (!scan)
        return false;
    if (gathering.is_full)
        input_warn(scan->input, "the trace ends after %u packets; --from chooses a later part",
                   fates->len);
    input_copy_warnings(scan->input, warnings);
    bool has_fates =
        scan_has_packets(scan, error) &&
        (fates->len > 0 || fail(error, "the capture shows the fate of no data packet"));

    scan_free(scan);
    restore_order(fates);
    write_probes(fates, probes);
    return has_fates;
}
