/* libsrd, with its defaults, on a seeded sample of ordinary networks. docs/benchmarks.md defines
 * the sample and what it means to serve a network well.
 *
 * NAME is sweep, sweep/quick, sweep/reno, or sweep/NUMBER for one network. */
#include "bench/sample/sample.h"
#include "bench/sweep/simulate.h"
#include "common/text.h"

#include <inttypes.h>

#define LEAST_USED 0.8
#define MOST_RESENT 0.1
#define LEAST_FAIRNESS 0.9
#define BADLY_USED 0.5
#define LEAST_SHARE 0.2

enum {
    NETWORKS = 1000, /* Those of a seed are numbered from this times the seed. */
    QUICK_NETWORKS = 24,
    RENO_NETWORKS = 200,
    TARGET_PERCENT = 98,
};

static struct sweep_result simulate(const struct sweep_network *network, bool beside_reno)
{
    return sweep_simulate(network, (struct srd_config)SRD_CONFIG_DEFAULT, beside_reno);
}

static bool is_served_well(const struct sweep_result *result)
{
    return result->failed_wrs == 0 && result->used >= LEAST_USED && result->resent <= MOST_RESENT &&
           result->fairness >= LEAST_FAIRNESS;
}

static void report_network(const struct sweep_network *network, const struct sweep_result *result,
                           bool has_targets)
{
    g_autofree char *name = g_strdup_printf("sweep/%" PRIu64, network->seed);
    g_autofree char *description = sweep_network_describe(network);
    g_autofree char *unit = g_strconcat("% of ", description, NULL);

    sample_print(100 * result->used, unit, has_targets ? AT_LEAST(100 * LEAST_USED) : NO_TARGET,
                 "%s/used", name);
    sample_print(100 * result->resent, "%", has_targets ? AT_MOST(100 * MOST_RESENT) : NO_TARGET,
                 "%s/resent", name);
    sample_print(result->fairness, "Jain's index",
                 has_targets ? AT_LEAST(LEAST_FAIRNESS) : NO_TARGET, "%s/fairness", name);
    sample_print((double)result->failed_wrs, "WRs", has_targets ? AT_MOST(0) : NO_TARGET,
                 "%s/failed", name);
}

/* Each network that is not served well gets lines of its own. */
static void sweep(const char *name, uint64_t seed, unsigned count)
{
    unsigned served_well = 0;
    unsigned with_failure = 0;
    unsigned badly_used = 0;
    double used = 0;
    double resent = 0;

    for (unsigned i = 0; i < count; i++) {
        struct sweep_network network = sweep_network_draw(seed * NETWORKS + i);
        struct sweep_result result = simulate(&network, false);

        if (is_served_well(&result))
            served_well++;
        else
            report_network(&network, &result, false);
        with_failure += result.failed_wrs > 0;
        badly_used += result.used < BADLY_USED;
        used += result.used;
        resent += result.resent;
    }
    sample_print(count, "networks", NO_TARGET, "%s/tried", name);
    sample_print(100.0 * served_well / count, "%", AT_LEAST(TARGET_PERCENT), "%s/served-well",
                 name);
    sample_print(with_failure, "networks", AT_MOST(0), "%s/with-a-failed-wr", name);
    sample_print(badly_used, "networks", AT_MOST(0), "%s/under-half-used", name);
    sample_print(100 * used / count, "%", NO_TARGET, "%s/mean-used", name);
    sample_print(100 * resent / count, "%", NO_TARGET, "%s/mean-resent", name);
}

/* A share is what a side gets, over what it would get if all flows shared the link equally. */
static void sweep_beside_reno(uint64_t seed)
{
    double least_srd = G_MAXDOUBLE;
    double least_reno = G_MAXDOUBLE;
    unsigned starved_srd = 0;
    unsigned starved_reno = 0;
    unsigned with_failure = 0;

    for (unsigned i = 0; i < RENO_NETWORKS; i++) {
        struct sweep_network network = sweep_network_draw(seed * NETWORKS + i);
        struct sweep_result result = simulate(&network, true);
        double srd = result.used / network.senders * (network.senders + 1);
        double reno = result.used_by_reno * (network.senders + 1);

        least_srd = MIN(least_srd, srd);
        least_reno = MIN(least_reno, reno);
        starved_srd += srd < LEAST_SHARE;
        starved_reno += reno < LEAST_SHARE;
        with_failure += result.failed_wrs > 0;
    }
    sample_print(RENO_NETWORKS, "networks", NO_TARGET, "sweep/reno/tried");
    sample_print(starved_srd, "networks", AT_MOST(0), "sweep/reno/srd-under-a-fifth");
    sample_print(starved_reno, "networks", AT_MOST(0), "sweep/reno/reno-under-a-fifth");
    sample_print(least_srd, "of its share", NO_TARGET, "sweep/reno/least-for-srd");
    sample_print(least_reno, "of its share", NO_TARGET, "sweep/reno/least-for-reno");
    sample_print(with_failure, "networks", AT_MOST(0), "sweep/reno/with-a-failed-wr");
}

static void measure_one(const char *name)
{
    uint64_t number;

    if (!g_str_has_prefix(name, "sweep/") ||
        !units_count(name + strlen("sweep/"), UINT64_MAX, &number, NULL))
        sample_fail("the names are sweep, sweep/quick, sweep/reno and sweep/NUMBER");
    struct sweep_network network = sweep_network_draw(number);
    struct sweep_result result = simulate(&network, false);

    report_network(&network, &result, true);
}

int main(int argc, char **argv)
{
    uint64_t seed = sample_seed(argc, argv);

    if (text_is(argv[1], "sweep"))
        sweep(argv[1], seed, NETWORKS);
    else if (text_is(argv[1], "sweep/quick"))
        sweep(argv[1], seed, QUICK_NETWORKS);
    else if (text_is(argv[1], "sweep/reno"))
        sweep_beside_reno(seed);
    else
        measure_one(argv[1]);
    return 0;
}
