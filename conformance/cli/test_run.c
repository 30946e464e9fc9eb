#include "test_run.h"

#include "common/program.h"
#include "common/text.h"
#include "iut/protocol.h"
#include "iut/socket_address.h"
#include "network/real/guest.h"
#include "progress.h"
#include "protocols/traces/convert.h"
#include "report/formats/deviations.h"
#include "runner/session/adapter_check.h"
#include "soft_roce.h"
#include "watcher.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT (10 * SECOND)

enum {
    MAX_JOBS = 256,
    DEVICE_JOBS = 4,
    BEYOND_SEND = SRDLAB_CAN_WRITE | SRDLAB_CAN_READ | SRDLAB_CAN_UNSOLICITED | SRDLAB_CAN_UD,
};

static char *installed_command(const char *name)
{
    g_autofree char *program = program_beside(name);
    g_autofree char *quoted = g_shell_quote(program);

    return g_strconcat("exec ", quoted, NULL);
}

static char *command_for(const struct run_options *run_options)
{
    if (run_options->iut)
        return g_strdup(run_options->iut);
    if (!run_options->plugin && text_is(run_options->profile, "roce"))
        return installed_command("srd-roce-iut");
    if (!run_options->plugin)
        return installed_command(network_options_is_real_time(run_options) ? "srd-device-iut"
                                                                           : "srd-ref-iut");
    g_autofree char *srdlab = installed_command("srdlab");
    g_autofree char *absolute = g_canonicalize_filename(run_options->plugin, NULL);
    g_autofree char *plugin = g_shell_quote(absolute);

    return g_strconcat(srdlab, " serve ", plugin, NULL);
}

static char *command_to_repeat(const struct run_options *run_options, const char *selection,
                               uint64_t seed)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const char *kernel = g_getenv("SRDLAB_KERNEL");

    if (kernel && soft_roce_needs_guest(run_options)) {
        g_autofree char *word = text_shell_path(kernel);

        g_string_append_printf(line, "SRDLAB_KERNEL=%s ", word);
    }
    g_string_append_printf(line, "srdlab %s", selection);
    run_options_describe(run_options, line);
    g_string_append_printf(line, " --seed %" PRIu64, seed);
    return result_text(line->str);
}

static struct report_run *describe_run(const struct test_run *test_run)
{
    const struct run_options *run_options = test_run->run_options;
    const struct iut_identity *identity = session_identity(test_run->session);
    g_autofree char *excluded =
        run_options->exclusions ? g_strjoinv(" ", run_options->exclusions) : NULL;
    g_autoptr(GStrvBuilder) capabilities = g_strv_builder_new();

    for (unsigned bit = 0; protocol_capability_names[bit]; bit++) {
        if (identity->capabilities >> bit & 1)
            g_strv_builder_add(capabilities, protocol_capability_names[bit]);
    }
    return SCHEMA_NEW(
        report_run, .srdlab = g_strdup(SRDLAB_VERSION), .name = g_strdup(identity->name),
        .capabilities = g_strv_builder_end(capabilities),
        .profile = g_strdup(profile_names[session_profile(test_run->session)]),
        .fabric = g_strdup(network_options_fabric(run_options)),
        .kernel = network_options_is_real_time(run_options) ? guest_describe_kernel() : NULL,
        .seed = test_run->seed, .subset = g_strdup(run_options->subset ? "send" : NULL),
        .peer = g_strdup(session_peer_name(test_run->session)),
        .extensions = result_text(run_options->extensions),
        .max_virtual_time = result_text(run_options->time_limit),
        .netem = result_text(run_options->netem), .trace = result_text(run_options->trace),
        .depth = g_strdup(run_options->depth), .excluded = result_text(excluded),
        .seeds = run_options->seeds > 1 ? run_options->seeds : NEVER);
}

static bool in_option(const char *name, bool parsed, GError **error)
{
    if (!parsed)
        g_prefix_error(error, "--%s: ", name);
    return parsed;
}

static bool read_options(const struct run_options *run_options, struct session_options *options,
                         struct netem *netem, GError **error)
{
    uint64_t *timeout = &options->target.timeout;

