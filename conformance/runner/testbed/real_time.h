/* A test on the wall clock. Its IUTs run by themselves, and the runner polls them and their media.
 *
 * The runner takes whatever it sees to have happened within the ground's slack before. It watches
 * itself for stalls and lost packets, which would make that untrue. */
#ifndef TESTBED_REAL_TIME_H
#define TESTBED_REAL_TIME_H

#include "network/real/real_network.h"
#include "testbed.h"

struct wall {
    struct real_network *network;
    uint64_t origin;    /* by medium_now; NEVER until the hosts have started */
    uint64_t slack;     /* the ground's, and any stall that is made up for */
    bool makes_up;      /* for every stall, by widening the slack */
    uint64_t stall;     /* the longest that was not made up for */
    uint64_t last_look; /* at the media */
    uint64_t drops;     /* the ground's at the start */
    struct queue_counts netem;
    GHashTable *underway; /* packets that the kernel forwards */
    uint64_t serial;
    struct {
        uint64_t poll_at;
        uint64_t poll_every;
        uint64_t active_at;
        uint64_t latest_arrived; /* the highest serial among its packets */
    } hosts[MAX_HOSTS];
};

/* Sets the world's error if the ground cannot carry the test. */
struct wall *wall_new(struct testbed *testbed, struct real_network *network, bool makes_up);
void wall_free(struct wall *wall);

void wall_start_clock(struct wall *wall);

/* Timers that are long enough for this slack, in place of any shorter ones. */
struct srdlab_timers wall_timers(uint64_t slack, struct srdlab_timers timers);

/* The names of those that are too short to be judged with it, or NULL. */
char *wall_short_timers(uint64_t slack, const struct srdlab_timers *timers);

/* iut_call, with addresses as the IUT knows them. */
const GArray *wall_call(struct testbed *testbed, struct host *host,
                        const struct srdlab_request *request, struct srdlab_reply *reply);

/* False if it was not sent, since the host is down or the test is over. */
bool wall_deliver(struct testbed *testbed, const struct host *host,
                  const struct srdlab_address *from, uint16_t port, struct srdlab_bytes datagram);

/* Takes the packets that are waiting, and calls no host. */
void wall_take_packets(struct testbed *testbed);

/* Brings the world's clock up to date, with all that happened meanwhile. */
void wall_catch_up(struct testbed *testbed);

/* The same, after sleeping until something happens or that time. */
void wall_step(struct testbed *testbed, uint64_t until);

/* Lets that time pass, and leaves the agenda alone meanwhile. */
void wall_pause(struct testbed *testbed, uint64_t duration);

/* The agenda is about to run what was due at that time. */
void wall_note_due(struct testbed *testbed, uint64_t due);

/* Has the kernel's queues carry out their changes, and brings their counts up to date. */
void wall_commit(struct testbed *testbed);

/* Why a failure may not be the IUT's; or NULL. */
char *wall_disturbance(const struct testbed *testbed);

#endif
