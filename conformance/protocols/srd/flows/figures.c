#include "figures.h"

#include "common/text.h"

enum {
    MAX_PORTS = 1024,
    OCTAVE_BITS = 5,
};
G_STATIC_ASSERT(BUCKETS_IN_AN_OCTAVE == 1 << OCTAVE_BITS);

const char *const count_names[COUNT_END] = {
    "opens",    "data",       "replies",   "bytes",      "psns",   "retransmissions", "lost",
    "spurious", "duplicates", "reordered", "unanswered", "missed", "resets",
};

static void spread_join(struct spread *sum, struct spread part)
{
    if (part.samples == 0)
        return;
    sum->least = sum->samples > 0 ? MIN(sum->least, part.least) : part.least;
    sum->most = MAX(sum->most, part.most);
    sum->samples += part.samples;
    sum->sum += part.sum;
}

void spread_add(struct spread *spread, uint64_t time)
{
    spread_join(spread, (struct spread){1, (double)time, time, time});
}

uint64_t spread_mean(const struct spread *spread)
{
    return spread->samples > 0 ? (uint64_t)(spread->sum / (double)spread->samples) : 0;
}

void figures_add(struct figures *sum, const struct figures *part)
{
    sum->packets += part->packets;
    for (size_t i = 0; i < G_N_ELEMENTS(sum->counts); i++)
        sum->counts[i] += part->counts[i];
    for (size_t i = 0; i < G_N_ELEMENTS(sum->rejections); i++)
        sum->rejections[i] += part->rejections[i];
    spread_join(&sum->round_trips, part->round_trips);
}

/* NULL once there are too many. */
static struct port_figures *port_of(GArray *ports, int number)
{
    guint low = 0;

    for (guint high = ports->len; low < high;) {
        guint middle = (low + high) / 2;

        if (AT(ports, struct port_figures, middle)->port < number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ports->len && AT(ports, struct port_figures, low)->port == number)
        return AT(ports, struct port_figures, low);
    if (ports->len == MAX_PORTS)
        return NULL;
    g_array_insert_val(ports, low, ((struct port_figures){.port = number}));
    return AT(ports, struct port_figures, low);
}

static void settle_port(GArray **ports, const struct transmission *transmission, bool was_lost)
{
    if (!*ports)
        *ports = g_array_new(false, false, sizeof(struct port_figures));
    struct port_figures *port = port_of(*ports, transmission->port);

    if (!port)
        return;
    port->packets++;
    port->lost += was_lost;
    if (transmission->round_trip != NEVER)
        spread_add(&port->round_trips, transmission->round_trip);
}

void figures_settle(struct figures *figures, GArray **ports, const struct entry *entry)
{
    uint64_t *counts = figures->counts;
    unsigned losses = entry_losses(entry);

    counts[COUNT_PSNS]++;
    counts[COUNT_RETRANSMISSIONS] += entry->last_attempt;
    counts[COUNT_LOST] += losses;
    counts[COUNT_SPURIOUS] += entry->last_attempt - losses;
    counts[COUNT_UNANSWERED] += entry->verdict_frame == 0;
    if (entry->verdict != WIRE_ACCEPTED)
        figures->rejections[wire_verdict_is_known(entry->verdict) ? entry->verdict : STATUS_END]++;
    for (unsigned i = 0; i < entry->count; i++) {
        const struct transmission *transmission = entry_at(entry, i);

        if (transmission->frame > 0)
            settle_port(ports, transmission, transmission->attempt < losses);
        else
            counts[COUNT_MISSED]++;
    }
}

/* A bucket is a time's highest bits, and how far they were shifted. */
void histogram_add(struct histogram *histogram, uint64_t time)
{
    unsigned shift = MAX(g_bit_storage(time), OCTAVE_BITS + 1) - (OCTAVE_BITS + 1);

    histogram->samples++;
    histogram->buckets[(uint64_t)shift * BUCKETS_IN_AN_OCTAVE + (time >> shift)]++;
}

uint64_t histogram_quantile(const struct histogram *histogram, double share)
{
    uint64_t below = histogram->buckets[0];
    uint64_t bucket = 0;

    while ((double)below < share * (double)histogram->samples)
        below += histogram->buckets[++bucket];
    uint64_t shift = MAX(bucket / BUCKETS_IN_AN_OCTAVE, 1) - 1;

    return ((bucket - shift * BUCKETS_IN_AN_OCTAVE) << shift) + (UINT64_C(1) << shift) / 2;
}
