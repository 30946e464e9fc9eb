/* The experiments in the sim fabric. Each runs at three round-trip times, and the targets are for
 * the first. docs/benchmarks.md describes them. */
#include "bench/sample/sample.h"
#include "common/text.h"
#include "simulation.h"

#define MEGABYTE UINT64_C(1000000)

enum {
    INCAST_FLOWS = 48,
    CLUSTER = 8,
};

struct run {
    uint64_t seed;
    uint64_t rtt;
    bool is_main;
};

static void report(const struct run *run, const char *name, const char *figure, double value,
                   const char *unit, struct target target)
{
    if (run->is_main)
        sample_print(value, unit, target, "%s/%s", name, figure);
    else
        sample_print(value, unit, NO_TARGET, "%s/%s/rtt-%gus", name, figure,
                     (double)run->rtt / MICROSECOND);
}

static struct cluster *new_cluster(const struct run *run, struct cluster_options options,
                                   unsigned flows)
{
    options.rtt = run->rtt;
    options.seed = run->seed;
    struct cluster *cluster = cluster_new(options);

    for (unsigned i = 0; i < flows; i++) {
        struct flow *flow = cluster_add_flow(cluster, i % options.senders, i % options.receivers);

        cluster_start(cluster, flow, 1); /* which opens its context */
        cluster_finish(cluster);
        flow->delivered = 0;
    }
    return cluster;
}

static void start_flows(struct cluster *cluster, unsigned first, unsigned end, uint64_t bytes)
{
    for (unsigned i = first; i < end; i++)
        cluster_start(cluster, cluster_flow(cluster, i), bytes);
}

/* Gives a quantile of the flows' times, against the ideal for so many flows through one link. */
static double transfer(struct cluster *cluster, uint64_t bytes, unsigned sharing, double quantile)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    uint64_t start = cluster->now;

    start_flows(cluster, 0, cluster->flows->len, bytes);
    cluster_finish(cluster);
    if (cluster->failed_wrs > 0)
        sample_fail("a WR failed");
    for (guint i = 0; i < cluster->flows->len; i++) {
        const struct flow *flow = cluster_flow(cluster, i);
        uint64_t ideal =
            sharing * flow->delivered * 8 * SECOND / CLUSTER_RATE + cluster->options.rtt;
        double ratio = (double)(flow->completed_at - start) / (double)ideal;

        g_array_append_val(times, ratio);
    }
    return units_quantile(times, quantile);
}

static double gigabits_a_second(uint64_t bytes, uint64_t time)
{
    return 8 * (double)bytes / (double)time;
}

/* Of all flows together, with headers, in Gb/s. */
static double rate_over(struct cluster *cluster, uint64_t time)
{
    uint64_t before = cluster_delivered(cluster);

    cluster_run_for(cluster, time);
    return gigabits_a_second(cluster_delivered(cluster) - before, time);
}

static void incast_from(const struct run *run, const char *name, unsigned hosts)
{
    struct cluster *cluster =
        new_cluster(run, (struct cluster_options){hosts, 1, .spines = CLUSTER}, INCAST_FLOWS);

    report(run, name, "slowest", transfer(cluster, 2 * MEGABYTE, INCAST_FLOWS, 1), "of ideal",
           AT_MOST(1.10));
    report(run, name, "resent", cluster_resent_percent(cluster), "%", AT_MOST(5));
    cluster_free(cluster);
}

static void incast(const struct run *run)
{
    incast_from(run, "incast/4-hosts", 4);
    incast_from(run, "incast/48-hosts", INCAST_FLOWS);
}

/* Runs for a millisecond, and gives Jain's index of the flows' rates. */
static double fairness_window(struct cluster *cluster, GArray **curves, unsigned number)
{
    double sum = 0;
    double squares = 0;

    for (unsigned i = 0; i < INCAST_FLOWS; i++)
        cluster_flow(cluster, i)->delivered = 0;
    cluster_run_for(cluster, MILLISECOND);
    for (unsigned i = 0; i < INCAST_FLOWS; i++) {
        double rate = gigabits_a_second(cluster_flow(cluster, i)->delivered, MILLISECOND);

        sample_point(curves[i], number + 1, rate);
        sum += rate;
        squares += rate * rate;
    }
    return sum * sum / (cluster->flows->len * squares);
}

struct joining {
    const char *name;
    bool is_open; /* beforehand: each late joiner's context */
    unsigned settled;
    unsigned end;
    struct target index;
    struct target used;
};

