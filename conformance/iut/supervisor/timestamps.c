#include "timestamps.h"

#include "clocks.h"
#include "passes.h"
#include "registers.h"
#include "tracee.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    ARRIVALS_KEPT = 1 << 14,
    MAX_CONTROL = 1024,
};

struct arrival {
    uint64_t real;
    uint64_t virtual;
};

int64_t on_setsockopt(struct thread *thread)
{
    struct supervisor *supervisor = thread->supervisor;
    int name = (int)thread->call.args[2];

    if ((int)thread->call.args[1] == SOL_SOCKET && !supervisor->arrivals &&
        (name == SO_TIMESTAMP || name == SO_TIMESTAMPNS || name == SO_TIMESTAMPING)) {
        supervisor->arrivals = g_array_new(false, false, sizeof(struct arrival));
        passes_renew(supervisor);
    }
    return CALL_PROCEEDS;
}

void timestamps_note_arrival(struct supervisor *supervisor)
{
    if (!supervisor->arrivals)
        return;
    struct arrival arrival = {(uint64_t)g_get_real_time() * MICROSECOND,
                              supervisor->page->monotonic};

    if (supervisor->arrivals->len == 2 * ARRIVALS_KEPT)
        g_array_remove_range(supervisor->arrivals, 0, ARRIVALS_KEPT);
    g_array_append_val(supervisor->arrivals, arrival);
}

/* That of the last arrival before the real time. */
static uint64_t virtual_time(const struct thread *thread, int64_t real)
{
    const GArray *arrivals = thread->supervisor->arrivals;

    for (guint i = arrivals->len; i-- > 0;) {
        if (g_array_index(arrivals, struct arrival, i).real <= (uint64_t)real)
            return g_array_index(arrivals, struct arrival, i).virtual + CALENDAR_OFFSET;
    }
    return thread_now(thread) + CALENDAR_OFFSET;
}

static void correct_stamp(const struct thread *thread, struct cmsghdr *control)
{
    union {
        struct timeval coarse;
        struct timespec fine;
    } stamp;

    if (control->cmsg_level != SOL_SOCKET || control->cmsg_len < CMSG_LEN(sizeof stamp))
        return;
    memcpy(&stamp, CMSG_DATA(control), sizeof stamp);
    if (control->cmsg_type == SCM_TIMESTAMP)
        stamp.coarse = clocks_to_timeval(virtual_time(thread, clocks_from_timeval(stamp.coarse)));
    if (control->cmsg_type == SCM_TIMESTAMPNS || control->cmsg_type == SCM_TIMESTAMPING)
        stamp.fine = timespec_of(virtual_time(thread, clocks_from_timespec(stamp.fine)));
    memcpy(CMSG_DATA(control), &stamp, sizeof stamp);
}

static void correct_message(const struct thread *thread, uint64_t address)
{
    _Alignas(struct cmsghdr) uint8_t controls[MAX_CONTROL];
    struct msghdr message;

    if (!tracee_read(thread, address, &message, sizeof message))
        return;
    uint64_t theirs = (uintptr_t)message.msg_control;

    message.msg_control = controls;
    message.msg_controllen = MIN(message.msg_controllen, sizeof controls);
    if (!tracee_read(thread, theirs, controls, message.msg_controllen))
        return;
    for (struct cmsghdr *control = CMSG_FIRSTHDR(&message); control;
         control = CMSG_NXTHDR(&message, control))
        correct_stamp(thread, control);
    tracee_write(thread, theirs, controls, message.msg_controllen);
}

static void correct_messages(struct thread *thread)
{
    int64_t result = registers_result(thread->tid);
    int64_t count = thread->call.number == SYS_recvmmsg ? result : result >= 0;

    for (int64_t i = 0; i < count; i++)
        correct_message(thread, thread->call.args[1] + (uint64_t)i * sizeof(struct mmsghdr));
}

void timestamps_watch(struct thread *thread)
{
    if (thread->supervisor->arrivals &&
        (thread->call.number == SYS_recvmsg || thread->call.number == SYS_recvmmsg))
        thread->on_return = correct_messages;
}
