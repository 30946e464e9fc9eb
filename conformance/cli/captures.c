#include "captures.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

GOptionEntry *captures_entries(struct selectors *selectors)
{
    const GOptionEntry entries[] = {
        {"context", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selectors->contexts,
         "Only this context, by its number or token; may be repeated", "N|0xTOKEN"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &selectors->from,
         "Only from here: 1.5s after the first frame, frame:1200, or 2026-01-31T08:15:00", "WHEN"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &selectors->to, "Only up to here", "WHEN"},
        {0},
    };

    return g_memdup2(entries, sizeof entries);
}

static volatile sig_atomic_t was_interrupted;

static void note_interrupt(int signal)
{
    (void)signal;
    was_interrupted = true;
}

const char *captures_interruption(void)
{
    return was_interrupted ? "the input was interrupted, and counts only that far" : NULL;
}

/* The same Ctrl-C ends the tcpdump that feeds the pipe, and then there is something to report. */
static void survive_one_interrupt(void)
{
    struct sigaction action = {.sa_handler = note_interrupt,
                               .sa_flags = SA_RESTART | (int)SA_RESETHAND};
    struct stat status;

    if (fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode))
        sigaction(SIGINT, &action, NULL);
}

char **captures_paths(char **words, GError **error)
{
    char **paths = words + 1 + (g_strcmp0(words[1], "--") == 0);
    bool reads_input = g_strv_contains((const char *const *)paths, "-");

    if (!*paths)
        fail(error, "name a file, or - for standard input; see '%s --help'", g_get_prgname());
    else if (reads_input && isatty(STDIN_FILENO))
        fail(error, "- stands for standard input, which is a terminal");
    else if (reads_input)
        survive_one_interrupt();
    return *error ? NULL : paths;
}

bool captures_parse_device(const char *option, const char *text, struct srdlab_address *address,
                           GError **error)
{
    return address_parse(text, address) ||
           fail(error,
                "--%s takes an address such as 192.0.2.1:7373 or [2001:db8::1]:7373, not '%s'",
                option, text);
}
