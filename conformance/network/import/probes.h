/* The outcome of each packet of a log, in the order sent. */
#ifndef IMPORT_PROBES_H
#define IMPORT_PROBES_H

#include "common/units.h"

enum {
    MAX_PROBES = 1 << 22,
};

/* All zeros is a packet that was lost. */
struct probe {
    bool arrived;
    bool corrupted;
    bool duplicated;
    uint64_t delay;      /* one way */
    uint64_t copy_delay; /* after the first */
};

GArray *probes_new(void);

/* Returns that probe, growing the array with lost packets as needed; or NULL past the limit. */
struct probe *probes_at(GArray *probes, uint64_t index, GError **error);

/* A second arrival is a duplicate. */
void probe_arrive(struct probe *probe, uint64_t delay);

/* Returns the text of a trace. `origin` is a sentence for its first comment. */
char *probes_to_trace(const GArray *probes, const char *origin);

#endif
