/* Where a session's IUTs meet real packets: on loopback, the kernel's netem, a cable, or a network
 * of their own. */
#ifndef REAL_REAL_NETWORK_H
#define REAL_REAL_NETWORK_H

#include "cable.h"
#include "queues.h"
#include "router.h"

struct real_network_options {
    bool is_netem;
    bool is_external;
    /* If this names an interface, the first host is at its other end. */
    struct cable_options cable;
    struct srdlab_address iut_address;
    GArray *addresses;         /* of struct srdlab_address: the runner's on that link */
    const struct netem *extra; /* or NULL */
    uint64_t slack;            /* how late the runner may be to see anything */
};

struct real_network {
    struct real_network_options options;
    struct router *router; /* these two are there on the netem fabric */
    struct queues *queues;
    struct medium *cable;
    struct medium *loopback; /* or the unseen one */
    /* For the test in hand. */
    struct medium *of_host[MEDIUM_MAX_HOSTS];
    struct medium *media[MEDIUM_MAX_HOSTS];
    unsigned media_count;
};

/* On the netem fabric, this process leaves its network namespace for good. */
struct real_network *real_network_open(const struct real_network_options *options, GError **error);

/* Takes NULL. */
void real_network_close(struct real_network *network);

/* Around the start of a host's IUT. */
bool real_network_enter(struct real_network *network, unsigned host, GError **error);
void real_network_leave(const struct real_network *network);

/* What it cannot do is ERROR_UNSUPPORTED. */
bool real_network_lay_out(struct real_network *network, const struct layout *layout,
                          GError **error);

/* Packets that were lost outside the network under test, ever. */
uint64_t real_network_drops(const struct real_network *network);

/* A slack that suits this machine as it is now. */
uint64_t real_network_measure_slack(bool is_guest);

/* Whether this kernel lets this user build the netem fabric. The error says why not. */
bool real_network_has_netem(GError **error);

#endif
