/* A device's timers as text. */
#ifndef COMMON_TIMERS_H
#define COMMON_TIMERS_H

#include "error.h"

#include <srdlab/iut.h>

/* The spec's. */
extern const struct srdlab_timers timers_default;

/* One or more words such as "idle=2s". The timers that they do not name stay as they are. */
bool timers_parse(char **words, struct srdlab_timers *timers, GError **error);

/* The same from one string, with spaces or commas. */
bool timers_parse_text(const char *text, struct srdlab_timers *timers, GError **error);

#endif
