/* The report of a test run, and its formats. docs/reports.md describes them. */
#ifndef FORMATS_REPORT_H
#define FORMATS_REPORT_H

#include "runner/results/result.h"

#include <stdio.h>

/* What a process that ran the tests exits with. */
enum conclusion {
    CONFORMS = 0,
    DOES_NOT_CONFORM = 1,
    NO_VERDICT = 2,
};

/* What was tested, and how. */
#define REPORT_RUN_MEMBERS(M)                    \
    M(char *, srdlab, AS_TEXT)                   \
    M(char *, name, AS_TEXT)                     \
    M(char **, capabilities, AS_TEXTS)           \
    M(char *, profile, AS_TEXT)                  \
    M(char *, fabric, AS_TEXT)                   \
    M(char *, kernel, AS_TEXT, .optional = true) \
    M(uint64_t, seed, AS_NUMBER)                 \
    M(char *, subset, AS_TEXT, .optional = true) \
    M(char *, netem, AS_TEXT, .optional = true)  \
    M(char *, trace, AS_TEXT, .optional = true)

SCHEMA_STRUCT(report_run, REPORT_RUN_MEMBERS);

struct report {
    struct report_run *run;
    long long summary[VERDICTS]; /* may count results that `tests` does not list */
    GPtrArray *tests;            /* of struct result */
    /* A merged report writes `run` and `tests` as they were read, so that it keeps the members that
     * this version does not know. NULL in any other. */
    json_t *merged_run;
    json_t *merged_tests;
};

/* Takes `run`. */
struct report *report_new(struct report_run *run);
void report_free(struct report *report);

/* Counts, lists and takes the result. */
void report_add(struct report *report, struct result *result);

long long report_expected_failures(const struct report *report);

enum conclusion report_conclusion(const struct report *report);

/* Makes the folder, and removes earlier reports so that they cannot pass for this run's. */
bool report_prepare(const char *folder, GError **error);

/* report.json, junit.xml and index.html. */
bool report_save(const struct report *report, const char *folder, GError **error);

char *report_junit(const struct report *report);
char *report_html(const struct report *report, const char *folder);

/* The conclusion and the counts, in words. */
char *report_sentence(const struct report *report);

/* A result's violations or reason, and how to look into it, as indented lines. `folder` holds its
 * capture, and may be NULL. */
char *report_details(const struct result *result, const char *folder);

void report_print_result(FILE *terminal, const struct result *result, const char *folder);
void report_print_summary(FILE *terminal, const struct report *report);

#endif
