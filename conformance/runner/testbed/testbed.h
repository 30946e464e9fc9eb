/* One test's hosts and what joins them. Every call to an IUT goes through here, and so to the
 * monitor and the journal. Once the test has stopped, for any reason, all of these do nothing. */
#ifndef TESTBED_TESTBED_H
#define TESTBED_TESTBED_H

#include "common/address.h"
#include "iut/protocol.h"
#include "journal.h"
#include "protocols/srd/monitor/monitor.h"
#include "runner/scenario/scenario.h"
#include "traffic.h"

enum {
    DEFAULT_QKEY = 0x5151,
};

struct host {
    unsigned index;
    const char *name;
    struct srdlab_address address;
    struct iut *iut; /* NULL for one that the scenario plays */
    struct srdlab_timers timers;
    uint64_t starts;
    uint64_t first_qp;         /* its number */
    uint64_t peers[MAX_HOSTS]; /* the handle of its AH for each host, or 0 */
    uint64_t pending;          /* send WRs */
    uint64_t frames;
    bool has_starved; /* since it started */
    bool is_down;     /* on the wall clock, a restart takes time */

    uint64_t clock;
    uint64_t next;        /* its promise of quiet, or SRDLAB_NONE */
    unsigned empty_wakes; /* in a row */
};

struct finding {
    const struct requirement *requirement; /* NULL for an expectation that cites none */
    const struct host *host;
    uint64_t time;
    uint64_t frame;
    unsigned line;
    char *message;
    bool is_the_monitors;
};

/* It may add to the agenda, but not call a host. */
typedef void testbed_observer_fn(void *observer, struct host *host,
                                 const struct iut_output *output);

struct testbed {
    const struct scenario *scenario;
    const char *name; /* of the test */
    enum profile profile;
    uint64_t time_limit;
    struct prng prng;
    uint64_t now;
    uint64_t last_handle;
    struct host hosts[MAX_HOSTS];
    struct event_queue *events; /* its owner is the observer */
    struct fabric *fabric;
    struct wall *wall; /* NULL in virtual time */
    struct monitor *monitor;
    struct traffic *traffic;
    struct journal *journal; /* may be NULL */
    testbed_observer_fn *observe;
    void *observer;

    uint64_t counts[V_PATH]; /* by enum variable, from V_POSTED to V_PORTS */
    GHashTable *ports;       /* that the first host has sent from, since the last `mark` */
    uint64_t fingerprint;    /* of all outputs and their times */
    uint64_t calls;
    uint64_t work_left;
    uint64_t outputs;
    uint64_t outputs_allowed;

    unsigned line; /* of the step in progress */
    GArray *findings;
    bool has_failed;
    GError *error;
    const struct host *broken; /* whose IUT can only be closed */
};

struct testbed_options {
    const struct scenario *scenario;
    struct iut **iuts; /* one for each host that is not scripted */
    uint64_t seed;
    bool keep_journal;
    testbed_observer_fn *observe;
    void *observer;
    struct real_network *network; /* NULL for virtual time */
    bool makes_up;                /* as in struct wall */
    enum profile profile;
};

struct testbed *testbed_new(const struct testbed_options *options);
void testbed_free(struct testbed *testbed);

static inline bool testbed_stopped(const struct testbed *testbed)
{
    return testbed->has_failed || testbed->error;
}

static inline bool host_can(const struct host *host, uint64_t capability)
{
    return iut_identity(host->iut)->capabilities & capability;
}

/* A broken MUST, or an expectation that cites nothing, stops the test. Takes the message. */
void testbed_find(struct testbed *testbed, struct finding finding);

/* Counts a step, call or event of that many bytes. False, and the test stops, at the limit. */
bool testbed_work(struct testbed *testbed, uint64_t bytes);

/* Configures a host, after wiping what it held. */
bool testbed_start(struct testbed *testbed, struct host *host);

/* Sets `now` in the request, and deals with the events. `reply` may be NULL. */
bool testbed_call(struct testbed *testbed, struct host *host, struct srdlab_request *request,
                  struct srdlab_reply *reply);

/* The handle of the host's AH for `to`, which is created if need be. */
uint64_t testbed_connect(struct testbed *testbed, struct host *host, const struct host *to);

/* A datagram reaches that port of an IUT now. `from` has the UDP source port. */
void testbed_deliver(struct testbed *testbed, struct host *host, const struct srdlab_address *from,
                     uint16_t port, struct srdlab_bytes datagram);

/* On the wall clock, for what was seen on a medium. */
void testbed_note_arrival(struct testbed *testbed, struct host *host,
                          const struct srdlab_address *from, uint16_t port,
                          struct srdlab_bytes datagram);
void testbed_note_output(struct testbed *testbed, struct host *host,
                         const struct iut_output *output);

/* The largest message that the host takes. */
uint64_t testbed_max_message(const struct testbed *testbed, const struct host *host);

/* Whether the kernel's netem carries the packets, and not the model. */
bool testbed_has_netem(const struct testbed *testbed);

/* Tells the monitor that time has passed. */
void testbed_tick(struct testbed *testbed);

#endif
