/* Writes XML, HTML and SVG, escaping every argument. */
#ifndef FORMATS_MARKUP_H
#define FORMATS_MARKUP_H

#include "runner/results/result.h"

/* Appends like printf. Strings in a report are already free of the characters that XML forbids. */
void markup(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These draw a result's `exchange` as a ladder diagram, and its `traffic` as plots and as a list of
 * drops. All take NULL. */
void markup_ladder(GString *page, const GPtrArray *exchange);
void markup_plots(GString *page, const struct traffic *traffic);
void markup_drops(GString *page, const struct traffic *traffic);

#endif
