/* One test's hosts and what joins them. Every call to an IUT goes through here, and so to the
 * monitor and the journal. Once the test has stopped, for any reason, all of these do nothing. */
#ifndef RUNNER_WORLD_H
#define RUNNER_WORLD_H

#include "base/address.h"
#include "iut/protocol.h"
#include "monitor/monitor.h"
#include "runner/journal.h"
#include "runner/traffic.h"
#include "scenario/scenario.h"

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
typedef void world_observer_fn(void *observer, struct host *host, const struct iut_output *output);

struct world {
    const struct scenario *scenario;
    const char *name; /* of the test */
    enum profile profile;
    uint64_t time_limit;
    struct dice dice;
    uint64_t now;
    uint64_t last_handle;
    struct host hosts[MAX_HOSTS];
    struct agenda *agenda; /* its owner is the observer */
    struct fabric *fabric;
    struct wall *wall; /* NULL in virtual time */
    struct monitor *monitor;
    struct traffic *traffic;
    struct journal *journal; /* may be NULL */
    world_observer_fn *observe;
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

struct world_options {
    const struct scenario *scenario;
    struct iut **iuts; /* one for each host that is not scripted */
    uint64_t seed;
    bool keep_journal;
    world_observer_fn *observe;
    void *observer;
    struct ground *ground; /* NULL for virtual time */
    bool makes_up;         /* as in struct wall */
    enum profile profile;
};

struct world *world_new(const struct world_options *options);
void world_free(struct world *world);

static inline bool world_stopped(const struct world *world)
{
    return world->has_failed || world->error;
}

static inline bool host_can(const struct host *host, uint64_t capability)
{
    return iut_identity(host->iut)->capabilities & capability;
}

/* A broken MUST, or an expectation that cites nothing, stops the test. Takes the message. */
void world_find(struct world *world, struct finding finding);

/* Counts a step, call or event of that many bytes. False, and the test stops, at the limit. */
bool world_work(struct world *world, uint64_t bytes);

/* Configures a host, after wiping what it held. */
bool world_start(struct world *world, struct host *host);

/* Sets `now` in the request, and deals with the events. `reply` may be NULL. */
bool world_call(struct world *world, struct host *host, struct srdlab_request *request,
                struct srdlab_reply *reply);

/* The handle of the host's AH for `to`, which is created if need be. */
uint64_t world_connect(struct world *world, struct host *host, const struct host *to);

/* A datagram reaches that port of an IUT now. `from` has the UDP source port. */
void world_deliver(struct world *world, struct host *host, const struct srdlab_address *from,
                   uint16_t port, struct srdlab_bytes datagram);

/* On the wall clock, for what was seen on a medium. */
void world_note_arrival(struct world *world, struct host *host, const struct srdlab_address *from,
                        uint16_t port, struct srdlab_bytes datagram);
void world_note_output(struct world *world, struct host *host, const struct iut_output *output);

/* The largest message that the host takes. */
uint64_t world_max_message(const struct world *world, const struct host *host);

/* Whether the kernel's netem carries the packets, and not the model. */
bool world_has_netem(const struct world *world);

/* Tells the monitor that time has passed. */
void world_tick(struct world *world);

#endif
