/* TCP with and without the tunnel, across four routes of the kernel's netem. The seed draws the
 * routes' rate and delay. */
#include "bench/sample/sample.h"
#include "common/prng.h"
#include "hosts.h"
#include "network/real/real_network.h"
#include "parts.h"

#include <fcntl.h>
#include <math.h>

#define PING_TIME (10 * SECOND)
#define BRIEF_PING_TIME (4 * SECOND)
#define PAUSE (25 * MILLISECOND) /* or a guest's one processor would be the bottleneck */
#define MEGA 1e6

enum {
    ROUTES = 4,
    CONNECTIONS = 8,
    STREAM_SECONDS = 10,
    FIRST_PORT = 7400,
    PORTS_FOR_A_SEED = 256,
};

enum way {
    WAY_TUNNEL,
    WAY_PLAIN,
    WAY_TUNED,
    WAYS,
};

static const char *const way_names[WAYS] = {"tunnel", "tcp", "tcp-rto-5ms"};

struct bench {
    struct real_network *network;
    struct hosts hosts;
    double rate; /* of one route, in bits a second */
    double rtt;  /* in microseconds */
};

struct figures {
    double goodput;
    double quiet_median;
    double lossy_p99;
    double longest_stall;
};

static void impair(struct bench *bench, int route, const char *more)
{
    g_autofree char *text = g_strdup_printf("rate %.0fbit limit 100 delay %.0fus %s", bench->rate,
                                            bench->rtt / 2, more);
    struct queues *queues = bench->network->queues;
    GError *error = NULL;
    struct netem netem;

    real_network_leave(bench->network);
    sample_require_success(netem_parse_text(text, &netem, &error), &error);
    queues_set(queues, (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, route}, &netem);
    sample_require_success(
        queues_commit(queues, &error) && queues_finish(queues, NULL, NULL, &error), &error);
}

/* Returns that quantile of the requests' times in microseconds. A request that was never answered
 * counts as half of `time`, which is less than it waited. */
static double ping(struct bench *bench, uint64_t time, int dying_route, double quantile)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    const double unanswered = (double)time / 2 / (double)MICROSECOND;
    struct pair pairs[CONNECTIONS];

    hosts_start_pings(&bench->hosts, pairs, CONNECTIONS, time, PAUSE);
    if (dying_route >= 0) {
        g_usleep(time / 2 / MICROSECOND);
        impair(bench, dying_route, "loss 100%");
    }
    for (unsigned i = 0; i < CONNECTIONS; i++) {
        if (!pair_finish(&pairs[i], times))
            g_array_append_val(times, unanswered);
    }
    return units_quantile(times, quantile);
}

static struct figures measure(struct bench *bench, enum way way, int dying_route)
{
    struct hosts *hosts = &bench->hosts;
    struct figures figures;

    impair(bench, FABRIC_EVERY, "");
    for (enum side side = CLIENT; side <= SERVER; side++)
        hosts_ip(hosts, side, "route replace default dev eth0 %s\n",
                 way == WAY_TUNED ? "rto_min 5ms" : "");
    if (way == WAY_TUNNEL)
        hosts_start_tunnel(hosts);
    figures.quiet_median = ping(bench, BRIEF_PING_TIME, -1, 0.5);
    figures.goodput = hosts_iperf(hosts, &hosts->addresses[SERVER], STREAM_SECONDS);
    impair(bench, FABRIC_EVERY, "loss 2%");
    figures.lossy_p99 = ping(bench, PING_TIME, -1, 0.99);
    impair(bench, FABRIC_EVERY, "");
    figures.longest_stall = ping(bench, BRIEF_PING_TIME, dying_route, 1);
    if (way == WAY_TUNNEL)
        hosts_check_tunnel(hosts);
    hosts_stop_daemons(hosts);
    return figures;
}

static void print(const struct bench *bench, const struct figures all[WAYS])
{
    const struct figures *tunnel = &all[WAY_TUNNEL];

    sample_print(bench->rate / MEGA, "Mb/s", NO_TARGET, "tunnel/netem/route-rate");
    sample_print(bench->rtt / 1000, "ms", NO_TARGET, "tunnel/netem/round-trip");
    for (enum way way = 0; way < WAYS; way++) {
        const char *name = way_names[way];
        bool has_target = way == WAY_TUNNEL;

        sample_print(all[way].goodput / bench->rate, "times one route",
                     has_target ? AT_LEAST(3.2) : NO_TARGET, "tunnel/netem/one-flow/%s", name);
        sample_print(all[way].lossy_p99 / 1000, "ms", NO_TARGET, "tunnel/netem/loss/p99/%s", name);
        sample_print(all[way].longest_stall / bench->rtt, "round trips",
                     has_target ? AT_MOST(20) : NO_TARGET, "tunnel/netem/dying-route/stall/%s",
                     name);
    }
    sample_print(tunnel->lossy_p99 / all[WAY_PLAIN].lossy_p99, "times", AT_MOST(0.1),
                 "tunnel/netem/loss/p99-against-tcp");
    sample_print(tunnel->lossy_p99 / all[WAY_TUNED].lossy_p99, "times", NO_TARGET,
                 "tunnel/netem/loss/p99-against-tcp-rto-5ms");
    sample_print(tunnel->quiet_median - all[WAY_PLAIN].quiet_median, "us", NO_TARGET,
                 "tunnel/netem/quiet/median-added");
}

void measure_on_netem(uint64_t seed)
{
    const struct layout layout = {
        2, {address_of_host(0, false), address_of_host(1, false)}, true, ROUTES, .mtu = USUAL_MTU};
    struct prng prng = {seed};
    struct bench bench = {.hosts.next_port = (uint16_t)(FIRST_PORT + seed % 64 * PORTS_FOR_A_SEED)};
    struct figures all[WAYS];
    GError *error = NULL;

    bench.rate = sample_log_uniform(&prng, 4 * MEGA, 16 * MEGA);
    bench.rtt = sample_log_uniform(&prng, 2000, 10000);
    bench.network = real_network_open(&(struct real_network_options){.is_netem = true}, &error);
    if (!bench.network)
        sample_fail("%s", error->message);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        sample_require_success(real_network_enter(bench.network, side, &error), &error);
        bench.hosts.netns[side] = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
        bench.hosts.addresses[side] = layout.addresses[side];
        real_network_leave(bench.network);
    }
    sample_require_success(real_network_lay_out(bench.network, &layout, &error), &error);
    for (enum way way = 0; way < WAYS; way++)
        all[way] = measure(&bench, way, (int)(seed % ROUTES));
    print(&bench, all);
    real_network_close(bench.network);
}
