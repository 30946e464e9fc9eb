/* What the stateful targets share. An input is the text of a scenario, of which every line that
 * makes sense is played leniently, with the monitor as the judge.
 *
 * The IUT is the reference, unless the environment says otherwise:
 *   SRDLAB_FUZZ_PLUGIN    a plugin's file
 *   SRDLAB_FUZZ_IUT       an adapter's command
 *   SRDLAB_FUZZ_IGNORE    ids of requirements that it is known to break, with commas
 *   SRDLAB_FUZZ_EVIDENCE  a folder that gets finding.srd, and that run's transcript and capture */
#ifndef FUZZ_STAGE_H
#define FUZZ_STAGE_H

#include "support/fuzz.h"

enum {
    STAGE_MAX_HOSTS = 4,
};

/* The names on the input's "hosts" line; none if it has no such line. */
char **stage_hosts(const char *input);

void stage_play(const char *input, const char *ending, bool has_network);

#endif
