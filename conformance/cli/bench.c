#include "cli.h"

#include "bench/results/results.h"
#include "common/process.h"
#include "common/program.h"
#include "common/text.h"
#include "common/units.h"
#include "network/real/real_network.h"
#include "report/formats/report.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum {
    MAX_REPEATS = 1000,
};

static const struct benchmark {
    const char *name;
    const char *program;
    unsigned repeats;
    const char *summary;
} benchmarks[] = {
    {"incast", "bench-sim", 5, "48 flows into one link, cold and with open contexts"},
    {"fairness", "bench-sim", 5, "the same without end, with late joiners"},
    {"ecmp", "bench-sim", 5, "8 hosts to 8, sprayed and from one port"},
    {"failover", "bench-sim", 5, "one of 8 routes dies or slows"},
    {"loss", "bench-sim", 5, "1% random loss"},
    {"reordering", "bench-sim", 5, "reordering without loss"},
    {"sweep", "bench-sweep", 1, "1,000 ordinary networks"},
    {"fat-tree", "bench-fat-tree", 3, "permutations and incasts among 128 hosts, and 1,024"},
    {"netem", "bench-netem", 3, "beside TCP, on the kernel's netem"},
    {"roce", "bench-roce", 3, "beside Soft-RoCE, soft iWARP and TCP, in QEMU"},
    {"loopback", "bench-loopback", 5, "beside ENet, usrsctp, ofi_rxd, TCP and raw UDP"},
    {"scale", "bench-scale", 5, "from 10 peers to 100,000"},
    {"stateless", "bench-stateless", 3, "one responder and up to a million clients"},
    {"card", "bench-card", 5, "libfabric on the emulated EFA cards, beside its tcp provider"},
    {"tunnel", "bench-tunnel", 5, "TCP through srd-tunnel, beside plain TCP and wireguard-go"},
    {"harness", "bench-harness", 1, "the time of a scenario, and of the service profile"},
};

struct request {
    gboolean is_json;
    char *out;
    char *repeats;
    char *seed;
};

/* One benchmark, or some of its cases, and the seeds to run it with. */
struct job {
    const struct benchmark *benchmark;
    const char *name;
    uint64_t first_seed;
    uint64_t repeats; /* 0 for the benchmark's own number */
};

static bool run_once(const struct job *job, uint64_t seed, json_t *results, GError **error)
{
    const struct benchmark *benchmark = job->benchmark;
    g_autofree char *srdlab = program_beside("srdlab");
    g_autofree char *program = program_installed(INSTALLED_HELPERS, benchmark->program);
    g_autofree char *number = g_strdup_printf("%" PRIu64, seed);
    char *words[] = {srdlab, "guest", "--", program, (char *)job->name, number, NULL};
    bool needs_a_guest = text_is(benchmark->name, "netem") && !real_network_has_netem(NULL);
    struct process_command command = {words + (needs_a_guest ? 0 : 3), .death_signal = SIGTERM};
    g_autofree char *output = NULL;
    g_autofree char *message = NULL;
    int status;

    if (!process_capture(&command, &output, &message, &status, error))
        return false;
    if (status != 0)
        return fail(error, "%s", *message ? g_strstrip(message) : "its program died");
    return bench_results_add(results, output, seed == job->first_seed, error);
}

static void print_errors(const json_t *errors, size_t first)
{
    for (size_t i = first; i < json_array_size(errors); i++) {
        const json_t *entry = json_array_get(errors, i);

        (void)fprintf(stderr, "srdlab: '%s' was NOT MEASURED: %s\n", json_text_of(entry, "name"),
                      json_text_of(entry, "reason"));
    }
}

/* A benchmark that cannot run does not stop the others. */
static void run(const struct job *job, json_t *results, bool is_shown)
{
    const struct benchmark *benchmark = job->benchmark;
    json_t *errors = json_object_get(results, "errors");
    size_t earlier_errors = json_array_size(errors);
    g_autoptr(GError) error = NULL;

    for (uint64_t i = 0; i < (job->repeats ? job->repeats : benchmark->repeats) && !error; i++)
        run_once(job, job->first_seed + i, results, &error);
    if (is_shown) {
        printf("== %s: %s\n", benchmark->name, benchmark->summary);
        bench_results_print(stdout, results, benchmark->name);
        (void)fflush(stdout);
    }
    if (error) {
        g_autofree char *cause = text_printable(error->message, strlen(error->message));

        json_array_append_new(errors,
                              json_pack("{ss ss}", "name", benchmark->name, "reason", cause));
    }
    print_errors(errors, earlier_errors);
}

