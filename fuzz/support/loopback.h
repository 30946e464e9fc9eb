/* A libsrd device whose packets come back to it, as the engine of an emulated device. */
#ifndef FUZZ_LOOPBACK_H
#define FUZZ_LOOPBACK_H

#include "common/prng.h"

#include <srd/srd.h>

enum loopback_failure {
    FAILING_ALLOCATIONS,
    FAILING_COPIES,
    LOST_PACKETS,
    LOOPBACK_FAILURES,
};

struct loopback {
    struct srd_config config;
    struct srd_device *srd;
    uint32_t failures[LOOPBACK_FAILURES]; /* bit n makes the nth from now fail */
    size_t blocks;                        /* that it has allocated and not freed */
    struct prng prng;
    srd_time now;
    unsigned packets;
};

typedef bool loopback_read(void *context, void *owner, uint64_t address, void *to, size_t size);
typedef bool loopback_write(void *context, void *owner, uint64_t address, const void *from,
                            size_t size);

/* Creates `srd` from `config`. Returns false if libsrd refuses. */
bool loopback_open(struct loopback *loopback, loopback_read *read, loopback_write *write);

/* The two functions above ask this before each copy. */
bool loopback_may_copy(struct loopback *loopback);

/* Lets time pass, until the input has had its share of packets. */
void loopback_run(struct loopback *loopback, srd_time duration);

#endif
