/* Keeps the results of a run that SIGINT or SIGTERM ends.
 *
 * A signal can come while a test is anywhere, even inside a plugin, so no handler could write a
 * report safely. The run is therefore a child process, which sends each result to its parent, the
 * watcher. On a signal the watcher kills the run, writes the report so far, and ends by that
 * signal. Otherwise it ends as the run did. */
#ifndef CLI_WATCHER_H
#define CLI_WATCHER_H

#include "report/formats/report.h"

/* Returns only in the child, with the descriptor that the other functions take, or with -1 on
 * error. `out` is the report's folder, or NULL. */
int watcher_start(const char *out, GError **error);

/* The report has no results yet, and `planned` are to come. */
void watcher_send_plan(int watcher, const struct report *report, uint64_t planned);
void watcher_send_result(int watcher, const struct result *result);

/* For a pass that the report counts and does not list. */
void watcher_send_pass(int watcher);

/* The run has written its own report. */
void watcher_send_end(int watcher);

#endif
