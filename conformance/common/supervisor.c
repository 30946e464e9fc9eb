#include "supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STREAMS = 3,
    LINE_FD = STREAMS, /* in the keeper */
    GRACE_MS = 300,
    CANNOT_RUN = 127,
};

static pid_t parent_of(const char *pid)
{
    g_autofree char *path = g_build_filename("/proc", pid, "stat", NULL);
    g_autofree char *stat = NULL;

    if (!g_ascii_isdigit(*pid) || !g_file_get_contents(path, &stat, NULL, NULL))
        return 0;
    /* "PID (NAME) S PARENT", where the name may hold anything. */
    const char *name_end = strrchr(stat, ')');

    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

static void kill_own_children(void)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    const char *name;

    while (processes && (name = g_dir_read_name(processes))) {
        if (parent_of(name) == getpid())
            kill((pid_t)strtol(name, NULL, 10), SIGKILL);
    }
}

/* Reaps what has ended, and gives whether any child is left. */
static bool reap(pid_t command)
{
    pid_t ended;
    int status;

    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended == command)
            send(LINE_FD, &status, sizeof status, MSG_NOSIGNAL);
    }
    return ended == 0;
}

static bool await_child(int signals, int milliseconds)
{
    struct pollfd watch = {.fd = signals, .events = POLLIN};
    struct signalfd_siginfo signal;

    return poll(&watch, 1, milliseconds) > 0 && read(signals, &signal, sizeof signal) > 0;
}

static void watch_over(pid_t command, int signals)
{
    struct pollfd watch[] = {{.fd = LINE_FD, .events = POLLIN}, {.fd = signals, .events = POLLIN}};

    while (!watch[0].revents) {
        if (poll(watch, G_N_ELEMENTS(watch), -1) > 0 && await_child(signals, 0))
            reap(command);
    }
    if (reap(command))
        await_child(signals, GRACE_MS);
    /* Each round hands us the children of those that it killed. */
    while (reap(command)) {
        kill_own_children();
        await_child(signals, GRACE_MS);
    }
}

static _Noreturn void run_command(const char *command)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
    setpgid(0, 0);
    close(LINE_FD);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(CANNOT_RUN);
}

static _Noreturn void keep(const char *command, int fds[STREAMS + 1])
{
    sigset_t all;
    sigset_t child_ended;

    /* Out of the way first, in case one of them has a number that another is to get. */
    for (int i = 0; i <= LINE_FD; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, LINE_FD + 1);
    for (int i = 0; i <= LINE_FD; i++)
        dup2(fds[i], i);
    closefrom(LINE_FD + 1); /* other keepers' lines among them */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t child = fork();

    if (child == 0)
        run_command(command);
    for (int i = 0; i < STREAMS; i++)
        close(i);
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    if (child > 0)
        watch_over(child, signalfd(-1, &child_ended, 0));
    _exit(0);
}

static void close_all(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
}

bool supervisor_start(const char *command, struct supervised *kept, GError **error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    int line[2] = {-1, -1};
    bool opened = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                  pipe2(errors, O_CLOEXEC) == 0 &&
                  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) == 0;
    int theirs[] = {input[0], output[1], errors[1], line[1]};
    const int ours[] = {input[1], output[0], errors[0], line[0]};
    pid_t supervisor = opened ? fork() : -1;

    if (supervisor == 0)
        keep(command, theirs);
    if (supervisor < 0) {
        fail(error, "cannot start a process: %s", g_strerror(errno));
        close_all(ours, G_N_ELEMENTS(ours));
    }
    close_all(theirs, G_N_ELEMENTS(theirs));
    *kept = (struct supervised){supervisor, line[0], input[1], output[0], errors[0]};
    return supervisor > 0;
}

bool supervisor_status(const struct supervised *kept, int milliseconds, int *status)
{
    struct pollfd watch = {.fd = kept->line, .events = POLLIN};

    return poll(&watch, 1, milliseconds) > 0 &&
           recv(kept->line, status, sizeof *status, MSG_PEEK) == sizeof *status;
}

void supervisor_stop(struct supervised *kept)
{
    close(kept->input);
    shutdown(kept->line, SHUT_WR);
    while (waitpid(kept->supervisor, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(kept->line);
    close(kept->output);
    close(kept->errors);
}

char *supervisor_describe_status(int status)
{
    if (WIFSIGNALED(status))
        return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                               strsignal(WTERMSIG(status)));
    int code = WEXITSTATUS(status);

    if (code == CANNOT_RUN || code == CANNOT_RUN - 1)
        return g_strdup_printf("exited with status %d (the command %s)", code,
                               code == CANNOT_RUN ? "was not found" : "cannot be run");
    if (code > 128 && code < 128 + NSIG)
        return g_strdup_printf("exited with status %d, a shell's way to say signal %d (%s)", code,
                               code - 128, strsignal(code - 128));
    return g_strdup_printf("exited with status %d", code);
}
