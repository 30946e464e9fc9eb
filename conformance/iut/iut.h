/* One instance of an implementation under test, whatever its transport. Whatever comes out of here
 * has been checked against spec/adapter.md. */
#ifndef IUT_H
#define IUT_H

#include "common/error.h"
#include "common/profile.h"
#include "common/units.h"

#include <srdlab/iut.h>

struct iut_target {
    const char *command;      /* or a socket; see spec/adapter.md */
    const char *plugin;       /* if not NULL, used instead */
    uint64_t timeout;         /* for one reply, by the real clock */
    volatile uint64_t *pulse; /* if not NULL, counts the calls to a plugin, for a watchdog */
    const int *listener;      /* if not NULL, each instance connects to this socket */
    uint64_t left_out;        /* capabilities to take as not declared */
    const struct srdlab_plugin *linked; /* if not NULL, a plugin that is in this process already */
    bool needs_virtual_time; /* the command is for the wall clock, and is to run in virtual time */
};

/* What gives virtual time to a program that was written for the wall clock. */
enum iut_host {
    IUT_UNHOSTED, /* it is stepped, or runs in real time */
    IUT_SUPERVISED,
    IUT_PRELOADED,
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
    enum iut_host host;
    char *why_preloaded; /* or NULL */
};

/* An event whose data lasts as long as `bytes`.
 *
 * A supervised IUT may use other IP protocols than UDP. The `protocol` of a `sent` event and of a
 * `packet` request is then that protocol's number, and the ports are 0. For UDP it is 0. */
struct iut_output {
    struct srdlab_event event;
    GBytes *bytes;
};

struct iut;

/* Starts it and says hello. Until that succeeds, any error is one of the set-up. A command that
 * needs virtual time is started anew at each test's first `configure`, so that no test depends on
 * those before it. */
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

/* Gives the end of its standard error so far, made printable; or NULL. */
char *iut_stderr_tail(struct iut *iut);

/* The rest is for an IUT whose host is IUT_SUPERVISED. Each holds until the end of the test. */

/* What its monotonic clocks read when a test begins. Its calendar clock is ahead of them by a
 * multiple of 2^32 ms, so both wrap at the same moments. */
#define IUT_CLOCK_ORIGIN (100000 * SECOND)

/* Moves its clocks on at once, while the test's time stands still. */
void iut_leap_clock(struct iut *iut, uint64_t duration);

/* Makes a share of the calls on its IP sockets fail, in place of any earlier fault. A call fails
 * only where Linux could fail it so: with EAGAIN if it does not block, and with ECONNREFUSED, or
 * with anything but EAGAIN on receiving, if the socket is connected or has IP_RECVERR. */
struct iut_socket_fault {
    int error; /* an errno */
    bool is_on_receiving;
    double share;
};

void iut_fail_sockets(struct iut *iut, struct iut_socket_fault fault);

/* How many calls have failed so in this test. */
uint64_t iut_socket_failures(const struct iut *iut);

#endif
