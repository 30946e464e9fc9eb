#include "cli/trial.h"

#include "base/text.h"
#include "report/report.h"

#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT (10 * SECOND)

void trial_clear(struct trial *trial)
{
    g_free(trial->iut);
    g_free(trial->plugin);
    g_free(trial->peer);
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
        {"peer", 0, 0, G_OPTION_ARG_FILENAME, &trial->peer,
         "Another adapter, for all but the first host of a network", "CMD"},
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

static json_t *command_to_repeat(const struct trial *trial, const char *selection, uint64_t seed)
{
    g_autoptr(GString) line = g_string_new("srdlab ");

    g_string_append(line, selection);
    add_option(line, "iut", trial->iut);
    add_option(line, "plugin", trial->plugin);
    add_option(line, "peer", trial->peer);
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

static void free_sitting(struct sitting *sitting)
{
    if (sitting->session)
        session_close(sitting->session);
    json_decref(sitting->report);
    trace_free(sitting->trace);
    g_free(sitting->command);
    g_free(sitting);
}

static bool start(struct sitting *sitting, GError **error)
{
    const struct trial *trial = sitting->trial;
    struct session_options options = {
        .target = {sitting->command, trial->plugin, DEFAULT_TIMEOUT, NULL},
        .peer = trial->peer,
        .seed = 1,
        .out = trial->out,
        .keep = trial->keep,
    };

    if (!read_options(trial, &options, &sitting->netem, error))
        return false;
    sitting->trace = trial->trace ? trace_load(trial->trace, error) : NULL;
    if ((trial->trace && !sitting->trace) || (trial->out && !report_prepare(trial->out, error)))
        return false;
    options.trace = sitting->trace;
    sitting->seed = options.seed;
    sitting->session = session_open(&options, error);
    return sitting->session != NULL;
}

struct sitting *sitting_open(const struct trial *trial, GError **error)
{
    struct sitting *sitting = g_new0(struct sitting, 1);

    sitting->trial = trial;
    sitting->command = command_for(trial);
    if (!start(sitting, error)) {
        free_sitting(sitting);
        return NULL;
    }
    sitting->report = report_new(describe_run(trial, sitting->session, sitting->seed));
    return sitting;
}

static void clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        (void)fputs("\r\033[K", stderr);
}

void sitting_show_progress(uint64_t done, uint64_t all)
{
    if (isatty(STDERR_FILENO))
        (void)fprintf(stderr, "\r%" PRIu64 " of %" PRIu64, done, all);
}

bool sitting_record(struct sitting *sitting, json_t *result, const char *selection, bool show,
                    GError **error)
{
    json_object_set_new(result, "again",
                        command_to_repeat(sitting->trial, selection, sitting->seed));
    report_add(sitting->report, result);
    if (show) {
        clear_progress();
        report_print_result(stdout, result, sitting->trial->out);
        (void)fflush(stdout);
    }
    return !*report_text(result, "unsaved") || fail(error, "%s", report_text(result, "unsaved"));
}

static int conclude(const struct sitting *sitting, GError **error)
{
    const char *out = sitting->trial->out;
    enum conclusion conclusion = report_conclusion(sitting->report);

    if (session_gave_up(sitting->session))
        puts("The IUT hung so often that any remaining tests were not run.");
    report_print_summary(stdout, sitting->report);
    if (!out) {
        if (conclusion == DOES_NOT_CONFORM)
            puts("Add --out DIR for a transcript and a capture of each failure.");
        return (int)conclusion;
    }
    g_autofree char *path = g_build_filename(out, "report.json", NULL);

    if (!report_save(sitting->report, out, error))
        return NO_VERDICT;
    printf("report: %s\n", path);
    return (int)conclusion;
}

int sitting_close(struct sitting *sitting, GError **error)
{
    if (!sitting)
        return NO_VERDICT;
    clear_progress();
    int status = *error ? NO_VERDICT : conclude(sitting, error);

    free_sitting(sitting);
    return status;
}

int trial_run(const struct trial *trial, const GPtrArray *suite, GError **error)
{
    struct sitting *sitting = sitting_open(trial, error);
    bool going = sitting != NULL;

    for (guint i = 0; going && i < suite->len; i++) {
        const struct test *test = suite->pdata[i];
        bool is_run = !session_gave_up(sitting->session);

        sitting_show_progress(i, suite->len);
        json_t *result = session_run(sitting->session, test);
        bool is_news = is_run && !result_is(result, "pass") && !result_is(result, "unsupported");

        going = sitting_record(sitting, result, test->selection,
                               is_news || trial->verbose || suite->len == 1, error) &&
                !(trial->fail_fast && result_is(result, "fail"));
    }
    return sitting_close(sitting, error);
}
