/* Reports. The JSON one is the source of the others; docs/reports.md describes it. */
#ifndef FORMATS_REPORT_H
#define FORMATS_REPORT_H

#include "common/error.h"
#include "common/json.h"

#include <stdio.h>

/* What a process that ran the tests exits with. */
enum conclusion {
    CONFORMS = 0,
    DOES_NOT_CONFORM = 1,
    NO_VERDICT = 2,
};

/* Takes `run`, an object that says what was tested and how. */
json_t *report_new(json_t *run);

/* Counts a result in the summary, and does not list it. */
void report_count(json_t *report, const json_t *result);

/* Counts, lists and takes the result. */
void report_add(json_t *report, json_t *result);

/* How many results have that `deviation`. */
long long report_deviations(const json_t *report, const char *kind);

enum conclusion report_conclusion(const json_t *report);

/* Makes the folder, and removes earlier reports so that they cannot pass for this run's. */
bool report_prepare(const char *folder, GError **error);

/* report.json, junit.xml and index.html. */
bool report_save(const json_t *report, const char *folder, GError **error);

char *report_junit(const json_t *report);
char *report_html(const json_t *report, const char *folder);

/* The conclusion and the counts, in words. */
char *report_sentence(const json_t *report);

/* A result's violations or reason, and how to look into it, as indented lines. `folder` holds its
 * capture, and may be NULL. */
char *report_details(const json_t *result, const char *folder);

void report_print_result(FILE *terminal, const json_t *result, const char *folder);
void report_print_summary(FILE *terminal, const json_t *report);

#endif
