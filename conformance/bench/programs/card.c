/* libfabric's efa provider on the emulated cards, beside its tcp provider on loopback. */
#include "bench/sample/sample.h"
#include "common/process.h"
#include "common/program.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MEBIBYTE "1048576"

enum {
    SETTLING_SECONDS = 1,
    IDLE_SECONDS = 3,
    WORDS_OF_EXEC = 5,
};

struct ring {
    const char *ranks;
    const char *bytes;
    const char *rounds;
    const char *flag; /* or NULL */
};

static GStrv command_for(const char *provider, struct ring ring)
{
    g_autofree char *srdlab = program_installed(INSTALLED_PROGRAMS, "srdlab");
    g_autofree char *program = program_installed(INSTALLED_HELPERS, "fabric-ring");
    const char *words[] = {srdlab,   "exec",     "--devices", ring.ranks,  "--",      program,
                           provider, ring.ranks, ring.bytes,  ring.rounds, ring.flag, NULL};

    return g_strdupv((char **)words + (g_str_equal(provider, "efa") ? 0 : WORDS_OF_EXEC));
}

static double microseconds_per_hop(const char *provider, struct ring ring)
{
    g_auto(GStrv) words = command_for(provider, ring);
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_autoptr(GError) error = NULL;
    int status;

    if (!process_capture(&(struct process_command){words, .death_signal = SIGTERM}, &output,
                         &errors, &status, &error))
        sample_fail("%s", error->message);
    if (status != 0)
        sample_fail("the provider %s failed: %s", provider, errors);
    return g_ascii_strtod(output, NULL);
}

/* Returns how many times as long a hop takes on the cards. */
static double compare(const char *name, struct ring ring)
{
    double tcp = microseconds_per_hop("tcp", ring);
    double efa = microseconds_per_hop("efa", ring);

    sample_print(efa, "us", NO_TARGET, "card/%s/efa", name);
    sample_print(tcp, "us", NO_TARGET, "card/%s/tcp", name);
    return efa / tcp;
}

/* The process of the cards is the first child of 'srdlab exec'. */
static double processor_seconds_of_cards(GPid exec)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", exec, exec);
    g_autofree char *children = NULL;
    struct timespec time;
    clockid_t clock;

    if (!g_file_get_contents(path, &children, NULL, NULL) ||
        clock_getcpuclockid((pid_t)g_ascii_strtoll(children, NULL, 10), &clock) != 0 ||
        clock_gettime(clock, &time) != 0)
        sample_fail("cannot read the processor time of the cards");
    return (double)time.tv_sec + (double)time.tv_nsec / (double)SECOND;
}

/* With two cards whose queues are open. */
static double share_of_a_core_when_idle(void)
{
    g_auto(GStrv) words = command_for("efa", (struct ring){"2", "64", "1", "stay"});
    int output;
    GPid exec;
    char first;
    const struct process_command command = {words, .flags = G_SPAWN_STDERR_TO_DEV_NULL,
                                            .death_signal = SIGTERM, .pipes = {&output}};

    if (!process_start(&command, &exec, NULL) || read(output, &first, 1) != 1)
        sample_fail("the idle program did not start");
    sleep(SETTLING_SECONDS);
    double before = processor_seconds_of_cards(exec);

    sleep(IDLE_SECONDS);
    double used = processor_seconds_of_cards(exec) - before;

    kill(exec, SIGTERM);
    process_wait(exec);
    close(output);
    return used / IDLE_SECONDS;
}

int main(int argc, char **argv)
{
    sample_seed(argc, argv);
    sample_print(compare("64-bytes", (struct ring){"2", "64", "10000", NULL}), "times", AT_MOST(4),
                 "card/latency-against-tcp");
    sample_print(1 / compare("1-mib", (struct ring){"2", MEBIBYTE, "200", NULL}), "times",
                 AT_LEAST(1.0 / 3), "card/bandwidth-against-tcp");
    sample_print(compare("eight-ranks", (struct ring){"8", "64", "100", NULL}), "times", AT_MOST(4),
                 "card/eight-ranks-against-tcp");
    sample_print(100 * share_of_a_core_when_idle(), "%", AT_MOST(1), "card/idle");
    return 0;
}
