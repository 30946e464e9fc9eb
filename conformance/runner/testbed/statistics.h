/* What the hosts of a test did, in numbers, for a scenario's checks and a report's plots. */
#ifndef TESTBED_STATISTICS_H
#define TESTBED_STATISTICS_H

#include "drops.h"
#include "host.h"

enum {
    LATENCY_PERCENTILES = 51, /* every second one, from the fastest WR to the slowest */
};

struct statistics {
    const struct protocol *protocol;

    /* These six start again at each `mark` step. */
    uint64_t counts[V_PATH];       /* by enum variable, from V_POSTED to V_PORTS */
    uint64_t succeeded[MAX_HOSTS]; /* the WRs of each host */
    uint64_t arrivals[MAX_HOSTS];  /* the datagrams that reached each host */
    uint64_t lost[MAX_HOSTS];      /* each host's `lost` events */
    GHashTable *ports;             /* the UDP source ports that the first host has used */
    GHashTable *drops;             /* as drops.h keeps them */

    uint64_t marked_at;
    bool has_succeeded;          /* some WR has, before or after that */
    uint64_t progress_at;        /* the time of the latest post, delivery or completion */
    uint64_t windows[MAX_HOSTS]; /* of each host's latest grant, or 0 */
    GHashTable *contexts;        /* in which the IUTs have sent */
    uint64_t rdma_bytes_posted;
    uint64_t rdma_bytes_sent; /* under new PSNs */
    GHashTable *tokens;       /* that the IUTs have granted */
    struct {
        uint64_t starts; /* the host's, when it last granted one */
        uint64_t count;
    } grants[MAX_HOSTS];
    bool may_have_filled_a_table; /* some IUT has granted more contexts than it has to hold */
    GHashTable *posts;            /* when each pending WR was posted, by its id */
    GArray *latencies;            /* of uint64_t: from post to completion, for each WR */
};

struct statistics statistics_new(const struct protocol *protocol);
void statistics_clear(struct statistics *statistics);

void statistics_mark(struct statistics *statistics, uint64_t now);
void statistics_count_post(struct statistics *statistics, const struct srdlab_request *request);
void statistics_count_output(struct statistics *statistics, const struct host *host,
                             const struct srdlab_event *event);

/* False if no WR completed. */
bool statistics_latencies(const struct statistics *statistics,
                          uint64_t percentiles[LATENCY_PERCENTILES]);

#endif
