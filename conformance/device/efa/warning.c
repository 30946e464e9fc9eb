#include "warning.h"

#include <stdio.h>

void efa_warn(const struct efa_context *context, enum efa_warning warning, const char *format, ...)
{
    struct efa_driver *driver = context->card->driver;
    va_list arguments;

    if (driver->warnings >> warning & 1)
        return;
    driver->warnings |= 1U << warning;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    (void)fprintf(stderr, "srdlab: warning: " UVERBS_CARD_NAME ", process %d: %s\n",
                  context->card->config.index, (int)context->process->pid, text);
}
