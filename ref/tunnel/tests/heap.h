/* An environment for devices and tunnels, which counts its blocks and can be told to fail. */
#ifndef TUNNEL_TESTS_HEAP_H
#define TUNNEL_TESTS_HEAP_H

#include <srd/srd.h>

struct heap {
    uint64_t prng;
    unsigned failing_percent;
    uint64_t failures;
    size_t blocks;
};

/* Its addresses are pointers of this process. */
struct srd_env heap_env(struct heap *heap);

#endif
