#include "markup.h"

void markup(GString *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);

    va_end(arguments);
    g_string_append(page, escaped);
}
