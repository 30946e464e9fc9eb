/* Checks, children, and what /proc says of a process. */
#ifndef DEVICE_TESTS_PROCESS_H
#define DEVICE_TESTS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

/* Unlike Criterion's own assertions, these also work in a thread or a forked child. */
#define EQUAL(actual, expected) \
    require_equal((int64_t)(actual), (int64_t)(expected), #actual, __FILE__, __LINE__)
#define HOLDS(condition) require_equal((bool)(condition), true, #condition, __FILE__, __LINE__)
#define OK(call) require_equal((int64_t)(call), 0, #call, __FILE__, __LINE__)
/* Waits for a condition. The timeout is long, since no test checks how fast something is. */
#define AWAIT(condition)                         \
    for (int pauses = 0; !(condition); pauses++) \
    pause_or_time_out(pauses, #condition, __FILE__, __LINE__)

void require_equal(int64_t actual, int64_t expected, const char *text, const char *file, int line);
void pause_or_time_out(int pauses, const char *text, const char *file, int line);

/* Ends the test as skipped. */
void not_tested(const char *why);

/* Like fork(2), but the child does not outlive this process. */
pid_t process_fork(void);

/* Waits for the child to exit or stop, and returns its wait status. */
int process_wait(pid_t child);

/* Each of these returns once the child has stopped or died. */
void process_stop(pid_t child);
void process_await_stop(pid_t child);
void process_kill(pid_t child);

/* `pid` may also be a thread's id. */
bool process_sleeps(pid_t pid);

/* Returns the number of its context switches plus its ticks of processor time. */
long process_activity(pid_t pid);

int process_descriptors(pid_t pid);
int process_mappings(pid_t pid, const char *containing);

#endif
