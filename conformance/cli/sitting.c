#include "cli/sitting.h"

#include "base/program.h"
#include "base/text.h"
#include "iut/place.h"
#include "logs/logs.h"
#include "report/deviations.h"
#include "report/report.h"
#include "runner/checkup.h"
#include "wall/guest.h"

#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT (10 * SECOND)

enum {
    MAX_JOBS = 256,
    DEVICE_JOBS = 4,
    BEYOND_SEND = SRDLAB_CAN_WRITE | SRDLAB_CAN_READ | SRDLAB_CAN_UNSOLICITED | SRDLAB_CAN_UD,
};

static char *own_command(const char *name)
{
    g_autofree char *program = program_beside(name);
    g_autofree char *quoted = g_shell_quote(program);

    return g_strconcat("exec ", quoted, NULL);
}

static char *command_for(const struct trial *trial)
{
    if (trial->iut)
        return g_strdup(trial->iut);
    if (!trial->plugin)
        return own_command(site_is_wall(&trial->site) ? "srd-device-iut" : "srd-ref-iut");
    g_autofree char *srdlab = own_command("srdlab");
    g_autofree char *absolute = g_canonicalize_filename(trial->plugin, NULL);
    g_autofree char *plugin = g_shell_quote(absolute);

    return g_strconcat(srdlab, " serve ", plugin, NULL);
}

static json_t *command_to_repeat(const struct trial *trial, const char *selection, uint64_t seed)
{
    g_autoptr(GString) line = g_string_new("srdlab ");

    g_string_append(line, selection);
    text_append_option(line, "iut", trial->iut);
    text_append_option(line, "plugin", trial->plugin);
    text_append_option(line, "iut-listen", trial->listen);
    text_append_option(line, "peer", trial->peer);
    text_append_option(line, "profile", trial->profile);
    text_append_option(line, "subset", trial->subset);
    text_append_option(line, "iut-timeout", trial->timeout);
    site_describe(&trial->site, line);
    text_append_option(line, "netem", trial->netem);
    text_append_option(line, "trace", trial->trace);
    g_string_append_printf(line, " --seed %" PRIu64, seed);
    return protocol_text(line->str);
}

static json_t *describe_run(const struct trial *trial, const struct session *session, uint64_t seed)
{
    const struct iut_identity *identity = session_identity(session);
    json_t *capabilities = protocol_write_capabilities(identity->capabilities);

    g_autofree char *kernel = site_is_wall(&trial->site) ? guest_describe_kernel() : NULL;

    return json_pack(
        "{ss ss so ss ss ss* sI ss* so* so*}", "srdlab", SRDLAB_VERSION, "name", identity->name,
        "capabilities", capabilities, "profile", profile_names[session_profile(session)], "fabric",
        site_fabric(&trial->site), "kernel", kernel, "seed", (json_int_t)seed, "subset",
        trial->subset ? "send" : NULL, "netem", trial->netem ? protocol_text(trial->netem) : NULL,
        "trace", trial->trace ? protocol_text(trial->trace) : NULL);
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

    if (!!trial->iut + !!trial->plugin + !!trial->listen > 1)
        return fail(error, "give only one of --iut, --plugin and --iut-listen");
    if (trial->profile && text_index(trial->profile, profile_names) < 0)
        return fail(error, "--profile takes wire or service, not '%s'", trial->profile);
    if (trial->subset && !text_is(trial->subset, "send"))
        return fail(error, "the only --subset is 'send'");
    options->target.left_out = trial->subset ? BEYOND_SEND : 0;
    if (trial->time_limit &&
        !in_option("max-virtual-time",
                   units_time(trial->time_limit, 0, &options->time_limit, error), error))
        return false;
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
    if (sitting->deviations)
        g_ptr_array_unref(sitting->deviations);
    if (sitting->listener >= 0)
        place_stop_listening(sitting->trial->listen, sitting->listener);
    g_clear_pointer(&sitting->ground.addresses, g_array_unref);
    g_free(sitting->command);
    g_free(sitting->peer);
    g_free(sitting);
}

/* What the options name outside the command line. */
static bool open_inputs(struct sitting *sitting, GError **error)
{
    const struct trial *trial = sitting->trial;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

    if (trial->trace)
        sitting->trace = logs_load(trial->trace, warnings, error);
    cli_warn_all(warnings);
    if (trial->deviations && !*error)
        sitting->deviations = deviations_load(trial->deviations, error);
    if (trial->out && !*error)
        report_prepare(trial->out, error);
    if (trial->listen && !*error)
        sitting->listener = place_listen(trial->listen, error);
    return !*error;
}

static bool go_on_the_wall(struct sitting *sitting, struct session_options *options, GError **error)
{
    const struct trial *trial = sitting->trial;
    bool is_started_here = !trial->listen && !place_is_named(sitting->command);

    if (!site_read(&trial->site, &sitting->ground, error))
        return false;
    if (!site_is_wall(&trial->site))
        return true;
    if (sitting->ground.is_netem && !is_started_here)
        return fail(
            error,
            "on the netem fabric srdlab starts each IUT in a namespace, so --iut takes a command");
    if (trial->site.interface &&
        (!(trial->iut || trial->plugin || trial->listen) || sitting->jobs > 1))
        return fail(
            error, "--interface needs the adapter of the IUT at its other end, and is for one job");
    if (trial->site.interface && !trial->peer)
        options->peer = sitting->peer = own_command("srd-device-iut");
    /* Such tests mostly wait. */
    if (!trial->jobs && !trial->iut && !trial->plugin && !trial->listen)
        sitting->jobs = DEVICE_JOBS;
    sitting->ground.extra = options->netem;
    options->ground = &sitting->ground;
    return true;
}

