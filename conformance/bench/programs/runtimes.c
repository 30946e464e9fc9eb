#include "runtimes.h"

#include "bench/sample/sample.h"
#include "common/json.h"
#include "common/process.h"
#include "common/program.h"
#include "common/text.h"

#include <inttypes.h>

/* Tests on the wall clock mostly wait, so users run several at once. */
#define SEVERAL_JOBS "4"

static const struct runtime {
    const char *name;
    bool must_repeat;
} runtimes[] = {
    {"c-poll", true},         {"c-epoll", true},      {"c-static", true}, {"python-asyncio", true},
    {"python-threads", true}, {"rust-threads", true}, {"node", false},    {"go", false},
    {"java", false},
};

struct setting {
    char *fabric;
    char *jobs;
    const char *virtual_time; /* the value of SRDLAB_VIRTUAL_TIME */
};

struct run {
    double seconds;
    json_t *report;
};

static struct run run_profile(const char *program, uint64_t seed, struct setting setting)
{
    g_autofree char *srdlab = program_installed(INSTALLED_PROGRAMS, "srdlab");
    g_autofree char *iut = g_shell_quote(program);
    g_autofree char *number = g_strdup_printf("%" PRIu64, seed);
    g_autofree char *out = g_dir_make_tmp("srdlab-bench-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(out, "report.json", NULL);
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "SRDLAB_VIRTUAL_TIME", setting.virtual_time, true);
    char *words[] = {srdlab,         "run",    "--iut",      iut,     "--seed", number, "--fabric",
                     setting.fabric, "--jobs", setting.jobs, "--out", out,      NULL};
    struct process_command remove = {(char *[]){"rm", "-r", out, NULL},
                                     .flags = G_SPAWN_SEARCH_PATH};
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    int64_t start = g_get_monotonic_time();
    int status;

    process_capture(&(struct process_command){words, environment, .death_signal = SIGTERM}, &output,
                    &errors, &status, NULL);
    struct run run = {(double)(g_get_monotonic_time() - start) / G_TIME_SPAN_SECOND,
                      json_load_file(path, 0, NULL)};

    process_capture(&remove, NULL, NULL, &status, NULL);
    if (!run.report)
        sample_fail("%s gets no verdict: %s", program, errors ? errors : "srdlab does not start");
    return run;
}

static double seconds_of(struct run run)
{
    json_decref(run.report);
    return run.seconds;
}

/* The percentage of the tests that pass. With `other`, they must have its packets and times too. */
static double share_of_tests(struct run run, const struct run *other)
{
    const json_t *tests = json_object_get(run.report, "tests");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        const json_t *twin =
            other ? json_array_get(json_object_get(other->report, "tests"), i) : test;

        count +=
            text_is(json_string_value(json_object_get(test, "verdict")), "pass") &&
            json_equal(json_object_get(test, "fingerprint"), json_object_get(twin, "fingerprint"));
    }
    return 100.0 * (double)count / (double)json_array_size(tests);
}

static void measure(const struct runtime *runtime, const char *program, uint64_t seed)
{
    const char *name = runtime->name;
    bool is_first = runtime == runtimes;
    struct run other =
        run_profile(program, seed, (struct setting){"sim", is_first ? "1" : "2", ""});
    struct run shared = run_profile(program, seed, (struct setting){"sim", SEVERAL_JOBS, ""});
    double wall =
        seconds_of(run_profile(program, seed, (struct setting){"live", SEVERAL_JOBS, ""}));

    sample_print(share_of_tests(other, NULL), "%", AT_LEAST(100), "harness/%s/passed", name);
    sample_print(share_of_tests(other, &shared), "%",
                 runtime->must_repeat ? AT_LEAST(100) : NO_TARGET, "harness/%s/repeated", name);
    sample_print(seconds_of(other), "s", is_first ? AT_MOST(10) : NO_TARGET, "harness/%s/%s", name,
                 is_first ? "one-job" : "two-jobs");
    sample_print(shared.seconds, "s", NO_TARGET, "harness/%s/four-jobs", name);
    sample_print(seconds_of(shared) / wall, "x", is_first ? NO_TARGET : AT_MOST(0.5),
                 "harness/%s/of-wall-clock", name);
    if (is_first)
        sample_print(
            seconds_of(run_profile(program, seed, (struct setting){"sim", "1", "no-shim"})), "s",
            NO_TARGET, "harness/%s/one-job-no-shim", name);
}

void runtimes_measure(const char *name, uint64_t seed)
{
    g_autofree char *folder = program_installed(INSTALLED_HELPERS, "runtimes");
    unsigned measured = 0;

    for (const struct runtime *runtime = runtimes; runtime < runtimes + G_N_ELEMENTS(runtimes);
         runtime++) {
        g_autofree char *program = g_build_filename(folder, runtime->name, NULL);

        if ((!name || text_is(name, runtime->name)) && g_file_test(program, G_FILE_TEST_EXISTS)) {
            measure(runtime, program, seed);
            measured++;
        }
    }
    if (name && measured == 0)
        sample_fail("there is no runtime '%s' in %s; './dev bench' builds them", name, folder);
    if (!name)
        sample_print(measured, "runtimes", NO_TARGET, "harness/runtimes-built");
}
