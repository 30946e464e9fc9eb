#include "run_options.h"

void run_options_clear(struct run_options *run_options)
{
    g_free(run_options->iut);
    g_free(run_options->plugin);
    g_free(run_options->listen);
    g_free(run_options->peer);
    g_free(run_options->profile);
    g_free(run_options->subset);
    g_free(run_options->time_limit);
    g_free(run_options->deviations);
    g_free(run_options->jobs);
    g_free(run_options->timeout);
    g_free(run_options->seed);
    g_free(run_options->out);
    network_options_clear(&run_options->network_options);
    g_free(run_options->netem);
    g_free(run_options->trace);
}

GOptionEntry *run_options_entries(struct run_options *run_options)
{
    /* As file names, which GLib passes on byte for byte. */
    const GOptionEntry entries[] = {
        {"iut", 0, 0, G_OPTION_ARG_FILENAME, &run_options->iut,
         "The adapter: a shell command, unix:PATH or tcp:HOST:PORT (default: the reference, or the "
         "emulated device)",
         "CMD"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME, &run_options->plugin, "The adapter as a C plugin",
         "FILE"},
        {"iut-listen", 0, 0, G_OPTION_ARG_FILENAME, &run_options->listen,
         "Wait for the adapter to connect to unix:PATH or tcp:HOST:PORT", "PLACE"},
        {"peer", 0, 0, G_OPTION_ARG_FILENAME, &run_options->peer,
         "Another adapter, for all but the first host of a network", "CMD"},
        {"iut-timeout", 0, 0, G_OPTION_ARG_FILENAME, &run_options->timeout,
         "Real time allowed for one reply (default: 10s)", "TIME"},
        {"max-virtual-time", 0, 0, G_OPTION_ARG_FILENAME, &run_options->time_limit,
         "A test that needs more is unsupported", "TIME"},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &run_options->profile,
         "Judge its packets, or only its service (default: as it declares)", "wire|service"},
        {"subset", 0, 0, G_OPTION_ARG_FILENAME, &run_options->subset,
         "Leave out RDMA and UD, whatever the IUT declares", "send"},
        {"deviations", 0, 0, G_OPTION_ARG_FILENAME, &run_options->deviations,
         "Failures that are known and expected", "FILE"},
        {"jobs", 'j', 0, G_OPTION_ARG_FILENAME, &run_options->jobs,
         "Tests to run at once (default: 1; 4 for the emulated device)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &run_options->seed,
         "The same seed gives the same run (default: 1)", "N"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &run_options->out,
         "Write reports here, and a transcript and capture of each failure", "DIR"},
        {"keep", 0, 0, G_OPTION_ARG_NONE, &run_options->keep, "With --out: of every test", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &run_options->verbose,
         "Show passed and unsupported tests too", NULL},
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof *entries);

    g_array_append_vals(all, entries, G_N_ELEMENTS(entries));
    network_options_add_entries(&run_options->network_options, all);
    return g_array_steal(all, NULL);
}
