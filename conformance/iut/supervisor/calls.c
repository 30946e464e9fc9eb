#include "calls.h"

#include "clocks.h"
#include "descriptors.h"
#include "futexes.h"
#include "lifecycle.h"
#include "passes.h"
#include "polls.h"
#include "randomness.h"
#include "registers.h"
#include "signals.h"
#include "sockets.h"
#include "timers.h"
#include "timestamps.h"
#include "tracee.h"
#include "transfers.h"
#include "waits.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These are newer than some distributions' headers. */
#define FILTER_WAIT_KILLABLE_RECV (1UL << 5)
#define NOTIFICATION_SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define NOTIFICATION_SYNC_WAKE_UP 1UL
#define CALL_FUTEX_WAITV 449
#define CALL_FUTEX_WAKE 454
#define CALL_FUTEX_WAIT 455

#define LOAD_AT(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOAD(member) LOAD_AT(offsetof(struct seccomp_data, member))
#define LOAD_UPPER_HALF(member) LOAD_AT(offsetof(struct seccomp_data, member) + sizeof(uint32_t))
#define SKIP(test, value, if_so, if_not) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_so, if_not)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static int64_t on_io_uring(struct thread *thread)
{
    thread->supervisor->refusal = "io_uring";
    return -ENOSYS;
}

static int64_t on_futex2(struct thread *thread)
{
    thread->supervisor->refusal = "futex_waitv or its kin";
    return -ENOSYS;
}

/* Runtimes size their pools of threads by this, and a run is to be the same on every machine. With
 * one processor, Go runs nothing while a goroutine is in a blocking read. */
static int64_t on_sched_getaffinity(struct thread *thread)
{
    const uint64_t two_processors = 3;

    if ((uint32_t)thread->call.args[1] < sizeof two_processors)
        return -EINVAL;
    return tracee_write(thread, thread->call.args[2], &two_processors, sizeof two_processors)
               ? (int64_t)sizeof two_processors
               : -EFAULT;
}

static int64_t on_sched_setaffinity(struct thread *thread)
{
    (void)thread;
    return 0;
}

static call_handler_fn *const handlers[] = {
    [SYS_clock_gettime] = on_clock_gettime,
    [SYS_gettimeofday] = on_gettimeofday,
    [SYS_times] = on_times,
    [SYS_nanosleep] = on_nanosleep,
    [SYS_clock_nanosleep] = on_clock_nanosleep,
    [SYS_sched_yield] = on_sched_yield,
    [SYS_sched_getaffinity] = on_sched_getaffinity,
    [SYS_sched_setaffinity] = on_sched_setaffinity,
    [SYS_futex] = on_futex,
    [SYS_getrandom] = on_getrandom,

    [SYS_ppoll] = on_ppoll,
    [SYS_pselect6] = on_pselect,
    [SYS_epoll_pwait] = on_epoll_pwait,
    [SYS_epoll_pwait2] = on_epoll_pwait2,
    [SYS_read] = on_read,
    [SYS_readv] = on_read,
    [SYS_accept] = on_accept,
    [SYS_accept4] = on_accept,
    [SYS_recvfrom] = on_recvfrom,
    [SYS_recvmsg] = on_recvmsg,
    [SYS_recvmmsg] = on_recvmmsg,
    [SYS_write] = on_write,
    [SYS_writev] = on_write,
    [SYS_sendto] = on_sendto,
    [SYS_sendmsg] = on_sendmsg,
    [SYS_sendmmsg] = on_sendto,
    [SYS_socket] = on_socket,
    [SYS_bind] = on_bind,
    [SYS_connect] = on_connect,
    [SYS_setsockopt] = on_setsockopt,
    [SYS_close] = on_close,
    [SYS_close_range] = on_close_range,
    [SYS_dup3] = on_dup2,

    [SYS_timerfd_create] = on_timerfd_create,
    [SYS_timerfd_settime] = on_timerfd_settime,
    [SYS_timerfd_gettime] = on_timerfd_gettime,
    [SYS_timer_create] = on_timer_create,
    [SYS_timer_settime] = on_timer_settime,
    [SYS_timer_gettime] = on_timer_gettime,
    [SYS_timer_getoverrun] = on_timer_getoverrun,
    [SYS_timer_delete] = on_timer_delete,
    [SYS_setitimer] = on_setitimer,
    [SYS_getitimer] = on_getitimer,

    [SYS_kill] = on_kill,
    [SYS_tkill] = on_kill,
    [SYS_tgkill] = on_kill,
    [SYS_rt_sigqueueinfo] = on_kill,
    [SYS_rt_tgsigqueueinfo] = on_kill,
    [SYS_pidfd_send_signal] = on_kill,
    [SYS_rt_sigsuspend] = on_sigsuspend,
    [SYS_rt_sigtimedwait] = on_sigtimedwait,
    [SYS_signalfd4] = on_signalfd,
    [SYS_execve] = on_execve,
    [SYS_execveat] = on_execve,
    [SYS_exit] = on_thread_exit,
    [SYS_wait4] = on_wait,
    [SYS_waitid] = on_wait,

    [SYS_io_uring_setup] = on_io_uring,
    [CALL_FUTEX_WAITV] = on_futex2,
    [CALL_FUTEX_WAKE] = on_futex2,
    [CALL_FUTEX_WAIT] = on_futex2,

#ifdef __x86_64__ /* newer architectures do without these */
    [SYS_time] = on_time,
    [SYS_poll] = on_poll,
    [SYS_select] = on_select,
    [SYS_epoll_wait] = on_epoll_wait,
    [SYS_dup2] = on_dup2,
    [SYS_alarm] = on_alarm,
    [SYS_pause] = on_pause,
    [SYS_signalfd] = on_signalfd,
#endif
};

