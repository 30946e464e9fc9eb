/* What 'srdlab bench' has measured. It is one JSON object, which docs/benchmarks.md describes. */
#ifndef SCORES_SCORES_H
#define SCORES_SCORES_H

#include "common/error.h"
#include "common/json.h"

#include <stdio.h>

json_t *scores_new(void);

/* From one repeat of a benchmark program. Only the first repeat's curves are kept. */
bool scores_take(json_t *scores, const char *output, bool is_first, GError **error);

/* Those whose names begin so. */
void scores_print(FILE *stream, const json_t *scores, const char *prefix);

size_t scores_missed(const json_t *scores);

/* An SVG file for each plot, drawn by gnuplot. */
bool scores_draw(const json_t *scores, const char *folder, GError **error);

#endif
