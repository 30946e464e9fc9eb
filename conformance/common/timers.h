/* Parses a device's timer settings. */
#ifndef COMMON_TIMERS_H
#define COMMON_TIMERS_H

#include "error.h"

#include <srdlab/iut.h>

/* These are the defaults of the spec. */
extern const struct srdlab_timers timers_default;

/* Takes one or more words such as "idle=2s". The timers that they do not name stay as they are. */
bool timers_parse(char **words, struct srdlab_timers *timers, GError **error);

/* Takes the same words as one string, separated by spaces or commas. */
bool timers_parse_text(const char *text, struct srdlab_timers *timers, GError **error);

#endif