/* Only these programs take the name of some of their cases, as in sweep/quick. */
static bool is_name_of(const char *name, const struct benchmark *benchmark)
{
    g_autofree char *prefix = g_strconcat(benchmark->name, "/", NULL);
    static const char *const with_cases[] = {"fat-tree", "sweep",   "stateless",
                                             "tunnel",   "harness", NULL};
    bool has_cases = text_index(benchmark->name, with_cases) >= 0;

    return text_is(name, benchmark->name) || (has_cases && g_str_has_prefix(name, prefix));
}

/* Returns the first of the names that asks for the benchmark, or NULL. */
static const char *name_for(char **names, const struct benchmark *benchmark)
{
    while (*names && !is_name_of(*names, benchmark))
        names++;
    return *names;
}

static bool are_known(char **names, GError **error)
{
    for (; *names; names++) {
        size_t i = 0;

        while (i < G_N_ELEMENTS(benchmarks) && !is_name_of(*names, &benchmarks[i]))
            i++;
        if (i == G_N_ELEMENTS(benchmarks))
            return fail(error, "there is no benchmark '%s'; see 'srdlab bench --help'", *names);
        const char *other = name_for(names + 1, &benchmarks[i]);

        if (other && strcmp(other, *names) != 0)
            return fail(error, "give only one name for '%s'", benchmarks[i].name);
    }
    return true;
}

static int report_results(const struct request *request, const json_t *results, const char *path,
                          GError **error)
{
    g_autofree char *text = json_dumps(results, JSON_REAL_PRECISION(6));
    size_t targets = json_array_size(json_object_get(results, "results"));
    size_t missed = bench_results_missed(results);

    if (request->is_json)
        puts(text);
    else
        printf("%zu of %zu targets met. Each figure is a median, with the range of its repeats.\n",
               targets - missed, targets);
    if (path &&
        !(text_write(path, text, error) && bench_results_plot(results, request->out, error)))
        return NO_VERDICT;
    if (missed > 0)
        return DOES_NOT_CONFORM;
    return json_array_size(json_object_get(results, "errors")) > 0 ? NO_VERDICT : CONFORMS;
}

static bool read_seeds(const struct request *request, struct job *job, GError **error)
{
    if (request->repeats &&
        !(units_count(request->repeats, MAX_REPEATS, &job->repeats, NULL) && job->repeats > 0))
        return fail(error, "--repeats takes a number from 1 to %d", MAX_REPEATS);
    return !request->seed || units_count(request->seed, UINT32_MAX, &job->first_seed, NULL) ||
           fail(error, "--seed takes a number from 0 to %" PRIu32, UINT32_MAX);
}

static int measure(const struct request *request, char **names, GError **error)
{
    g_autofree char *path =
        request->out ? g_build_filename(request->out, "bench.json", NULL) : NULL;
    g_autoptr(json_t) results = bench_results_new();
    struct job job = {.first_seed = 1};

    /* Check before the work that the folder can be written, and remove any earlier result. */
    if (!read_seeds(request, &job, error) || !are_known(names, error) ||
        (path && !text_write(path, "", error)))
        return NO_VERDICT;
    if (path)
        g_unlink(path);
    for (size_t i = 0; i < G_N_ELEMENTS(benchmarks); i++) {
        job.benchmark = &benchmarks[i];
        job.name = *names ? name_for(names, job.benchmark) : job.benchmark->name;
        if (job.name)
            run(&job, results, !request->is_json);
    }
    return report_results(request, results, path, error);
}

int command_bench(char ***words, GError **error)
{
    struct request request = {0};
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.is_json, "Print the results as JSON", NULL},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &request.out, "Write bench.json and plots here",
         "DIR"},
        {"repeats", 0, 0, G_OPTION_ARG_FILENAME, &request.repeats,
         "Of each (default: 5; 3 for fat-tree, netem, roce and stateless)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &request.seed,
         "Of the first repeat; the others count on from it (default: 1)", "N"},
        {0},
    };
    g_autoptr(GString) summary = g_string_new(
        "Measures the reference, and exits with 1 if it misses a target. By default all of:\n");
    int status = NO_VERDICT;

    for (size_t i = 0; i < G_N_ELEMENTS(benchmarks); i++)
        g_string_append_printf(summary, "\n  %-12s%s", benchmarks[i].name, benchmarks[i].summary);
    if (cli_parse(words, "[NAME...]", summary->str, (const GOptionEntry *[]){entries, NULL}, error))
        status = measure(&request, *words + 1, error);
    g_free(request.out);
    g_free(request.repeats);
    g_free(request.seed);
    return status;
}
