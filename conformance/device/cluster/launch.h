/* Starting an emulated device. */
#ifndef CLUSTER_LAUNCH_H
#define CLUSTER_LAUNCH_H

#include "common/error.h"

#include <srd/client.h>
#include <srdlab/iut.h>

struct launch {
    struct srdlab_address address;
    const struct srdlab_address *public_address; /* these two may be NULL */
    const char *socket;
    uint64_t mtu;
    uint64_t max_contexts;       /* 0 for its own choice */
    struct srdlab_timers timers; /* all but the latency */
    bool ignores_the_terminal;   /* so that Ctrl-C leaves it to this process */
};

/* It ends when its first client does, which is this process. */
struct launched {
    struct srd_device *device;
    GPid pid;
};

/* NULL, or why the device would refuse them. */
const char *launch_timer_problem(const struct srdlab_timers *timers);

/* The program is the srd-device beside this one, or $SRDLAB_DEVICE_PROGRAM. */
bool launch_start(const struct launch *launch, struct launched *launched, GError **error);

/* Takes one that has not started, which is all zeros. */
void launch_stop(struct launched *launched);

#endif
