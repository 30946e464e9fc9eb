/* srd-faulty-iut: runs one of the altered references of suite/faults/, by its name. */
#include "common/program.h"
#include "common/text.h"
#include "iut/serve.h"
#include "iut/transport.h"

#include <string.h>

enum {
    BAD_USAGE = 2,
};

static const char usage[] =
    "Usage: srd-faulty-iut NAME\n"
    "       srd-faulty-iut --list\n"
    "\n"
    "Speaks srdlab's adapter protocol for a copy of the reference that has one deliberate\n"
    "mistake, or one unusual but legal behaviour. Give it to 'srdlab run':\n"
    "\n"
    "  srdlab run --iut 'srd-faulty-iut lost-rejection'\n";

static int list(GError **error)
{
    g_autofree char *path = program_installed(INSTALLED_LIBRARIES, "faulty/list.txt");
    g_autofree char *text = text_read(path, error);

    if (text)
        g_print("%s", text);
    return text ? 0 : BAD_USAGE;
}

static int run(const char *name, GError **error)
{
    g_autofree char *file = g_strconcat("faulty/", name, ".so", NULL);
    g_autofree char *path = program_installed(INSTALLED_LIBRARIES, file);
    g_autofree char *shown = text_one_line(name);

    if (strchr(name, '/') || !g_file_test(path, G_FILE_TEST_EXISTS)) {
        fail(error, "none is named '%s'; 'srd-faulty-iut --list' shows the names", shown);
        return BAD_USAGE;
    }
    const struct srdlab_plugin *plugin = transport_load_plugin(path, error);

    return plugin ? serve(plugin) : BAD_USAGE;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc != 2) {
        g_printerr("%s", usage);
        return BAD_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        g_print("%s", usage);
        return 0;
    }
    int status = strcmp(argv[1], "--list") == 0 ? list(&error) : run(argv[1], &error);

    if (error)
        g_printerr("srd-faulty-iut: %s\n", error->message);
    return status;
}
