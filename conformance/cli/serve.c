#include "cli.h"

#include "iut/serve.h"
#include "iut/transport.h"
#include "report/formats/report.h"

int command_serve(char ***words, GError **error)
{
    const struct srdlab_plugin *plugin = NULL;

    if (!cli_parse(
            words, "PLUGIN",
            "Speaks the adapter protocol on standard input and output, for a plugin. As --iut, "
            "this lets a debugger or valgrind run the plugin.",
            (const GOptionEntry *[]){NULL}, error))
        return NO_VERDICT;
    if (g_strv_length(*words) == 2)
        plugin = transport_load_plugin((*words)[1], error);
    else
        fail(error, "give one plugin; see 'srdlab serve --help'");
    return plugin ? serve(plugin) : NO_VERDICT;
}
