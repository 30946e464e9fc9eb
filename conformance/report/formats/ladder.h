/* A ladder diagram in HTML, whose text wraps instead of being cut. */
#ifndef FORMATS_LADDER_H
#define FORMATS_LADDER_H

#include "runner/results/result.h"

/* Draws the result's `exchange`, if it has one. */
void ladder_add(GString *page, const struct result *result);

#endif
