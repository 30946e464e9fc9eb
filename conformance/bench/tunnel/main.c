/* bench-tunnel tunnel[/netem|/direct] SEED */
#include "bench/sample/sample.h"
#include "common/process.h"
#include "common/program.h"
#include "common/text.h"
#include "network/real/real_network.h"
#include "parts.h"

#include <signal.h>

/* The part leaves its network namespace for good, so it always gets a process of its own. */
static void run_netem_part(char *seed)
{
    g_autofree char *srdlab = program_installed(INSTALLED_PROGRAMS, "srdlab");
    g_autofree char *self = program_beside("bench-tunnel");
    char *words[] = {srdlab, "guest", "--", self, "here", seed, NULL};
    const struct process_command command = {words + (real_network_has_netem(NULL) ? 3 : 0),
                                            .death_signal = SIGTERM};
    GError *error = NULL;
    GPid child;

    sample_require_success(process_start(&command, &child, &error), &error);
    if (process_wait(child) != 0)
        sample_fail("the part on netem failed");
}

int main(int argc, char **argv)
{
    uint64_t seed = sample_seed(argc, argv);
    int part =
        text_index(argv[1], (const char *[]){"tunnel", "tunnel/netem", "tunnel/direct", NULL});

    if (text_is(argv[1], "here"))
        measure_on_netem(seed);
    else if (part < 0)
        sample_fail("the names are tunnel, tunnel/netem and tunnel/direct");
    if (part == 0 || part == 1)
        run_netem_part(argv[2]);
    if (part == 0 || part == 2)
        measure_direct();
    return 0;
}
