#include "watcher.h"

#include "cli.h"
#include "common/process.h"
#include "progress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A process that a plugin has detached may never end, so the wait for the others is bounded. */
    LONGEST_WAIT_SECONDS = 5,
};

struct watcher {
    const char *out;
    sigset_t interrupts;
    pid_t run;
    int status;   /* of the run, once it has been reaped */
    int signals;  /* a signalfd */
    int messages; /* a pipe of JSON lines */
    GString *unread;
    struct report *report; /* NULL before the plan and after the end */
    uint64_t planned;
};

static void send_message(int watcher, json_t *message)
{
    g_autoptr(json_t) owned = message;
    g_autofree char *line = json_dumps(owned, JSON_COMPACT);

    (void)dprintf(watcher, "%s\n", line);
}

void watcher_send_plan(int watcher, const struct report *report, uint64_t planned)
{
    json_t *selection =
        report->selection ? schema_write(test_selection_schema(), report->selection) : NULL;

    send_message(watcher,
                 json_pack("{so so so*}", "run", schema_write(report_run_schema(), report->run),
                           "planned", json_count(planned), "selection", selection));
}

void watcher_send_result(int watcher, const struct result *result)
{
    send_message(watcher, json_pack("{so}", "result", schema_write(result_schema(), result)));
}

void watcher_send_pass(int watcher)
{
    send_message(watcher, json_pack("{sb}", "pass", true));
}

void watcher_send_end(int watcher)
{
    send_message(watcher, json_pack("{sb}", "end", true));
}

static void take_message(struct watcher *watcher, const json_t *message)
{
    const json_t *run = json_object_get(message, "run");
    const json_t *selection = json_object_get(message, "selection");
    const json_t *result = json_object_get(message, "result");

    if (run) {
        watcher->report = report_new(schema_read(report_run_schema(), run));
        watcher->report->selection =
            selection ? schema_read(test_selection_schema(), selection) : NULL;
        watcher->planned = (uint64_t)json_integer_of(message, "planned");
    }
    if (!watcher->report)
        return;
    if (result)
        report_add(watcher->report, schema_read(result_schema(), result));
    else if (json_object_get(message, "pass"))
        watcher->report->summary[VERDICT_PASS]++;
    else if (json_object_get(message, "end"))
        g_clear_pointer(&watcher->report, report_free);
}

/* Takes the whole lines that the pipe has now. Returns false once it has closed. */
static bool read_messages(struct watcher *watcher)
{
    GString *unread = watcher->unread;
    char block[BUFSIZ];
    ssize_t size;

    while ((size = read(watcher->messages, block, sizeof block)) > 0) {
        const char *end;

        g_string_append_len(unread, block, size);
        while ((end = memchr(unread->str, '\n', unread->len))) {
            g_autoptr(json_t) message = json_loads(unread->str, JSON_DISABLE_EOF_CHECK, NULL);

            take_message(watcher, message);
            g_string_erase(unread, 0, end + 1 - unread->str);
        }
    }
    return size < 0;
}

/* Reaps the children that have ended, and returns whether any is left. */
static bool reap(struct watcher *watcher)
{
    pid_t ended;
    int status;

    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended == watcher->run) {
            watcher->status = status;
            watcher->run = 0;
        }
    }
    return ended == 0;
}

/* Reads all the pending signals. Gives the first interrupt among them, or 0. */
static int take_signals(const struct watcher *watcher)
{
    struct signalfd_siginfo info;
    int interrupt = 0;

    while (read(watcher->signals, &info, sizeof info) > 0) {
        if (!interrupt && info.ssi_signo != SIGCHLD)
            interrupt = (int)info.ssi_signo;
    }
    return interrupt;
}

/* Gives the signal that interrupted the run, or 0 if it ended otherwise. */
static int await_end(struct watcher *watcher)
{
    struct pollfd watch[] = {{.fd = watcher->messages, .events = POLLIN},
                             {.fd = watcher->signals, .events = POLLIN}};
    int interrupt = 0;

    while (!interrupt && watcher->run) {
        poll(watch, G_N_ELEMENTS(watch), -1);
        if (!read_messages(watcher))
            watch[0].fd = -1;
        interrupt = take_signals(watcher);
        reap(watcher);
    }
    if (!interrupt && WIFSIGNALED(watcher->status) &&
        sigismember(&watcher->interrupts, WTERMSIG(watcher->status)))
        return WTERMSIG(watcher->status);
    return interrupt;
}

