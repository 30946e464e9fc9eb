#include "network_options.h"

#include "common/program.h"
#include "common/text.h"
#include "network/real/guest.h"
#include "report/formats/report.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

static const struct {
    const char *name;
    command_fn *run;
    const char *summary;
} commands[] = {
    {"run", command_run, "test an implementation with the suite, or with your scenarios"},
    {"explore", command_explore, "test it with random runs, and shrink what fails"},
    {"fuzz", command_fuzz, "fuzz it with AFL++"},
    {"check", command_check, "check its adapter alone"},
    {"init", command_init, "write an adapter to start from, in C, Python, Go or Rust"},
    {"audit", command_audit, "check a capture, and sum up what happened in it"},
    {"replay", command_replay, "play one side of a capture against an implementation"},
    {"trace", command_trace, "make an impairment trace from a capture, a ping log or a CSV"},
    {"exec", command_exec, "run unmodified EFA software on emulated devices"},
    {"bench", command_bench, "measure the reference beside other transports"},
    {"devices", command_devices, "run emulated devices on an impaired network"},
    {"control", command_control, "read their counters, or give them faults and impairments"},
    {"guest", command_guest, "run a command on a kernel that has netem"},
    {"merge", command_merge, "join the reports of shards"},
    {"diff", command_diff, "show what changed between two reports, or several as a matrix"},
    {"list", command_list, "show the tests and the requirements"},
    {"serve", command_serve, "put a plugin behind the adapter protocol's JSON Lines"},
};

static void print_usage(FILE *stream)
{
    (void)fputs("Usage: srdlab COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(stream, "  %-8s%s\n", commands[i].name, commands[i].summary);
    (void)fputs("\nEach takes --help. Exit status: 0 conforms, 1 does not, 2 no verdict.\n",
                stream);
}

static int dispatch(char ***words, GError **error)
{
    const char *name = **words;

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_strcmp0(name, commands[i].name) == 0) {
            g_autofree char *program = g_strconcat("srdlab ", name, NULL);

            g_set_prgname(program);
            /* On a kernel without netem, the same command runs in a guest that has it. */
            if (network_options_wants_netem(*words) && !guest_is_inside() &&
                !real_network_has_netem(NULL))
                return guest_run_srdlab(*words, error);
            return commands[i].run(words, error);
        }
    }
    if (text_is(name, "--version")) {
        puts("srdlab " SRDLAB_VERSION);
        return 0;
    }
    bool wants_help = text_is(name, "--help") || text_is(name, "-h") || text_is(name, "help");

    print_usage(wants_help ? stdout : stderr);
    if (name && !wants_help)
        fail(error, "there is no command '%s'", name);
    return wants_help ? 0 : NO_VERDICT;
}

/* Adds srdlab's folder to PATH, so that the commands that it runs find it and its adapters by name.
 */
static void extend_path(void)
{
    g_autofree char *folder = program_beside(".");
    g_autofree char *path =
        g_strjoin(":", g_getenv("PATH") ? g_getenv("PATH") : "/usr/bin:/bin", folder, NULL);

    if (!strchr(folder, ':'))
        g_setenv("PATH", path, true);
}

int main(int argc, char **argv)
{
    g_auto(GStrv) words = g_strdupv(argv + (argc > 0));
    g_autoptr(GError) error = NULL;

    if (guest_is_init())
        guest_init();
    /* Only LC_CTYPE follows the user's locale, because numbers and system messages go into reports.
     */
    (void)setlocale(LC_CTYPE, "");
    extend_path();
    cli_remember_words(argv + (argc > 0));
    int status = dispatch(&words, &error);

    if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
        fail(&error, "cannot write to standard output: %s", g_strerror(errno));
    if (!error)
        return status;
    g_autofree char *printable = text_printable(error->message, strlen(error->message));
    g_autoptr(GString) message = g_string_new(printable);

    g_string_replace(message, "\n", "\n    | ", 0);
    (void)fprintf(stderr, "srdlab: %s\n", message->str);
    return NO_VERDICT;
}
