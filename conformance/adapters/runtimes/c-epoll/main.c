/* The event loop of the C adapter, on epoll and a timerfd. */
#include "adapter.h"
#include "stack.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    US_PER_S = 1000000,
    NS_PER_US = 1000,
};

enum source {
    REQUESTS,
    TIMER,
    STACK,
    SOURCES,
};

static int checked(int result, const char *call)
{
    if (result < 0 && errno != EINTR) {
        perror(call);
        exit(EXIT_FAILURE);
    }
    return result;
}

static void watch(int epoll, int descriptor, enum source source)
{
    struct epoll_event event = {EPOLLIN, {.u32 = source}};

    checked(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
}

/* Setting the timer also clears an expiry, so it is never read. */
static void set_timer(int timer, long long timeout)
{
    struct itimerspec setting = {0};

    if (timeout >= 0) {
        setting.it_value.tv_sec = timeout / US_PER_S;
        /* A time of zero would disarm it. */
        setting.it_value.tv_nsec = timeout ? timeout % US_PER_S * NS_PER_US : 1;
    }
    checked(timerfd_settime(timer, 0, &setting, NULL), "timerfd_settime");
}

/* A descriptor leaves the epoll set by itself when the stack closes it. */
static bool serve(int epoll)
{
    int before = adapter_descriptor();

    if (!adapter_serve())
        return false;
    if (before < 0 && adapter_descriptor() >= 0)
        watch(epoll, adapter_descriptor(), STACK);
    return true;
}

int main(void)
{
    int epoll = checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
    int timer = checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create");

    watch(epoll, STDIN_FILENO, REQUESTS);
    watch(epoll, timer, TIMER);
    for (;;) {
        struct epoll_event events[SOURCES];
        bool is_ready[SOURCES] = {false};
        int count = checked(epoll_wait(epoll, events, SOURCES, -1), "epoll_wait");

        for (int i = 0; i < count; i++)
            is_ready[events[i].data.u32] = true;
        if (is_ready[STACK] || is_ready[TIMER])
            stack_work();
        if (is_ready[REQUESTS] && !serve(epoll))
            return EXIT_SUCCESS;
        set_timer(timer, adapter_timeout());
    }
}
