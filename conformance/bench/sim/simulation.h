/* A simulated leaf-spine network of the reference's devices, with flows from one leaf to the other.
 *
 *     sender -- leaf --+-- spine 0 --+-- leaf -- receiver
 *                      '--   ...   --'
 *
 * Every link has the same rate. A packet can queue on its way to a spine and to its receiver. As on
 * a NIC, a device is asked for a packet only when its own link is free. */
#ifndef BENCH_SIMULATION_H
#define BENCH_SIMULATION_H

#include "bench/node/node.h"
#include "network/model/fabric.h"

#define SIM_RATE UINT64_C(100000000000)
#define SIM_FOREVER UINT64_MAX

enum {
    SIM_BUFFER = 512000,
    SIM_HEADERS = 14 + 20 + 8 + 44, /* Ethernet, IP, UDP, and a SEND's with its CRC */
    SIM_FRAME = SRD_MAX_SEND + SIM_HEADERS,
};

struct sim_options {
    unsigned senders;
    unsigned receivers;
    unsigned spines;
    uint64_t rtt; /* without serialisation delay */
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

struct sim {
    struct sim_options options;
    struct event_queue *events;
    struct fabric *fabric;
    struct host *hosts; /* the senders first */
    GPtrArray *flows;
    uint64_t now;
    uint64_t failed_wrs;
};

struct sim *sim_new(struct sim_options options);
void sim_free(struct sim *sim);

/* These return the initial settings of a switch port, and of a host's link. */
struct netem sim_switch_port(void);
struct netem sim_host_link(const struct sim *sim);

/* Changes a part of the fabric, in both directions. */
void sim_set_netem(struct sim *sim, enum fabric_part part, int index, const struct netem *netem);

/* Senders and receivers are each numbered from 0. */
struct flow *sim_add_flow(struct sim *sim, unsigned sender, unsigned receiver);

static inline struct flow *sim_flow(const struct sim *sim, unsigned index)
{
    return sim->flows->pdata[index];
}

void sim_start(struct sim *sim, struct flow *flow, uint64_t bytes);

void sim_run_for(struct sim *sim, uint64_t time);
void sim_finish(struct sim *sim);

/* Returns the bytes that all flows have delivered, with headers. */
uint64_t sim_delivered(const struct sim *sim);

/* Returns the percentage of the senders' packets that were retransmissions. */
double sim_resent_percent(const struct sim *sim);

#endif
