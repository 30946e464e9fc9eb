/* The rows and cells of a CSV file, and the numbers in them, however a spreadsheet saved it. */
#ifndef IMPORT_TABLE_H
#define IMPORT_TABLE_H

#include "common/error.h"

enum {
    TABLE_MAX_ROW = 1 << 16, /* bytes */
};

struct table {
    const char *at;
    const char *end;
    char separator; /* a space stands for any run of white space */
    unsigned line;  /* of the row last read */
    unsigned next_line;
};

struct table table_begin(const char *text, char separator);

/* The next row that has something in it, without quotes and surrounding space; NULL at the end. A
 * quote that is never closed gives an error too, as does too long a row. */
char **table_next_row(struct table *table, GError **error);

/* Returns the number's decimal mark, or 0 if the number does not show it, as with 12 or 1,234. */
char table_decimal_mark(const char *cell);

/* Returns whether the number has a mark that could be a decimal or a thousands separator. */
bool table_is_ambiguous(const char *cell);

/* Gives what follows the number, or NULL if the cell does not begin with one. */
const char *table_number(const char *cell, char decimal_mark, double *number);

#endif
