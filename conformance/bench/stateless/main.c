/* bench-stateless stateless[/rate|/misses|/lease|/modelled] SEED */
#include "bench/sample/sample.h"
#include "clients.h"
#include "common/process.h"
#include "common/program.h"
#include "common/text.h"
#include "parts.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    FEWEST = 10,
    MOST = 1000000,
    MOST_SIMULATED = 100000,
    TURNS = 8,
    MESSAGES_IN_A_TURN = 1 << 16,
};

static const char *const kinds[] = {"ordinary", "stateless"};

/* The two crowds take turns, so that a change in the machine's load touches both. */
static void measure_crowd(struct clients *few, uint32_t count, bool is_stateless, uint64_t seed)
{
    struct clients *crowd = clients_open(count, is_stateless, seed);
    const char *kind = kinds[is_stateless];
    double seconds[2] = {G_MAXDOUBLE, G_MAXDOUBLE};

    for (int turn = 0; turn < 2 * TURNS; turn++) {
        double taken = clients_write(turn % 2 ? crowd : few, MESSAGES_IN_A_TURN);

        seconds[turn % 2] = MIN(seconds[turn % 2], taken);
    }
    sample_print(MESSAGES_IN_A_TURN / seconds[1] / 1e6, "million a second", NO_TARGET,
                 "stateless/rate/%s/%u", kind, count);
    if (count > FEWEST)
        sample_print(100 * seconds[0] / seconds[1], "% of that at 10",
                     is_stateless && count == MOST ? AT_LEAST(90) : NO_TARGET,
                     "stateless/share/%s/%u", kind, count);
    sample_print(clients_bytes_each(crowd), "bytes a peer", is_stateless ? AT_MOST(0) : NO_TARGET,
                 "stateless/memory/%s/%u", kind, count);
    clients_free(crowd);
}

static void measure_rates(uint64_t seed)
{
    for (size_t is_stateless = 0; is_stateless < 2; is_stateless++) {
        struct clients *few = clients_open(FEWEST, is_stateless, seed);

        for (uint32_t count = FEWEST; count <= MOST; count *= 10)
            measure_crowd(few, count, is_stateless, seed);
        clients_free(few);
    }
}

/* Virtual machines often lack the processor's counters, and Callgrind's cache is the same on all.
 */
static void measure_misses(uint32_t count, bool is_stateless)
{
    g_autofree char *self = program_beside("bench-stateless");
    g_autofree char *number = g_strdup_printf("%u", count);
    char only_measured[] = "--toggle-collect=" CLIENTS_MEASURED_FUNCTION;
    char *words[] = {"valgrind",
                     "--tool=callgrind",
                     "--callgrind-out-file=/dev/stdout",
                     "--cache-sim=yes",
                     "--D1=32768,8,64",
                     "--LL=1048576,16,64",
                     only_measured,
                     self,
                     is_stateless ? "write-stateless" : "write-ordinary",
                     number,
                     NULL};
    const struct process_command command = {words, .flags = G_SPAWN_SEARCH_PATH,
                                            .death_signal = SIGKILL};
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    GError *error = NULL;
    int status;

    if (!process_capture(&command, &output, &errors, &status, &error))
        sample_fail("%s", error->message);
    const char *totals = strstr(output, "\ntotals:");
    g_auto(GStrv) events = text_words(totals ? totals : "");

    if (status != 0 || g_strv_length(events) < 2)
        sample_fail("valgrind failed: %s", errors);
    double misses = 0;

    /* The eighth and ninth events are the last level's misses, and zeros at the end are left out.
     */
    for (guint i = 8; i <= 9 && i < g_strv_length(events); i++)
        misses += g_ascii_strtod(events[i], NULL);
    sample_print(misses / MESSAGES_IN_A_TURN, "for a message", NO_TARGET, "stateless/misses/%s/%u",
                 kinds[is_stateless], count);
}

static bool is_asked(const char *name, const char *part)
{
    return text_is(name, "stateless") || text_is(name, part);
}

int main(int argc, char **argv)
{
    uint64_t seed = sample_seed(argc, argv);
    const char *name = argv[1];

    /* This is what Callgrind runs, with the number of clients in the seed's place. */
    if (g_str_has_prefix(name, "write-"))
        clients_write(clients_open((uint32_t)seed, text_is(name, "write-stateless"), 1),
                      MESSAGES_IN_A_TURN);
    if (is_asked(name, "stateless/rate"))
        measure_rates(seed);
    for (uint32_t count = FEWEST; is_asked(name, "stateless/misses") && count <= MOST_SIMULATED;
         count *= 100) {
        measure_misses(count, false);
        measure_misses(count, true);
    }
    if (is_asked(name, "stateless/lease"))
        measure_lease_latency(seed);
    if (is_asked(name, "stateless/modelled"))
        print_cache_model();
    return 0;
}
