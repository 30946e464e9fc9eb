/* A few plain tests that an IUT takes before its run. They cannot tell a mistake in the adapter
 * from one in the stack, but they show whether a run can say anything. */
#ifndef SESSION_ADAPTER_CHECK_H
#define SESSION_ADAPTER_CHECK_H

#include "session.h"

struct adapter_check {
    GString *passed;   /* a line for each check that passed or was skipped */
    char *failure;     /* of a check after which a run still has a meaning; or NULL */
    char *instability; /* a warning if one seed gave two different runs, or NULL */
};

/* Runs the scenarios of that folder in the service profile, until one does not pass. It is an error
 * if the IUT cannot be tested at all. */
bool adapter_check_run(struct session *session, const char *folder, struct adapter_check *check,
                       GError **error);
void adapter_check_clear(struct adapter_check *check);

#endif
