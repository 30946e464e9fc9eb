#include "events.h"

#include "formats.h"

#include <fcntl.h>
#include <glib.h>
#include <rdma/ib_user_verbs.h>
#include <sys/stat.h>
#include <unistd.h>

static int reopen(int descriptor, int flags)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);

    return open(path, O_RDWR | O_CLOEXEC | flags);
}

int events_create(void)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    int both = reopen(ends[0], 0);

    close(ends[0]);
    close(ends[1]);
    return both;
}

int events_attach(int theirs)
{
    struct stat status;

    return fstat(theirs, &status) == 0 && S_ISFIFO(status.st_mode) ? reopen(theirs, O_NONBLOCK)
                                                                   : -1;
}

void events_send_async(int events, uint32_t type)
{
    const struct ib_uverbs_async_event_desc event = {
        .element = type == EFA_EVENT_DEVICE_FATAL ? 0 : EFA_ONLY_PORT,
        .event_type = type,
    };

    /* A program that has left thousands unread loses the rest. */
    while (events >= 0 && write(events, &event, sizeof event) < 0 && errno == EINTR)
        continue;
}

uint32_t events_withdraw(int channel, uint64_t cookie)
{
    /* A CQ has at most one event that was not read. */
    uint64_t events[EFA_MAX_CQS];
    ssize_t size = read(channel, events, sizeof events);
    size_t count = size > 0 ? (size_t)size / sizeof *events : 0;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        if (events[i] != cookie)
            events[kept++] = events[i];
    }
    while (kept > 0 && write(channel, events, kept * sizeof *events) < 0 && errno == EINTR)
        continue;
    return (uint32_t)(count - kept);
}
