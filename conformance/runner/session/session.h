/* Runs tests one after another against one implementation, starting instances of it as needed. */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "iut/iut.h"
#include "network/real/real_network.h"
#include "runner/results/result.h"
#include "suite.h"

struct session_options {
    /* For a plugin, `command` serves it in a separate process, which is used to diagnose a crash.
     */
    struct iut_target target;
    const char *peer; /* if not NULL, the command for every host of a network but the first */
    const char *default_peer; /* the same, unless there is a `peer` or the IUT is a RoCE card */
    uint64_t seed;
    uint64_t extensions;       /* to ask for in every test */
    uint64_t time_limit;       /* of virtual time for one test; 0 for none */
    const struct netem *netem; /* these three may be NULL */
    const struct trace *trace;
    const char *out;                            /* the folder for transcripts and captures */
    bool keep;                                  /* write them for passed tests too */
    const struct real_network_options *network; /* NULL for virtual time */
    const char *profile;                        /* NULL for the IUT's own */
};

struct session;

/* It is an error if the IUT does not answer the adapter protocol's `hello`. */
struct session *session_open(const struct session_options *options, GError **error);
void session_close(struct session *session);

/* For real time: checks that packets pass between the runner and the IUT. Sets `warning` if the
 * IUT's timers are too short to be checked. */
bool session_check_link(struct session *session, char **warning, GError **error);

const struct session_options *session_options(const struct session *session);

const struct iut_identity *session_identity(const struct session *session);

const char *session_peer_name(const struct session *session); /* NULL without --peer */
enum profile session_profile(const struct session *session);

/* The capabilities that the IUT and any peer both have. */
uint64_t session_capabilities(const struct session *session);

unsigned session_hangs(const struct session *session);

/* Ends the IUT's processes. The next test starts them again. */
void session_stop_instances(struct session *session);

/* How the `reason` of a result begins once a session has given up on the IUT. */
#define SESSION_NOT_RUN "not run"

/* A test depends only on the seed and its own name, not on which others run. */
struct result *session_run(struct session *session, const struct test *test);

#endif
