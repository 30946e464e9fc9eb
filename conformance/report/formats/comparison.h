/* Several reports side by side: a row for each test, and a column for each report. */
#ifndef FORMATS_COMPARISON_H
#define FORMATS_COMPARISON_H

#include "report.h"

enum {
    COMPARISON_MAX_REPORTS = 32,
    COMPARISON_MAX_TESTS = 1000000,
};

/* What became of a test between the first report and the second. */
enum change {
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_OTHER,
    CHANGE_ADDED,
    CHANGE_REMOVED,
    CHANGE_NONE,
    CHANGES,
};

extern const char *const change_names[CHANGES];

/* In these structs, each text is one printable line. */
struct comparison_cell {
    enum verdict verdict; /* VERDICT_UNKNOWN if the report does not list the test */
    char *broken;         /* the ids of the broken requirements, in order and with spaces */
    char *message;        /* of the first violation, or else the reason for the verdict */
};

struct comparison_row {
    char *name;
    size_t width;
    struct comparison_cell cells[];
};

struct comparison_column {
    char *path;
    char *name; /* of the IUT */
    char *sentence;
    char *settings;
    char *cut;      /* NULL unless the run was cut short */
    bool has_seeds; /* the names of its tests end in a seed */
};

struct comparison {
    size_t width;
    struct comparison_column columns[COMPARISON_MAX_REPORTS];
    GPtrArray *rows; /* in the order in which the tests first appear */
};

/* Each path, of a list that ends with NULL, is a report.json or its folder. NULL on error. */
struct comparison *comparison_load(char *const *paths, GError **error);
void comparison_free(struct comparison *comparison);

enum change comparison_change(const struct comparison_row *row);

/* Of the step from the first report to the second. */
enum conclusion comparison_conclusion(const struct comparison *comparison);

/* "absent" for a test that the report does not list. */
const char *comparison_verdict(const struct comparison_cell *cell);

void comparison_print_changes(FILE *terminal, const struct comparison *comparison);
void comparison_print_matrix(FILE *terminal, const struct comparison *comparison);

/* The matrix as a page. The caller frees it. */
char *comparison_html(const struct comparison *comparison);

#endif
