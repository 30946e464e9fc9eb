/* A check of an adapter alone, so that a mistake in it is not taken for one in its protocol. */
#ifndef SESSION_CHECKUP_H
#define SESSION_CHECKUP_H

#include "session.h"

struct checkup {
    GString *passed;   /* a line for each check that did */
    char *instability; /* a sentence if the same seed gave two runs; or NULL */
};

/* Runs the scenarios of that folder in the service profile. The error names the first that does not
 * pass, and the likely cause. */
bool checkup_run(struct session *session, const char *folder, struct checkup *checkup,
                 GError **error);
void checkup_clear(struct checkup *checkup);

#endif
