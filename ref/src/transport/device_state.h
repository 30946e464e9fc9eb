/* The state that all the modules of one device share: its clock, its lookup tables and its output
 * queues. The tables and lists are intrusive, and each belongs to the module that defines its
 * elements. objects/device.c creates the device and drives it. */
#ifndef SRD_TRANSPORT_DEVICE_STATE_H
#define SRD_TRANSPORT_DEVICE_STATE_H

#include "codec/packet.h"
#include "support/table.h"
#include "support/timer.h"

#include <srd/trace.h>

enum {
    SRD_RECENT_CONTEXTS = 512,
};

/* All that a stateless responder has, whatever the number of its peers. */
struct srd_responder {
    uint64_t key[2];         /* For its tokens and cookies. A restart draws another. */
    uint64_t clock_start;    /* Its clock is this plus the device's time. */
    struct srd_list replies; /* The requests that wait for their answer, as struct srd_reply. */
};

struct srd_device {
    struct srd_config config;     /* A copy, which has been validated. */
    unsigned api_version;         /* The application's, which decides the layout of its structs. */
    struct srd_env env;           /* The application's allocator, randomness and memory access. */
    struct srd_counters counters; /* What srd_device_counters shows. */
    uint64_t completions;         /* How many WRs have ever completed. */
    uint32_t max_packet;          /* The largest UDP payload that the MTU allows. */
    srd_time now;                 /* The latest time that the application has given. */
    srd_trace_fn *trace;          /* The application's callback for events, or NULL. */
    void *trace_context;          /* Its first argument. */
    uint64_t prng;                /* The state of srd_prng_below. */
    uint64_t last_serial;         /* Numbers domains and outbound contexts, and is never reused. */
    uint32_t last_ah;             /* The AH number that was assigned last. */
    size_t stateless_ahs;         /* How many of the AHs are stateless. */
    uint16_t last_qp;             /* The QP number that was assigned last. */

    struct srd_table qps;            /* struct srd_qp, by number. */
    struct srd_table regions;        /* struct srd_region, by key. */
    struct srd_table ahs;            /* struct srd_ah, by number. */
    struct srd_table ahs_by_address; /* The same, by address and the domain's serial. */
    struct srd_table peers;          /* struct srd_peer, by address. */
    struct srd_table flows;          /* struct srd_flow, by local QP and AH. */
    struct srd_table rnr_queues;     /* The queues of rnr.c, by address and destination QP. */
    struct srd_table outbound;       /* struct srd_outbound once granted, by address and token. */
    struct srd_table inbound;        /* struct srd_inbound, by address and token. */
    struct srd_table openings;       /* The same, by address and nonce. */
    struct srd_list half_open;       /* Inbound contexts that have had no data, in LRU order. */

    /* The four queues of struct srd_reply. */
    struct srd_list handshakes; /* GRANTs and RESETs. */
    struct srd_list full_acks;  /* ACKs that can take no more PSNs, and so are due at once. */
    struct srd_list acks;       /* Delayed ACKs, earliest first. */
    struct srd_list responses;  /* READs that wait for their RESPONSE. */
    size_t reply_count;         /* The replies in all four, and in the responder's. */
    uint32_t last_reply_path;   /* The path that the last reply took. */

    struct srd_responder responder;

    struct srd_list ready;  /* Outbound contexts that may have a packet to send, in turn. */
    struct srd_list ud_wrs; /* The WRs of UD QPs that wait to be sent. */
    unsigned turn;          /* Which source of payload was served last. */

    size_t calls_until_check; /* Spaces out the checks of invariants.c. */
    struct srd_timer trim;    /* Returns the pool's unused memory. */
    struct srd_pool pool;     /* Holds everything of the device but this struct. */
    struct srd_wheel wheel;   /* Holds all its timers, whose callbacks get the device as owner. */

    /* A direct-mapped cache in front of `outbound`, of the contexts that sent last. A reply finds
     * its context here, and so spares the processor's cache a table that may be huge. */
    struct srd_outbound *recent[SRD_RECENT_CONTEXTS];
};

/* The extensions that the device asks for and grants in an ordinary context. */
static inline uint32_t srd_ordinary_extensions(const struct srd_device *device)
{
    return device->config.extensions & ~(uint32_t)SRD_EXTENSION_STATELESS;
}

/* Returns an unpredictable number within `mask` that is neither 0 nor, with that address, a key of
 * the table. */
uint64_t srd_device_random_key(struct srd_device *device, const struct srd_table *table,
                               const struct srd_address *address, uint64_t mask);

/* Encodes a packet whose body is already in place in the datagram, and counts it. */
void srd_device_emit(struct srd_device *device, struct srd_packet *packet,
                     const struct srd_address *to, uint32_t path, struct srd_datagram *datagram);

#endif
