/* Runs ip(8) or tc(8) on a batch of commands, in the caller's network namespace. */
#ifndef REAL_TOOL_H
#define REAL_TOOL_H

#include "common/error.h"

/* All zeros while none runs. */
struct tool {
    GPid pid;
    int output;
    int errors;
};

/* `option` goes before the batch, and may be NULL. */
bool tool_start(struct tool *tool, const char *name, const char *option, const char *commands,
                GError **error);

bool tool_is_running(const struct tool *tool);

/* Waits for it, and gives its standard output; or NULL, with its complaint. */
char *tool_finish(struct tool *tool, GError **error);

/* Both of those, for commands that print nothing. None at all start nothing. */
bool tool_run(const char *name, const char *option, const char *commands, GError **error);

#endif
