/* What the commands that read captures share. */
#ifndef CLI_CAPTURES_H
#define CLI_CAPTURES_H

#include "capture/selection.h"
#include "cli.h"
#include "common/address.h"

/* The table of --context, --from and --to. Free it with g_free. */
GOptionEntry *captures_entries(struct selectors *selectors);

/* The files that remain once the options are taken out of `words`; NULL if there is none. */
char **captures_paths(char **words, GError **error);

bool captures_parse_device(const char *option, const char *text, struct srdlab_address *address,
                           GError **error);

/* A warning if Ctrl-C came while a pipe was read; or NULL. */
const char *captures_interruption(void);

#endif
