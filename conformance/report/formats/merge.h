/* Joins the reports of several runs of one IUT, such as shards. */
#ifndef FORMATS_MERGE_H
#define FORMATS_MERGE_H

#include "report.h"

/* Reads each report of a list that ends with NULL, as stored.h does. Then it removes the report in
 * `out`, and copies transcripts and captures there. Runs of different IUTs or settings, or a test
 * that stands twice, are errors. */
struct report *merge_reports(char *const *paths, const char *out, GError **error);

#endif
