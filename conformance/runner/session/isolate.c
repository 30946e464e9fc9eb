#include "isolate.h"

#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LAST_WORDS_SIZE = 2048,
    CHECK_EVERY_MS = 50,
    FIRST_PAUSE_US = 50,
};

struct child {
    pid_t pid;
    isolate_fn *job;
    void *context;
    int result;     /* a file in memory */
    int printed[2]; /* a pipe */
    volatile uint64_t *pulse;
    GString *last_words;
};

static int run_job(void *context)
{
    const struct child *child = context;

    setpgid(0, 0);
    dup2(child->printed[1], STDOUT_FILENO);
    dup2(child->printed[1], STDERR_FILENO);
    json_t *result = child->job(child->context, child->pulse);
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
    struct pollfd watch = {.fd = child->printed[0], .events = POLLIN};

    if (poll(&watch, 1, CHECK_EVERY_MS) <= 0)
        return true;
    ssize_t size = read(child->printed[0], block, sizeof block);

    g_string_append_len(child->last_words, block, MAX(size, 0));
    if (child->last_words->len > LAST_WORDS_SIZE)
        g_string_erase(child->last_words, 0, (gssize)(child->last_words->len - LAST_WORDS_SIZE));
    return size != 0;
}

/* False if it hung. */
static bool await_end(struct child *child, uint64_t timeout)
{
    uint64_t pulse = *child->pulse;
    int64_t last_beat = g_get_monotonic_time();
    gulong pause_us = FIRST_PAUSE_US;

    for (;;) {
        bool is_open = take_printed(child);
        int64_t now = g_get_monotonic_time();

        if (process_has_ended(child->pid))
            return true;
        /* The pipe usually closes just before the child ends, so the first pauses are short. */
        if (!is_open) {
            g_usleep(pause_us);
            pause_us = MIN(2 * pause_us, CHECK_EVERY_MS * MILLISECOND / MICROSECOND);
        }
        if (pulse != *child->pulse || pulse == ISOLATE_NO_TIMEOUT) {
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

    kill(child->pid, SIGKILL);
    kill(-child->pid, SIGKILL);
    /* There is no status to be had if this process inherited an ignored SIGCHLD. */
    int status = process_wait(child->pid);

    status = MAX(status, 0);
    take_printed(child);
    lseek(child->result, 0, SEEK_SET);
    json_t *result = ended && status == 0 ? json_loadfd(child->result, 0, NULL) : NULL;

    if (result)
        return result;
    g_autofree char *how =
        ended ? process_describe_status(status)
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
    struct child child = {-1,       job,  context,   memfd_create("result", MFD_CLOEXEC),
                          {-1, -1}, page, last_words};
    json_t *result = NULL;

    if (page != MAP_FAILED && child.result >= 0 && pipe2(child.printed, O_CLOEXEC) == 0)
        child.pid = process_fork(run_job, &child, SIGKILL);
    if (child.pid < 0)
        fail(error, "cannot start a process: %s", g_strerror(errno));
    close(child.printed[1]);
    if (child.pid > 0)
        result = collect(&child, timeout, error);
    close(child.printed[0]);
    close(child.result);
    munmap(page, sizeof(uint64_t));
    return result;
}
