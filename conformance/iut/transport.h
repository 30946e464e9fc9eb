/* The transports of the adapter protocol, which are the ways to reach an IUT's adapter. */
#ifndef IUT_TRANSPORT_H
#define IUT_TRANSPORT_H

#include "iut.h"

struct channel;

struct transport {
    /* An error's message goes on from "the IUT". */
    bool (*call)(struct transport *transport, const struct srdlab_request *request,
                 struct srdlab_reply *reply, GError **error);
    char *(*stderr_tail)(struct transport *transport);
    void (*close)(struct transport *transport);
    struct supervisor *supervisor; /* NULL for most */
};

struct transport *transport_open_json(const struct iut_target *target, GError **error);

/* The transport takes the channel. */
struct transport *transport_of_channel(struct channel *channel, uint64_t timeout);

/* These two give virtual time to a command that was written for the wall clock. */

#define VIRTUAL_TIME_VARIABLE "SRDLAB_VIRTUAL_TIME"
#define REAL_TIME_ADVICE "; run it on the wall clock, with --fabric live or netem"

enum {
    /* A program that ticks costs a round trip each time. So its waits may last longer, by this part
     * of the time for which nothing has happened. */
    IDLE_SLACK_DIVISOR = 32,
};

/* `configure` is the request that is to come after `hello`, or NULL if none is. The error is
 * ERROR_UNSUPPORTED if this machine does not allow supervision. */
struct transport *transport_open_supervised(const struct iut_target *target,
                                            const struct srdlab_request *configure, GError **error);

/* The seed is for the randomness that it takes before `configure`. */
struct transport *transport_open_preloaded(const struct iut_target *target, uint64_t seed,
                                           GError **error);

/* The plugin runs in this process. The target's `pulse`, unless NULL, counts the calls. */
struct transport *transport_open_plugin(const struct iut_target *target, GError **error);

/* It stays loaded. */
const struct srdlab_plugin *transport_load_plugin(const char *path, GError **error);

#endif