/* Half start at once, and the others in three groups. Times are in milliseconds. */
static void share_a_link(const struct run *run, struct joining how)
{
    enum {
        EARLY = INCAST_FLOWS / 2,
        GROUP = 8,
        APART = 5
    };
    const struct plot plot = {how.name, "ms", "Gb/s of each flow", false};
    struct cluster *cluster =
        new_cluster(run, (struct cluster_options){INCAST_FLOWS, 1, .spines = CLUSTER},
                    how.is_open ? INCAST_FLOWS : EARLY);
    GArray *curves[INCAST_FLOWS];
    unsigned started = 0;
    uint64_t delivered = 0;
    double lowest = 1;

    for (unsigned i = 0; i < INCAST_FLOWS; i++) {
        curves[i] = g_array_new(false, false, sizeof(double));
        if (i >= cluster->flows->len)
            cluster_add_flow(cluster, i, 0);
    }
    for (unsigned ms = 0; ms < how.end; ms++) {
        unsigned due = MIN(EARLY + ms / APART * GROUP, INCAST_FLOWS);

        start_flows(cluster, started, due, CLUSTER_FOREVER);
        started = due;
        double index = fairness_window(cluster, curves, ms);

        lowest = ms < how.settled ? 1 : MIN(lowest, index);
        delivered += ms < how.settled ? 0 : cluster_delivered(cluster);
    }
    double rate = gigabits_a_second(delivered, (how.end - how.settled) * MILLISECOND);

    report(run, how.name, "worst-window", lowest, "Jain's index", how.index);
    report(run, how.name, "resent", cluster_resent_percent(cluster), "%", NO_TARGET);
    report(run, how.name, "link-used", 100 * rate * SECOND / CLUSTER_RATE, "%", how.used);
    for (unsigned i = 0; i < INCAST_FLOWS; i++) {
        if (run->is_main)
            sample_curve(&plot, NULL, curves[i]);
        g_array_unref(curves[i]);
    }
    cluster_free(cluster);
}

static void fairness(const struct run *run)
{
    share_a_link(run, (struct joining){"fairness", true, 20, 120, AT_LEAST(0.98), AT_LEAST(90)});
    if (run->is_main)
        share_a_link(
            run, (struct joining){"fairness/new-contexts", false, 20, 40, NO_TARGET, NO_TARGET});
}

static void ecmp(const struct run *run)
{
    for (int is_one_path = 0; is_one_path < 2; is_one_path++) {
        struct cluster *cluster = new_cluster(
            run,
            (struct cluster_options){CLUSTER, CLUSTER, 2 * CLUSTER, .is_one_path = is_one_path},
            CLUSTER);
        const char *name = is_one_path ? "ecmp/one-path" : "ecmp/sprayed";
        uint64_t start = cluster->now;

        report(run, name, "median", transfer(cluster, 32 * MEGABYTE, 1, 0.5), "of ideal",
               is_one_path ? NO_TARGET : AT_MOST(1.10));
        report(run, name, "slowest", (double)(cluster->now - start) / MILLISECOND, "ms", NO_TARGET);
        cluster_free(cluster);
    }
}

/* Eight senders fill eight spines, and then one spine's links become `ailing`. */
static void fail_a_spine(const struct run *run, const char *name, struct netem ailing, double left)
{
    /* In round trips from the failure. */
    enum {
        STEP = 5,
        BEFORE = -100,
        GRACE = 20,
        SOON = 30,
        END = 200
    };
    static const struct plot plot = {"failover", "round trips after the failure", "Gb/s", false};
    struct cluster *cluster =
        new_cluster(run, (struct cluster_options){CLUSTER, CLUSTER, .spines = CLUSTER}, CLUSTER);
    g_autoptr(GArray) curve = g_array_new(false, false, sizeof(double));
    double capacity = (CLUSTER - 1 + left) * CLUSTER_RATE / SECOND;
    double soon = 0;
    double later = 0;

    start_flows(cluster, 0, CLUSTER, CLUSTER_FOREVER);
    for (int trip = BEFORE; trip < END; trip += STEP) {
        if (trip == 0)
            cluster_set(cluster, FABRIC_PATHS, 0, &ailing);
        double rate = rate_over(cluster, STEP * run->rtt);

        sample_point(curve, trip + STEP, rate);
        soon += trip >= GRACE && trip < SOON ? rate * (double)STEP / (SOON - GRACE) : 0;
        later += trip >= SOON ? rate * (double)STEP / (END - SOON) : 0;
    }
    for (unsigned i = 0; i < CLUSTER; i++)
        cluster_flow(cluster, i)->unposted = 0;
    cluster_finish(cluster);
    report(run, name, "trips-20-to-30", 100 * soon / capacity, "% of what is left", AT_LEAST(90));
    report(run, name, "trips-30-to-200", 100 * later / capacity, "% of what is left", AT_LEAST(90));
    report(run, name, "failed", (double)cluster->failed_wrs, "WRs", AT_MOST(0));
    if (run->is_main)
        sample_curve(&plot, name, curve);
    cluster_free(cluster);
}

