/* A list of failures that the user knows of and accepts. docs/testing.md has the format. */
#ifndef FORMATS_DEVIATIONS_H
#define FORMATS_DEVIATIONS_H

#include "runner/results/result.h"

#include <stdio.h>

/* Errors give file, line and cause. Free it with g_ptr_array_unref. */
GPtrArray *deviations_load(const char *path, GError **error);

/* Sets the result's `deviation`, if it has one. */
void deviations_apply(const GPtrArray *deviations, struct result *result);

/* Whether a line has that very name, and not a group or a glob that holds it. */
bool deviations_name_alone(const GPtrArray *deviations, const char *test);

/* Tells of each group or glob of which some of the results pass, and none fails. */
void deviations_print_mended_groups(FILE *terminal, const GPtrArray *deviations,
                                    const GPtrArray *results);

/* Adds a sentence for each name that is in the group of one of those tests, and is not a test.
 * Other names may be those of tests that this run does not know. */
void deviations_check_names(const GPtrArray *deviations, const GPtrArray *tests,
                            GPtrArray *warnings);

#endif
