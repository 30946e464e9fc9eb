#include "loopback.h"

#include <glib.h>

enum {
    MAX_PACKETS = 400,
};

static bool fails(struct loopback *loopback, enum loopback_failure failure)
{
    bool is_set = loopback->failures[failure] & 1;

    loopback->failures[failure] >>= 1;
    return is_set;
}

static void *allocate(void *context, size_t size)
{
    struct loopback *loopback = context;

    if (fails(loopback, FAILING_ALLOCATIONS))
        return NULL;
    loopback->blocks++;
    return g_malloc(size);
}

static void release(void *context, void *block)
{
    struct loopback *loopback = context;

    loopback->blocks -= block != NULL;
    g_free(block);
}

static uint64_t next_random(void *context)
{
    struct loopback *loopback = context;

    return prng_next(&loopback->prng);
}

bool loopback_open(struct loopback *loopback, loopback_read *read, loopback_write *write)
{
    const struct srd_env env = {loopback, allocate, release, next_random, read, write};

    return srd_device_create(&loopback->config, &env, &loopback->srd) == 0;
}

bool loopback_may_copy(struct loopback *loopback)
{
    return !fails(loopback, FAILING_COPIES);
}

void loopback_run(struct loopback *loopback, srd_time duration)
{
    static struct srd_datagram datagram;
    srd_time until = loopback->now + duration;

    while (loopback->packets++ < MAX_PACKETS) {
        if (srd_device_output(loopback->srd, loopback->now, &datagram)) {
            if (datagram.to.port == loopback->config.address.port && !fails(loopback, LOST_PACKETS))
                srd_device_input(loopback->srd, loopback->now, datagram.to.ip, datagram.bytes,
                                 datagram.size);
        } else if (loopback->now < until) {
            loopback->now = MIN(MAX(srd_device_deadline(loopback->srd), loopback->now + 1), until);
        } else {
            break;
        }
    }
}
