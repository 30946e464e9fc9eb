/* The state that all parts of one device share. */
#ifndef DEVICE_H
#define DEVICE_H

#include "alarm.h"
#include "choices.h"
#include "codec.h"
#include "counters.h"

#include <srdlab/iut.h>

struct device {
    const struct choices *choices;
    struct srdlab_address address;
    struct srdlab_timers timers;
    uint64_t mtu;
    uint64_t extensions;
    struct clock clock;
    struct counters counters;
    GRand *random;
    uint64_t starve_skip;
    uint64_t starve_count;

    /* output.c */
    struct srdlab_reply *reply; /* NULL between calls */
    size_t emitted;             /* events in that reply */
    GQueue delayed;

    /* objects.c, regions.c */
    GHashTable *qps; /* these three by handle */
    GHashTable *ahs;
    GHashTable *regions;
    GHashTable *qps_by_number;
    GHashTable *regions_by_key;
    uint16_t next_qp_number;
    uint32_t next_rkey;

    /* peer.c */
    GHashTable *peers; /* by address */

    /* inbound.c */
    GHashTable *inbound_by_token;
    GHashTable *inbound_by_nonce;
    GQueue half_open;
};

/* A well-formed packet that has just arrived. */
struct arrival {
    struct packet packet;
    struct srdlab_address from; /* with the service port */
    size_t length;
    bool is_marked;
};

/* `choices` has to outlive the device. */
struct device *device_new(const struct choices *choices, const struct srdlab_request *configure);

/* Gives no events. */
void device_free(struct device *device);

void device_receive(struct device *device, const struct srdlab_address *source,
                    struct srdlab_bytes datagram, bool is_marked);

bool device_can(const struct device *device, enum srdlab_capability capability);

/* Asked wherever the device could run out of memory. It is false while `starve` says so. */
bool device_may_allocate(struct device *device);

/* Never 0. */
uint64_t device_random(struct device *device);

/* The longest wait between tries that still leaves enough of them for SRD-WR-10. */
uint64_t device_longest_retry(const struct device *device);

/* When a PSN or an opening that was first sent then is given up. */
uint64_t device_give_up_time(const struct device *device, uint64_t first_sent);

#endif
