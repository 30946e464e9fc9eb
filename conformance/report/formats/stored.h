/* Reads a report.json, which may be of any release, or damaged. */
#ifndef FORMATS_STORED_H
#define FORMATS_STORED_H

#include "common/json.h"

/* The user may name a report by its report.json or by its folder. Returns the former. */
char *stored_report_path(const char *given);

/* The result has an object `run` and an array `tests`, each with a name and a verdict. Errors name
 * the file. */
json_t *stored_report_load(const char *path, GError **error);

#endif
