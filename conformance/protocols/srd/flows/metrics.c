#include "metrics.h"

#include "common/text.h"

enum {
    MAX_PORTS = 1024,
    OCTAVE_BITS = 5,
};
G_STATIC_ASSERT(BUCKETS_IN_AN_OCTAVE == 1 << OCTAVE_BITS);

const char *const count_names[COUNT_END] = {
    "opens",      "data",     "replies",    "bytes",     "psns",    "retransmissions",
    "lost",       "spurious", "duplicates", "reordered", "marked",  "echoed",
    "unanswered", "missed",   "resets",     "probes",    "expired",
};

void metrics_add(struct metrics *sum, const struct metrics *part)
{
    sum->packets += part->packets;
    sum->accepted_bytes += part->accepted_bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(sum->counts); i++)
        sum->counts[i] += part->counts[i];
    for (size_t i = 0; i < G_N_ELEMENTS(sum->rejections); i++)
        sum->rejections[i] += part->rejections[i];
    time_stats_merge(&sum->round_trips, part->round_trips);
}

/* NULL once there are too many. */
static struct port_metrics *port_of(GArray *ports, int number)
{
    guint low = 0;

    for (guint high = ports->len; low < high;) {
        guint middle = (low + high) / 2;

        if (AT(ports, struct port_metrics, middle)->port < number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ports->len && AT(ports, struct port_metrics, low)->port == number)
        return AT(ports, struct port_metrics, low);
    if (ports->len == MAX_PORTS)
        return NULL;
    g_array_insert_val(ports, low, ((struct port_metrics){.port = number}));
    return AT(ports, struct port_metrics, low);
}

static void count_round_trip(struct port_metrics *port, struct recent_round_trips *recent,
                             uint64_t round_trip)
{
    time_stats_add(&port->round_trips, round_trip);
    recent_round_trips_add(recent, round_trip, &port->lags);
}

static void count_loss(struct port_metrics *port, const struct psn_record *record,
                       const struct transmission *lost)
{
    const struct transmission *next = psn_record_find_attempt(record, lost->attempt + 1U);

    port->first_loss = port->lost++ == 0 ? lost->time : MIN(port->first_loss, lost->time);
    port->last_loss = MAX(port->last_loss, lost->time);
    if (port->last_success < lost->time)
        port->last_success_before_a_loss = port->last_success;
    if (next)
        port->waits += (double)time_since(lost->time, next->time);
}

static void count_on_port(GArray **ports, struct recent_round_trips *recent,
                          const struct psn_record *record, const struct transmission *transmission)
{
    if (!*ports)
        *ports = g_array_new(false, false, sizeof(struct port_metrics));
    struct port_metrics *port = port_of(*ports, transmission->port);
    bool was_lost = psn_record_was_lost(record, transmission);

    if (!port)
        return;
    port->packets++;
    if (was_lost)
        count_loss(port, record, transmission);
    else if (record->verdict_frame)
        port->last_success = MAX(port->last_success, transmission->time);
    if (transmission->round_trip != NEVER)
        count_round_trip(port, recent, transmission->round_trip);
}

void metrics_add_psn(struct metrics *metrics, GArray **ports, struct recent_round_trips *recent,
                     const struct psn_record *record)
{
    uint64_t *counts = metrics->counts;
    unsigned losses = psn_record_losses(record);

    counts[COUNT_PSNS]++;
    counts[COUNT_RETRANSMISSIONS] += record->last_attempt;
    counts[COUNT_LOST] += losses;
    counts[COUNT_SPURIOUS] += record->last_attempt - losses;
    counts[COUNT_UNANSWERED] += record->verdict_frame == 0;
    if (record->verdict != WIRE_ACCEPTED)
        metrics
            ->rejections[wire_verdict_is_known(record->verdict) ? record->verdict : STATUS_END]++;
    for (unsigned i = 0; i < record->count; i++) {
        const struct transmission *transmission = psn_record_transmission(record, i);

        if (transmission->attempt < losses && !psn_record_was_lost(record, transmission)) {
            counts[COUNT_LOST]--;
            counts[COUNT_EXPIRED]++;
        }
        if (transmission->frame > 0)
            count_on_port(ports, recent, record, transmission);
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
