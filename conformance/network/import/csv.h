/* A table with a row for each packet. docs/traces.md says which columns count. */
#ifndef IMPORT_CSV_H
#define IMPORT_CSV_H

#include "probes.h"

/* For what a file leaves open. Each may be NULL or false. */
struct csv_options {
    char *column;
    char *unit;
    char *decimal;
    gboolean round_trip;
};

/* Errors give the name and line. `origin` gets a sentence that says how the file was understood. */
bool csv_read(const char *name, const char *text, const struct csv_options *options, GArray *probes,
              GString *origin, GError **error);

#endif
