/* One instance of an implementation under test, whatever its transport. Whatever comes out of here
 * has been checked against spec/adapter.md. */
#ifndef IUT_H
#define IUT_H

#include "common/error.h"
#include "common/profile.h"

#include <srdlab/iut.h>

struct iut_target {
    const char *command;      /* or a socket; see spec/adapter.md */
    const char *plugin;       /* if not NULL, used instead */
    uint64_t timeout;         /* for one reply, by the real clock */
    volatile uint64_t *pulse; /* if not NULL, counts the calls to a plugin, for a watchdog */
    const int *listener;      /* if not NULL, each instance connects to this socket */
    uint64_t left_out;        /* capabilities to take as not declared */
    const struct srdlab_plugin *linked; /* if not NULL, a plugin that is in this process already */
    bool is_preloaded; /* the command is for the wall clock, and is to run in virtual time */
};

struct iut_identity {
    char *name;
    uint64_t capabilities;
    struct srdlab_timers timers;
    bool is_wall; /* or else its clock is stepped */
    enum profile profile;
    enum completions completions;
    uint64_t max_message; /* these two may be SRDLAB_NONE */
    uint64_t max_peers;
    bool ipv4_only;
};

/* An event whose data lasts as long as `bytes`. */
struct iut_output {
    struct srdlab_event event;
    GBytes *bytes;
};

struct iut;

/* Starts it and says hello. Until that succeeds, any error is one of the set-up. */
struct iut *iut_open(const struct iut_target *target, GError **error);

/* Takes NULL. */
void iut_close(struct iut *iut);

const struct iut_identity *iut_identity(const struct iut *iut);

/* Gives the events as an array of struct iut_output, valid like the reply until the next call, or
 * NULL. The reply's `now` is always set. An error says what the IUT did, with the end of its
 * standard error; after one that is not ERROR_INPUT or ERROR_AT_LIMIT, only close it.
 * A request with a `pattern` has those bytes as its `data`, and is sent without them. */
const GArray *iut_call(struct iut *iut, const struct srdlab_request *request,
                       struct srdlab_reply *reply, GError **error);

#endif
