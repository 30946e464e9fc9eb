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
    OUTPUT_TAIL_SIZE = 2048,
    CHECK_EVERY_MS = 50,
    FIRST_PAUSE_US = 50,
};

struct child {
    pid_t pid;
    isolate_fn *job;
    void *context;
    int result;    /* a file in memory */
    int output[2]; /* a pipe */
    volatile uint64_t *heartbeat;
    GString *output_tail;
};

static int run_job(void *context)
{
    const struct child *child = context;

    setpgid(0, 0);
    dup2(child->output[1], STDOUT_FILENO);
    dup2(child->output[1], STDERR_FILENO);
    json_t *result = child->job(child->context, child->heartbeat);
    char *text = json_dumps(result, JSON_COMPACT);
    bool written = dprintf(child->result, "%s", text) > 0;

    free(text);
    json_decref(result);
    exit(written ? EXIT_SUCCESS : EXIT_FAILURE); /* not _exit: sanitizers and coverage report now */
}

/* Returns false once the pipe has closed. */
static bool read_output(struct child *child)
{
    char block[BUFSIZ];
    struct pollfd watch = {.fd = child->output[0], .events = POLLIN};

    if (poll(&watch, 1, CHECK_EVERY_MS) <= 0)
        return true;
    ssize_t size = read(child->output[0], block, sizeof block);

    g_string_append_len(child->output_tail, block, MAX(size, 0));
    if (child->output_tail->len > OUTPUT_TAIL_SIZE)
        g_string_erase(child->output_tail, 0, (gssize)(child->output_tail->len - OUTPUT_TAIL_SIZE));
    return size != 0;
}

/* Returns false if the child hung. */
static bool await_end(struct child *child, uint64_t timeout)
{
    uint64_t heartbeat = *child->heartbeat;
    int64_t last_beat = g_get_monotonic_time();
    gulong pause_us = FIRST_PAUSE_US;

    for (;;) {
        bool is_open = read_output(child);
        int64_t now = g_get_monotonic_time();

        if (process_has_ended(child->pid))
            return true;
        /* The pipe usually closes just before the child ends, so the first pauses are short. */
        if (!is_open) {
            g_usleep(pause_us);
            pause_us = MIN(2 * pause_us, CHECK_EVERY_MS * MILLISECOND / MICROSECOND);
        }
        if (heartbeat != *child->heartbeat || heartbeat == ISOLATE_NO_TIMEOUT) {
            heartbeat = *child->heartbeat;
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
    read_output(child);
    lseek(child->result, 0, SEEK_SET);
    json_t *result = ended && status == 0 ? json_loadfd(child->result, 0, NULL) : NULL;

    if (result)
        return result;
    g_autofree char *how =
        ended ? process_describe_status(status)
              : g_strdup_printf("did not return within %s", units_show_time(timeout).text);
    g_autofree char *tail =
        g_strchomp(text_printable(child->output_tail->str, child->output_tail->len));

    fail_as(error, ended ? ERROR_IUT_BROKE : ERROR_IUT_HUNG, "the plugin %s%s%s", how,
            *tail ? "\nits standard error ends with:\n" : "", tail);
    return NULL;
}

json_t *isolate(isolate_fn *job, void *context, uint64_t timeout, GError **error)
{
    g_autoptr(GString) output_tail = g_string_new(NULL);
    void *page =
        mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct child child = {-1,       job,  context,    memfd_create("result", MFD_CLOEXEC),
                          {-1, -1}, page, output_tail};
    json_t *result = NULL;

    if (page != MAP_FAILED && child.result >= 0 && pipe2(child.output, O_CLOEXEC) == 0)
        child.pid = process_fork(run_job, &child, SIGKILL);
    if (child.pid < 0)
        fail(error, "cannot start a process: %s", g_strerror(errno));
    close(child.output[1]);
    if (child.pid > 0)
        result = collect(&child, timeout, error);
    close(child.output[0]);
    close(child.result);
    munmap(page, sizeof(uint64_t));
    return result;
}
