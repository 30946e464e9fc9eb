/* srdlab fuzz: hands over to fuzz/campaign, which has the options and the exit statuses. */
#include "cli.h"

#include "common/program.h"
#include "report/formats/report.h"

#include <errno.h>
#include <unistd.h>

int command_fuzz(char ***words, GError **error)
{
    g_autofree char *prefix = program_beside("..");
    g_autofree char *campaign = program_installed(INSTALLED_SHARE, "source/fuzz/campaign");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (!g_file_test(campaign, G_FILE_TEST_IS_DIR)) {
        fail(error, "the installation is incomplete: there is no %s", campaign);
        return NO_VERDICT;
    }
    g_strv_builder_add(builder, "python3");
    g_strv_builder_add(builder, "-B"); /* or it would write its bytecode into the installation */
    g_strv_builder_add(builder, campaign);
    for (char **word = *words + 1; *word; word++)
        g_strv_builder_add(builder, *word);
    g_auto(GStrv) command = g_strv_builder_end(builder);

    g_setenv("SRDLAB_FUZZ_PREFIX", prefix, true);
    execvp(command[0], command);
    fail(error, "fuzzing needs the package python3: %s", g_strerror(errno));
    return NO_VERDICT;
}