    if (!!run_options->iut + !!run_options->plugin + !!run_options->listen > 1)
        return fail(error, "give only one of --iut, --plugin and --iut-listen");
    if (run_options->plugin && access(run_options->plugin, R_OK) != 0)
        return fail(error, "cannot load the plugin %s: %s", run_options->plugin, g_strerror(errno));
    if (run_options->profile && text_index(run_options->profile, profile_names) < 0)
        return fail(error, "--profile takes wire, service or roce, not '%s'", run_options->profile);
    if (run_options->subset && !text_is(run_options->subset, "send"))
        return fail(error, "the only --subset is 'send'");
    options->target.left_out = run_options->subset ? BEYOND_SEND : 0;
    if (run_options->time_limit &&
        !in_option("max-virtual-time",
                   units_time(run_options->time_limit, 0, &options->time_limit, error), error))
        return false;
    if (run_options->extensions &&
        !in_option("extensions",
                   extensions_parse(run_options->extensions, &options->extensions, error), error))
        return false;
    if (run_options->keep && !run_options->out)
        return fail(error, "--keep needs --out");
    if (run_options->seed &&
        !in_option("seed", units_count(run_options->seed, SRDLAB_NEVER, &options->seed, error),
                   error))
        return false;
    if (run_options->seeds > SRDLAB_NEVER - options->seed + 1)
        return fail(error, "--seeds goes past the largest seed");
    if (run_options->timeout &&
        !in_option("iut-timeout", units_time(run_options->timeout, SECOND, timeout, error), error))
        return false;
    if (*timeout == 0)
        return fail(error, "--iut-timeout cannot be 0");
    options->netem = run_options->netem ? netem : NULL;
    return !run_options->netem ||
           in_option("netem", netem_parse_text(run_options->netem, netem, error), error);
}

static void free_test_run(struct test_run *test_run)
{
    if (test_run->session)
        session_close(test_run->session);
    soft_roce_close(test_run->guest);
    g_clear_pointer(&test_run->report, report_free);
    trace_free(test_run->trace);
    if (test_run->deviations)
        g_ptr_array_unref(test_run->deviations);
    if (test_run->listener >= 0)
        socket_address_stop_listening(test_run->run_options->listen, test_run->listener);
    g_clear_pointer(&test_run->network.addresses, g_array_unref);
    g_free(test_run->command);
    g_free(test_run->peer);
    g_free(test_run);
}

/* Opens the files, the folder and the socket that the options name. */
static bool open_inputs(struct test_run *test_run, GError **error)
{
    const struct run_options *run_options = test_run->run_options;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

    if (run_options->trace)
        test_run->trace = convert_and_load(run_options->trace, warnings, error);
    cli_warn_all(warnings);
    if (run_options->deviations && !*error)
        test_run->deviations = deviations_load(run_options->deviations, error);
    if (run_options->out && !*error)
        (test_run->writes_no_report ? report_check_folder : report_prepare)(run_options->out,
                                                                            error);
    if (run_options->listen && !*error)
        test_run->listener = socket_address_listen(run_options->listen, error);
    return !*error;
}

static bool set_up_real_time(struct test_run *test_run, struct session_options *options,
                             GError **error)
{
    const struct run_options *run_options = test_run->run_options;
    bool is_started_here = !run_options->listen && !socket_address_is_valid(test_run->command);

    if (!network_options_read(run_options, &test_run->network, error))
        return false;
    if (!network_options_is_real_time(run_options))
        return true;
    if (test_run->network.is_netem && !is_started_here)
        return fail(
            error,
            "on the netem fabric srdlab starts each IUT in a namespace, so --iut takes a command");
    if (run_options->interface &&
        (!(run_options->iut || run_options->plugin || run_options->listen ||
           text_is(run_options->profile, "roce")) ||
         test_run->jobs > 1))
        return fail(
            error, "--interface needs the adapter of the IUT at its other end, and is for one job");
    if (run_options->interface)
        options->default_peer = test_run->peer = installed_command("srd-device-iut");
    /* Tests of the emulated device mostly wait, so several can run at once. */
    if (!run_options->jobs && !run_options->interface && !run_options->iut &&
        !run_options->plugin && !run_options->listen)
        test_run->jobs = DEVICE_JOBS;
    test_run->network.extra = options->netem;
    options->network = &test_run->network;
    return true;
}

static void tell_of_real_time(const char *fabric, const char *kernel, const char *setting)
{
    printf("In real time: fabric %s, %s, %s.\n", fabric, kernel, setting);
    (void)fflush(stdout);
}

static bool check_link(const struct test_run *test_run, GError **error)
{
    g_autofree char *kernel = guest_describe_kernel();
    g_autofree char *warning = NULL;

    if (session_identity(test_run->session)->profile != PROFILE_SERVICE &&
        !session_check_link(test_run->session, &warning, error))
        return false;
    g_autofree char *slack =
        g_strconcat("a slack of ", units_show_time(test_run->network.slack).text, NULL);

    tell_of_real_time(network_options_fabric(test_run->run_options), kernel, slack);
    if (warning)
        cli_warn(warning);
    return true;
}

static void tell_of_virtual_time(const struct iut_identity *identity)
{
    if (identity->host == IUT_SUPERVISED)
        printf("In virtual time, under the supervisor.\n");
    if (identity->host == IUT_PRELOADED)
        printf("In virtual time, under the preload library and not the supervisor: %s.\n",
               identity->why_preloaded);
    (void)fflush(stdout);
}

