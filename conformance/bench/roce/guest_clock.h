/* Time in qemu-guest's guest, in nanoseconds. */
#ifndef BENCH_GUEST_CLOCK_H
#define BENCH_GUEST_CLOCK_H

#include <stdint.h>

/* How long the guest's one processor has been idle. */
uint64_t guest_idle_time(void);

/* How often the host has answered a request, such as one for a file. While the guest waits for an
 * answer its clock skips ahead, so a time means something only if this count has not moved. */
uint64_t guest_host_answers(void);

#endif
