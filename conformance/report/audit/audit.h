/* Checks a capture against the spec and sums it up. docs/audit.md describes the results. */
#ifndef AUDIT_AUDIT_H
#define AUDIT_AUDIT_H

#include "protocols/history/history.h"
#include "protocols/srd/scan/scan.h"
#include "report/formats/report.h"

struct audit_options {
    char *const *paths;
    const struct selectors *selectors;
    const char *extract; /* a file for the selected frames, or NULL */
    /* A device of which the capture is known to show every packet, as it saw them; or NULL. */
    const struct srdlab_address *complete_at;
    struct srdlab_timers timers; /* that device's */
    bool keeps_history;          /* which audit_save needs */
};

struct audit {
    struct scan *scan; /* has the files, the warnings, and the counts of frames and packets */
    uint64_t ud_packets;
    GArray *damaged_frames; /* of uint64_t; only the first ones */
    struct findings *findings;
    struct summary *summary;
    struct history *history; /* or NULL */
    enum conclusion conclusion;
    GError *reason; /* why the conclusion is NO_VERDICT; or NULL */
};

/* NULL on error. A capture with nothing to check is no error: its audit has a `reason`. */
struct audit *audit_run(const struct audit_options *options, GError **error);
void audit_free(struct audit *audit);

/* The two renderings. The caller frees the result. */
char *audit_json(const struct audit *audit);
char *audit_text(const struct audit *audit);

/* Writes index.html, audit.json and perfetto.json. */
bool audit_save(const struct audit *audit, const char *folder, GError **error);

#endif
