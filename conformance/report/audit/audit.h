/* Checks a capture against the spec and sums it up. docs/audit.md describes the results. */
#ifndef AUDIT_AUDIT_H
#define AUDIT_AUDIT_H

#include "report/audit/common/auditor.h"
#include "report/formats/report.h"

struct audit_options {
    char *const *paths;
    const struct selectors *selectors;
    const char *extract; /* a file for the selected frames, or NULL */
    struct completeness completeness;
    bool keeps_history; /* which audit_save needs */
};

struct audit {
    struct audit_results results;
    struct completeness completeness;
    GPtrArray *auditors; /* one for each protocol */
    GPtrArray *present;  /* those whose protocol the capture has, or else SRD's */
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
