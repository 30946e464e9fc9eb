#include "transfers.h"

#include "clocks.h"
#include "descriptors.h"
#include "randomness.h"
#include "sockets.h"
#include "timestamps.h"
#include "waits.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int64_t proceed_to_receive(struct thread *thread)
{
    timestamps_watch(thread);
    return wait_note_progress(thread);
}

static int64_t end_receive(struct thread *thread, enum wake_cause cause)
{
    return cause == WAKE_TIMEOUT ? -EAGAIN : proceed_to_receive(thread);
}

static uint64_t receive_deadline(const struct thread *thread, const struct descriptor *descriptor)
{
    struct timeval timeout = {0};

    if (descriptor->kind != DESCRIPTOR_OTHER)
        getsockopt(descriptor->copy, SOL_SOCKET, SO_RCVTIMEO, &timeout,
                   &(socklen_t){sizeof timeout});
    int64_t time = clocks_from_timeval(timeout);

    return time > 0 ? thread_now(thread) + (uint64_t)time : NEVER;
}

static int64_t receive(struct thread *thread, uint64_t flags)
{
    int number = (int)thread->call.args[0];
    struct descriptor *descriptor = descriptors_find(thread->process, number);

    if (!descriptor || descriptor->kind == DESCRIPTOR_FILE)
        return CALL_PROCEEDS;
    if (flags & MSG_ERRQUEUE) {
        timestamps_watch(thread);
        return CALL_PROCEEDS;
    }
    int error = sockets_injected_error(thread, descriptor, true, flags);

    if (error)
        return -error;
    if (poll(&(struct pollfd){descriptor->copy, POLLIN, 0}, 1, 0) > 0)
        return proceed_to_receive(thread);
    if (flags & MSG_DONTWAIT || !descriptor_blocks(descriptor))
        return wait_is_spinning(thread, number) ? wait_out_spin(thread) : CALL_PROCEEDS;
    struct pollfd watched = {number, POLLIN, 0};

    g_array_set_size(thread->watched, 0);
    g_array_append_val(thread->watched, watched);
    return wait_begin(
        thread, (struct wait){end_receive, receive_deadline(thread, descriptor), .watches = true});
}

int64_t on_read(struct thread *thread)
{
    const uint64_t *args = thread->call.args;
    const struct descriptor *descriptor = descriptors_find(thread->process, (int)args[0]);

    if (args[2] == 0)
        return CALL_PROCEEDS;
    if (descriptor && descriptor->kind == DESCRIPTOR_RANDOM && thread->call.number == SYS_read)
        return randomness_give(thread, args[1], args[2]);
    if ((int)args[0] == STDIN_FILENO && thread->supervisor->reader == 0)
        thread->supervisor->reader = thread->tid;
    return receive(thread, 0);
}

int64_t on_accept(struct thread *thread)
{
    return receive(thread, 0);
}

int64_t on_recvfrom(struct thread *thread)
{
    return receive(thread, thread->call.args[3]);
}

int64_t on_recvmsg(struct thread *thread)
{
    return receive(thread, thread->call.args[2]);
}

/* Without MSG_WAITFORONE it may go on to block in the kernel, until the rest has come. */
int64_t on_recvmmsg(struct thread *thread)
{
    return receive(thread, thread->call.args[3]);
}

static int64_t send_with(struct thread *thread, uint64_t flags)
{
    struct descriptor *descriptor = descriptors_find(thread->process, (int)thread->call.args[0]);
    int error = descriptor ? sockets_injected_error(thread, descriptor, false, flags) : 0;

    if (descriptor)
        sockets_choose_port(thread, descriptor);
    return error ? -error : wait_note_progress(thread);
}

int64_t on_write(struct thread *thread)
{
    return send_with(thread, 0);
}

/* Also for sendmmsg, whose flags are in the same place. */
int64_t on_sendto(struct thread *thread)
{
    return send_with(thread, thread->call.args[3]);
}

int64_t on_sendmsg(struct thread *thread)
{
    return send_with(thread, thread->call.args[2]);
}
