#include "cli/trial.h"

void trial_clear(struct trial *trial)
{
    g_free(trial->iut);
    g_free(trial->plugin);
    g_free(trial->listen);
    g_free(trial->peer);
    g_free(trial->profile);
    g_free(trial->subset);
    g_free(trial->time_limit);
    g_free(trial->deviations);
    g_free(trial->jobs);
    g_free(trial->timeout);
    g_free(trial->seed);
    g_free(trial->out);
    site_clear(&trial->site);
    g_free(trial->netem);
    g_free(trial->trace);
}

GOptionEntry *trial_entries(struct trial *trial)
{
    /* As file names, which GLib passes on byte for byte. */
    const GOptionEntry entries[] = {
        {"iut", 0, 0, G_OPTION_ARG_FILENAME, &trial->iut,
         "The adapter: a shell command, unix:PATH or tcp:HOST:PORT (default: the reference, or the "
         "emulated device)",
         "CMD"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME, &trial->plugin, "The adapter as a C plugin",
         "FILE"},
        {"iut-listen", 0, 0, G_OPTION_ARG_FILENAME, &trial->listen,
         "Wait for the adapter to connect to unix:PATH or tcp:HOST:PORT", "PLACE"},
        {"peer", 0, 0, G_OPTION_ARG_FILENAME, &trial->peer,
         "Another adapter, for all but the first host of a network", "CMD"},
        {"iut-timeout", 0, 0, G_OPTION_ARG_FILENAME, &trial->timeout,
         "Real time allowed for one reply (default: 10s)", "TIME"},
        {"max-virtual-time", 0, 0, G_OPTION_ARG_FILENAME, &trial->time_limit,
         "A test that needs more is unsupported", "TIME"},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &trial->profile,
         "Judge its packets, or only its service (default: as it declares)", "wire|service"},
        {"subset", 0, 0, G_OPTION_ARG_FILENAME, &trial->subset,
         "Leave out RDMA and UD, whatever the IUT declares", "send"},
        {"deviations", 0, 0, G_OPTION_ARG_FILENAME, &trial->deviations,
         "Failures that are known and expected", "FILE"},
        {"jobs", 'j', 0, G_OPTION_ARG_FILENAME, &trial->jobs,
         "Tests to run at once (default: 1; 4 for the emulated device)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &trial->seed,
         "The same seed gives the same run (default: 1)", "N"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &trial->out,
         "Write reports here, and a transcript and capture of each failure", "DIR"},
        {"keep", 0, 0, G_OPTION_ARG_NONE, &trial->keep, "With --out: of every test", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &trial->verbose,
         "Show passed and unsupported tests too", NULL},
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof *entries);

    g_array_append_vals(all, entries, G_N_ELEMENTS(entries));
    site_add_entries(&trial->site, all);
    return g_array_steal(all, NULL);
}
