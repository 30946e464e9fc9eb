/* Lines to and from an IUT that cannot be trusted to read, to write, or to stop. */
#ifndef IUT_CHANNEL_H
#define IUT_CHANNEL_H

#include "common/units.h"
#include "iut.h"
#include "iut/supervisor/supervisor.h"

struct channel;

/* Ignores SIGPIPE from then on. */
struct channel *channel_open(const struct iut_target *target, GError **error);

/* The channel takes the supervisor, and runs its program while it waits for a reply. */
struct channel *channel_of_supervisor(struct supervisor *supervisor);

void channel_close(struct channel *channel);

/* Sends a line and gives the one that comes back within `timeout`, valid until the next call.
 * An error's message goes on from "the IUT". */
const GString *channel_exchange(struct channel *channel, const char *line, uint64_t timeout,
                                GError **error);

/* Runs a supervised program until all its threads wait. */
bool channel_settle(struct channel *channel, uint64_t timeout, GError **error);

/* The end of its standard error so far, made printable; or NULL. */
char *channel_stderr_tail(struct channel *channel);

#endif