/* --iut takes a shell command, but is often given a file's name. */
static void explain_bad_command(const char *command, GError **error)
{
    if (!command || !g_file_test(command, G_FILE_TEST_IS_REGULAR))
        return;
    if (g_str_has_suffix(command, ".so"))
        add_hint(error, "Give a shared library with --plugin.");
    else if (strpbrk(command, " \t"))
        add_hint(error,
                 "--iut takes a shell command, so quote a name with spaces twice: \"'a b'\".");
    else if (!strchr(command, '/'))
        add_hint(error,
                 "--iut takes a shell command, so a file in this folder needs ./ before it.");
    else if (!g_file_test(command, G_FILE_TEST_IS_EXECUTABLE))
        add_hint(error, "That file is not executable; see chmod.");
}

static bool start(struct test_run *test_run, GError **error)
{
    const struct run_options *run_options = test_run->run_options;
    struct session_options options = {
        .target = {test_run->command, run_options->plugin, .timeout = DEFAULT_TIMEOUT},
        .peer = run_options->peer,
        .seed = 1,
        .out = run_options->out,
        .keep = run_options->keep,
        .profile = run_options->profile,
    };

    if (!read_options(run_options, &options, &test_run->netem, error))
        return false;
    if (run_options->jobs &&
        (!units_count(run_options->jobs, MAX_JOBS, &test_run->jobs, NULL) || test_run->jobs == 0))
        return fail(error, "--jobs takes a number from 1 to %d", MAX_JOBS);
    if (run_options->listen && test_run->jobs > 1)
        return fail(error, "--iut-listen serves one job; use --shard and several runs");
    if (!set_up_real_time(test_run, &options, error) || !open_inputs(test_run, error))
        return false;
    options.target.listener = run_options->listen ? &test_run->listener : NULL;
    options.trace = test_run->trace;
    test_run->seed = options.seed;
    test_run->session = session_open(&options, error);
    if (test_run->session)
        tell_of_virtual_time(session_identity(test_run->session));
    else
        explain_bad_command(run_options->iut, error);
    return test_run->session && (!options.network || check_link(test_run, error));
}

/* Opens the run without checking the adapter. NULL on error. */
static struct test_run *open_unchecked(const struct run_options *run_options, bool writes_no_report,
                                       GError **error)
{
    struct test_run *test_run = g_new0(struct test_run, 1);

    test_run->run_options = run_options;
    test_run->writes_no_report = writes_no_report;
    test_run->listener = -1;
    test_run->command = command_for(run_options);
    if (start(test_run, error))
        return test_run;
    free_test_run(test_run);
    return NULL;
}

static enum conclusion check_adapter(const struct test_run *test_run, bool is_shown, GError **error)
{
    g_autofree char *share = program_installed(INSTALLED_SHARE, NULL);
    g_autofree char *folder = g_build_filename(share, "adapter", NULL);
    struct adapter_check check;
    bool is_ok = adapter_check_run(test_run->session, folder, &check, error) && !check.instability;

    if (is_shown)
        (void)fputs(check.passed->str, stdout);
    (void)fflush(stdout);
    if (check.instability)
        cli_warn(check.instability);
    if (check.failure && is_shown)
        is_ok = fail(error, "%s", check.failure);
    else if (check.failure)
        cli_warn(check.failure);
    adapter_check_clear(&check);
    return is_ok ? CONFORMS : DOES_NOT_CONFORM;
}

int test_run_check(const struct run_options *run_options, GError **error)
{
    struct test_run *test_run = open_unchecked(run_options, true, error);
    enum conclusion conclusion = test_run ? check_adapter(test_run, true, error) : NO_VERDICT;

    g_clear_pointer(&test_run, free_test_run);
    return (int)conclusion;
}

static struct test_run *open_with_guest(const struct run_options *run_options, GError **error)
{
    struct test_run *test_run = g_new(struct test_run, 1);
    struct report_run *run = NULL;

    *test_run = (struct test_run){run_options, .listener = -1};
    if (open_inputs(test_run, error))
        test_run->guest = soft_roce_open(run_options, &run, error);
    if (!test_run->guest) {
        free_test_run(test_run);
        return NULL;
    }
    test_run->report = report_new(run);
    test_run->seed = run->seed;
    tell_of_real_time(run->fabric, run->kernel, "in QEMU");
    return test_run;
}

static struct test_run *open_here(const struct run_options *run_options, GError **error)
{
    struct test_run *test_run = open_unchecked(run_options, false, error);

    if (!test_run)
        return NULL;
    if (session_identity(test_run->session)->profile == PROFILE_SERVICE)
        check_adapter(test_run, false, error);
    if (*error)
        g_clear_pointer(&test_run, free_test_run);
    else
        test_run->report = report_new(describe_run(test_run));
    return test_run;
}

