/* Times the scripted scenarios against the reference in virtual time, as a process and as a
 * plugin, and then the service profile in each runtime. */
#include "bench/sample/sample.h"
#include "common/program.h"
#include "common/text.h"
#include "runner/session/session.h"
#include "runtimes.h"

#include <string.h>

static void time_suite(const GPtrArray *suite, const char *transport, struct iut_target target,
                       uint64_t seed)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    GError *error = NULL;
    struct session *session = session_open(&(struct session_options){target, .seed = seed}, &error);

    if (!session)
        sample_fail("%s", error->message);
    for (guint i = 0; i < suite->len; i++) {
        const struct test *test = suite->pdata[i];
        int64_t start = g_get_monotonic_time();
        g_autoptr(result_t) result =
            test->scenario->has_network ? NULL : session_run(session, test);
        double taken = (double)(g_get_monotonic_time() - start) / 1000;

        if (result && result->verdict != VERDICT_PASS)
            sample_fail("%s did not pass", test->name);
        if (result)
            g_array_append_val(times, taken);
    }
    session_close(session);
    sample_print(units_quantile(times, 0.5), "ms", AT_MOST(3), "harness/%s/median", transport);
    sample_print(units_quantile(times, 0.9), "ms", NO_TARGET, "harness/%s/p90", transport);
}

static void time_scripted(uint64_t seed)
{
    g_autofree char *share = program_installed(INSTALLED_SHARE, NULL);
    g_autofree char *scenarios = program_installed(INSTALLED_SHARE, "scenarios");
    g_autofree char *plugin = program_installed(INSTALLED_LIBRARIES, "srd-ref.so");
    g_autofree char *adapter = program_installed(INSTALLED_PROGRAMS, "srd-ref-iut");
    g_autofree char *command = g_shell_quote(adapter);
    g_autoptr(GPtrArray) suite = suite_new();
    GError *error = NULL;

    if (!suite_add_path(suite, scenarios, share, &error))
        sample_fail("%s", error->message);
    time_suite(suite, "process", (struct iut_target){command, .timeout = 10 * SECOND}, seed);
    time_suite(suite, "plugin", (struct iut_target){command, plugin, .timeout = 10 * SECOND}, seed);
}

int main(int argc, char **argv)
{
    uint64_t seed = sample_seed(argc, argv);
    const char *slash = strchr(argv[1], '/');
    const char *part = slash ? slash + 1 : NULL;

    if (!part || text_is(part, "scripted"))
        time_scripted(seed);
    if (!text_is(part, "scripted"))
        runtimes_measure(part, seed);
    return 0;
}
