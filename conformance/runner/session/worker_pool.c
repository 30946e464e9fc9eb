#include "worker_pool.h"

#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct worker {
    pid_t pid;
    FILE *results;
    GError *death; /* NULL until it has ended too soon */
};

struct pool {
    struct session *session;
    const struct worker_pool_work *work;
    struct worker *workers;
    unsigned size;
    unsigned started;
    int pipe[2]; /* of the worker that is being started */
};

/* A worker does every `size`th job. If its pipe closes, it ends at its next result. */
static int run_worker(void *context)
{
    const struct pool *pool = context;
    const struct worker_pool_work *work = pool->work;
    bool is_open = true;

    close(pool->pipe[0]);
    for (unsigned i = 0; i < pool->started; i++)
        (void)fclose(pool->workers[i].results);
    (void)signal(SIGPIPE, SIG_IGN);
    for (uint64_t i = pool->started; is_open && i < work->count; i += pool->size) {
        g_autoptr(json_t) result = work->produce(work->context, pool->session, i);
        g_autofree char *line = json_dumps(result, JSON_COMPACT);

        is_open = dprintf(pool->pipe[1], "%s\n", line) > 0;
    }
    session_close(pool->session);
    return 0;
}

static bool start_worker(struct pool *pool, GError **error)
{
    struct worker *worker = &pool->workers[pool->started];

    if (pipe2(pool->pipe, O_CLOEXEC) != 0)
        return fail(error, "cannot start a job: %s", g_strerror(errno));
    worker->pid = process_fork(run_worker, pool, SIGKILL);
    worker->results = fdopen(pool->pipe[0], "r");
    close(pool->pipe[1]);
    return worker->pid > 0 || fail(error, "cannot start a job: %s", g_strerror(errno));
}

/* A worker whose result cannot be read has ended, or ends at its next write to the closed pipe. */
static const GError *cause_of_death(struct worker *worker)
{
    if (worker->death)
        return worker->death;
    (void)fclose(g_steal_pointer(&worker->results));
    int status = process_wait(worker->pid);
    g_autofree char *how = process_describe_status(status);
    bool is_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;

    worker->pid = 0;
    fail(&worker->death, "the process of srdlab that was to run this %s%s", how,
         is_killed ? "; if memory ran out, take fewer --jobs" : "");
    return worker->death;
}

static void gather(struct worker *workers, unsigned size, const struct worker_pool_work *work)
{
    for (uint64_t i = 0; i < work->count; i++) {
        struct worker *worker = &workers[i % size];
        json_t *result =
            worker->death ? NULL : json_loadf(worker->results, JSON_DISABLE_EOF_CHECK, NULL);

        if (!result)
            result = work->lose(work->context, i, cause_of_death(worker));
        if (!work->consume(work->context, result, i))
            break;
    }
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
    struct pool pool = {session, work, workers, .size = size};
    bool ok = true;

    session_stop_instances(session);
    for (; ok && pool.started < size; pool.started++)
        ok = start_worker(&pool, error);
    if (ok)
        gather(workers, size, work);
    for (unsigned i = 0; i < size; i++) {
        if (workers[i].results)
            (void)fclose(workers[i].results);
    }
    for (unsigned i = 0; i < size; i++) {
        if (workers[i].pid > 0)
            process_wait(workers[i].pid);
        g_clear_error(&workers[i].death);
    }
    return ok;
}
