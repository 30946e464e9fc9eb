#include "randomness.h"

#include "tracee.h"

#include <errno.h>

enum {
    MOST_AT_ONCE = 1 << 25,
};

int64_t randomness_give(struct thread *thread, uint64_t address, uint64_t size)
{
    size = MIN(size, MOST_AT_ONCE);
    size_t count = size / sizeof(uint64_t) + 1;
    g_autofree uint64_t *words = g_new(uint64_t, count);

    for (size_t i = 0; i < count; i++)
        words[i] = prng_next(&thread->supervisor->prng);
    return tracee_write(thread, address, words, size) ? (int64_t)size : -EFAULT;
}

int64_t on_getrandom(struct thread *thread)
{
    return randomness_give(thread, thread->call.args[0], thread->call.args[1]);
}
