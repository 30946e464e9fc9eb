/* What 'srdlab bench' has measured. It is one JSON object, which docs/benchmarks.md describes. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "common/error.h"
#include "common/json.h"

#include <stdio.h>

json_t *bench_results_new(void);

/* From one repeat of a benchmark program. Only the first repeat's curves are kept. */
bool bench_results_add(json_t *results, const char *output, bool is_first, GError **error);

/* Those whose names begin so. */
void bench_results_print(FILE *stream, const json_t *results, const char *prefix);

size_t bench_results_missed(const json_t *results);

/* An SVG file for each plot, drawn by gnuplot. */
bool bench_results_plot(const json_t *results, const char *folder, GError **error);

#endif
