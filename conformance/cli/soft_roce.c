#include "soft_roce.h"

#include "common/process.h"
#include "common/program.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* In the guest, the index of the first job. */
#define FIRST_JOB_VARIABLE "SRDLAB_SOFT_ROCE_JOB"
#define DEATH_MARK "the guest died: " /* as qemu-guest says it */

enum {
    LONGEST_MESSAGE = 4096,
};

struct soft_roce {
    const struct run_options *options;
    GPid pid; /* 0 once it has ended */
    FILE *lines;
    int errors;
};

static bool is_wanted(const struct run_options *options)
{
    return text_is(options->profile, "roce") && !options->iut && !options->plugin &&
           !options->listen && !options->interface && !options->fabric;
}

bool soft_roce_needs_guest(const struct run_options *options)
{
    return is_wanted(options) && !g_getenv(FIRST_JOB_VARIABLE);
}

bool soft_roce_is_guest(const struct run_options *options)
{
    return is_wanted(options) && g_getenv(FIRST_JOB_VARIABLE);
}

/* Outside the guest */

static void stop(struct soft_roce *guest)
{
    if (guest->pid > 0) {
        kill(guest->pid, SIGTERM);
        process_wait(guest->pid);
    }
    guest->pid = 0;
    g_clear_pointer(&guest->lines, fclose);
}

/* NULL at the end, and then the error has what the guest wrote to its standard error. A line that
 * begins with "# " is for the user. */
static json_t *next_line(struct soft_roce *guest, GError **error)
{
    g_autofree char *line = NULL;
    char message[LONGEST_MESSAGE] = "";
    size_t room = 0;

    while (getline(&line, &room, guest->lines) > 0) {
        json_t *json = *line == '{' ? json_loads(line, 0, NULL) : NULL;

        if (json)
            return json;
        if (g_str_has_prefix(line, "# "))
            g_printerr("%s", line + 2);
    }
    g_autofree char *ending = process_describe_status(process_wait(guest->pid));

    guest->pid = 0;
    if (pread(guest->errors, message, sizeof message - 1, 0) <= 0)
        fail(error, "Soft-RoCE's guest %s", ending);
    else if (strstr(message, DEATH_MARK))
        fail_as(error, ERROR_IUT_BROKE, "the IUT crashed its kernel:\n%s",
                g_strchomp(strstr(message, DEATH_MARK) + strlen(DEATH_MARK)));
    else
        fail(error, "%s",
             g_strchomp(g_strrstr(message, "srdlab: ")
                            ? g_strrstr(message, "srdlab: ") + strlen("srdlab: ")
                            : message));
    return NULL;
}

static char **command_for(const struct run_options *options)
{
    g_autofree char *script = program_installed(INSTALLED_HELPERS, "soft-roce");
    g_autofree char *srdlab = program_beside("srdlab");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add(builder, script);
    g_strv_builder_add(builder, options->out ? options->out : "");
    g_strv_builder_add(builder, srdlab);
    for (size_t i = 0; cli_words()[i]; i++)
        g_strv_builder_add(builder, cli_words()[i]);
    return g_strv_builder_end(builder);
}

/* Gives the first line. */
static json_t *boot(struct soft_roce *guest, uint64_t first_job, GError **error)
{
    g_autofree char *index = g_strdup_printf("%" PRIu64, first_job);
    g_auto(GStrv) words = command_for(guest->options);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), FIRST_JOB_VARIABLE, index, true);
    int ends[2];

    stop(guest);
    if (ftruncate(guest->errors, 0) != 0 || lseek(guest->errors, 0, SEEK_SET) != 0 ||
        pipe2(ends, O_CLOEXEC) != 0) {
        fail(error, "cannot start Soft-RoCE's guest: %s", g_strerror(errno));
        return NULL;
    }
    const int streams[] = {STDIN_FILENO, ends[1], guest->errors};
    bool has_started = process_start(
        &(struct process_command){words, environment, .death_signal = SIGTERM, .streams = streams},
        &guest->pid, error);

    close(ends[1]);
    guest->lines = fdopen(ends[0], "r");
    if (has_started && !guest->lines)
        fail(error, "cannot read from the guest");
    return has_started && guest->lines ? next_line(guest, error) : NULL;
}

struct soft_roce *soft_roce_open(const struct run_options *options, struct report_run **run,
                                 GError **error)
{
    struct soft_roce *guest = g_new(struct soft_roce, 1);
    g_autoptr(json_t) first = NULL;

    *guest = (struct soft_roce){options, .errors = memfd_create("errors", MFD_CLOEXEC)};
    if (options->jobs && !text_is(options->jobs, "1"))
        fail(error, "Soft-RoCE's guest runs one test at a time; use --shard and several runs");
    else if (g_strv_contains((const char *const *)cli_words(), "-"))
        fail(error, "Soft-RoCE's guest cannot read standard input; give a file");
    else
        first = boot(guest, 0, error);
    if (first)
        *run = schema_read(report_run_schema(), first);
    else
        soft_roce_close(g_steal_pointer(&guest));
    return guest;
}

void soft_roce_close(struct soft_roce *guest)
{
    if (!guest)
        return;
    stop(guest);
    close(guest->errors);
    g_free(guest);
}

bool soft_roce_collect(struct soft_roce *guest, const struct worker_pool_work *work, GError **error)
{
    for (uint64_t index = 0; index < work->count; index++) {
        g_autoptr(json_t) run = guest->pid ? json_null() : boot(guest, index, error);
        g_autoptr(GError) cause = NULL;
        json_t *result = run ? next_line(guest, &cause) : NULL;

        if (cause && cause->code == ERROR_IUT_BROKE)
            result = work->lose(work->context, index, cause);
        if (!result)
            return cause && fail(error, "%s", cause->message);
        if (!work->consume(work->context, result, index))
            return !*error;
    }
    /* Its last files reach the host before it ends. */
    if (guest->pid)
        json_decref(next_line(guest, NULL));
    return true;
}

/* Inside the guest */

/* The script soft-roce has the same names and addresses. The guest's clock counts instructions, so
 * the runner is never late there. But it races ahead while the guest waits for a file of the host.
 */
struct run_options soft_roce_attach(const struct run_options *options)
{
    static char *addresses[] = {"192.0.2.2,192.0.2.3", NULL};
    struct run_options attached = *options;

    attached.is_in_guest = true;
    attached.interface = "runner";
    attached.iut_address = "192.0.2.1";
    attached.addresses = addresses;
    attached.slack = options->slack ? options->slack : "2ms";
    attached.timeout = options->timeout ? options->timeout : "1000s";
    return attached;
}

/* The files of a result are safe before it is told, in case the next test crashes the kernel. */
static void print_line(json_t *json)
{
    sync();
    json_dumpf(json, stdout, JSON_COMPACT);
    (void)putchar('\n');
    (void)fflush(stdout);
    json_decref(json);
}

void soft_roce_serve(struct session *session, const struct report_run *run,
                     const struct worker_pool_work *work)
{
    uint64_t first = g_ascii_strtoull(g_getenv(FIRST_JOB_VARIABLE), NULL, 10);

    print_line(schema_write(report_run_schema(), run));
    for (uint64_t index = first; index < work->count; index++)
        print_line(work->produce(work->context, session, index));
}
