#include "process.h"

#include <criterion/criterion.h>
#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    PAUSE_US = 500,
    MAX_PAUSES = 40000,
    LINE = 1024,
    /* In /proc/PID/stat, counted from the state. */
    USER_TICKS_FIELD = 11,
};

static bool is_forked;

void require_equal(int64_t actual, int64_t expected, const char *text, const char *file, int line)
{
    if (actual == expected)
        return;
    (void)fprintf(stderr, "%s:%d: %s is %" PRId64 ", not %" PRId64 "\n", file, line, text, actual,
                  expected);
    if (!is_forked && gettid() == getpid())
        cr_assert_fail("see %s:%d", file, line);
    abort();
}

void pause_or_time_out(int pauses, const char *text, const char *file, int line)
{
    require_equal(pauses < MAX_PAUSES, true, text, file, line);
    usleep(PAUSE_US);
}

void not_tested(const char *why)
{
    (void)fprintf(stderr, "NOT TESTED: %s\n", why);
    cr_skip_test("NOT TESTED: %s", why);
}

pid_t process_fork(void)
{
    pid_t child = fork();

    HOLDS(child >= 0);
    if (child == 0) {
        is_forked = true;
        OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    }
    return child;
}

int process_wait(pid_t child)
{
    int status = 0;

    AWAIT(waitpid(child, &status, WUNTRACED | WNOHANG) == child);
    return status;
}

void process_await_stop(pid_t child)
{
    int status = process_wait(child);

    HOLDS(WIFSTOPPED(status));
}

void process_stop(pid_t child)
{
    OK(kill(child, SIGSTOP));
    process_await_stop(child);
}

void process_kill(pid_t child)
{
    OK(kill(child, SIGKILL));
    EQUAL(process_wait(child), SIGKILL);
}

static FILE *open_proc_file(pid_t pid, const char *name)
{
    char path[LINE];

    HOLDS(snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name) > 0);
    FILE *file = fopen(path, "re");

    HOLDS(file);
    return file;
}

/* Returns its fields from the state on. */
static char *read_stat(pid_t pid, char line[LINE])
{
    FILE *file = open_proc_file(pid, "stat");

    HOLDS(fgets(line, LINE, file));
    OK(fclose(file));
    return strrchr(line, ')') + 2;
}

bool process_sleeps(pid_t pid)
{
    char line[LINE];

    return *read_stat(pid, line) == 'S';
}

long process_activity(pid_t pid)
{
    char line[LINE];
    char *field = read_stat(pid, line);
    FILE *status = open_proc_file(pid, "status");

    for (int i = 0; i < USER_TICKS_FIELD; i++)
        field = strchr(field, ' ') + 1;
    long sum = strtol(field, &field, 10);

    sum += strtol(field, NULL, 10);
    while (fgets(line, sizeof line, status)) {
        if (strstr(line, "ctxt_switches:"))
            sum += strtol(strchr(line, ':') + 1, NULL, 10);
    }
    OK(fclose(status));
    return sum;
}

int process_descriptors(pid_t pid)
{
    char path[LINE];
    int count = 0;

    HOLDS(snprintf(path, sizeof path, "/proc/%d/fd", (int)pid) > 0);
    DIR *folder = opendir(path);

    HOLDS(folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += *entry->d_name != '.';
    if (folder)
        closedir(folder);
    return count;
}

int process_mappings(pid_t pid, const char *containing)
{
    FILE *maps = open_proc_file(pid, "maps");
    char line[LINE];
    int count = 0;

    while (fgets(line, sizeof line, maps))
        count += strstr(line, containing) != NULL;
    OK(fclose(maps));
    return count;
}
