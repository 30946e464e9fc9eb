#include "process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KILLED_BY_SIGNAL = 128,
};

static void prepare_child(void *context)
{
    const struct process_command *command = context;

    prctl(PR_SET_PDEATHSIG, command->death_signal);
    if (command->prepare)
        command->prepare(command->context);
}

bool process_start(const struct process_command *command, GPid *pid, GError **error)
{
    const int *streams = command->streams ? command->streams : (const int[]){-1, -1, -1};
    /* GLib can use posix_spawn(3), which is faster than fork(2), only if it has nothing to call. */
    bool prepares = command->prepare || command->death_signal;
    g_autoptr(GError) cause = NULL;

    return g_spawn_async_with_pipes_and_fds(
               command->folder, (const char *const *)command->words,
               (const char *const *)command->environment,
               command->flags | G_SPAWN_DO_NOT_REAP_CHILD, prepares ? prepare_child : NULL,
               (void *)command, streams[0], streams[1], streams[2], command->descriptor_3,
               (const int[]){STDERR_FILENO + 1}, command->descriptor_3 ? 1 : 0, pid, NULL,
               command->pipes[0], command->pipes[1], &cause) ||
           fail(error, "%s", cause->message);
}

bool process_capture(const struct process_command *command, char **output, char **errors,
                     int *status, GError **error)
{
    g_autoptr(GError) cause = NULL;

    return g_spawn_sync(command->folder, command->words, command->environment, command->flags,
                        prepare_child, (void *)command, output, errors, status, &cause) ||
           fail(error, "%s", cause->message);
}

GPid process_fork(int (*function)(void *context), void *context, int death_signal)
{
    (void)fflush(NULL); /* or the child could print our buffered output again */
    GPid pid = fork();

    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, death_signal);
    _exit(function(context));
}

int process_wait(GPid pid)
{
    int status = -1;

    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

bool process_has_ended(GPid pid)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int process_exit_code(int status)
{
    return WIFSIGNALED(status) ? KILLED_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

char *process_describe_status(int status)
{
    int code = process_exit_code(status);
    int signal = code - KILLED_BY_SIGNAL;

    if (WIFSIGNALED(status))
        return g_strdup_printf("was killed by signal %d (%s)", signal, strsignal(signal));
    if (code == PROCESS_NOT_FOUND || code == PROCESS_CANNOT_RUN)
        return g_strdup_printf("exited with status %d (the command %s)", code,
                               code == PROCESS_NOT_FOUND ? "was not found" : "cannot be run");
    if (signal > 0 && signal < NSIG)
        return g_strdup_printf("exited with status %d, a shell's way to say signal %d (%s)", code,
                               signal, strsignal(signal));
    return g_strdup_printf("exited with status %d", code);
}

void process_close_all(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
}
