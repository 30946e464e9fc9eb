/* One test's hosts and the network between them, as the steps of a scenario use them. The steps do
 * not know whether time is virtual or real: they wait only through testbed_run, and never assume
 * that a reply is instant. Once the test has stopped, for any reason, these functions do nothing.
 */
#ifndef TESTBED_TESTBED_H
#define TESTBED_TESTBED_H

#include "backend.h"
#include "iut/protocol.h"
#include "network/real/real_network.h"

enum {
    DEFAULT_QKEY = 0x5151,
};

struct testbed_options {
    const char *name; /* of the test */
    uint64_t seed;
    enum profile profile;
    uint64_t time_limit; /* 0 for none */
    uint64_t work_limit; /* as status_count_work counts it; 0 for none */
    bool keeps_journal;
    /* Added to a scenario's own network, in both directions. Either may be NULL. */
    const struct netem *netem;
    const struct trace *trace;
    struct real_network *network; /* NULL for virtual time */
    bool widens_slack;            /* as for real_time_new */
    uint64_t extensions;          /* to ask the IUTs for, besides those that the scenario needs */
};

struct testbed {
    const struct scenario *scenario;
    struct testbed_options options;
    struct prng prng;
    uint64_t last_handle; /* one sequence numbers the WRs, QPs, AHs and regions of all hosts */

    struct host *hosts;
    GHashTable *hosts_by_address;
    struct clock clock;
    struct test_status status;
    struct fabric *fabric;
    struct recorder *recorder;
    struct backend *backend;
};

/* `iuts` has an instance for each host that is not scripted. `observer` is also the
 * first argument of the clock's events. */
struct testbed *testbed_new(const struct scenario *scenario, struct iut **iuts,
                            const struct testbed_options *options, recorder_observer_fn *observe,
                            void *observer);
void testbed_free(struct testbed *testbed);

static inline bool testbed_stopped(const struct testbed *testbed)
{
    return status_is_stopped(&testbed->status);
}

/* Configures every IUT, and starts the clock. */
void testbed_start(struct testbed *testbed);

/* Wipes what a host holds, and configures it again. */
bool testbed_restart(struct testbed *testbed, struct host *host);

/* Moves the clock on to that time, however far off it is. A lone IUT that might need long to get
 * there is restarted at that time instead, and only then does this give true. */
bool testbed_jump(struct testbed *testbed, uint64_t time);

/* Resets every IUT for the next test, unless one is broken. This works on a stopped test too. */
void testbed_finish(struct testbed *testbed);

/* Sets `now` in the request, and deals with the outputs. `reply` may be NULL. */
bool testbed_call(struct testbed *testbed, struct host *host, struct srdlab_request *request,
                  struct srdlab_reply *reply);

/* Has the host run whatever is due now, and takes its events. */
bool testbed_poll(struct testbed *testbed, struct host *host);

/* A host can have two AHs of each kind for each other host. */
struct ah_choice {
    bool is_second;
    uint64_t domain; /* in which it is created */
    bool is_stateless;
};

#define FIRST_AH ((struct ah_choice){0})

/* Where the handle of that AH is kept. It is 0 while there is none. */
static inline uint64_t *host_ah(struct host *host, const struct host *to, struct ah_choice choice)
{
    return &host->ahs[to->index][choice.is_second + 2 * choice.is_stateless];
}

/* The handle of the host's AH for `to`, which is created if need be. */
uint64_t testbed_connect(struct testbed *testbed, struct host *host, const struct host *to,
                         struct ah_choice choice);

/* NULL if no host has that address. */
struct host *testbed_host_at(const struct testbed *testbed, const struct srdlab_address *address);

/* A datagram reaches that port of an IUT now. `from` has the UDP source port. */
void testbed_deliver(struct testbed *testbed, struct host *host, const struct srdlab_address *from,
                     uint16_t port, struct srdlab_bytes datagram, enum ecn_codepoint ecn);

/* Lets time pass until the condition holds, and then gives true; or until that time, or until the
 * test stops. The condition may be NULL. */
bool testbed_run(struct testbed *testbed, uint64_t until, clock_condition_fn *holds, void *context);

/* Lets that long pass. False if the test has stopped. */
bool testbed_wait(struct testbed *testbed, uint64_t duration);

/* As in struct backend_ops. */
void testbed_change_network(struct testbed *testbed, const struct statement *step, uint64_t mtu);

/* Makes the fabric's counts current, which for the kernel's netem takes some time. */
void testbed_update_counts(struct testbed *testbed);

/* The largest SEND of the protocol, and the largest message that the host takes. */
uint64_t testbed_max_send(const struct testbed *testbed, const struct host *host);
uint64_t testbed_max_message(const struct testbed *testbed, const struct host *host);

#endif
