/* Writes XML and HTML, escaping every argument. */
#ifndef PAGE_MARKUP_H
#define PAGE_MARKUP_H

#include <glib.h>

/* Appends like printf. Strings in a report are already free of the characters that XML forbids. */
void markup(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
