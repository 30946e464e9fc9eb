/* A device: its tables, its clock, and the queues that srd_device_output serves. */
#ifndef SRD_DEVICE_H
#define SRD_DEVICE_H

#include "packet.h"
#include "table.h"
#include "timer.h"

struct srd_device {
    struct srd_config config;
    struct srd_env env;
    struct srd_counters counters;
    uint64_t completions;
    uint32_t max_packet; /* what the MTU leaves */
    srd_time now;
    uint64_t dice;
    uint64_t last_serial; /* names domains and contexts; never reused */
    uint32_t last_ah;
    uint16_t last_qp;

    struct srd_table qps;            /* by number */
    struct srd_table regions;        /* by key */
    struct srd_table ahs;            /* by number */
    struct srd_table ahs_by_address; /* and domain */
    struct srd_table peers;          /* by address */
    struct srd_table lanes;          /* by address and local QP */
    struct srd_table gates;          /* by address and destination QP */
    struct srd_table outbound;       /* by address and token */
    struct srd_table inbound;        /* by address and token */
    struct srd_table openings;       /* inbound again, by address and nonce */
    struct srd_list half_open;       /* inbound, least recently opened first */

    struct srd_list handshakes; /* GRANTs and RESETs to send */
    struct srd_list full_acks;
    struct srd_list acks;
    struct srd_list responses;
    size_t reply_count;
    uint32_t last_reply_path;
    struct srd_list ready; /* outbound contexts that may have a packet to send */
    struct srd_list ud_wrs;
    unsigned turn; /* among responses, ready and ud_wrs */

    struct srd_timer trim;
    struct srd_heap heap;
    struct srd_wheel wheel;
};

/* A random number that is neither zero nor, with that address, in the table. */
uint64_t srd_device_draw(struct srd_device *device, const struct srd_table *table,
                         const struct srd_address *address, uint64_t mask);

/* Finishes a datagram whose body is in place, and counts it. */
void srd_device_emit(struct srd_device *device, struct srd_packet *packet,
                     const struct srd_address *to, uint32_t path, struct srd_datagram *datagram);

#endif
