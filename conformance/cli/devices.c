#include "cli.h"

#include "cluster_options.h"
#include "common/address.h"
#include "common/text.h"
#include "report/formats/report.h"

#include <unistd.h>

static bool serve(struct cluster_config *options, const char *folder, GError **error)
{
    g_autofree char *shown = text_one_line(folder);
    int signals = cluster_options_signals(false);

    options->folder = folder;
    struct cluster *cluster = cluster_open(options, error);

    if (cluster) {
        for (unsigned i = 0; i < options->devices; i++) {
            struct srdlab_address address = cluster_address(cluster, i);

            printf("%s/%u %s\n", shown, i, address_show(&address).text);
        }
        (void)fflush(stdout);
        cluster_run(cluster, signals);
        g_autoptr(json_t) counters = cluster_counters_json(cluster);

        cluster_options_warn(counters);
        cluster_close(cluster);
    }
    close(signals);
    return cluster != NULL;
}

int command_devices(char ***words, GError **error)
{
    struct cluster_options request;

    cluster_options_init(&request);
    bool served =
        cli_parse(words, "FOLDER",
                  "Runs emulated devices on the network model until it is interrupted. Prints "
                  "each one's socket in the folder, and its address.",
                  (const GOptionEntry *[]){request.entries, NULL}, error) &&
        (g_strv_length(*words) == 2 || fail(error, "give a folder; see 'srdlab devices --help'")) &&
        cluster_options_read(&request, error) && serve(&request.options, (*words)[1], error) &&
        cluster_options_end_capture(&request, error);

    cluster_options_clear(&request);
    return served ? 0 : NO_VERDICT;
}