struct test_run *test_run_open(const struct run_options *run_options, GError **error)
{
    static struct run_options attached;

    if (soft_roce_is_guest(run_options)) {
        attached = soft_roce_attach(run_options);
        return open_here(&attached, error);
    }
    int watcher = watcher_start(run_options->out, error);
    struct test_run *test_run = NULL;

    if (watcher >= 0)
        test_run =
            (soft_roce_needs_guest(run_options) ? open_with_guest : open_here)(run_options, error);
    if (test_run)
        test_run->watcher = watcher;
    return test_run;
}

void test_run_work(struct test_run *test_run, const struct worker_pool_work *work, GError **error)
{
    if (test_run->run_options->is_in_guest) {
        soft_roce_serve(test_run->session, test_run->report->run, work);
        return;
    }
    test_run->planned = work->count;
    watcher_send_plan(test_run->watcher, test_run->report, work->count);
    progress_show(test_run->report, work->count);
    if (test_run->guest)
        soft_roce_collect(test_run->guest, work, error);
    else
        worker_pool_run(test_run->session, (unsigned)MIN(test_run->jobs, work->count), work, error);
}

void test_run_count_pass(struct test_run *test_run)
{
    test_run->report->summary[VERDICT_PASS]++;
    watcher_send_pass(test_run->watcher);
    progress_show(test_run->report, test_run->planned);
}

void test_run_stop(struct test_run *test_run, enum cut_cause cause)
{
    if (report_count(test_run->report) < test_run->planned)
        report_cut_short(test_run->report, cause, test_run->planned);
}

/* Gives the words of a command line that run the saved scenario. */
static char *save_scenario(const struct test_run *test_run, struct result *result)
{
    g_autofree char *base = g_strconcat(result->name, ".srd", NULL);
    g_autofree char *file = g_build_filename(test_run->run_options->out, base, NULL);
    g_autofree char *word = text_shell_path(file);
    g_autoptr(GError) error = NULL;

    if (!text_write(file, result->scenario, &error) && !result->save_error)
        result->save_error = result_text(error->message);
    return g_strconcat("run ", word, NULL);
}

bool test_run_record(struct test_run *test_run, struct result *result, const char *selection,
                     bool show, GError **error)
{
    g_autofree char *saved = result->scenario ? save_scenario(test_run, result) : NULL;

    result->again =
        command_to_repeat(test_run->run_options, saved ? saved : selection, test_run->seed);
    if (test_run->deviations)
        deviations_apply(test_run->deviations, result);
    report_add(test_run->report, result);
    watcher_send_result(test_run->watcher, result);
    bool was_run = !result->reason || !g_str_has_prefix(result->reason, SESSION_NOT_RUN);

    test_run->gave_up |= !was_run;
    test_run->repeated_passes += result->verdict == VERDICT_PASS && result->attempts;
    /* Another test of a listed group may still fail, so a group is judged at the end. */
    bool is_news = result->deviation == DEVIATION_EXPECTED ||
                   (result->deviation && deviations_name_alone(test_run->deviations, result->name));

    if (show || is_news || (was_run && result_is_problem(result))) {
        progress_clear();
        report_print_result(stdout, result, test_run->run_options->out);
        (void)fflush(stdout);
    }
    progress_show(test_run->report, test_run->planned);
    return !result->save_error || fail(error, "%s", result->save_error);
}

static int conclude(const struct test_run *test_run, GError **error)
{
    const char *out = test_run->run_options->out;
    enum conclusion conclusion = report_conclusion(test_run->report);

    if (test_run->gave_up)
        puts("The IUT hung, or did not start, so often that the remaining tests were not run.");
    if (test_run->repeated_passes > 0)
        printf("Passed only when repeated: %u. With --out, their 'setbacks' are in report.json.\n",
               test_run->repeated_passes);
    if (test_run->deviations)
        deviations_print_mended_groups(stdout, test_run->deviations, test_run->report->tests);
    report_print_summary(stdout, test_run->report);
    if (!out) {
        if (conclusion == DOES_NOT_CONFORM)
            puts("Add --out DIR for a transcript and a capture of each failure.");
        return (int)conclusion;
    }
    if (!report_save(test_run->report, out, error))
        return NO_VERDICT;
    report_print_location(stdout, out);
    return (int)conclusion;
}

int test_run_close(struct test_run *test_run, GError **error)
{
    if (!test_run)
        return NO_VERDICT;
    if (test_run->run_options->is_in_guest) {
        free_test_run(test_run);
        return 0;
    }
    progress_clear();
    int status = *error ? NO_VERDICT : conclude(test_run, error);

    (void)fflush(stdout);
    if (!*error)
        watcher_send_end(test_run->watcher);
    free_test_run(test_run);
    return status;
}
