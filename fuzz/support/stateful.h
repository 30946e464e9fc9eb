/* What the stateful targets share. An input is the text of a scenario, of which every line that
 * parses is run in lenient mode, with the monitor as the oracle.
 *
 * The IUT is the reference, unless the environment says otherwise:
 *   SRDLAB_FUZZ_PLUGIN    a plugin's file
 *   SRDLAB_FUZZ_IUT       an adapter's command
 *   SRDLAB_FUZZ_IGNORE    ids of requirements that it is known to break, with commas
 *   SRDLAB_FUZZ_EVIDENCE  a folder that gets finding.srd, and that run's transcript and capture */
#ifndef FUZZ_STATEFUL_H
#define FUZZ_STATEFUL_H

#include "support/fuzz.h"

enum {
    STATEFUL_MAX_HOSTS = 4,
};

/* Returns the names on the input's "hosts" line, or an empty list if it has no such line. */
char **stateful_hosts(const char *input);

/* Runs the input, followed by the steps of `epilogue`, and aborts if the monitor finds a violation.
 * An input is ignored unless it has a network exactly when `has_network` is set. */
void stateful_play(const char *input, const char *epilogue, bool has_network);

#endif
