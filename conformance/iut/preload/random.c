/* The kernel's randomness, from the test's seed. */
#include "common/prng.h"
#include "preload.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    DEVICE_SIZE = 1 << 16,
    SYSCALL_ARGUMENTS = 6,
};

static struct prng prng;
static bool is_seeded;

void chance_seed(uint64_t seed)
{
    prng.state = seed;
    is_seeded = true;
}

/* Another library's constructor may ask before ours has run. The seed is inverted so that the
 * numbers before `configure` do not come again after it. */
uint64_t chance_next(void)
{
    if (!is_seeded) {
        const char *text = getenv(PRELOAD_SEED_VARIABLE);

        chance_seed(text ? ~strtoull(text, NULL, 10) : 0);
    }
    return prng_next(&prng);
}

/* A program that this one starts or becomes gets other numbers. */
__attribute__((constructor)) static void pass_on_a_seed(void)
{
    char text[sizeof "18446744073709551615"];

    if (!link_is_on())
        return;
    (void)snprintf(text, sizeof text, "%" PRIu64, chance_next());
    setenv(PRELOAD_SEED_VARIABLE, text, true);
}

TAKE_OVER(ssize_t, getrandom, void *buffer, size_t size, unsigned flags)
{
    if (!link_is_on())
        return REAL(getrandom)(buffer, size, flags);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)buffer)[i] = (uint8_t)chance_next();
    return (ssize_t)size;
}

TAKE_OVER(int, getentropy, void *buffer, size_t size)
{
    return own_getrandom(buffer, size, 0) < 0 ? -1 : 0;
}

TAKE_OVER(void, arc4random_buf, void *buffer, size_t size)
{
    own_getrandom(buffer, size, 0);
}

TAKE_OVER(uint32_t, arc4random, void)
{
    uint32_t value;

    own_arc4random_buf(&value, sizeof value);
    return value;
}

TAKE_OVER(long, syscall, long number, ...)
{
    void *words[SYSCALL_ARGUMENTS];
    va_list arguments;

    va_start(arguments, number);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        words[i] = va_arg(arguments, void *); /* NOLINT(clang-analyzer-valist.Uninitialized) */
    va_end(arguments);
    if (number == SYS_getrandom && link_is_on())
        return own_getrandom(words[0], (uintptr_t)words[1], 0);
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* A file of 64 KiB, which is more than stacks read. */
static int open_seeded(void)
{
    static uint8_t bytes[DEVICE_SIZE];
    int file = memfd_create("urandom", MFD_CLOEXEC);

    own_getrandom(bytes, sizeof bytes, 0);
    return pwrite(file, bytes, sizeof bytes, 0) < 0 ? -1 : file;
}

TAKE_OVER(int, open, const char *path, int flags, mode_t mode)
{
    bool is_random = strcmp(path, "/dev/urandom") == 0 || strcmp(path, "/dev/random") == 0;

    return is_random && link_is_on() ? open_seeded() : REAL(open)(path, flags, mode);
}

TAKE_OVER(int, open64, const char *path, int flags, mode_t mode)
{
    return own_open(path, flags | O_LARGEFILE, mode);
}