/* The run's workers and IUTs end when it does. As a subreaper, the watcher can wait for them. */
static void stop_run(struct watcher *watcher)
{
    struct pollfd watch = {.fd = watcher->signals, .events = POLLIN};
    int64_t deadline = g_get_monotonic_time() + LONGEST_WAIT_SECONDS * G_TIME_SPAN_SECOND;
    int64_t left;

    if (watcher->run)
        kill(watcher->run, SIGKILL);
    while (reap(watcher) && (left = deadline - g_get_monotonic_time()) > 0) {
        poll(&watch, 1, (int)(left / G_TIME_SPAN_MILLISECOND));
        take_signals(watcher);
    }
    read_messages(watcher);
}

/* It saves before it prints, because the same Ctrl-C may have ended the reader of our output. */
static void report_so_far(struct watcher *watcher, int interrupt)
{
    struct report *report = watcher->report;
    g_autoptr(GError) error = NULL;

    report_cut_short(report, interrupt == SIGINT ? CUT_BY_SIGINT : CUT_BY_SIGTERM,
                     watcher->planned);
    bool is_saved = watcher->out && report_save(report, watcher->out, &error);

    /* Printing may block, so from here on a further signal takes effect. */
    take_signals(watcher);
    sigprocmask(SIG_UNBLOCK, &watcher->interrupts, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    progress_clear();
    report_print_summary(stdout, report);
    if (is_saved)
        report_print_location(stdout, watcher->out);
    (void)fflush(stdout);
    if (error) {
        g_autofree char *sentence = result_text(error->message);

        cli_warn(sentence);
    }
}

static void end_by_signal(int number)
{
    sigset_t none;

    sigemptyset(&none);
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)raise(number);
}

static _Noreturn void watch_run(struct watcher *watcher)
{
    int interrupt = await_end(watcher);

    if (interrupt) {
        stop_run(watcher);
        if (watcher->report)
            report_so_far(watcher, interrupt);
        end_by_signal(interrupt);
    } else if (WIFSIGNALED(watcher->status)) {
        /* Our core dump would replace the run's. */
        prctl(PR_SET_DUMPABLE, 0);
        end_by_signal(WTERMSIG(watcher->status));
    }
    _exit(process_exit_code(watcher->status));
}

/* A signal that is ignored, as SIGINT is in a script's background job, stays ignored. */
static void add_unless_ignored(sigset_t *set, int number)
{
    struct sigaction action;

    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaddset(set, number);
}

/* Blocks the signals, which the watcher then reads. */
static void catch_signals(struct watcher *watcher, sigset_t *earlier)
{
    sigemptyset(&watcher->interrupts);
    add_unless_ignored(&watcher->interrupts, SIGINT);
    add_unless_ignored(&watcher->interrupts, SIGTERM);
    sigset_t caught = watcher->interrupts;

    sigaddset(&caught, SIGCHLD);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &caught, earlier);
    watcher->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

int watcher_start(const char *out, GError **error)
{
    struct watcher watcher = {out, .run = -1};
    pid_t parent = getpid();
    int ends[2] = {-1, -1};
    sigset_t earlier;

    (void)fflush(NULL);
    catch_signals(&watcher, &earlier);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (watcher.signals >= 0 && pipe2(ends, O_CLOEXEC) == 0)
        watcher.run = fork();
    if (watcher.run > 0) {
        close(ends[1]);
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        watcher.messages = ends[0];
        watcher.unread = g_string_new(NULL);
        watch_run(&watcher);
    }
    if (watcher.run < 0) {
        fail(error, "cannot start a process: %s", g_strerror(errno));
        close(ends[1]);
    } else if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent) {
        _exit(NO_VERDICT);
    }
    close(ends[0]);
    close(watcher.signals);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    return watcher.run == 0 ? ends[1] : -1;
}