static bool check_link(const struct sitting *sitting, GError **error)
{
    g_autofree char *kernel = guest_describe_kernel();
    g_autofree char *warning = NULL;

    if (session_identity(sitting->session)->profile == PROFILE_WIRE &&
        !session_check_link(sitting->session, &warning, error))
        return false;
    printf("On the wall clock: fabric %s, %s, a slack of %s.\n", site_fabric(&sitting->trial->site),
           kernel, units_show_time(sitting->ground.slack).text);
    (void)fflush(stdout);
    if (warning)
        cli_warn(warning);
    return true;
}

static bool start(struct sitting *sitting, GError **error)
{
    const struct trial *trial = sitting->trial;
    struct session_options options = {
        .target = {sitting->command, trial->plugin, .timeout = DEFAULT_TIMEOUT},
        .peer = trial->peer,
        .seed = 1,
        .out = trial->out,
        .keep = trial->keep,
        .profile = trial->profile,
    };

    if (!read_options(trial, &options, &sitting->netem, error))
        return false;
    if (trial->jobs &&
        (!units_count(trial->jobs, MAX_JOBS, &sitting->jobs, NULL) || sitting->jobs == 0))
        return fail(error, "--jobs takes a number from 1 to %d", MAX_JOBS);
    if (trial->listen && sitting->jobs > 1)
        return fail(error, "--iut-listen serves one job; use --shard and several runs");
    if (!go_on_the_wall(sitting, &options, error) || !open_inputs(sitting, error))
        return false;
    options.target.listener = trial->listen ? &sitting->listener : NULL;
    options.trace = sitting->trace;
    sitting->seed = options.seed;
    sitting->session = session_open(&options, error);
    return sitting->session && (!options.ground || check_link(sitting, error));
}

/* NULL on error. */
static struct sitting *open_unchecked(const struct trial *trial, GError **error)
{
    struct sitting *sitting = g_new0(struct sitting, 1);

    sitting->trial = trial;
    sitting->listener = -1;
    sitting->command = command_for(trial);
    if (start(sitting, error))
        return sitting;
    free_sitting(sitting);
    return NULL;
}

static enum conclusion check_adapter(const struct sitting *sitting, bool is_shown, GError **error)
{
    g_autofree char *share = program_place(PLACE_SHARE, NULL);
    g_autofree char *folder = g_build_filename(share, "adapter", NULL);
    struct checkup checkup;
    bool is_sound = checkup_run(sitting->session, folder, &checkup, error) && !checkup.instability;

    if (is_shown)
        (void)fputs(checkup.passed->str, stdout);
    (void)fflush(stdout);
    if (checkup.instability)
        cli_warn(checkup.instability);
    checkup_clear(&checkup);
    return is_sound ? CONFORMS : DOES_NOT_CONFORM;
}

int sitting_check(const struct trial *trial, GError **error)
{
    struct sitting *sitting = open_unchecked(trial, error);
    enum conclusion conclusion = sitting ? check_adapter(sitting, true, error) : NO_VERDICT;

    g_clear_pointer(&sitting, free_sitting);
    return (int)conclusion;
}

struct sitting *sitting_open(const struct trial *trial, GError **error)
{
    struct sitting *sitting = open_unchecked(trial, error);

    if (sitting && session_identity(sitting->session)->profile == PROFILE_SERVICE)
        check_adapter(sitting, false, error);
    if (*error)
        g_clear_pointer(&sitting, free_sitting);
    else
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
    if (sitting->deviations)
        deviations_apply(sitting->deviations, result);
    report_add(sitting->report, result);
    bool was_run = !g_str_has_prefix(json_text_of(result, "reason"), SESSION_NOT_RUN);
    bool is_plain = result_is(result, "pass") || result_is(result, "unsupported");

    sitting->gave_up |= !was_run;
    sitting->second_tries += result_is(result, "pass") && json_object_get(result, "setbacks");
    if (show || *json_text_of(result, "deviation") || (was_run && !is_plain)) {
        clear_progress();
        report_print_result(stdout, result, sitting->trial->out);
        (void)fflush(stdout);
    }
    return !*json_text_of(result, "unsaved") || fail(error, "%s", json_text_of(result, "unsaved"));
}

static int conclude(const struct sitting *sitting, GError **error)
{
    const char *out = sitting->trial->out;
    enum conclusion conclusion = report_conclusion(sitting->report);

    if (sitting->gave_up)
        puts("The IUT hung, or did not start, so often that the remaining tests were not run.");
    if (sitting->second_tries > 0)
        printf("Passed only when repeated: %u. With --out, their 'setbacks' are in report.json.\n",
               sitting->second_tries);
    report_print_summary(stdout, sitting->report);
    if (!out) {
        if (conclusion == DOES_NOT_CONFORM)
            puts("Add --out DIR for a transcript and a capture of each failure.");
        return (int)conclusion;
    }
    g_autofree char *path = g_build_filename(out, "index.html", NULL);

    if (!report_save(sitting->report, out, error))
        return NO_VERDICT;
    printf("report: %s, beside report.json and junit.xml\n", path);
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
