/* The experiments between two racks. Each runs at three round-trip times, and the targets are for
 * the first. At that one it also runs with two fixed windows, which show what a figure is worth.
 * docs/benchmarks.md describes them.
 *
 *     sender -- leaf --+-- spine 0 --+-- leaf -- receiver
 *                      '--   ...   --'
 *
 * Every link has the same rate. A packet can queue on its way to a spine and to its receiver. */
#include "bench/sample/sample.h"
#include "bench/sim/simulation.h"
#include "common/text.h"

#define MEGABYTE UINT64_C(1000000)
#define MAIN_RTT (20 * MICROSECOND)

enum {
    INCAST_FLOWS = 48,
    WIDTH = 8,
    BUFFER = 512000,
    FRAME = SRD_MAX_SEND + SIM_HEADERS,
};

struct racks {
    unsigned senders; /* the first hosts */
    unsigned receivers;
    unsigned spines;
    bool is_one_path;
};

struct run {
    uint64_t seed;
    const char *suffix;    /* of its figures' names */
    uint64_t rtt;          /* without serialisation delay */
    uint32_t fixed_window; /* in packets, or 0 for the default controller */
};

static bool is_main(const struct run *run)
{
    return run->rtt == MAIN_RTT && run->fixed_window == 0;
}

static void report(const struct run *run, const char *name, const char *figure, double value,
                   const char *unit, struct target target)
{
    sample_print(value, unit, is_main(run) ? target : NO_TARGET, "%s/%s%s", name, figure,
                 run->suffix);
}

static struct netem switch_port(void)
{
    return (struct netem){.limit = BUFFER / FRAME, .rate = SIM_RATE, .gap = 1};
}

static struct netem host_link(const struct run *run)
{
    return (struct netem){.limit = UINT32_MAX, .delay = run->rtt / 2, .gap = 1};
}

/* Changes a part of the fabric, in both directions. */
static void set_netem(struct sim *sim, enum fabric_part part, int index, struct netem netem)
{
    fabric_set_netem(sim->fabric, (struct fabric_location){part, FABRIC_EVERY, index}, &netem);
}

/* Its first flows have their contexts open. */
static struct sim *new_sim(const struct run *run, struct racks racks, unsigned flows)
{
    struct srd_config config = SRD_CONFIG_DEFAULT;

    config.controller = run->fixed_window ? SRD_CC_FIXED : SRD_CC_DEFAULT;
    config.fixed_window = run->fixed_window;
    struct sim *sim =
        sim_new((struct sim_options){racks.senders + racks.receivers, run->seed, config,
                                     SRD_MAX_SEND, racks.is_one_path, .paths = racks.spines});

    set_netem(sim, FABRIC_UPLINK, FABRIC_EVERY, host_link(run));
    set_netem(sim, FABRIC_PATHS, FABRIC_EVERY, switch_port());
    set_netem(sim, FABRIC_DOWNLINK, FABRIC_EVERY, switch_port());
    for (unsigned i = 0; i < flows; i++) {
        struct flow *flow =
            sim_add_flow(sim, i % racks.senders, racks.senders + i % racks.receivers);

        sim_start(sim, flow, 1); /* which opens its context */
        sim_finish(sim);
        flow->delivered = 0;
    }
    return sim;
}

static void start_flows(struct sim *sim, unsigned first, unsigned end, uint64_t bytes)
{
    for (unsigned i = first; i < end; i++)
        sim_start(sim, sim_flow(sim, i), bytes);
}

static void finish(struct sim *sim)
{
    sim_finish(sim);
    if (sim->failed_wrs > 0)
        sample_fail("a WR failed");
}

/* Sends `bytes` on each flow. Returns a quantile of the flow completion times, relative to the
 * ideal time when `sharing` flows share one link. */
static double transfer(const struct run *run, struct sim *sim, uint64_t bytes, unsigned sharing,
                       double quantile)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    uint64_t start = sim->now;

    start_flows(sim, 0, sim->flows->len, bytes);
    finish(sim);
    for (guint i = 0; i < sim->flows->len; i++) {
        const struct flow *flow = sim_flow(sim, i);
        uint64_t ideal = sim_transmission_time(sharing * flow->delivered) + run->rtt;
        double ratio = (double)(flow->completed_at - start) / (double)ideal;

        g_array_append_val(times, ratio);
    }
    return units_quantile(times, quantile);
}

