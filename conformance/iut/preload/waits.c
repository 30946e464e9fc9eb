/* Each wait looks without waiting, and lets the runner go on for as long as nothing is ready. A
 * virtual socket has a real descriptor, so the kernel does the looking. */
#include "preload.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#define MILLISECOND UINT64_C(1000000)

enum {
    /* So many looks in a row without a wait are spinning, which stands for a short one. */
    SPINNING = 8,
    SPIN_NANOSECONDS = 100000,
};

/* The program has read a part of a request, so the rest is on its way. */
static bool is_within_request;

/* Gives what the call would with no timeout. */
typedef int look_fn(void *call);

static int wait_for(look_fn *look, void *call, uint64_t timeout, bool watches_input)
{
    static unsigned spins;
    uint64_t until = timeout == FOREVER ? FOREVER : link_now() + timeout;
    int ready;

    link_check_thread();
    if (watches_input && is_within_request)
        waits_for_real_input();
    while ((ready = look(call)) == 0) {
        if (watches_input)
            link_note_no_request();
        if (timeout == 0 && watches_input && ++spins % SPINNING == 0)
            until += SPIN_NANOSECONDS;
        if (link_now() >= until || !link_wait(until, watches_input))
            break;
        spins = 0;
    }
    return ready;
}

static uint64_t of_milliseconds(int timeout)
{
    return timeout < 0 ? FOREVER : (uint64_t)timeout * MILLISECOND;
}

static uint64_t of_timespec(const struct timespec *timeout)
{
    return timeout ? (uint64_t)timeout->tv_sec * NANOSECONDS + (uint64_t)timeout->tv_nsec : FOREVER;
}

/* poll */

struct poll_call {
    struct pollfd *descriptors;
    nfds_t count;
};

int own_poll(struct pollfd *descriptors, nfds_t count, int timeout) __asm__("poll");

static int look_by_poll(void *call)
{
    const struct poll_call *poll = call;

    return REAL(poll)(poll->descriptors, poll->count, 0);
}

static int poll_for(struct pollfd *descriptors, nfds_t count, uint64_t timeout)
{
    bool watches_input = false;

    for (nfds_t i = 0; i < count; i++)
        watches_input |= descriptors[i].fd == STDIN_FILENO;
    return wait_for(look_by_poll, &(struct poll_call){descriptors, count}, timeout, watches_input);
}

TAKE_OVER(int, poll, struct pollfd *descriptors, nfds_t count, int timeout)
{
    return link_is_on() ? poll_for(descriptors, count, of_milliseconds(timeout))
                        : REAL(poll)(descriptors, count, timeout);
}

TAKE_OVER(int, __poll_chk, struct pollfd *descriptors, nfds_t count, int timeout)
{
    return own_poll(descriptors, count, timeout);
}

TAKE_OVER(int, ppoll, struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
          const sigset_t *mask)
{
    return link_is_on() ? poll_for(descriptors, count, of_timespec(timeout))
                        : REAL(ppoll)(descriptors, count, timeout, mask);
}

TAKE_OVER(int, __ppoll_chk, struct pollfd *descriptors, nfds_t count,
          const struct timespec *timeout, const sigset_t *mask)
{
    return own_ppoll(descriptors, count, timeout, mask);
}

void waits_for_real_input(void)
{
    while (REAL(poll)(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) < 0 && errno == EINTR)
        continue;
}

bool waits_until_readable(int descriptor, uint64_t timeout)
{
    return poll_for(&(struct pollfd){descriptor, POLLIN, 0}, 1, timeout) > 0;
}

/* select */

struct select_call {
    int count;
    fd_set *sets[3];
    fd_set asked[3];
};

int own_pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors,
                const struct timespec *timeout, const sigset_t *mask) __asm__("pselect");

static int look_by_select(void *call)
{
    struct select_call *select = call;

    for (size_t i = 0; i < 3; i++) {
        if (select->sets[i])
            *select->sets[i] = select->asked[i];
    }
    return REAL(pselect)(select->count, select->sets[0], select->sets[1], select->sets[2],
                         &(struct timespec){0}, NULL);
}

