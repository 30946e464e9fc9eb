#include "worker_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct worker {
    pid_t pid;
    FILE *results;
};

/* It ends early when the pipe closes, at its next result. */
static _Noreturn void serve_share(struct session *session, int fd, unsigned first, unsigned stride,
                                  const struct worker_pool_work *work)
{
    bool is_wanted = true;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)signal(SIGPIPE, SIG_IGN);
    for (uint64_t i = first; is_wanted && i < work->count; i += stride) {
        g_autoptr(json_t) result = work->produce(work->context, session, i);
        g_autofree char *line = json_dumps(result, JSON_COMPACT);

        is_wanted = dprintf(fd, "%s\n", line) > 0;
    }
    session_close(session);
    _exit(0);
}

static bool hire(struct session *session, struct worker *workers, unsigned index, unsigned size,
                 const struct worker_pool_work *work, GError **error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot start a job: %s", g_strerror(errno));
    workers[index].pid = fork();
    if (workers[index].pid == 0) {
        close(ends[0]);
        for (unsigned i = 0; i < index; i++)
            (void)fclose(workers[i].results);
        serve_share(session, ends[1], index, size, work);
    }
    workers[index].results = fdopen(ends[0], "r");
    close(ends[1]);
    return workers[index].pid > 0 || fail(error, "cannot start a job: %s", g_strerror(errno));
}

static bool gather(const struct worker *workers, unsigned size, const struct worker_pool_work *work,
                   GError **error)
{
    for (uint64_t i = 0; i < work->count; i++) {
        json_t *result = json_loadf(workers[i % size].results, JSON_DISABLE_EOF_CHECK, NULL);

        if (!result)
            return fail(error, "a job ended before its work was done");
        if (!work->consume(work->context, result, i))
            break;
    }
    return true;
}

bool worker_pool_run(struct session *session, unsigned size, const struct worker_pool_work *work,
                     GError **error)
{
    if (size <= 1) {
        for (uint64_t i = 0; i < work->count; i++) {
            if (!work->consume(work->context, work->produce(work->context, session, i), i))
                break;
        }
        return true;
    }
    g_autofree struct worker *workers = g_new0(struct worker, size);
    bool going = true;

    session_stop_instances(session);
    (void)fflush(NULL);
    for (unsigned i = 0; going && i < size; i++)
        going = hire(session, workers, i, size, work, error);
    going = going && gather(workers, size, work, error);
    for (unsigned i = 0; i < size && workers[i].results; i++)
        (void)fclose(workers[i].results);
    for (unsigned i = 0; i < size && workers[i].pid > 0; i++)
        waitpid(workers[i].pid, NULL, 0);
    return going;
}
