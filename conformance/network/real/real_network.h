/* The real network under a real-time run: loopback, the kernel's netem, a cable, or an external
 * network of the IUTs' own. */
#ifndef REAL_REAL_NETWORK_H
#define REAL_REAL_NETWORK_H

#include "cable.h"
#include "queues.h"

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
    struct router *router; /* this and `queues` exist only on the netem fabric */
    struct queues *queues;
    struct medium *cable;
    struct medium *loopback; /* or the external medium */
    /* These belong to the current test. */
    struct medium *of_host[MEDIUM_MAX_HOSTS];
    struct medium *media[MEDIUM_MAX_HOSTS];
    unsigned media_count;
};

/* On the netem fabric, this process leaves its network namespace for good. */
struct real_network *real_network_open(const struct real_network_options *options, GError **error);

/* Accepts NULL. */
void real_network_close(struct real_network *network);

/* Call these before and after starting a host's IUT, so that it starts in that host's namespace. */
bool real_network_enter(struct real_network *network, unsigned host, GError **error);
void real_network_leave(const struct real_network *network);

/* Sets the network up for a test. A layout that it cannot provide is ERROR_UNSUPPORTED. */
bool real_network_lay_out(struct real_network *network, const struct layout *layout,
                          GError **error);

/* Loopback cannot carry another IP protocol than UDP: a raw socket there may get the packets that
 * are meant for the relay. So it is an error if an IUT on loopback has one. */
bool real_network_check_protocols(const struct real_network *network, GError **error);

/* Sets that error, and returns false. */
bool real_network_refuse_protocol(unsigned protocol, GError **error);

/* Returns the total of packets that were lost by accident, outside the network under test. */
uint64_t real_network_drops(const struct real_network *network);

/* Measures how late this machine wakes a sleeping process, and returns a slack that covers it. */
uint64_t real_network_measure_slack(bool is_guest);

/* Whether this kernel lets this user build the netem fabric. The error says why not. */
bool real_network_has_netem(GError **error);

#endif
