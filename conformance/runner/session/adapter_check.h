/* A check of an adapter alone, so that a mistake in it is not taken for one in its protocol. */
#ifndef SESSION_ADAPTER_CHECK_H
#define SESSION_ADAPTER_CHECK_H

#include "session.h"

struct adapter_check {
    GString *passed;   /* a line for each check that passed or was skipped */
    char *instability; /* a warning if one seed gave two different runs, or NULL */
};

/* Runs the scenarios of that folder in the service profile. The error names the first that does not
 * pass, and the likely cause. */
bool adapter_check_run(struct session *session, const char *folder, struct adapter_check *check,
                       GError **error);
void adapter_check_clear(struct adapter_check *check);

#endif