int calls_install_filter(void)
{
    /* The shim's calls pass, and so do replies and logs, which are many and never on sockets. */
    struct sock_filter code[2 * G_N_ELEMENTS(handlers)] = {
        LOAD(arch),
        SKIP(BPF_JEQ, REGISTERS_AUDIT_ARCH, 1, 0),
        RETURN(SECCOMP_RET_ERRNO | ENOSYS),
        LOAD_UPPER_HALF(args[0]),
        SKIP(BPF_JEQ, SHIM_MARK, 0, 1),
        RETURN(SECCOMP_RET_ALLOW),
        LOAD(nr),
        SKIP(BPF_JEQ, SYS_write, 0, 4),
        LOAD(args[0]),
        SKIP(BPF_JGT, STDERR_FILENO, 0, 1),
        RETURN(SECCOMP_RET_USER_NOTIF),
        RETURN(SECCOMP_RET_ALLOW),
    };
    unsigned short length = 0;

    while (code[length].code != 0)
        length++;
    for (unsigned number = 0; number < G_N_ELEMENTS(handlers); number++) {
        if (handlers[number]) {
            code[length++] = (struct sock_filter)SKIP(BPF_JEQ, number, 0, 1);
            code[length++] = (struct sock_filter)RETURN(SECCOMP_RET_USER_NOTIF);
        }
    }
    code[length++] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                            FILTER_WAIT_KILLABLE_RECV,
                        &(struct sock_fprog){length, code});
}

void calls_prefer_one_processor(int notifications)
{
    ioctl(notifications, NOTIFICATION_SET_FLAGS, NOTIFICATION_SYNC_WAKE_UP);
}

pid_t calls_receive(const struct supervisor *supervisor, struct call *call)
{
    struct seccomp_notif notification = {0};

    if (ioctl(supervisor->sandbox.notifications, SECCOMP_IOCTL_NOTIF_RECV, &notification) != 0)
        return 0;
    call->id = notification.id;
    call->number = notification.data.nr;
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        call->args[i] = notification.data.args[i];
    return (pid_t)notification.pid;
}

int64_t calls_handle(struct thread *thread)
{
    passes_collect(thread->supervisor);
    timers_run(thread->supervisor);
    return handlers[thread->call.number](thread);
}

void calls_answer(const struct supervisor *supervisor, const struct call *call, int64_t result)
{
    struct seccomp_notif_resp response = {.id = call->id};

    if (result == CALL_PROCEEDS)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        response.error = (int32_t)result;
    else
        response.val = result;
    ioctl(supervisor->sandbox.notifications, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int64_t calls_give_descriptor(const struct thread *thread, int own, bool closes_on_exec)
{
    struct seccomp_notif_addfd gift = {
        .id = thread->call.id,
        .srcfd = (uint32_t)own,
        .newfd_flags = closes_on_exec ? O_CLOEXEC : 0,
    };
    int number = ioctl(thread->supervisor->sandbox.notifications, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);

    return number < 0 ? -errno : number;
}
