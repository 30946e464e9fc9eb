#include "scripted_clock.h"

#include <glib.h>
#include <stdbool.h>

enum {
    PERCENT = 100,
};

uint64_t scripted_clock_read(const struct scripted_clock *clock, uint64_t now)
{
    uint64_t elapsed = now - clock->since;
    uint64_t value = 0;
    bool fits = g_uint64_checked_mul(&value, elapsed / PERCENT, clock->speed) &&
                g_uint64_checked_add(&value, value, elapsed % PERCENT * clock->speed / PERCENT) &&
                g_uint64_checked_add(&value, value, clock->value);

    return fits ? value : UINT64_MAX;
}
