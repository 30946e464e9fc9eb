/* Where a session's IUTs meet real packets: on loopback, the kernel's netem, a cable, or a network
 * of their own. */
#ifndef WALL_GROUND_H
#define WALL_GROUND_H

#include "wall/cable.h"
#include "wall/queues.h"
#include "wall/router.h"

struct ground_options {
    bool is_netem;
    bool is_unseen;
    /* If this names an interface, the first host is at its other end. */
    struct cable_options cable;
    struct srdlab_address iut_address;
    GArray *addresses;         /* of struct srdlab_address: the runner's on that link */
    const struct netem *extra; /* or NULL */
    uint64_t slack;            /* how late the runner may be to see anything */
};

struct ground {
    struct ground_options options;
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
struct ground *ground_open(const struct ground_options *options, GError **error);

/* Takes NULL. */
void ground_close(struct ground *ground);

/* Around the start of a host's IUT. */
bool ground_enter(struct ground *ground, unsigned host, GError **error);
void ground_leave(const struct ground *ground);

/* What it cannot do is ERROR_UNSUPPORTED. */
bool ground_lay_out(struct ground *ground, const struct layout *layout, GError **error);

/* Packets that were lost outside the network under test, ever. */
uint64_t ground_drops(const struct ground *ground);

/* A slack that suits this machine as it is now. */
uint64_t ground_measure_slack(bool is_guest);

/* Whether this kernel lets this user build the netem fabric. The error says why not. */
bool ground_has_netem(GError **error);

#endif
