/* Permutations and incasts in a three-tier fat tree, for each congestion controller, with ECN and
 * without. docs/benchmarks.md describes them.
 *
 * A case is named fat-tree/ROW/ecn|no-ecn/CONTROLLER. The program's NAME chooses those whose names
 * begin with its parts, in which * is a wildcard. */
#include "bench/sample/sample.h"
#include "bench/sim/simulation.h"

#include <sys/resource.h>
#include <time.h>

#define LINK_DELAY MICROSECOND

enum {
    FRAME = 4150,
    QUEUE = 892000,
    ECN_MIN = 37000,
    ECN_MAX = 145000,
    LONGEST_ROUTE = 6, /* links */
    SLOWDOWN = 4,
    LONG_FLOW = 2000000,
    SHORT_FLOW = 100000,
    MOST_SECONDS = 60,
    MOST_MEBIBYTES = 2048,
};

struct row {
    const char *name;
    unsigned k;
    unsigned incast; /* the number of senders to one host, or 0 for a permutation */
    uint64_t bytes;  /* of each flow */
    /* The targets, which are for the default controller with ECN. 0 is none. */
    double most_time;
    double most_resent;
    bool has_slow_links;
    bool measures_cost; /* it runs only that one case */
};

/* The row that measures memory is the last and the largest, so the process's peak is its own. */
static const struct row rows[] = {
    {"permutation", 8, 0, LONG_FLOW, .most_time = 1.12},
    {"slow-links", 8, 0, LONG_FLOW, .most_time = 1.30, .has_slow_links = true},
    {"32-to-1-2mb", 8, 32, LONG_FLOW, .most_time = 1.01, .most_resent = 5},
    {"100-to-1-2mb", 8, 100, LONG_FLOW, .most_time = 1.01, .most_resent = 5},
    {"32-to-1-100kb", 8, 32, SHORT_FLOW, .most_time = 1.5},
    {"100-to-1-100kb", 8, 100, SHORT_FLOW, .most_time = 1.2},
    {"1024-hosts", 16, 0, LONG_FLOW, .measures_cost = true},
};

static const char *const controller_names[] = {
    [SRD_CC_DEFAULT] = "default",
    [SRD_CC_NSCC] = "nscc",
    [SRD_CC_FIXED] = "fixed",
};

struct run {
    const struct row *row;
    enum srd_controller controller;
    bool has_ecn;
    uint64_t seed;
    char name[64];
};

/* Between the farthest hosts, for packets whose own length is left out. */
static uint64_t propagation_rtt(void)
{
    return 2 * LINK_DELAY * LONGEST_ROUTE;
}

/* The same for a data packet, which each hop stores before it forwards it. */
static uint64_t base_rtt(void)
{
    return propagation_rtt() + LONGEST_ROUTE * sim_transmission_time(FRAME);
}

/* Each controller is told only what it cannot do without. */
static struct srd_config config_of(const struct run *run)
{
    struct srd_config config = SRD_CONFIG_DEFAULT;

    config.extensions = run->has_ecn ? SRD_EXTENSION_ECN : 0;
    config.controller = run->controller;
    if (run->controller == SRD_CC_NSCC) {
        config.link_rate = SIM_RATE;
        config.base_rtt = base_rtt();
    }
    if (run->controller == SRD_CC_FIXED)
        config.fixed_window = sim_packets_in(base_rtt(), FRAME);
    return config;
}

static void slow_the_first_spine(struct sim *sim, unsigned k)
{
    for (unsigned core = 0; core < k / 2; core++) {
        const struct port_change change = {
            {{TIER_SPINE, 0}, {TIER_CORE, core}}, true, PORT_RATE, {.rate = SIM_RATE / SLOWDOWN}};

        switches_change(sim->switches, 0, &change);
    }
}

/* The Fisher-Yates shuffle. */
static unsigned *shuffled_hosts(unsigned count, uint64_t seed)
{
    unsigned *hosts = g_new0(unsigned, count);
    struct prng prng = {seed};

    for (unsigned i = 0; i < count; i++) {
        unsigned other = (unsigned)(prng_next(&prng) % (i + 1));

        hosts[i] = hosts[other];
        hosts[other] = i;
    }
    return hosts;
}

