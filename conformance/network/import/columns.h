/* Finds a table's header, and what its columns mean. */
#ifndef IMPORT_COLUMNS_H
#define IMPORT_COLUMNS_H

#include "table.h"

#include <stdint.h>

enum column {
    COLUMN_DELAY,
    COLUMN_LOST,
    COLUMN_ARRIVED,
    COLUMN_SEQUENCE,
    COLUMN_END,
};

struct columns {
    struct table rows; /* positioned at the first row after the header */
    char **header;
    int at[COLUMN_END];  /* each column's index, or -1 if the table lacks it */
    uint64_t unit;       /* of the delays, or 0 if the header does not say */
    bool may_hold_codes; /* the name of COLUMN_ARRIVED does not say whether 0 is good or bad */
    bool is_round_trip;
};

/* `wanted` is the name of the column of delays, or NULL. Free the header even after an error, whose
 * line is that of `rows`. */
bool columns_find(const char *text, const char *wanted, struct columns *columns, GError **error);

/* Returns "" if the row has no such cell. */
const char *columns_cell(const struct columns *columns, char **row, enum column column);

/* The nanoseconds in "ms" or "milliseconds", or 0. */
uint64_t columns_unit(const char *word);

#endif
