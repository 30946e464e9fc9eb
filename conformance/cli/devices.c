#include "cli/cli.h"

#include "base/address.h"
#include "base/text.h"
#include "cli/racks.h"
#include "report/report.h"

#include <unistd.h>

static bool serve(struct rack_options *options, const char *folder, GError **error)
{
    g_autofree char *shown = text_one_line(folder);
    int signals = rack_request_signals(false);

    options->folder = folder;
    struct rack *rack = rack_open(options, error);

    if (rack) {
        for (unsigned i = 0; i < options->devices; i++) {
            struct srdlab_address address = rack_address(rack, i);

            printf("%s/%u %s\n", shown, i, address_show(&address).text);
        }
        (void)fflush(stdout);
        rack_run(rack, signals);
        g_autoptr(json_t) tally = rack_tally(rack);

        rack_request_warn(tally);
    }
    close(signals);
    return rack && rack_close(rack, error);
}

int command_devices(char ***words, GError **error)
{
    struct rack_request request;

    rack_request_init(&request);
    bool served =
        cli_parse(words, "FOLDER",
                  "Runs emulated devices on the live fabric until it is interrupted. Prints "
                  "each one's socket in the folder, and its address.",
                  (const GOptionEntry *[]){request.entries, NULL}, error) &&
        (g_strv_length(*words) == 2 || fail(error, "give a folder; see 'srdlab devices --help'")) &&
        rack_request_read(&request, error) && serve(&request.options, (*words)[1], error);

    rack_request_clear(&request);
    return served ? 0 : NO_VERDICT;
}
