/* A list of failures that the user knows of and accepts. docs/testing.md has the format. */
#ifndef FORMATS_DEVIATIONS_H
#define FORMATS_DEVIATIONS_H

#include "runner/results/result.h"

/* Errors give file, line and cause. Free it with g_ptr_array_unref. */
GPtrArray *deviations_load(const char *path, GError **error);

/* Sets the result's `deviation`, if it has one. */
void deviations_apply(const GPtrArray *deviations, struct result *result);

#endif
