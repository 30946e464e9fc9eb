/* Errors carry a sentence for the user, and a code that says whose fault it was. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <glib.h>
#include <stdbool.h>

enum error_code {
    ERROR_INPUT,       /* a file, an option or the set-up */
    ERROR_UNSUPPORTED, /* the test needs an optional feature that the IUT lacks */
    ERROR_AT_LIMIT,    /* the IUT has refused a request, as the adapter protocol lets it */
    ERROR_IUT_BROKE,   /* it crashed, or broke the adapter protocol */
    ERROR_IUT_HUNG,
};

/* Both set the error and return false, so that a caller can write `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_as(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds a line to the message of an error that has been set. */
void add_hint(GError **error, const char *sentence);

#endif