TAKE_OVER(int, pselect, int count, fd_set *reads, fd_set *writes, fd_set *errors,
          const struct timespec *timeout, const sigset_t *mask)
{
    struct select_call call = {count, .sets = {reads, writes, errors}};

    if (!link_is_on())
        return REAL(pselect)(count, reads, writes, errors, timeout, mask);
    for (size_t i = 0; i < 3; i++) {
        if (call.sets[i])
            call.asked[i] = *call.sets[i];
    }
    return wait_for(look_by_select, &call, of_timespec(timeout),
                    reads && count > 0 && FD_ISSET(STDIN_FILENO, reads));
}

TAKE_OVER(int, select, int count, fd_set *reads, fd_set *writes, fd_set *errors,
          struct timeval *timeout)
{
    if (!link_is_on())
        return REAL(select)(count, reads, writes, errors, timeout);
    return own_pselect(
        count, reads, writes, errors,
        timeout ? &(struct timespec){timeout->tv_sec, timeout->tv_usec * 1000} : NULL, NULL);
}

/* epoll */

struct epoll_call {
    int set;
    struct epoll_event *events;
    int capacity;
};

static int set_with_input = -1;

TAKE_OVER(int, epoll_ctl, int set, int change, int descriptor, struct epoll_event *event)
{
    if (descriptor == STDIN_FILENO)
        set_with_input = change == EPOLL_CTL_DEL ? -1 : set;
    return REAL(epoll_ctl)(set, change, descriptor, event);
}

int own_epoll_pwait(int set, struct epoll_event *events, int capacity, int timeout,
                    const sigset_t *mask) __asm__("epoll_pwait");

static int look_by_epoll(void *call)
{
    const struct epoll_call *epoll = call;

    return REAL(epoll_pwait)(epoll->set, epoll->events, epoll->capacity, 0, NULL);
}

TAKE_OVER(int, epoll_pwait, int set, struct epoll_event *events, int capacity, int timeout,
          const sigset_t *mask)
{
    if (!link_is_on())
        return REAL(epoll_pwait)(set, events, capacity, timeout, mask);
    return wait_for(look_by_epoll, &(struct epoll_call){set, events, capacity},
                    of_milliseconds(timeout), set == set_with_input);
}

TAKE_OVER(int, epoll_wait, int set, struct epoll_event *events, int capacity, int timeout)
{
    return own_epoll_pwait(set, events, capacity, timeout, NULL);
}

/* An adapter that does nothing but read requests lets its stack work when it is polled. */

void waits_before_reading(int descriptor)
{
    while (descriptor == STDIN_FILENO && link_is_on() &&
           !waits_until_readable(descriptor, MILLISECOND))
        continue;
}

void waits_after_reading(int descriptor, const void *bytes, ssize_t size)
{
    if (descriptor == STDIN_FILENO && size > 0)
        is_within_request = ((const char *)bytes)[size - 1] != '\n';
}

/* The rest of a request may be in the stream's buffer, where no wait would see it. */
static void before_reading_stream(FILE *file)
{
    if (!is_within_request)
        waits_before_reading(fileno(file));
}

static char *after_reading_stream(FILE *file, char *line)
{
    if (line)
        waits_after_reading(fileno(file), line, (ssize_t)strlen(line));
    return line;
}

TAKE_OVER(ssize_t, __getdelim, char **line, size_t *room, int delimiter, FILE *file)
{
    before_reading_stream(file);
    ssize_t size = REAL(__getdelim)(line, room, delimiter, file);

    waits_after_reading(fileno(file), *line, size);
    return size;
}

TAKE_OVER(ssize_t, getdelim, char **line, size_t *room, int delimiter, FILE *file)
{
    return own___getdelim(line, room, delimiter, file);
}

TAKE_OVER(ssize_t, getline, char **line, size_t *room, FILE *file)
{
    return own___getdelim(line, room, '\n', file);
}

TAKE_OVER(char *, fgets, char *line, int room, FILE *file)
{
    before_reading_stream(file);
    return after_reading_stream(file, REAL(fgets)(line, room, file));
}

TAKE_OVER(char *, __fgets_chk, char *line, size_t size, int room, FILE *file)
{
    before_reading_stream(file);
    return after_reading_stream(file, REAL(__fgets_chk)(line, size, room, file));
}
