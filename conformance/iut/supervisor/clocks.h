/* The calls that read a clock or sleep, and the times that other calls take as arguments. */
#ifndef SUPERVISOR_CLOCKS_H
#define SUPERVISOR_CLOCKS_H

#include "state.h"

#include <sys/time.h>

/* Makes the memory that the program shares, with the vDSO and the clock in it. */
bool clocks_open(struct supervisor *supervisor, uint64_t reading, GError **error);
void clocks_close(struct supervisor *supervisor);

/* In nanoseconds, up to a few centuries. These give -EINVAL for a time that Linux refuses. */
int64_t clocks_from_timespec(struct timespec time);
int64_t clocks_from_timeval(struct timeval time);
struct timeval clocks_to_timeval(uint64_t time);

/* The reading of the monotonic clock at which that one shows `time`. */
uint64_t clocks_to_monotonic(const struct thread *thread, clockid_t clock, uint64_t time);

/* These read a struct timespec of the program, and give 0 or a negative errno. The address 0 stands
 * for NEVER. */
int64_t clocks_read_timeout(const struct thread *thread, uint64_t address, uint64_t *deadline);
int64_t clocks_read_deadline(const struct thread *thread, uint64_t address, clockid_t clock,
                             uint64_t *deadline);

call_handler_fn on_clock_gettime, on_gettimeofday, on_time, on_times;
call_handler_fn on_nanosleep, on_clock_nanosleep;

#endif
