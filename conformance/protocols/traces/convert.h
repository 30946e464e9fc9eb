/* Makes an impairment trace from a capture, or from a text file that network/import reads. */
#ifndef TRACES_CONVERT_H
#define TRACES_CONVERT_H

#include "capture/selection.h"
#include "network/import/import.h"
#include "network/model/trace.h"

struct convert_options {
    struct selectors selectors;
    struct csv_options csv;
};

/* Returns the text of a trace, or NULL on error. A file that is already a trace is returned as it
 * is. Only a capture can come as several files. Adds sentences to `warnings`. */
char *convert_to_trace(char *const *paths, const struct convert_options *options,
                       GPtrArray *warnings, GError **error);

struct trace *convert_and_load(const char *path, GPtrArray *warnings, GError **error);

#endif
