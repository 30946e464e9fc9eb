/* The results of 'srdlab bench'. They are one JSON object, which docs/benchmarks.md describes. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "common/error.h"
#include "common/json.h"

#include <stdio.h>

json_t *bench_results_new(void);

/* Adds the output of one run of a benchmark program. A line with a name and a reason is about a
 * part that could not be measured. Only the first run's curves and reasons are kept. */
bool bench_results_add(json_t *results, const char *output, bool is_first, GError **error);

/* Prints the figures whose names begin with `prefix`. */
void bench_results_print(FILE *stream, const json_t *results, const char *prefix);

/* Returns the number of figures that miss their target. */
size_t bench_results_missed(const json_t *results);

/* Has gnuplot write an SVG file for each plot. */
bool bench_results_plot(const json_t *results, const char *folder, GError **error);

#endif
