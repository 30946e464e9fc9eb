/* A simulated network of the reference's devices, and flows of SENDs between them. As on a NIC, a
 * device is asked for a packet only when its own link is free. */
#ifndef BENCH_SIMULATION_H
#define BENCH_SIMULATION_H

#include "bench/node/node.h"
#include "network/model/fabric.h"

#define SIM_RATE UINT64_C(100000000000)
#define SIM_FOREVER UINT64_MAX

enum {
    SIM_HEADERS = 14 + 20 + 8 + 44, /* Ethernet, IP, UDP, and a SEND's with its CRC */
};

struct sim_options {
    unsigned hosts;
    uint64_t seed;
    struct srd_config config; /* of every device */
    uint32_t message_size;
    bool is_one_path; /* as if a device had one source port */
    /* The network is either that many of the fabric's paths, which the caller then sets up, or the
     * switches of a topology. */
    unsigned paths;
    const struct topology *topology;
    struct port_settings ports;
};

/* A pair of QPs, and the SENDs between them. */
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
    struct switches *switches; /* or NULL */
    struct host *hosts;
    GPtrArray *flows;
    uint64_t now;
    uint64_t completed_wrs; /* of the senders */
    uint64_t failed_wrs;
};

struct sim *sim_new(struct sim_options options);
void sim_free(struct sim *sim);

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

/* Returns the number of retransmissions. */
uint64_t sim_resent(const struct sim *sim);

/* Returns the percentage of the senders' packets that were retransmissions. A sender is to have no
 * flow towards it, since its ACKs would count. */
double sim_resent_percent(const struct sim *sim);

/* The time that a link takes to transmit that many bytes. */
uint64_t sim_transmission_time(uint64_t bytes);

/* The fewest frames of that size that keep a link busy for that time. */
uint32_t sim_packets_in(uint64_t time, uint64_t frame);

#endif
