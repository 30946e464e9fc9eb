/* Tunnel endpoints on the network model, in virtual time, under an oracle for spec/tunnel.md.
 *
 * The oracle sees what crosses an endpoint's two borders: the packets of its host, and its WRs and
 * completions. It never looks inside. */
#ifndef TUNNEL_SIMULATION_H
#define TUNNEL_SIMULATION_H

#include "core/tunnel.h"
#include "network/model/fabric.h"
#include "tests/heap.h"
#include "tests/packets.h"

enum {
    MOST_HOSTS = 4,
    MOST_PACKETS = UINT16_MAX, /* A packet's `id` is its index. */
};

struct packet {
    struct packet_plan plan;
    unsigned to;
    srd_time offered_at;
    srd_time arrived_at;
    struct stream *stream; /* If it was posted as ORDERED. */
    uint32_t sequence;
    bool is_posted;
    bool is_bypassed;
    bool is_delivered;
    bool is_pending;
};

/* The ORDERED packets of one flow number. */
struct stream {
    const struct packet *first;
    GQueue pending; /* From the flow floor on. */
    uint32_t next_posted;
    unsigned receiver_life; /* The rest is about that life of the receiver. */
    uint32_t awaited;
    srd_time last_arrival;
    bool is_forgotten; /* Or may be, for want of room. */
    bool was_idle;     /* For so long that the receiver may wait again for what it has delivered. */
};

/* What an endpoint has learnt of a peer. */
struct way {
    uint32_t ah;
    struct message hello;
    uint32_t proven_mtu; /* By a PROBE, and 0 after a failure. */
    size_t pending;
    srd_time last_progress;
    bool is_up; /* As on_change has told. */
};

/* An endpoint, from its start to its end. */
struct life {
    struct srd_device *device;
    struct tunnel *tunnel;
    struct tunnel_config config;
    bool is_stopping;
    struct way ways[MOST_HOSTS];
    GHashTable *sends;    /* By the WR's id, like the next. */
    GHashTable *receives; /* Where the message will be. */
    GHashTable *flows;    /* The packet that was posted last, by its ports, protocol and peer. */
    GQueue held;
    size_t streams_seen;
    srd_time longest_rtt; /* That it has shown for a peer whose packet had just come. */
    uint64_t offered;
    uint64_t bypassed;
    uint64_t marked;
    struct tunnel_counters expected;
    /* The message that the tunnel is dealing with. */
    struct packet *arrival;
    bool is_arrival_late;
    uint64_t failures_before;
};

struct host {
    struct simulation *simulation;
    unsigned number;
    struct srd_address address;
    uint32_t mtu;
    struct heap heap;
    struct life life;
    unsigned lives;
    srd_time wake_at;
    srd_time stalled_until;
};

struct simulation {
    uint64_t seed;
    struct prng prng;
    srd_time now;
    bool is_ipv4;
    unsigned host_count;
    struct host hosts[MOST_HOSTS];
    struct event_queue *events;
    struct fabric *fabric;
    struct packet *packets;
    size_t packet_count;
    GHashTable *streams;          /* By the two hosts and the flow number. */
    struct tunnel_counters total; /* Of the lives that have ended. */
};

static inline uint64_t draw(struct simulation *simulation, uint64_t bound)
{
    g_assert(bound > 0);
    return prng_next(&simulation->prng) % bound;
}

#define DRAW_FROM(simulation, ...) \
    ((const uint64_t[]){           \
        __VA_ARGS__})[draw(simulation, G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__})))]

/* endpoint.c */

_Noreturn void broken(const struct host *host, const char *rule, const char *condition);
#define REQUIRE(host, rule, holds) ((holds) ? (void)0 : broken(host, rule, #holds))

unsigned host_at(const struct srd_address *address);

/* Draws new settings. Does nothing if the endpoint runs, as the next two do if it does not. */
void endpoint_start(struct host *host);
void endpoint_stop(struct host *host);
void endpoint_kill(struct host *host);

/* Returns the record of the packet, or NULL if the endpoint is not running. */
const struct packet *endpoint_offer(struct host *host, unsigned to, struct packet_plan plan);

/* The fabric's `deliver`. */
void endpoint_on_datagram(void *context, const struct fabric_datagram *datagram);

/* taps.c */

/* Says whose calls to libsrd follow. */
void taps_watch(struct host *host);

/* sender_rules.c */

/* The record of a packet, whose bytes must be the same but for a CE mark. */
struct packet *identify(struct host *host, const uint8_t *bytes, size_t size, const char *rule);

void sender_saw_post(struct host *host, const struct srd_send_wr *request);
void sender_saw_completion(struct host *host, const struct srd_completion *completion);
void sender_saw_bypass(void *context, const uint8_t *bytes, size_t size);
void sender_check_times(const struct host *host);

/* Call it only when no packet can be waiting. */
void sender_check_counters(const struct host *host);

/* receiver_rules.c */

/* May put a forgery in the place of a PROBE. */
void receiver_saw_completion(struct host *host, struct srd_completion *completion, uint8_t *bytes);
void receiver_saw_delivery(void *context, const uint8_t *bytes, size_t size);

/* Call it once the tunnel has dealt with a completion. */
void receiver_check_arrival(struct host *host);
void receiver_check_held(const struct host *host);

#endif
