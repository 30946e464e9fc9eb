/* Two racks of the reference's devices on the sim fabric, with flows from one to the other.
 *
 *     sender -- leaf --+-- spine 0 --+-- leaf -- receiver
 *                      '--   ...   --'
 *
 * Every link has the same rate. A packet can queue on its way to a spine and to its receiver. As on
 * a card, a device is asked for a packet only when its own link is free. */
#ifndef BENCH_SIMULATION_H
#define BENCH_SIMULATION_H

#include "bench/node/node.h"
#include "network/model/fabric.h"

#define CLUSTER_RATE UINT64_C(100000000000)
#define CLUSTER_FOREVER UINT64_MAX

enum {
    CLUSTER_BUFFER = 512000,
    CLUSTER_HEADERS = 14 + 20 + 8 + 44, /* Ethernet, IP, UDP, and a SEND's with its CRC */
    CLUSTER_FRAME = SRD_MAX_SEND + CLUSTER_HEADERS,
};

struct cluster_options {
    unsigned senders;
    unsigned receivers;
    unsigned spines;
    uint64_t rtt; /* without the time that packets take to be put on links */
    uint64_t seed;
    bool is_one_path; /* as if a device had one source port */
};

/* A pair of QPs, and SENDs of the largest size between them. */
struct flow {
    unsigned sender;
    struct srd_qp *sending;
    struct srd_qp *receiving;
    uint32_t ah;
    uint64_t unposted;  /* bytes */
    unsigned pending;   /* WRs */
    uint64_t delivered; /* bytes, with their headers */
    uint64_t completed_at;
};

struct cluster {
    struct cluster_options options;
    struct event_queue *events;
    struct fabric *fabric;
    struct host *hosts; /* the senders first */
    GPtrArray *flows;
    uint64_t now;
    uint64_t failed_wrs;
};

struct cluster *cluster_new(struct cluster_options options);
void cluster_free(struct cluster *cluster);

/* What each switch port is to begin with, and each host's link. */
struct netem cluster_port(void);
struct netem cluster_cable(const struct cluster *cluster);

/* In both directions. */
void cluster_set(struct cluster *cluster, enum fabric_part part, int index,
                 const struct netem *netem);

/* Receivers count from 0 too. */
struct flow *cluster_add_flow(struct cluster *cluster, unsigned sender, unsigned receiver);

static inline struct flow *cluster_flow(const struct cluster *cluster, unsigned index)
{
    return cluster->flows->pdata[index];
}

void cluster_start(struct cluster *cluster, struct flow *flow, uint64_t bytes);

void cluster_run_for(struct cluster *cluster, uint64_t time);
void cluster_finish(struct cluster *cluster);

/* By all flows, with headers. */
uint64_t cluster_delivered(const struct cluster *cluster);

/* Of the packets that the senders sent. */
double cluster_resent_percent(const struct cluster *cluster);

#endif
