#include "support/stateful.h"

#include "common/text.h"
#include "iut/transport.h"
#include "runner/play/play.h"
#include "runner/session/artifacts.h"
#include "runner/session/result_builder.h"

#include <stdlib.h>
#include <string.h>

#define TEST_NAME "finding"

enum {
    /* Any change may make an input slow, so only those that say "# long" may fill a whole window.
     */
    WORK_LIMIT = 1500,
    LONG_WORK_LIMIT = 20000,
    NO_VERDICT = 2,
};

/* This is defined only when AFL++ is the engine. */
void __afl_coverage_discard(void) __attribute__((weak));

static struct iut_target target = {.timeout = 10 * SECOND, .linked = &srdlab_plugin};
static struct iut *iuts[MAX_HOSTS];
static uint64_t capabilities;
static enum profile iut_profile; /* that of the plugin which is linked in */
static char **ignored;
static const char *evidence;

static void open_iuts(unsigned count)
{
    g_autoptr(GError) error = NULL;

    for (unsigned i = 0; i < count && !error; i++) {
        if (!iuts[i] && (iuts[i] = iut_open(&target, &error)) &&
            (iut_identity(iuts[i])->is_wall || iut_identity(iuts[i])->profile != iut_profile))
            fail(&error,
                 "this target takes only an IUT that has the %s profile and a stepped clock",
                 profile_names[iut_profile]);
    }
    if (error) {
        g_printerr("%s\n", error->message);
        exit(NO_VERDICT);
    }
}

static void close_iuts(void)
{
    for (unsigned i = 0; i < STATEFUL_MAX_HOSTS; i++)
        iut_close(g_steal_pointer(&iuts[i]));
}

void fuzz_prepare(void)
{
    const char *known = g_getenv("SRDLAB_FUZZ_IGNORE");

    ignored = g_strsplit(known ? known : "", ",", -1);
    evidence = g_getenv("SRDLAB_FUZZ_EVIDENCE");
    iuts[0] = iut_open(&target, NULL);
    iut_profile = iut_identity(iuts[0])->profile;
    close_iuts();
    target.plugin = g_getenv("SRDLAB_FUZZ_PLUGIN");
    target.command = g_getenv("SRDLAB_FUZZ_IUT");
    if (target.plugin || target.command)
        target.linked = NULL;
    open_iuts(1);
    capabilities = iut_identity(iuts[0])->capabilities;
    close_iuts(); /* an engine forks, and each child needs its own */
    if (target.plugin)
        target.linked = transport_load_plugin(target.plugin, NULL);
}

char **stateful_hosts(const char *input)
{
    const char *line = g_str_has_prefix(input, "hosts ") ? input : strstr(input, "\nhosts ");
    const char *names = line ? strchr(line, ' ') + 1 : "";
    g_autofree char *text = g_strndup(names, strcspn(names, "\n"));

    return g_strsplit(text, " ", -1);
}

static void report_violations(const struct testbed *testbed)
{
    for (guint i = 0; i < testbed->status.findings->len; i++) {
        const struct finding *finding = AT(testbed->status.findings, struct finding, i);
        const struct requirement *rule = finding->requirement;

        if (rule && rule->is_must && text_index(rule->id, (const char *const *)ignored) < 0)
            fuzz_found(rule->id, "%s", finding->message);
    }
    if (testbed->status.error && (testbed->status.error->code == ERROR_IUT_BROKE ||
                                  testbed->status.error->code == ERROR_IUT_HUNG))
        fuzz_found("SRD-IUT-1", "%s", testbed->status.error->message);
}

static void play_scenario(struct scenario *scenario, const char *text, uint64_t work_limit)
{
    const struct testbed_options options = {TEST_NAME, play_seed(1, TEST_NAME),
                                            .profile = iut_profile, .work_limit = work_limit,
                                            .keeps_journal = evidence != NULL};
    g_autofree char *file = evidence ? g_build_filename(evidence, TEST_NAME ".srd", NULL) : NULL;

    if (evidence)
        text_write(file, text, NULL);
    open_iuts(scenario->has_network ? scenario->hosts : 1);
    struct script *script = play(scenario, iuts, &options);
    bool must_reopen = !target.command || script->testbed->status.dead_host;

    if (evidence) {
        g_autoptr(result_t) result =
            result_of_play(&(struct test){TEST_NAME, .scenario = scenario}, script);

        artifacts_save(result, script->testbed, evidence, NULL);
    }
    report_violations(script->testbed);
    play_free(script);
    if (must_reopen)
        close_iuts();
}

void stateful_play(const char *input, const char *epilogue, bool has_network)
{
    /* With "lenient off", an input could add expectations of its own and fail them. */
    if (strcasestr(input, "lenient"))
        return;
    g_autofree char *text = g_strconcat("lenient on\n", input, "\n", epilogue, NULL);
    g_autoptr(GString) kept = g_string_new(NULL);
    struct scenario *scenario = scenario_salvage(text, capabilities, kept);
    /* If the parser drops any line of the epilogue's strict part, the rest cannot be expected to
     * hold. */
    const char *strict_part = strstr(epilogue, "lenient off");

    /* Discard the parser's coverage, since the parser has a target of its own. */
    if (__afl_coverage_discard)
        __afl_coverage_discard();
    if (scenario && scenario->protocol->profile == iut_profile &&
        scenario->has_network == has_network && scenario->hosts <= STATEFUL_MAX_HOSTS &&
        (scenario->capabilities & ~capabilities) == 0 &&
        (!strict_part || strstr(kept->str, strict_part))) {
        play_scenario(scenario, kept->str, strstr(input, "# long") ? LONG_WORK_LIMIT : WORK_LIMIT);
    }
    scenario_free(scenario);
}
