/* XML, HTML and SVG in which every argument stays text. */
#ifndef FORMATS_MARKUP_H
#define FORMATS_MARKUP_H

#include "common/units.h"

#include <jansson.h>

/* Strings in a report are already free of the characters that XML forbids. */
void markup(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct label markup_time(long long time);

/* Of a result's `exchange` and `traffic`. Both take NULL. */
void markup_ladder(GString *page, const json_t *exchange);
void markup_plots(GString *page, const json_t *traffic);

#endif
