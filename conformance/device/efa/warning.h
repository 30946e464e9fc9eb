/* Tells the user of what would go wrong on a real card, where the program itself would not. */
#ifndef EFA_WARNING_H
#define EFA_WARNING_H

#include "objects.h"

enum efa_warning {
    WARNING_MEMLOCK,
    WARNING_UNMAPPED,
    WARNING_EMPTY_RECEIVE,
    WARNING_CQ_OVERFLOW,
    WARNING_VIOLATION,
};

/* Each is given once in a run. */
void efa_warn(const struct efa_context *context, enum efa_warning warning, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