static double gigabits_a_second(uint64_t bytes, uint64_t time)
{
    return 8 * (double)bytes / (double)time;
}

/* Runs for that time, and returns the rate of all flows together, with headers, in Gb/s. */
static double rate_over(struct sim *sim, uint64_t time)
{
    uint64_t before = sim_delivered(sim);

    sim_run_for(sim, time);
    return gigabits_a_second(sim_delivered(sim) - before, time);
}

static void incast_from(const struct run *run, const char *name, unsigned hosts)
{
    struct sim *sim = new_sim(run, (struct racks){hosts, 1, .spines = WIDTH}, INCAST_FLOWS);

    report(run, name, "slowest", transfer(run, sim, 2 * MEGABYTE, INCAST_FLOWS, 1), "of ideal",
           AT_MOST(1.10));
    report(run, name, "resent", sim_resent_percent(sim), "%", AT_MOST(5));
    sim_free(sim);
}

/* Each flow has to open its context, and starts that long after the one before. The time counts
 * from the first start, since the receiver's link could be busy from then on. */
static void cold_incast(const struct run *run, const char *name, uint64_t apart)
{
    struct sim *sim = new_sim(run, (struct racks){INCAST_FLOWS, 1, .spines = WIDTH}, 0);

    for (unsigned i = 0; i < INCAST_FLOWS; i++) {
        sim_start(sim, sim_add_flow(sim, i, INCAST_FLOWS), 2 * MEGABYTE);
        sim_run_for(sim, apart);
    }
    finish(sim);
    uint64_t ideal = sim_transmission_time(sim_delivered(sim)) + 2 * run->rtt;

    report(run, name, "slowest", (double)sim->now / (double)ideal, "of ideal", AT_MOST(1.10));
    report(run, name, "resent", sim_resent_percent(sim), "%", AT_MOST(5));
    sim_free(sim);
}

static void incast(const struct run *run)
{
    cold_incast(run, "incast/cold", 0);
    cold_incast(run, "incast/cold-10us-apart", 10 * MICROSECOND);
    incast_from(run, "incast/4-hosts", 4);
    incast_from(run, "incast/48-hosts", INCAST_FLOWS);
}

/* Runs for a millisecond, and returns Jain's index of the flows' rates. */
static double fairness_window(struct sim *sim, GArray **curves, unsigned number)
{
    double sum = 0;
    double squares = 0;

    for (unsigned i = 0; i < INCAST_FLOWS; i++)
        sim_flow(sim, i)->delivered = 0;
    sim_run_for(sim, MILLISECOND);
    for (unsigned i = 0; i < INCAST_FLOWS; i++) {
        double rate = gigabits_a_second(sim_flow(sim, i)->delivered, MILLISECOND);

        sample_point(curves[i], number + 1, rate);
        sum += rate;
        squares += rate * rate;
    }
    return sum * sum / (sim->flows->len * squares);
}

struct join_schedule {
    const char *name;
    bool is_open; /* the late flows open their contexts in advance */
    unsigned settled;
    unsigned end;
    struct target index;
    struct target used;
};

