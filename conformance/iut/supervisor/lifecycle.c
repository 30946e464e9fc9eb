#include "lifecycle.h"

#include "descriptors.h"
#include "futexes.h"
#include "randomness.h"
#include "registers.h"
#include "timers.h"
#include "tracee.h"
#include "waits.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACE_OPTIONS                                                                       \
    (PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | \
     PTRACE_O_TRACEVFORK | PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC)

enum {
    EVENT_SHIFT = 16, /* in a status */
    AT_RANDOM_SIZE = 16,
    MAX_THREADS = 4096,
};

struct thread *lifecycle_find(const struct supervisor *supervisor, pid_t tid)
{
    if (supervisor->current && supervisor->current->tid == tid)
        return supervisor->current;
    for (guint i = 0; i < supervisor->threads->len; i++) {
        struct thread *thread = supervisor->threads->pdata[i];

        if (thread->tid == tid)
            return thread;
    }
    return NULL;
}

static struct process *new_process(pid_t pid)
{
    struct process *process = g_new0(struct process, 1);

    process->pid = pid;
    process->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    process->descriptors = g_array_new(false, true, sizeof(struct descriptor));
    return process;
}

static struct thread *add_thread(struct supervisor *supervisor, pid_t tid,
                                 const struct thread *parent)
{
    struct thread *thread = g_new0(struct thread, 1);
    struct tracee_status status = tracee_status(tid);
    bool is_sibling = parent && status.pid == parent->process->pid;

    thread->supervisor = supervisor;
    thread->tid = tid;
    thread->inner_tid = status.inner_tid;
    thread->process = is_sibling ? parent->process : new_process(tid);
    thread->process->threads++;
    thread->watched = g_array_new(false, false, sizeof(struct pollfd));
    g_ptr_array_add(supervisor->threads, thread);
    if (supervisor->threads->len > MAX_THREADS && !supervisor->error)
        fail(&supervisor->error, "has more than %d threads", MAX_THREADS);
    return thread;
}

static void remove_thread(struct thread *thread)
{
    struct supervisor *supervisor = thread->supervisor;
    struct process *process = thread->process;

    if (supervisor->current == thread)
        supervisor->current = NULL;
    g_ptr_array_remove(supervisor->threads, thread);
    g_array_unref(thread->watched);
    g_free(thread);
    if (--process->threads > 0)
        return;
    timers_drop(supervisor, process, false);
    descriptors_forget_all(process);
    g_array_unref(process->descriptors);
    close(process->pidfd);
    g_free(process);
    supervisor->has_new_signals = true;
}

bool lifecycle_attach(struct supervisor *supervisor, GError **error)
{
    if (ptrace(PTRACE_SEIZE, supervisor->sandbox.command, 0, TRACE_OPTIONS) != 0)
        return fail_as(error, ERROR_UNSUPPORTED, "ptrace is refused: %s", g_strerror(errno));
    supervisor->current = add_thread(supervisor, supervisor->sandbox.command, NULL);
    return true;
}

void lifecycle_resume(struct thread *thread)
{
    thread->state = THREAD_RUNNING;
    ptrace(PTRACE_CONT, thread->tid, 0, thread->stop_signal);
    thread->stop_signal = 0;
}

void lifecycle_stop_on_return(const struct thread *thread)
{
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}

static void take_child(struct thread *parent, bool is_vfork)
{
    unsigned long tid = 0;
    siginfo_t stop;

    if (ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) != 0)
        return;
    waitid(P_PID, (id_t)tid, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL);
    add_thread(parent->supervisor, (pid_t)tid, parent)->state = THREAD_STOPPED;
    parent->vfork_child = is_vfork ? (pid_t)tid : 0;
}

static void release_vfork_parent(const struct thread *child)
{
    const GPtrArray *threads = child->supervisor->threads;

    for (guint i = 0; i < threads->len; i++) {
        struct thread *thread = threads->pdata[i];

        if (thread->vfork_child == child->tid)
            thread->vfork_child = 0;
    }
}

/* The address after the null pointer that ends a list. */
static uint64_t skip_list(const struct thread *thread, uint64_t address)
{
    uint64_t pointer = 1;

    while (pointer != 0 && tracee_read(thread, address, &pointer, sizeof pointer))
        address += sizeof pointer;
    return address;
}

/* The stack of a new program has argc, the arguments, the environment and the auxiliary vector. */
static void edit_auxiliary_vector(struct thread *thread, uint64_t stack, int64_t vdso)
{
    uint64_t address = skip_list(thread, skip_list(thread, stack + sizeof(uint64_t)));
    Elf64_auxv_t entry;

    while (tracee_read(thread, address, &entry, sizeof entry) && entry.a_type != AT_NULL) {
        if (entry.a_type == AT_RANDOM)
            randomness_give(thread, entry.a_un.a_val, AT_RANDOM_SIZE);
        /* Without a vDSO, the program makes system calls. */
        if (entry.a_type == AT_SYSINFO_EHDR)
            tracee_write(thread, address,
                         &(Elf64_auxv_t){vdso > 0 ? AT_SYSINFO_EHDR : AT_IGNORE, {(uint64_t)vdso}},
                         sizeof entry);
        address += sizeof entry;
    }
}

