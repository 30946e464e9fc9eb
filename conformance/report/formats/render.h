/* A report as text in each format. The caller frees what these return. */
#ifndef FORMATS_RENDER_H
#define FORMATS_RENDER_H

#include "report.h"

char *report_junit(const struct report *report);
char *report_html(const struct report *report, const char *folder);

/* The conclusion and the counts, in words. */
char *report_sentence(const struct report *report);

/* Why the run was cut short and how much it left undone, or NULL if it came to its end. */
char *report_cut_sentence(const struct report *report);

/* The version, the network, the seed and the choice of tests, as a list with commas. */
char *report_settings(const struct report *report);

/* A result's violations or reason, the command that repeats it and its files, as indented lines.
 * `folder` holds those files, and may be NULL. */
char *report_details(const struct result *result, const char *folder);

/* An optional member of a report, for display. */
static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

#endif
