#include "process_env.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static void *allocate(void *context, size_t size)
{
    (void)context;
    return malloc(size);
}

static void release(void *context, void *block)
{
    (void)context;
    free(block);
}

static uint64_t random_number(void *context)
{
    uint64_t value;

    (void)context;
    while (getrandom(&value, sizeof value, 0) != sizeof value) {
        if (errno != EINTR)
            abort(); /* going on with a guessable token would be worse */
    }
    return value;
}

static void *pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    (void)context;
    (void)owner;
    memcpy(to, pointer(address), size);
    return true;
}

static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    (void)context;
    (void)owner;
    memcpy(pointer(address), from, size);
    return true;
}

const struct srd_env srd_process_env = {
    .allocate = allocate,
    .release = release,
    .random = random_number,
    .read = read_memory,
    .write = write_memory,
};
