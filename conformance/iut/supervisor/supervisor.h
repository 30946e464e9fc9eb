/* Runs any program in virtual time, by standing between it and the kernel.
 *
 * The program has namespaces of its own, in which its sockets are the kernel's and its only network
 * interface ends here. A seccomp filter hands over the system calls that wait, or that tell the
 * time or give randomness, and ptrace reports new threads, exits and signals. One thread runs at a
 * time, until it waits, so a run repeats. docs/virtual-time.md has the design and its limits. */
#ifndef SUPERVISOR_SUPERVISOR_H
#define SUPERVISOR_SUPERVISOR_H

#include "common/ecn.h"
#include "common/units.h"

#include <poll.h>
#include <srdlab/iut.h>

struct supervisor_options {
    const char *command;           /* for the shell */
    struct srdlab_address address; /* of its interface */
    uint64_t mtu;
    uint64_t seed;
    uint64_t origin; /* what its monotonic clock reads at time 0 */
    bool has_shim;   /* a preloaded library, which spares dynamic programs most traps */
};

/* Our ends of the pipes that are the program's standard streams. */
struct supervisor_streams {
    int input;
    int output;
    int errors;
};

/* For another IP protocol than UDP, the ports are 0. */
struct supervisor_datagram {
    uint8_t protocol;
    uint16_t port; /* the program's */
    struct srdlab_address peer;
    enum ecn_codepoint ecn;
    GBytes *payload;
};

struct supervisor;

/* The error is ERROR_UNSUPPORTED if this machine or its sandbox does not allow supervision. SIGCHLD
 * is blocked while a supervisor is open. */
struct supervisor *supervisor_open(const struct supervisor_options *options, GError **error);

/* Closes the program's input, lets it run until it waits, and kills what is left. */
void supervisor_close(struct supervisor *supervisor);

struct supervisor_streams supervisor_streams(const struct supervisor *supervisor);

enum supervisor_outcome {
    SUPERVISOR_IDLE,   /* every thread waits */
    SUPERVISOR_BUSY,   /* one of `watch` is ready, or the deadline has come */
    SUPERVISOR_FAILED, /* it cannot be run; the error's message goes on from "the IUT" */
};

enum {
    SUPERVISOR_MAX_WATCH = 4,
};

/* Runs the program, with its clock standing still. The deadline is in the microseconds of
 * g_get_monotonic_time. The first of `watch` is taken for the program's output. */
enum supervisor_outcome supervisor_run(struct supervisor *supervisor, struct pollfd *watch,
                                       size_t count, int64_t deadline, GError **error);

/* Tells it that a request is on its way to the program. */
void supervisor_expect_reply(struct supervisor *supervisor);

/* For an idle program that owes a reply. Cuts a wait short, or else lets the program's clock run
 * ahead of the test's. False if neither can help. */
bool supervisor_hurry(struct supervisor *supervisor, bool is_request_read);

/* The status of the command, as waitpid(2) gives it. False if it does not end before all wait. */
bool supervisor_status(struct supervisor *supervisor, int *status);

/* What the program has asked for in vain, such as "io_uring"; or NULL. */
const char *supervisor_refusal(const struct supervisor *supervisor);

/* The program starts some time before time 0, so that it may sleep as it starts. This moves its
 * clock on to that time of the test, and never back. */
void supervisor_set_time(struct supervisor *supervisor, uint64_t now);

/* Moves the program's clock on, and leaves the test's time as it is. */
void supervisor_leap(struct supervisor *supervisor, uint64_t duration);

/* The time at which an idle program should next run, or NEVER. A wait may last until `lenient` if
 * the program reads the clock, since it then does not count its own wake-ups. */
uint64_t supervisor_next(const struct supervisor *supervisor, uint64_t lenient);

void supervisor_deliver(struct supervisor *supervisor, const struct supervisor_datagram *datagram);

/* Takes the oldest datagram that the program has sent. The caller gets the payload. */
bool supervisor_take(struct supervisor *supervisor, struct supervisor_datagram *datagram);

/* As iut_fail_sockets and iut_socket_failures. */
void supervisor_fail_sockets(struct supervisor *supervisor, int error, bool is_on_receiving,
                             double share);
uint64_t supervisor_socket_failures(const struct supervisor *supervisor);

#endif