/* Half of the flows start at once, and the others in three groups. Times are in milliseconds. */
static void share_a_link(const struct run *run, struct join_schedule how)
{
    enum {
        EARLY = INCAST_FLOWS / 2,
        GROUP = 8,
        APART = 5
    };
    const struct plot plot = {how.name, "ms", "Gb/s of each flow", false};
    struct sim *sim = new_sim(run, (struct racks){INCAST_FLOWS, 1, .spines = WIDTH},
                              how.is_open ? INCAST_FLOWS : EARLY);
    GArray *curves[INCAST_FLOWS];
    unsigned started = 0;
    uint64_t delivered = 0;
    double lowest = 1;

    for (unsigned i = 0; i < INCAST_FLOWS; i++) {
        curves[i] = g_array_new(false, false, sizeof(double));
        if (i >= sim->flows->len)
            sim_add_flow(sim, i, INCAST_FLOWS);
    }
    for (unsigned ms = 0; ms < how.end; ms++) {
        unsigned due = MIN(EARLY + ms / APART * GROUP, INCAST_FLOWS);

        start_flows(sim, started, due, SIM_FOREVER);
        started = due;
        double index = fairness_window(sim, curves, ms);

        lowest = ms < how.settled ? 1 : MIN(lowest, index);
        delivered += ms < how.settled ? 0 : sim_delivered(sim);
    }
    double rate = gigabits_a_second(delivered, (how.end - how.settled) * MILLISECOND);

    report(run, how.name, "worst-window", lowest, "Jain's index", how.index);
    report(run, how.name, "resent", sim_resent_percent(sim), "%", NO_TARGET);
    report(run, how.name, "link-used", 100 * rate * SECOND / SIM_RATE, "%", how.used);
    for (unsigned i = 0; i < INCAST_FLOWS; i++) {
        if (is_main(run))
            sample_curve(&plot, NULL, curves[i]);
        g_array_unref(curves[i]);
    }
    sim_free(sim);
}

static void fairness(const struct run *run)
{
    share_a_link(run,
                 (struct join_schedule){"fairness", true, 20, 120, AT_LEAST(0.98), AT_LEAST(90)});
    if (run->rtt == MAIN_RTT)
        share_a_link(run, (struct join_schedule){"fairness/new-contexts", false, 20, 40, NO_TARGET,
                                                 NO_TARGET});
}

static void ecmp(const struct run *run)
{
    for (int is_one_path = 0; is_one_path < 2; is_one_path++) {
        struct sim *sim = new_sim(
            run, (struct racks){WIDTH, WIDTH, 2 * WIDTH, .is_one_path = is_one_path}, WIDTH);
        const char *name = is_one_path ? "ecmp/one-path" : "ecmp/sprayed";
        uint64_t start = sim->now;

        report(run, name, "median", transfer(run, sim, 32 * MEGABYTE, 1, 0.5), "of ideal",
               is_one_path ? NO_TARGET : AT_MOST(1.10));
        report(run, name, "slowest", (double)(sim->now - start) / MILLISECOND, "ms", NO_TARGET);
        sim_free(sim);
    }
}

/* Eight senders fill eight spines, and then one spine's links become `impaired`. */
static void fail_a_spine(const struct run *run, const char *name, struct netem impaired,
                         double left)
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
    struct sim *sim = new_sim(run, (struct racks){WIDTH, WIDTH, .spines = WIDTH}, WIDTH);
    g_autoptr(GArray) curve = g_array_new(false, false, sizeof(double));
    double capacity = (WIDTH - 1 + left) * SIM_RATE / SECOND;
    double soon = 0;
    double later = 0;

    start_flows(sim, 0, WIDTH, SIM_FOREVER);
    for (int trip = BEFORE; trip < END; trip += STEP) {
        if (trip == 0)
            set_netem(sim, FABRIC_PATHS, 0, impaired);
        double rate = rate_over(sim, STEP * run->rtt);

        sample_point(curve, trip + STEP, rate);
        soon += trip >= GRACE && trip < SOON ? rate * (double)STEP / (SOON - GRACE) : 0;
        later += trip >= SOON ? rate * (double)STEP / (END - SOON) : 0;
    }
    for (unsigned i = 0; i < WIDTH; i++)
        sim_flow(sim, i)->unposted = 0;
    sim_finish(sim);
    report(run, name, "trips-20-to-30", 100 * soon / capacity, "% of what is left", AT_LEAST(90));
    report(run, name, "trips-30-to-200", 100 * later / capacity, "% of what is left", AT_LEAST(90));
    report(run, name, "failed", (double)sim->failed_wrs, "WRs", AT_MOST(0));
    if (is_main(run))
        sample_curve(&plot, name, curve);
    sim_free(sim);
}

