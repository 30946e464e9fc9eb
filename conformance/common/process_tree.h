/* Runs a shell command so that neither it nor any of its descendants outlives this process.
 *
 * The command's parent is a small reaper process, which adopts its orphans. The reaper kills them
 * all when its control socket closes, and that happens however we end, even on SIGKILL. */
#ifndef COMMON_PROCESS_TREE_H
#define COMMON_PROCESS_TREE_H

#include "process.h"

struct process_tree {
    GPid reaper;
    int control; /* becomes readable when the command ends */
    int input;   /* pipes to the command's standard streams */
    int output;
    int errors;
};

bool process_tree_start(const char *command, struct process_tree *tree, GError **error);

/* Gets the command's status. Returns false if it is still running after that long. */
bool process_tree_status(const struct process_tree *tree, int milliseconds, int *status);

/* Closes its input, gives it a moment to exit, and returns once all its processes are gone. */
void process_tree_stop(struct process_tree *tree);

/* Whether that process, named as in /proc, is a descendant of this one. */
bool process_tree_is_descendant(const char *pid);

#endif