static void take_exec(struct thread *thread)
{
    struct supervisor *supervisor = thread->supervisor;
    const uint64_t attach[] = {(uint64_t)supervisor->shared_memory, 0, SHM_EXEC};
    uint64_t stack = registers_stack_pointer(thread->tid);

    descriptors_forget_all(thread->process);
    timers_drop(supervisor, thread->process, true);
    thread->process->signalfd_mask = 0;
    thread->is_exiting = false;
    release_vfork_parent(thread);
    supervisor->page->reads_left = CLOCK_READS_IN_A_SPIN;
    supervisor->has_new_signals = true;
    if (stack != 0)
        edit_auxiliary_vector(thread, stack, registers_call_after_exec(thread, SYS_shmat, attach));
    else if (!supervisor->error)
        fail(&supervisor->error, "is a 32-bit program");
}

/* The counter runs at 1 GHz. A thread cannot wait in a fault, so one that spins on the counter
 * takes the clock with it. */
static bool take_cycle_counter(const struct thread *thread)
{
    volatile struct shared_page *page = thread->supervisor->page;

    if (!registers_emulate_cycle_counter(thread, page->monotonic))
        return false;
    page->reads_left -= READS_FOR_A_TRAP;
    if (page->reads_left <= 0) {
        page->monotonic += SPIN_TIME;
        page->reads_left = CLOCK_READS_IN_A_SPIN - 1;
    }
    return true;
}

static void take_stop(struct thread *thread, int status)
{
    struct supervisor *supervisor = thread->supervisor;
    int event = status >> EVENT_SHIFT;

    if (thread->on_return)
        thread->on_return(thread);
    thread->on_return = NULL;
    thread->state = THREAD_STOPPED;
    if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK)
        take_child(thread, event == PTRACE_EVENT_VFORK);
    else if (event == PTRACE_EVENT_EXEC)
        take_exec(thread);
    else if (event == 0 && !(WSTOPSIG(status) == SIGSEGV && take_cycle_counter(thread)))
        thread->stop_signal = WSTOPSIG(status);
    if (thread == supervisor->current)
        lifecycle_resume(thread);
}

/* Unless it left alone, the others of its process are on their way out too, or through an exec. */
static void take_exit(struct thread *thread, int status)
{
    struct supervisor *supervisor = thread->supervisor;

    for (guint i = 0; i < supervisor->threads->len && !thread->is_exiting; i++) {
        struct thread *other = supervisor->threads->pdata[i];

        if (other->process == thread->process && other != supervisor->current &&
            other->state != THREAD_STOPPED)
            other->state = THREAD_BLOCKED;
    }
    if (thread->tid == supervisor->sandbox.command) {
        supervisor->has_ended = true;
        supervisor->status = status;
    }
    release_vfork_parent(thread);
    remove_thread(thread);
    supervisor->progress++;
    futexes_wake_changed(supervisor);
}

/* Newest first, since a process is reported only after its other threads. */
void lifecycle_collect(struct supervisor *supervisor)
{
    for (guint i = supervisor->threads->len; i-- > 0;) {
        struct thread *thread = supervisor->threads->pdata[i];
        int status = 0;
        pid_t found = waitpid(thread->tid, &status, WNOHANG | __WALL);

        if (found > 0 && WIFSTOPPED(status))
            take_stop(thread, status);
        else if (found != 0)
            take_exit(thread, status);
    }
}

void lifecycle_kill_all(struct supervisor *supervisor)
{
    const GPtrArray *threads = supervisor->threads;

    for (guint i = 0; i < threads->len; i++)
        kill(((const struct thread *)threads->pdata[i])->process->pid, SIGKILL);
    /* A thread that we have not heard of yet would keep its process from being reported. */
    for (guint i = 0; i < threads->len; i++) {
        const struct thread *thread = threads->pdata[i];
        g_autofree char *path = g_strdup_printf("/proc/%d/task", thread->tid);
        g_autoptr(GDir) tasks =
            thread->tid == thread->process->pid ? g_dir_open(path, 0, NULL) : NULL;
        const char *name;

        while (tasks && (name = g_dir_read_name(tasks))) {
            pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 0);

            if (!lifecycle_find(supervisor, tid))
                add_thread(supervisor, tid, thread);
        }
    }
    while (threads->len > 0) {
        struct thread *newest = threads->pdata[threads->len - 1];
        int status;

        if (waitpid(newest->tid, &status, __WALL) < 0 ? errno != EINTR : !WIFSTOPPED(status))
            remove_thread(newest);
    }
}

int64_t on_execve(struct thread *thread)
{
    descriptors_forget_all(thread->process);
    return CALL_PROCEEDS;
}

int64_t on_thread_exit(struct thread *thread)
{
    thread->is_exiting = true;
    thread->blocks_in_kernel = true;
    return CALL_PROCEEDS;
}

int64_t on_wait(struct thread *thread)
{
    if (thread->call.args[thread->call.number == SYS_wait4 ? 2 : 3] & WNOHANG)
        return wait_is_spinning(thread, -1) ? wait_out_spin(thread) : CALL_PROCEEDS;
    thread->blocks_in_kernel = true;
    return CALL_PROCEEDS;
}
