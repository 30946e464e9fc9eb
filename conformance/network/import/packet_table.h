/* Imports a table with a row for each packet. docs/traces.md says which columns count. */
#ifndef IMPORT_PACKET_TABLE_H
#define IMPORT_PACKET_TABLE_H

#include "import.h"
#include "probes.h"

/* Errors give the name and line. `origin` gets a sentence that says how the file was understood. */
bool packet_table_read(const char *name, const char *text, const struct csv_options *options,
                       GArray *probes, GString *origin, GError **error);

#endif
