/* Carries out the commands that libibverbs would write to the kernel. */
#ifndef UVERBS_COMMAND_H
#define UVERBS_COMMAND_H

#include "context.h"

/* Returns 0 or an errno value. */
int command_run(struct context *context, const struct uverbs_command *command,
                struct uverbs_parts *response);

#endif
