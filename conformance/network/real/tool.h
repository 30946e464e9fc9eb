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

/* Waits for the tool and returns its standard output, or NULL with its message in the error. */
char *tool_finish(struct tool *tool, GError **error);

/* Starts the tool and waits for it, discarding its output. An empty batch starts nothing. */
bool tool_run(const char *name, const char *option, const char *commands, GError **error);

#endif
