/* A cell of a CSV table that is in quotes. A build without libcsv refuses these. */
#ifndef IMPORT_QUOTED_CELL_H
#define IMPORT_QUOTED_CELL_H

#include <glib.h>

/* Appends the quoted field at `at` to the cell, and returns what follows its closing quote. Returns
 * NULL if there is none within `room` bytes. */
const char *quoted_cell_read(const char *at, size_t room, GString *cell);

/* Says why a cell could not be read. */
void quoted_cell_fail(GError **error, int longest_row);

#endif
