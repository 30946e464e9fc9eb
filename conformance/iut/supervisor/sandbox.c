#include "sandbox.h"

#include "calls.h"
#include "common/process.h"
#include "common/program.h"
#include "common/text.h"
#include "passes.h"
#include "registers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMESPACES (CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWNS)

enum {
    STREAMS = 3,
    CONTROL_FD = STREAMS, /* in the namespaces */
    MAX_PROBLEM = 200,
    /* Below the smallest usual pid_max. */
    FIRST_PID = 1000,
    PIDS = 30000,
};

struct start {
    const struct supervisor_options *options;
    int fds[STREAMS + 1]; /* the standard streams, then the control socket */
    bool has_user_namespace;
    uid_t user;
    gid_t group;
    char *jvm_folder;
    char *libraries;
    struct interface_sockets link;
};

/* What comes back on the control socket. The descriptors are the command's. */
struct report {
    pid_t command;
    int notifications;
    struct interface_sockets link;
    char problem[MAX_PROBLEM];
};

/* Inside the namespaces */

static int report_problem(const char *what)
{
    struct report report = {0};

    (void)snprintf(report.problem, sizeof report.problem, "%s: %s", what, strerror(errno));
    send(CONTROL_FD, &report, sizeof report, MSG_NOSIGNAL);
    return PROCESS_CANNOT_RUN;
}

/* An exec would take all capabilities from an ordinary user. Raw sockets need this one. */
static void keep_raw_sockets(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &header, sets);
    sets[CAP_TO_INDEX(CAP_NET_RAW)].inheritable |= CAP_TO_MASK(CAP_NET_RAW);
    syscall(SYS_capset, &header, sets);
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_RAW, 0, 0);
}

static int run_command(void *context)
{
    const struct start *start = context;
    /* The outer /proc still tells our id as the supervisor knows it. */
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    struct report report = {.link = start->link, .notifications = dup(CONTROL_FD)};
    sigset_t none;

    close(report.notifications); /* so the filter's descriptor will get that number */
    if (!self || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0)
        return report_problem("cannot mount /proc");
    /* The outer one lists the machine's interfaces. A container may forbid another. */
    mount("sysfs", "/sys", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_RDONLY, NULL);
    /* A JVM locks a file that is named by its id, and complains on its output if it cannot. */
    mount("tmpfs", start->jvm_folder, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755");
    report.command = (pid_t)g_ascii_strtoll(self, NULL, 0);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
    keep_raw_sockets();
    if (start->options->has_shim)
        passes_preload_shim(start->libraries);
    /* Addresses in memory find their way into packets, as in SCTP's cookies. */
    personality((unsigned long)personality(UINT32_MAX) | ADDR_NO_RANDOMIZE);
    send(CONTROL_FD, &report, sizeof report, MSG_NOSIGNAL);
    if (calls_install_filter() < 0)
        return report_problem("cannot have seccomp hold calls, which needs Linux 5.19");
    shutdown(CONTROL_FD, SHUT_WR); /* a call that the filter lets through */
    registers_trap_cycle_counter();
    execl("/bin/sh", "sh", "-c", start->options->command, (char *)NULL);
    return PROCESS_NOT_FOUND;
}

static bool map_id(const char *path, unsigned id)
{
    g_autofree char *line = g_strdup_printf("%u %u 1", id, id);

    return text_write_setting(path, line);
}

/* Programs take their id for a seed, and for the names of files that other instances can see. */
static void choose_next_pid(uint64_t seed)
{
    g_autofree char *last = g_strdup_printf("%d", FIRST_PID + (int)(prng_mix(seed, 0) % PIDS));

    text_write_setting("/proc/sys/kernel/ns_last_pid", last);
}

static void take_descriptors(int *fds)
{
    /* Move them to higher numbers first, in case one has a number that another is to get. */
    for (int i = 0; i <= CONTROL_FD; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, CONTROL_FD + 1);
    for (int i = 0; i <= CONTROL_FD; i++)
        dup3(fds[i], i, i == CONTROL_FD ? O_CLOEXEC : 0);
    closefrom(CONTROL_FD + 1);
}

static int run_init(struct start *start)
{
    const char *problem;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    take_descriptors(start->fds);
    if (start->has_user_namespace &&
        !(text_write_setting("/proc/self/setgroups", "deny") &&
          map_id("/proc/self/uid_map", start->user) && map_id("/proc/self/gid_map", start->group)))
        return report_problem("cannot set up a user namespace");
    if ((problem = interface_create(start->options, &start->link)))
        return report_problem(problem);
    choose_next_pid(start->options->seed);
    if (process_fork(run_command, start, 0) < 0)
        return report_problem("cannot start a process");
    for (int i = 0; i < STREAMS; i++)
        close(i);
    (void)signal(SIGCHLD, SIG_IGN);
    /* The supervisor never writes, so this returns when it has gone. */
    while (poll(&(struct pollfd){CONTROL_FD, POLLIN, 0}, 1, -1) < 0)
        continue;
    return 0;
}

/* Outside */

static pid_t start_init(struct start *start)
{
    pid_t init;

    (void)fflush(NULL);
    init = (pid_t)syscall(SYS_clone, NAMESPACES | SIGCHLD, 0, 0, 0, 0);
    if (init < 0) {
        start->has_user_namespace = true;
        init = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | NAMESPACES | SIGCHLD, 0, 0, 0, 0);
    }
    if (init == 0)
        _exit(run_init(start));
    return init;
}

