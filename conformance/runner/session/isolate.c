#include "isolate.h"

#include "common/supervisor.h"
#include "common/text.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LAST_WORDS_SIZE = 2048,
    CHECK_EVERY_MS = 50,
};

struct child {
    pid_t pid;
    int result;  /* a file in memory */
    int printed; /* a pipe */
    volatile uint64_t *pulse;
    GString *last_words;
};

static _Noreturn void run_job(const struct child *child, int printed, isolate_fn *job,
                              void *context)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    dup2(printed, STDOUT_FILENO);
    dup2(printed, STDERR_FILENO);
    json_t *result = job(context, child->pulse);
    char *text = json_dumps(result, JSON_COMPACT);
    bool written = dprintf(child->result, "%s", text) > 0;

    free(text);
    json_decref(result);
    exit(written ? EXIT_SUCCESS : EXIT_FAILURE); /* not _exit: sanitizers and coverage report now */
}

/* False once the pipe has closed. */
static bool take_printed(struct child *child)
{
    char block[BUFSIZ];
    struct pollfd watch = {.fd = child->printed, .events = POLLIN};

    if (poll(&watch, 1, CHECK_EVERY_MS) <= 0)
        return true;
    ssize_t size = read(child->printed, block, sizeof block);

    g_string_append_len(child->last_words, block, MAX(size, 0));
    if (child->last_words->len > LAST_WORDS_SIZE)
        g_string_erase(child->last_words, 0, (gssize)(child->last_words->len - LAST_WORDS_SIZE));
    return size != 0;
}

/* It stays a zombie, so that its process group cannot be another's when we kill it. */
static bool has_ended(const struct child *child)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

/* False if it hung. */
static bool await_end(struct child *child, uint64_t timeout)
{
    uint64_t pulse = *child->pulse;
    int64_t last_beat = g_get_monotonic_time();

    for (;;) {
        bool is_open = take_printed(child);
        int64_t now = g_get_monotonic_time();

        if (has_ended(child))
            return true;
        if (!is_open)
            g_usleep(CHECK_EVERY_MS);
        if (pulse != *child->pulse || pulse == ISOLATE_RESTING) {
            pulse = *child->pulse;
            last_beat = now;
        }
        if ((uint64_t)(now - last_beat) * MICROSECOND > timeout)
            return false;
    }
}

static json_t *collect(struct child *child, uint64_t timeout, GError **error)
{
    bool ended = await_end(child, timeout);
    int status = 0;

    kill(child->pid, SIGKILL);
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, &status, 0);
    take_printed(child);
    lseek(child->result, 0, SEEK_SET);
    json_t *result = ended && status == 0 ? json_loadfd(child->result, 0, NULL) : NULL;

    if (result)
        return result;
    g_autofree char *how =
        ended ? supervisor_describe_status(status)
              : g_strdup_printf("did not return within %s", units_show_time(timeout).text);
    g_autofree char *words =
        g_strchomp(text_printable(child->last_words->str, child->last_words->len));

    fail_as(error, ended ? ERROR_IUT_BROKE : ERROR_IUT_HUNG, "the plugin %s%s%s", how,
            *words ? "\nits standard error ends with:\n" : "", words);
    return NULL;
}

json_t *isolate(isolate_fn *job, void *context, uint64_t timeout, GError **error)
{
    g_autoptr(GString) last_words = g_string_new(NULL);
    void *page =
        mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct child child = {-1, memfd_create("result", MFD_CLOEXEC), -1, page, last_words};
    int printed[2] = {-1, -1};
    json_t *result = NULL;

    (void)fflush(NULL);
    if (page != MAP_FAILED && child.result >= 0 && pipe2(printed, O_CLOEXEC) == 0)
        child.pid = fork();
    if (child.pid == 0)
        run_job(&child, printed[1], job, context);
    if (child.pid < 0)
        fail(error, "cannot start a process: %s", g_strerror(errno));
    child.printed = printed[0];
    close(printed[1]);
    if (child.pid > 0)
        result = collect(&child, timeout, error);
    close(child.printed);
    close(child.result);
    munmap(page, sizeof(uint64_t));
    return result;
}
