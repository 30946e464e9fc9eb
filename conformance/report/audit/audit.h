/* Judges a capture and sums it up, as the JSON that docs/audit.md describes. */
#ifndef AUDIT_AUDIT_H
#define AUDIT_AUDIT_H

#include "protocols/srd/scan/selection.h"
#include "report/formats/report.h"

struct audit_options {
    char *const *paths;
    const struct selectors *selectors;
    const char *extract;
    /* A device of which the capture is known to show every packet, as it saw them; or NULL. */
    const struct srdlab_address *complete_at;
    struct srdlab_timers timers; /* that device's */
};

/* NULL on error. A capture with nothing to judge is no error: its audit has a `reason`. */
json_t *audit_run(const struct audit_options *options, GError **error);

enum conclusion audit_conclusion(const json_t *audit);

/* For people. */
char *audit_text(const json_t *audit);

#endif