/* In a permutation each host sends to the next in a random order, so none sends to itself. */
static void add_flows(struct sim *sim, const struct row *row)
{
    unsigned count = sim->options.hosts;
    g_autofree unsigned *hosts = shuffled_hosts(count, sim->options.seed);

    for (unsigned i = 0; i < (row->incast ? row->incast : count); i++)
        sim_add_flow(sim, hosts[i], hosts[row->incast ? row->incast : (i + 1) % count]);
}

static struct target target_of(const struct run *run, double most)
{
    return most > 0 && run->has_ecn && run->controller == SRD_CC_DEFAULT ? AT_MOST(most)
                                                                         : NO_TARGET;
}

/* The flows start together, so the simulation ends with the slowest. */
static void report_flows(const struct run *run, const struct sim *sim)
{
    const struct row *row = run->row;
    uint64_t bottleneck_bytes = MAX(row->incast, 1) * sim_flow(sim, 0)->delivered;
    uint64_t ideal = propagation_rtt() + sim_transmission_time(bottleneck_bytes) + base_rtt();
    double percent = 100 / (double)sim->completed_wrs;

    sample_print((double)sim->now / (double)ideal, "of ideal", target_of(run, row->most_time),
                 "%s/slowest", run->name);
    sample_print((double)sim_resent(sim) * percent, "%", target_of(run, row->most_resent),
                 "%s/resent", run->name);
    sample_print((double)fabric_counts(sim->fabric)->dropped * percent, "%", NO_TARGET,
                 "%s/dropped", run->name);
    sample_print((double)fabric_counts(sim->fabric)->marked * percent, "%", NO_TARGET, "%s/marked",
                 run->name);
}

static void report_cost(const struct run *run, const struct sim *sim, clock_t start)
{
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    sample_print(seconds, "processor s", AT_MOST(MOST_SECONDS), "%s/time", run->name);
    sample_print((double)usage.ru_maxrss / 1024, "MiB", AT_MOST(MOST_MEBIBYTES), "%s/memory",
                 run->name);
    sample_print((double)(sim->completed_wrs + sim_resent(sim)) / seconds / 1000,
                 "thousand data packets a processor s", NO_TARGET, "%s/speed", run->name);
}

static void measure(const struct run *run)
{
    const struct row *row = run->row;
    clock_t start = clock();
    unsigned hosts = row->k * row->k * row->k / 4;
    const struct topology topology = topology_fat_tree(row->k, hosts);
    struct sim *sim = sim_new((struct sim_options){
        hosts, run->seed, config_of(run), FRAME - SIM_HEADERS, .topology = &topology,
        .ports = {SIM_RATE, LINK_DELAY, QUEUE, ECN_MIN, .ecn_max = ECN_MAX}});

    if (row->has_slow_links)
        slow_the_first_spine(sim, row->k);
    add_flows(sim, row);
    for (guint i = 0; i < sim->flows->len; i++)
        sim_start(sim, sim_flow(sim, i), row->bytes);
    sim_finish(sim);
    if (sim->failed_wrs > 0)
        sample_fail("a WR failed in %s", run->name);
    report_flows(run, sim);
    if (row->measures_cost)
        report_cost(run, sim, start);
    sim_free(sim);
}

/* Returns whether the pattern chose it. */
static bool measure_if_chosen(struct run run, const char *pattern)
{
    g_snprintf(run.name, sizeof run.name, "fat-tree/%s/%s/%s", run.row->name,
               run.has_ecn ? "ecn" : "no-ecn", controller_names[run.controller]);
    g_autofree char *with_more_parts = g_strconcat(pattern, "/*", NULL);
    bool exists = !run.row->measures_cost || (run.has_ecn && run.controller == SRD_CC_DEFAULT);
    bool is_chosen = exists && (g_pattern_match_simple(pattern, run.name) ||
                                g_pattern_match_simple(with_more_parts, run.name));

    if (is_chosen)
        measure(&run);
    return is_chosen;
}

int main(int argc, char **argv)
{
    uint64_t seed = sample_seed(argc, argv);
    unsigned measured = 0;

    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        for (unsigned controller = 0; controller < G_N_ELEMENTS(controller_names); controller++) {
            measured += measure_if_chosen((struct run){row, controller, true, seed, ""}, argv[1]);
            measured += measure_if_chosen((struct run){row, controller, false, seed, ""}, argv[1]);
        }
    }
    if (measured == 0)
        sample_fail("no case has that name; one that exists is fat-tree/32-to-1-2mb/ecn/nscc");
    return 0;
}