/* One flow's route grows longer. The sender must not mistake the extra delay for a queue for
 * ever. */
static void lengthen_the_route(const struct run *run, unsigned times)
{
    enum {
        GIVE_UP_MS = 1000
    };
    struct sim *sim = new_sim(run, (struct racks){1, 1, .spines = WIDTH}, 1);
    struct netem link = host_link(run);
    unsigned ms = 2;

    start_flows(sim, 0, 1, SIM_FOREVER);
    sim_run_for(sim, MILLISECOND);
    link.delay *= times;
    set_netem(sim, FABRIC_UPLINK, FABRIC_EVERY, link);
    sim_run_for(sim, MILLISECOND);
    while (ms < GIVE_UP_MS && rate_over(sim, MILLISECOND) < 0.9 * SIM_RATE / SECOND)
        ms++;
    sample_print(ms, "ms to 90%", NO_TARGET, "failover/route-%u-times-as-long", times);
    sim_free(sim);
}

static void failover(const struct run *run)
{
    struct netem dead = switch_port();
    struct netem slow = switch_port();

    dead.loss.probability = 1;
    slow.rate /= 10;
    fail_a_spine(run, "failover/dead", dead, 0);
    fail_a_spine(run, "failover/slow", slow, 0.1);
    if (is_main(run)) {
        lengthen_the_route(run, 2);
        lengthen_the_route(run, 3);
        lengthen_the_route(run, 10);
    }
}

/* Returns the time of 32 MB between two hosts. `change` is made to their links, in both directions.
 */
static double time_one_flow(const struct run *run, void (*change)(struct netem *), double *resent)
{
    struct sim *sim = new_sim(run, (struct racks){1, 1, .spines = WIDTH}, 1);
    struct netem link = host_link(run);

    if (change)
        change(&link);
    set_netem(sim, FABRIC_UPLINK, FABRIC_EVERY, link);
    double time = transfer(run, sim, 32 * MEGABYTE, 1, 1);

    *resent = sim_resent_percent(sim);
    sim_free(sim);
    return time;
}

static void compare(const struct run *run, const char *name, void (*change)(struct netem *),
                    struct target goodput, struct target resending)
{
    double resent;
    double clean = time_one_flow(run, NULL, &resent);

    report(run, name, "goodput", 100 * clean / time_one_flow(run, change, &resent), "% of clean",
           goodput);
    report(run, name, "resent", resent, "%", resending);
}

static void lose(struct netem *link)
{
    link->loss.probability = 0.01;
}

static void loss(const struct run *run)
{
    compare(run, "loss", lose, AT_LEAST(90), NO_TARGET);
}

static void jitter(struct netem *link)
{
    link->jitter = link->delay / 2;
}

static void reorder_some(struct netem *link)
{
    link->reorder.probability = 0.25;
}

static void reordering(const struct run *run)
{
    compare(run, "reordering/jitter", jitter, NO_TARGET, AT_MOST(1));
    compare(run, "reordering/jumps", reorder_some, NO_TARGET, AT_MOST(1));
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"incast", "fairness",   "ecmp", "failover",
                                        "loss",   "reordering", NULL};
    static void (*const experiments[])(const struct run *) = {incast,   fairness, ecmp,
                                                              failover, loss,     reordering};
    uint64_t seed = sample_seed(argc, argv);
    /* A data packet is stored and forwarded three times: at its host, on its path and at its
     * receiver's link. */
    uint32_t bdp = sim_packets_in(MAIN_RTT + 3 * sim_transmission_time(FRAME), FRAME);
    const struct run runs[] = {
        {seed, "", MAIN_RTT, 0},
        {seed, "/fixed-bdp", MAIN_RTT, bdp},
        {seed, "/fixed-1", MAIN_RTT, 1},
        {seed, "/rtt-5us", 5 * MICROSECOND, 0},
        {seed, "/rtt-80us", 80 * MICROSECOND, 0},
    };
    int chosen = text_index(argv[1], names);

    if (chosen < 0)
        sample_fail("there is no experiment '%s'", argv[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
        experiments[chosen](&runs[i]);
    return 0;
}
