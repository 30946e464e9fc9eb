/* The numbers that sum a context up. docs/audit.md says what each means. */
#ifndef FLOWS_METRICS_H
#define FLOWS_METRICS_H

#include "protocols/history/time_stats.h"
#include "psn_record.h"

enum count {
    COUNT_OPENS,
    COUNT_DATA,
    COUNT_REPLIES,
    COUNT_BYTES,
    COUNT_PSNS,
    COUNT_RETRANSMISSIONS,
    COUNT_LOST,
    COUNT_SPURIOUS,
    COUNT_DUPLICATES,
    COUNT_REORDERED,
    COUNT_MARKED,
    COUNT_ECHOED,
    COUNT_UNANSWERED,
    COUNT_MISSED,
    COUNT_RESETS,
    COUNT_PROBES,
    COUNT_EXPIRED,
    COUNT_END,
};

/* The JSON member for each count. */
extern const char *const count_names[COUNT_END];

struct metrics {
    uint64_t packets;
    uint64_t counts[COUNT_END];
    uint64_t rejections[STATUS_END + 1]; /* PSNs by verdict, with all unknown ones in the last */
    struct time_stats round_trips;
    uint64_t accepted_bytes;
};

/* Of the data packets from one UDP source port. */
struct port_metrics {
    int port;
    uint64_t packets;
    uint64_t lost;
    struct time_stats round_trips;
    struct time_stats lags; /* by which a round trip exceeds the least of those just before it */
    double waits;           /* from each loss to its retransmission, summed */
    /* These are the times at which packets were sent. */
    uint64_t first_loss;
    uint64_t last_loss;
    uint64_t last_success;
    uint64_t last_success_before_a_loss;
};

void metrics_add(struct metrics *sum, const struct metrics *part);

/* Counts a PSN whose record is final. Creates the array of struct port_metrics if it is NULL. */
void metrics_add_psn(struct metrics *metrics, GArray **ports, struct recent_round_trips *recent,
                     const struct psn_record *record);

enum {
    BUCKETS_IN_AN_OCTAVE = 32,
};

/* A log-linear histogram of times. Starts zeroed. */
struct histogram {
    uint64_t samples;
    uint64_t buckets[64 * BUCKETS_IN_AN_OCTAVE];
};

void histogram_add(struct histogram *histogram, uint64_t time);

/* The time below which that share of the samples lies, to within 2%. */
uint64_t histogram_quantile(const struct histogram *histogram, double share);

#endif
