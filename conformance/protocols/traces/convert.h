/* Impairment traces from what people have: an SRD capture, a ping log or a CSV file. */
#ifndef TRACES_CONVERT_H
#define TRACES_CONVERT_H

#include "network/import/import.h"
#include "network/model/trace.h"
#include "protocols/srd/scan/selection.h"

struct convert_options {
    struct selectors selectors;
    struct csv_options csv;
};

/* The text of a trace, which for a file that is one already is its own. Only captures can come as
 * several files. Adds sentences to `warnings`. NULL on error. */
char *convert_to_trace(char *const *paths, const struct convert_options *options,
                       GPtrArray *warnings, GError **error);

struct trace *convert_and_load(const char *path, GPtrArray *warnings, GError **error);

#endif