/* One flow's route grows longer, which it must not take for a queue for ever. */
static void lengthen_the_route(const struct run *run, unsigned times)
{
    enum {
        GIVE_UP_MS = 1000
    };
    struct cluster *cluster =
        new_cluster(run, (struct cluster_options){1, 1, .spines = CLUSTER}, 1);
    struct netem cable = cluster_cable(cluster);
    unsigned ms = 2;

    start_flows(cluster, 0, 1, CLUSTER_FOREVER);
    cluster_run_for(cluster, MILLISECOND);
    cable.delay *= times;
    cluster_set(cluster, FABRIC_UPLINK, FABRIC_EVERY, &cable);
    cluster_run_for(cluster, MILLISECOND);
    while (ms < GIVE_UP_MS && rate_over(cluster, MILLISECOND) < 0.9 * CLUSTER_RATE / SECOND)
        ms++;
    sample_print(ms, "ms to 90%", NO_TARGET, "failover/route-%u-times-as-long", times);
    cluster_free(cluster);
}

static void failover(const struct run *run)
{
    struct netem dead = cluster_port();
    struct netem slow = cluster_port();

    dead.loss.probability = 1;
    slow.rate /= 10;
    fail_a_spine(run, "failover/dead", dead, 0);
    fail_a_spine(run, "failover/slow", slow, 0.1);
    if (run->is_main) {
        lengthen_the_route(run, 2);
        lengthen_the_route(run, 3);
        lengthen_the_route(run, 10);
    }
}

/* Gives the time of 32 MB between two hosts. `change` is made to their links, in both directions.
 */
static double alone(const struct run *run, void (*change)(struct netem *), double *resent)
{
    struct cluster *cluster =
        new_cluster(run, (struct cluster_options){1, 1, .spines = CLUSTER}, 1);
    struct netem cable = cluster_cable(cluster);

    if (change)
        change(&cable);
    cluster_set(cluster, FABRIC_UPLINK, FABRIC_EVERY, &cable);
    double time = transfer(cluster, 32 * MEGABYTE, 1, 1);

    *resent = cluster_resent_percent(cluster);
    cluster_free(cluster);
    return time;
}

static void compare(const struct run *run, const char *name, void (*change)(struct netem *),
                    struct target goodput, struct target resending)
{
    double resent;
    double clean = alone(run, NULL, &resent);

    report(run, name, "goodput", 100 * clean / alone(run, change, &resent), "% of clean", goodput);
    report(run, name, "resent", resent, "%", resending);
}

static void lose(struct netem *cable)
{
    cable->loss.probability = 0.01;
}

static void loss(const struct run *run)
{
    compare(run, "loss", lose, AT_LEAST(90), NO_TARGET);
}

static void jitter(struct netem *cable)
{
    cable->jitter = cable->delay / 2;
}

static void let_some_jump(struct netem *cable)
{
    cable->reorder.probability = 0.25;
}

static void reordering(const struct run *run)
{
    compare(run, "reordering/jitter", jitter, NO_TARGET, AT_MOST(1));
    compare(run, "reordering/jumps", let_some_jump, NO_TARGET, AT_MOST(1));
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"incast", "fairness",   "ecmp", "failover",
                                        "loss",   "reordering", NULL};
    static void (*const experiments[])(const struct run *) = {incast,   fairness, ecmp,
                                                              failover, loss,     reordering};
    static const uint64_t rtts[] = {20 * MICROSECOND, 5 * MICROSECOND, 80 * MICROSECOND};
    uint64_t seed = sample_seed(argc, argv);
    int chosen = text_index(argv[1], names);

    if (chosen < 0)
        sample_fail("there is no experiment '%s'", argv[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(rtts); i++)
        experiments[chosen](&(struct run){seed, rtts[i], i == 0});
    return 0;
}
