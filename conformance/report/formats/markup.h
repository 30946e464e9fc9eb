/* XML, HTML and SVG in which every argument stays text. */
#ifndef FORMATS_MARKUP_H
#define FORMATS_MARKUP_H

#include "runner/results/result.h"

/* Strings in a report are already free of the characters that XML forbids. */
void markup(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An optional member of a report, for display. */
static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Of a result's `exchange` and `traffic`. Both take NULL. */
void markup_ladder(GString *page, const GPtrArray *exchange);
void markup_plots(GString *page, const struct traffic *traffic);

#endif
