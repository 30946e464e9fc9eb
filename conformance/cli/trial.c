#include "cli/trial.h"

#include "base/text.h"
#include "report/report.h"
#include "runner/session.h"

#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT (10 * SECOND)

void trial_clear(struct trial *trial)
{
    g_free(trial->iut);
    g_free(trial->plugin);
    g_free(trial->timeout);
    g_free(trial->seed);
    g_free(trial->out);
    g_free(trial->netem);
    g_free(trial->trace);
}

GOptionEntry *trial_entries(struct trial *trial)
{
    /* As file names, which GLib passes on byte for byte. */
    const GOptionEntry entries[] = {
        {"iut", 0, 0, G_OPTION_ARG_FILENAME, &trial->iut,
         "The adapter: a shell command, unix:PATH or tcp:HOST:PORT (default: the reference)",
         "CMD"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME, &trial->plugin, "The adapter as a C plugin",
         "FILE"},
        {"iut-timeout", 0, 0, G_OPTION_ARG_FILENAME, &trial->timeout,
         "Real time allowed for one reply (default: 10s)", "TIME"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &trial->seed,
         "The same seed gives the same run (default: 1)", "N"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &trial->out,
         "Write reports here, and a transcript and capture of each failure", "DIR"},
        {"keep", 0, 0, G_OPTION_ARG_NONE, &trial->keep, "With --out: of every test", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &trial->verbose,
         "Show passed and unsupported tests too", NULL},
        {0},
    };

    return g_memdup2(entries, sizeof entries);
}

static char *command_for(const struct trial *trial)
{
    if (trial->iut)
        return g_strdup(trial->iut);
    g_autofree char *program = cli_beside_program(trial->plugin ? "srdlab" : "srd-ref-iut");
    g_autofree char *quoted = g_shell_quote(program);

    if (!trial->plugin)
        return g_strconcat("exec ", quoted, NULL);
    g_autofree char *absolute = g_canonicalize_filename(trial->plugin, NULL);
    g_autofree char *plugin = g_shell_quote(absolute);

    return g_strconcat("exec ", quoted, " serve ", plugin, NULL);
}

static void add_option(GString *line, const char *name, const char *value)
{
    g_autofree char *word = value ? text_shell_word(value) : NULL;

    if (word)
        g_string_append_printf(line, " --%s %s", name, word);
}

static json_t *command_to_repeat(const struct trial *trial, const struct test *test, uint64_t seed)
{
    g_autoptr(GString) line = g_string_new("srdlab ");

    g_string_append(line, test->selection);
    add_option(line, "iut", trial->iut);
    add_option(line, "plugin", trial->plugin);
    add_option(line, "iut-timeout", trial->timeout);
    add_option(line, "netem", trial->netem);
    add_option(line, "trace", trial->trace);
    g_string_append_printf(line, " --seed %" PRIu64, seed);
    return protocol_text(line->str);
}

static json_t *describe_run(const struct trial *trial, const struct session *session, uint64_t seed)
{
    const struct iut_identity *identity = session_identity(session);
    json_t *capabilities = protocol_write_capabilities(identity->capabilities);

    return json_pack("{ss ss so ss ss sI so* so*}", "srdlab", SRDLAB_VERSION, "name",
                     identity->name, "capabilities", capabilities, "profile", "wire", "fabric",
                     "sim", "seed", (json_int_t)seed, "netem",
                     trial->netem ? protocol_text(trial->netem) : NULL, "trace",
                     trial->trace ? protocol_text(trial->trace) : NULL);
}

static bool is_worth_showing(const struct trial *trial, const json_t *result, guint tests)
{
    if (trial->verbose || tests == 1)
        return true;
    return !result_is(result, "pass") && !result_is(result, "unsupported") &&
           !g_str_has_prefix(report_text(result, "reason"), "not run");
}

static int run_all(const struct trial *trial, struct session *session, const GPtrArray *suite,
                   uint64_t seed, GError **error)
{
    g_autoptr(json_t) report = report_new(describe_run(trial, session, seed));
    bool gave_up = false;

    for (guint i = 0; i < suite->len; i++) {
        json_t *result = session_run(session, suite->pdata[i]);

        json_object_set_new(result, "again", command_to_repeat(trial, suite->pdata[i], seed));
        report_add(report, result);
        if (is_worth_showing(trial, result, suite->len))
            report_print_result(stdout, result, trial->out);
        gave_up |= g_str_has_prefix(report_text(result, "reason"), "not run");
        if (*report_text(result, "unsaved")) {
            fail(error, "%s", report_text(result, "unsaved"));
            return NO_VERDICT;
        }
        (void)fflush(stdout);
    }
    if (gave_up)
        puts("The IUT hung so often that the remaining tests were not run.");
    report_print_summary(stdout, report);
    if (!trial->out && report_conclusion(report) == DOES_NOT_CONFORM)
        puts("Add --out DIR for a transcript and a capture of each failure.");
    if (trial->out && !report_save(report, trial->out, error))
        return NO_VERDICT;
    if (trial->out) {
        g_autofree char *path = g_build_filename(trial->out, "report.json", NULL);

        printf("report: %s\n", path);
    }
    return (int)report_conclusion(report);
}

static bool in_option(const char *name, bool parsed, GError **error)
{
    if (!parsed)
        g_prefix_error(error, "--%s: ", name);
    return parsed;
}

static bool read_options(const struct trial *trial, struct session_options *options,
                         struct netem *netem, GError **error)
{
    uint64_t *timeout = &options->target.timeout;

    if (trial->iut && trial->plugin)
        return fail(error, "give --iut or --plugin, not both");
    if (trial->keep && !trial->out)
        return fail(error, "--keep needs --out");
    if (trial->seed &&
        !in_option("seed", units_count(trial->seed, SRDLAB_NEVER, &options->seed, error), error))
        return false;
    if (trial->timeout &&
        !in_option("iut-timeout", units_time(trial->timeout, SECOND, timeout, error), error))
        return false;
    if (*timeout == 0)
        return fail(error, "--iut-timeout cannot be 0");
    options->netem = trial->netem ? netem : NULL;
    return !trial->netem || in_option("netem", netem_parse_text(trial->netem, netem, error), error);
}

int trial_run(const struct trial *trial, const GPtrArray *suite, GError **error)
{
    g_autofree char *command = command_for(trial);
    struct session_options options = {
        .target = {command, trial->plugin, DEFAULT_TIMEOUT, NULL},
        .seed = 1,
        .out = trial->out,
        .keep = trial->keep,
    };
    struct netem netem;
    struct trace *trace = NULL;
    struct session *session = NULL;
    int status = NO_VERDICT;

    if (!read_options(trial, &options, &netem, error))
        return NO_VERDICT;
    if (trial->trace && !(options.trace = trace = trace_load(trial->trace, error)))
        return NO_VERDICT;
    if (!trial->out || report_prepare(trial->out, error))
        session = session_open(&options, error);
    if (session) {
        status = run_all(trial, session, suite, options.seed, error);
        session_close(session);
    }
    trace_free(trace);
    return status;
}
