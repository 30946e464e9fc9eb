/* The numbers that sum a context up. docs/audit.md says what each means. */
#ifndef FLOWS_FIGURES_H
#define FLOWS_FIGURES_H

#include "entry.h"

struct spread {
    uint64_t samples;
    double sum;
    uint64_t least;
    uint64_t most;
};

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
    COUNT_UNANSWERED,
    COUNT_MISSED,
    COUNT_RESETS,
    COUNT_END,
};

extern const char *const count_names[COUNT_END];

struct figures {
    uint64_t packets;
    uint64_t counts[COUNT_END];
    uint64_t rejections[STATUS_END + 1]; /* PSNs by verdict, with all unknown ones in the last */
    struct spread round_trips;
};

/* Of the data packets from one UDP source port. */
struct port_figures {
    int port;
    uint64_t packets;
    uint64_t lost;
    struct spread round_trips;
};

void spread_add(struct spread *spread, uint64_t time);
uint64_t spread_mean(const struct spread *spread);

void figures_add(struct figures *sum, const struct figures *part);

/* Counts a PSN of which nothing more will be heard. Makes the array of ports if need be. */
void figures_settle(struct figures *figures, GArray **ports, const struct entry *entry);

enum {
    BUCKETS_IN_AN_OCTAVE = 32,
};

struct histogram {
    uint64_t samples;
    uint64_t buckets[64 * BUCKETS_IN_AN_OCTAVE];
};

void histogram_add(struct histogram *histogram, uint64_t time);

/* To within 2%. */
uint64_t histogram_quantile(const struct histogram *histogram, double share);

#endif
