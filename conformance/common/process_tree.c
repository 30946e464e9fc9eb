#include "process_tree.h"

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
    CONTROL_FD = STREAMS, /* in the reaper */
    GRACE_MS = 300,
};

struct start {
    const char *command;
    int fds[STREAMS + 1]; /* its standard streams, then the control socket */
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

bool process_tree_is_descendant(const char *pid)
{
    pid_t ancestor = parent_of(pid);

    while (ancestor > 0 && ancestor != getpid()) {
        g_autofree char *name = g_strdup_printf("%d", ancestor);

        ancestor = parent_of(name);
    }
    return ancestor > 0;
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

/* Reaps the children that have ended, and returns whether any is left. */
static bool reap(pid_t command)
{
    pid_t ended;
    int status;

    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended == command)
            send(CONTROL_FD, &status, sizeof status, MSG_NOSIGNAL);
    }
    return ended == 0;
}

static bool await_child(int signals, int milliseconds)
{
    struct pollfd watch = {.fd = signals, .events = POLLIN};
    struct signalfd_siginfo signal;

    return poll(&watch, 1, milliseconds) > 0 && read(signals, &signal, sizeof signal) > 0;
}

static void reap_until_stopped(pid_t command, int signals)
{
    struct pollfd watch[] = {{.fd = CONTROL_FD, .events = POLLIN},
                             {.fd = signals, .events = POLLIN}};

    while (!watch[0].revents) {
        if (poll(watch, G_N_ELEMENTS(watch), -1) > 0 && await_child(signals, 0))
            reap(command);
    }
    if (reap(command))
        await_child(signals, GRACE_MS);
    /* As a subreaper we inherit the children of those that we kill, so this takes several
     * rounds. */
    while (reap(command)) {
        kill_own_children();
        await_child(signals, GRACE_MS);
    }
}

static int run_command(void *command)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
    setpgid(0, 0);
    close(CONTROL_FD);
    execl("/bin/sh", "sh", "-c", (char *)command, (char *)NULL);
    return PROCESS_NOT_FOUND;
}

static int run_reaper(void *context)
{
    struct start *start = context;
    int *fds = start->fds;
    sigset_t all;
    sigset_t child_ended;

    /* Move them to higher numbers first, in case one has a number that another is to get. */
    for (int i = 0; i <= CONTROL_FD; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, CONTROL_FD + 1);
    for (int i = 0; i <= CONTROL_FD; i++)
        dup2(fds[i], i);
    closefrom(CONTROL_FD + 1); /* including the control sockets of other trees */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t child = process_fork(run_command, (void *)start->command, 0);

    for (int i = 0; i < STREAMS; i++)
        close(i);
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    if (child > 0)
        reap_until_stopped(child, signalfd(-1, &child_ended, 0));
    return 0;
}

bool process_tree_start(const char *command, struct process_tree *tree, GError **error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    int control[2] = {-1, -1};
    bool opened = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                  pipe2(errors, O_CLOEXEC) == 0 &&
                  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0;
    struct start start = {command, {input[0], output[1], errors[1], control[1]}};
    const int ours[] = {input[1], output[0], errors[0], control[0]};
    pid_t reaper = opened ? process_fork(run_reaper, &start, 0) : -1;

    if (reaper < 0) {
        fail(error, "cannot start a process: %s", g_strerror(errno));
        process_close_all(ours, G_N_ELEMENTS(ours));
    }
    process_close_all(start.fds, G_N_ELEMENTS(start.fds));
    *tree = (struct process_tree){reaper, control[0], input[1], output[0], errors[0]};
    return reaper > 0;
}

bool process_tree_status(const struct process_tree *tree, int milliseconds, int *status)
{
    struct pollfd watch = {.fd = tree->control, .events = POLLIN};

    return poll(&watch, 1, milliseconds) > 0 &&
           recv(tree->control, status, sizeof *status, MSG_PEEK) == sizeof *status;
}

void process_tree_stop(struct process_tree *tree)
{
    close(tree->input);
    shutdown(tree->control, SHUT_WR);
    process_wait(tree->reaper);
    close(tree->control);
    close(tree->output);
    close(tree->errors);
}
