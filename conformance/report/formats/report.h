/* The report of a test run, and its formats. docs/reports.md describes them. */
#ifndef FORMATS_REPORT_H
#define FORMATS_REPORT_H

#include "runner/results/result.h"
#include "test_selection.h"

#include <stdio.h>

/* The exit status of a command that tests or audits. */
enum conclusion {
    CONFORMS = 0,
    DOES_NOT_CONFORM = 1,
    NO_VERDICT = 2,
};

/* What was tested, and how. */
#define REPORT_RUN_MEMBERS(M)                              \
    M(char *, srdlab, AS_TEXT)                             \
    M(char *, name, AS_TEXT)                               \
    M(char **, capabilities, AS_TEXTS)                     \
    M(char *, profile, AS_TEXT)                            \
    M(char *, fabric, AS_TEXT)                             \
    M(char *, kernel, AS_TEXT, .optional = true)           \
    M(uint64_t, seed, AS_NUMBER)                           \
    M(uint64_t, seeds, AS_NUMBER, .optional = true)        \
    M(char *, depth, AS_TEXT, .optional = true)            \
    M(char *, excluded, AS_TEXT, .optional = true)         \
    M(char *, peer, AS_TEXT, .optional = true)             \
    M(char *, extensions, AS_TEXT, .optional = true)       \
    M(char *, max_virtual_time, AS_TEXT, .optional = true) \
    M(char *, subset, AS_TEXT, .optional = true)           \
    M(char *, netem, AS_TEXT, .optional = true)            \
    M(char *, trace, AS_TEXT, .optional = true)

SCHEMA_STRUCT(report_run, REPORT_RUN_MEMBERS);

enum cut_cause {
    CUT_BY_UNKNOWN, /* only in a report that was read from a file */
    CUT_BY_SIGINT,
    CUT_BY_SIGTERM,
    CUT_BY_PROBLEMS, /* `explore` met too many seeds that did not pass */
    CUT_BY_FAIL_FAST,
};

/* Why a run ended before its last test. */
#define CUT_SHORT_MEMBERS(M)                                    \
    M(enum cut_cause, cause, AS_ENUM, .names = cut_cause_names) \
    M(uint64_t, not_run, AS_NUMBER)

SCHEMA_STRUCT(cut_short, CUT_SHORT_MEMBERS);

struct report {
    struct report_run *run;
    long long summary[VERDICTS];      /* may count results that `tests` does not list */
    GPtrArray *tests;                 /* of struct result */
    struct test_selection *selection; /* NULL if no test was left out */
    struct cut_short *cut_short;      /* NULL if the run came to its end */
    /* A merged report writes `run` and `tests` as they were read, so that it keeps the members that
     * this version does not know. NULL in any other. */
    json_t *merged_run;
    json_t *merged_tests;
};

/* The report owns `run` from then on. */
struct report *report_new(struct report_run *run);
void report_free(struct report *report);

/* Adds the result to the summary and the list. The report owns it from then on. */
void report_add(struct report *report, struct result *result);

/* The number of results, whether they are listed or not. */
uint64_t report_count(const struct report *report);

/* Marks the report as that of a run which ended before it had `planned` results. */
void report_cut_short(struct report *report, enum cut_cause cause, uint64_t planned);

long long report_expected_failures(const struct report *report);

enum conclusion report_conclusion(const struct report *report);

/* Makes the folder, and checks that it can be written. */
bool report_check_folder(const char *folder, GError **error);

/* Does that, and removes earlier reports so that they cannot be mistaken for this run's. */
bool report_prepare(const char *folder, GError **error);

/* Writes report.json, junit.xml and index.html. */
bool report_save(const struct report *report, const char *folder, GError **error);

void report_print_result(FILE *terminal, const struct result *result, const char *folder);
void report_print_summary(FILE *terminal, const struct report *report);
void report_print_location(FILE *terminal, const char *folder);

#endif
