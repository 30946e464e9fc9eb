/* Starts and stops the process of an emulated device. */
#ifndef DEVICE_LAUNCH_H
#define DEVICE_LAUNCH_H

#include "common/error.h"

#include <srd/client.h>
#include <srdlab/iut.h>

struct launch {
    struct srdlab_address address;
    uint64_t mtu;
    uint64_t max_contexts;       /* 0 for the device's default */
    struct srdlab_timers timers; /* all but the latency */
    uint64_t extensions;         /* to turn on */
};

/* The device exits when its first client, which is this process, detaches. */
struct launched {
    struct srd_device *device;
    GPid pid;
};

/* Returns why the device would refuse these timers, or NULL if it accepts them. */
const char *launch_timer_problem(const struct srdlab_timers *timers);

/* The program is the srd-device beside this one, or $SRDLAB_DEVICE_PROGRAM. */
bool launch_start(const struct launch *launch, struct launched *launched, GError **error);

/* Also accepts a device that was never started, whose struct is all zeros. */
void launch_stop(struct launched *launched);

#endif
