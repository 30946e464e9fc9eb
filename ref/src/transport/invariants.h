/* What is true of a whole device between any two calls of the public interface. invariants.c states
 * it as assertions. Without SRD_ASSERTIONS these functions are empty. */
#ifndef SRD_TRANSPORT_INVARIANTS_H
#define SRD_TRANSPORT_INVARIANTS_H

#include "transport/device_state.h"

#ifdef SRD_ASSERTIONS

/* Walks through every structure of the device. */
void srd_invariants_check(struct srd_device *device);

/* Does so once in as many calls as the device has blocks of memory, so that the average cost of a
 * call does not grow with the device. */
void srd_invariants_sample(struct srd_device *device);

#else

static inline void srd_invariants_check(struct srd_device *device)
{
    (void)device;
}

static inline void srd_invariants_sample(struct srd_device *device)
{
    (void)device;
}

#endif

#endif
