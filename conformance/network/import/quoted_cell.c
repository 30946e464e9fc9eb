#include "quoted_cell.h"

#include "common/error.h"

#ifdef HAVE_LIBCSV
#include <csv.h>

static int never(unsigned char character)
{
    (void)character;
    return false;
}

static void append_field(void *field, size_t size, void *cell)
{
    g_string_append_len(cell, field, (gssize)size);
}

/* With no delimiter, space or line end to look for, a strict parser stops right after the quote. */
const char *quoted_cell_read(const char *at, size_t room, GString *cell)
{
    struct csv_parser parser;

    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, '\0');
    csv_set_space_func(&parser, never);
    csv_set_term_func(&parser, never);
    at += csv_parse(&parser, at, room, NULL, NULL, NULL);
    bool is_closed = csv_fini(&parser, append_field, NULL, cell) == 0;

    csv_free(&parser);
    return is_closed ? at : NULL;
}

void quoted_cell_fail(GError **error, int longest_row)
{
    fail(error, "a quote is not closed within the %d bytes that a row may have", longest_row);
}
#else
const char *quoted_cell_read(G_GNUC_UNUSED const char *at, G_GNUC_UNUSED size_t room,
                             G_GNUC_UNUSED GString *cell)
{
    return NULL;
}

void quoted_cell_fail(GError **error, G_GNUC_UNUSED int longest_row)
{
    fail_as(error, ERROR_UNSUPPORTED,
            "a cell is in quotes, and this srdlab was built without libcsv, which reads those");
}
#endif
