#include "error.h"

G_GNUC_PRINTF(3, 0)
static void set(GError **error, enum error_code code, const char *format, va_list arguments)
{
    GQuark domain = g_quark_from_static_string("srdlab");

    g_propagate_error(error, g_error_new_valist(domain, (int)code, format, arguments));
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set(error, ERROR_INPUT, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_as(GError **error, enum error_code code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set(error, code, format, arguments);
    va_end(arguments);
    return false;
}

void add_hint(GError **error, const char *sentence)
{
    if (!error)
        return;
    g_autofree char *message = (*error)->message;

    (*error)->message = g_strconcat(message, "\n    ", sentence, NULL);
}
