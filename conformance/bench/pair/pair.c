#include "pair.h"

#include "bench/sample/sample.h"
#include "common/process.h"
#include "common/program.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum {
    LINE = 64,
};

void pair_start(struct pair *pair, enum side side)
{
    g_autofree char *name = g_strconcat("peer-", pair->transport, NULL);
    g_autofree char *program = program_beside(name);
    g_autofree char *line = g_strdup_printf(
        "PROGRAM %s %s %s %s %u %u %" PRIu64 " %" PRIu64, side == SERVER ? "server" : "client",
        pair->is_stream ? "stream" : "ping", address_show(&pair->addresses[side]).text,
        address_show(&pair->addresses[!side]).text, pair->size, pair->mtu, pair->time, pair->pause);
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    char greeting[LINE];
    int output;
    const struct process_command command = {words, .pipes = {&output}};

    g_free(words[0]);
    words[0] = g_strdup(program);
    if (!process_start(&command, &pair->processes[side], NULL))
        sample_fail("cannot run %s; it is built where that transport's library is installed",
                    program);
    pair->outputs[side] = fdopen(output, "r");
    if (!fgets(greeting, sizeof greeting, pair->outputs[side]))
        sample_fail("%s did not start", name);
}

bool pair_finish(struct pair *pair, GArray *values)
{
    enum side measuring = pair->is_stream ? SERVER : CLIENT;
    bool is_answered = true;
    char line[LINE];

    while (fgets(line, sizeof line, pair->outputs[measuring])) {
        double value = g_ascii_strtod(line, NULL);

        is_answered = strcmp(line, "unanswered\n") != 0;
        if (is_answered)
            g_array_append_val(values, value);
    }
    kill(pair->processes[!measuring], SIGKILL);
    process_wait(pair->processes[!measuring]);
    if (process_wait(pair->processes[measuring]) != 0)
        sample_fail("peer-%s failed", pair->transport);
    (void)fclose(pair->outputs[CLIENT]);
    (void)fclose(pair->outputs[SERVER]);
    return is_answered;
}
