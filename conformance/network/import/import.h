/* Makes an impairment trace from a text file: a ping log, a table of packets, or a trace. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "common/error.h"

/* These settle what a table leaves ambiguous. Each may be NULL or false. */
struct csv_options {
    char *column;
    char *unit;
    char *decimal;
    gboolean round_trip;
};

/* Returns the text of a trace, or NULL with an error that gives `name` and the line. */
char *import_text(const char *name, const char *text, const struct csv_options *options,
                  GError **error);

#endif
