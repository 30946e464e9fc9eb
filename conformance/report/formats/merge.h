/* Joins the reports of several runs of one IUT, such as shards. */
#ifndef FORMATS_MERGE_H
#define FORMATS_MERGE_H

#include "report.h"

/* Reads report.json in each folder of a list that ends with NULL. Then it removes the report in
 * `out`, and copies transcripts and captures there. Runs of different IUTs or settings, or a test
 * that stands twice, are errors. */
struct report *merge_reports(char *const *folders, const char *out, GError **error);

#endif
