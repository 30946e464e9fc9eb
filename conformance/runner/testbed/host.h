/* One host of a test. It is an instance of the IUT, or a peer that the scenario plays. */
#ifndef TESTBED_HOST_H
#define TESTBED_HOST_H

#include "iut/iut.h"
#include "runner/scenario/scenario.h"

enum {
    AHS_FOR_A_HOST = 4, /* a first and a second, each ordinary or stateless */
};

struct host {
    unsigned index;
    const char *name;
    struct srdlab_address address;
    struct iut *iut; /* NULL for a scripted peer */

    /* Set each time that the IUT is configured. */
    uint64_t starts; /* how often that has been */
    struct srdlab_timers timers;
    uint64_t first_qp;               /* the number of the QP that every IUT starts with */
    uint64_t (*ahs)[AHS_FOR_A_HOST]; /* for each host, the handles of its AHs, or 0 */
    bool has_starved;                /* the scenario has made its allocations fail */
    bool is_down;                    /* it is restarting, which in real time takes a while */
    bool is_cut_off;                 /* it is about to restart, and gets no more packets */

    /* Kept by the recorder. */
    uint64_t clock;      /* the time of its latest reply or packet */
    uint64_t pending;    /* send WRs that have not completed */
    uint64_t deliveries; /* messages that it has delivered */
    uint64_t frames;     /* packets sent and received, which number the frames of its capture */
};

static inline bool host_can(const struct host *host, uint64_t capability)
{
    return iut_identity(host->iut)->capabilities & capability;
}

/* A stack with its own packets may use any port. NULL if no host has that IP address. */
static inline const struct host *host_with_ip(const struct host *hosts, unsigned count,
                                              const struct srdlab_address *address)
{
    for (unsigned i = 0; i < count; i++) {
        if (address_same_ip(&hosts[i].address, address))
            return &hosts[i];
    }
    return NULL;
}

#endif