static bool take_report(struct sandbox *sandbox, GError **error)
{
    struct report report = {.problem = "the first process in the namespaces has ended"};

    while (recv(sandbox->control, &report, sizeof report, 0) > 0 && !*report.problem)
        continue;
    if (*report.problem)
        return fail_as(error, ERROR_UNSUPPORTED, "%s", report.problem);
    int pidfd = (int)syscall(SYS_pidfd_open, report.command, 0);

    sandbox->command = report.command;
    sandbox->link.tap = (int)syscall(SYS_pidfd_getfd, pidfd, report.link.tap, 0);
    sandbox->link.wire = (int)syscall(SYS_pidfd_getfd, pidfd, report.link.wire, 0);
    sandbox->notifications = (int)syscall(SYS_pidfd_getfd, pidfd, report.notifications, 0);
    if (sandbox->notifications < 0)
        fail_as(error, ERROR_UNSUPPORTED, "pidfd_getfd is refused: %s", g_strerror(errno));
    close(pidfd);
    calls_prefer_one_processor(sandbox->notifications);
    return sandbox->notifications >= 0;
}

bool sandbox_start(struct sandbox *sandbox, const struct supervisor_options *options,
                   GError **error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    int control[2] = {-1, -1};
    bool opened = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                  pipe2(errors, O_CLOEXEC) == 0 &&
                  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) == 0;
    g_autofree char *jvm_folder = g_strconcat("/tmp/hsperfdata_", g_get_user_name(), NULL);
    g_autofree char *libraries = program_installed(INSTALLED_LIBRARIES, NULL);
    struct start start = {
        options,
        {input[0], output[1], errors[1], control[1]},
        .user = geteuid(),
        .group = getegid(),
        .jvm_folder = jvm_folder,
        .libraries = libraries,
    };

    *sandbox = (struct sandbox){
        .init = opened ? start_init(&start) : -1,
        .control = control[0],
        .streams = {input[1], output[0], errors[0]},
        .notifications = -1,
        .link = {-1, -1},
    };
    if (sandbox->init < 0)
        fail_as(error, opened ? ERROR_UNSUPPORTED : ERROR_INPUT, "cannot create %s: %s",
                opened ? "namespaces" : "pipes", g_strerror(errno));
    process_close_all(start.fds, G_N_ELEMENTS(start.fds));
    return sandbox->init > 0 && take_report(sandbox, error);
}

void sandbox_close_input(struct sandbox *sandbox)
{
    if (sandbox->init != 0)
        process_close_all(&sandbox->streams.input, 1);
    sandbox->streams.input = -1;
}

/* The kernel takes tens of milliseconds to close a packet socket, which is longer than most tests
 * take. So init is the last to close them, and is reaped on a later call. */
static void reap_later(pid_t init)
{
    static GArray *dying;

    if (!dying)
        dying = g_array_new(false, false, sizeof init);
    g_array_append_val(dying, init);
    for (guint i = dying->len; i-- > 0;) {
        if (waitpid(g_array_index(dying, pid_t, i), NULL, WNOHANG) != 0)
            g_array_remove_index_fast(dying, i);
    }
}

void sandbox_stop(struct sandbox *sandbox)
{
    const int fds[] = {
        sandbox->link.tap,       sandbox->link.wire,      sandbox->notifications,
        sandbox->streams.output, sandbox->streams.errors, sandbox->control,
    };

    if (sandbox->init != 0)
        process_close_all(fds, G_N_ELEMENTS(fds));
    if (sandbox->init > 0) {
        kill(sandbox->init, SIGKILL);
        reap_later(sandbox->init);
    }
}
