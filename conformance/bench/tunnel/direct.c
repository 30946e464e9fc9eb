/* The tunnel's price, between two namespaces that one veth pair joins: beside plain TCP, and beside
 * wireguard-go, which is another tunnel in user space. */
#include "bench/sample/sample.h"
#include "common/text.h"
#include "hosts.h"
#include "network/real/netns.h"
#include "parts.h"

#include <errno.h>
#include <sched.h>
#include <sys/mount.h>
#include <time.h>
#include <unistd.h>

#define GIGA 1e9
#define KEY_FILE "/run/key"

enum {
    STREAM_SECONDS = 4,
};

struct figures {
    double rate;
    double processor; /* both daemons' seconds for a gigabyte */
    double median;    /* of a request and its reply, in microseconds */
};

static double processor_seconds(const struct hosts *hosts)
{
    double sum = 0;

    for (enum side side = CLIENT; side <= SERVER; side++) {
        struct timespec time;
        clockid_t clock;

        if (hosts->daemons[side] && clock_getcpuclockid(hosts->daemons[side], &clock) == 0 &&
            clock_gettime(clock, &time) == 0)
            sum += (double)time.tv_sec + (double)time.tv_nsec / GIGA;
    }
    return sum;
}

static struct figures measure(struct hosts *hosts, const char *name)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    double before = processor_seconds(hosts);
    struct figures figures = {.rate =
                                  hosts_iperf(hosts, &hosts->addresses[SERVER], STREAM_SECONDS)};
    struct pair pair;

    figures.processor =
        (processor_seconds(hosts) - before) / (figures.rate / 8 / GIGA * (double)STREAM_SECONDS);
    hosts_start_pings(hosts, &pair, 1, 2 * SECOND, MILLISECOND);
    if (!pair_finish(&pair, times))
        sample_fail("a request over %s was not answered", name);
    figures.median = units_quantile(times, 0.5);
    sample_print(figures.rate / GIGA, "Gb/s", NO_TARGET, "tunnel/direct/one-flow/%s", name);
    sample_print(figures.median, "us", NO_TARGET, "tunnel/direct/quiet/median/%s", name);
    if (hosts->daemons[CLIENT])
        sample_print(figures.processor, "s for a GB", NO_TARGET, "tunnel/direct/processor/%s",
                     name);
    return figures;
}

/* Returns the public key. */
static char *start_wireguard(struct hosts *hosts, enum side side, char *device)
{
    g_autofree char *key = hosts_run(hosts, side, (char *[]){"wg", "genkey", NULL});
    GError *error = NULL;

    sample_require_success(text_write(KEY_FILE, key, &error), &error);
    hosts_start_daemon(hosts, side, (char *[]){"wireguard-go", "--foreground", device, NULL});
    g_free(hosts_run(
        hosts, side,
        (char *[]){"wg", "set", device, "listen-port", "51820", "private-key", KEY_FILE, NULL}));
    return g_strstrip(hosts_run(hosts, side, (char *[]){"wg", "show", device, "public-key", NULL}));
}

/* Its control sockets are in /run, so this process takes a folder of its own for that. */
static void use_wireguard(struct hosts *hosts)
{
    char *devices[] = {"wg0", "wg1"};
    const struct hosts outer = *hosts;

    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", "/run", "tmpfs", 0, NULL) != 0)
        sample_fail("cannot mount a private /run: %s", g_strerror(errno));
    g_auto(GStrv) keys = g_new0(char *, 3);

    for (enum side side = CLIENT; side <= SERVER; side++)
        keys[side] = start_wireguard(hosts, side, devices[side]);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        g_autofree char *endpoint =
            g_strconcat(address_show_ip(&outer.addresses[!side]).text, ":51820", NULL);

        hosts->addresses[side] = address_from((uint8_t[]){198, 51, 100, (uint8_t)(side + 1)}, 4, 0);
        g_free(hosts_run(hosts, side,
                         (char *[]){"wg", "set", devices[side], "peer", keys[!side], "endpoint",
                                    endpoint, "allowed-ips", "198.51.100.0/24", NULL}));
        hosts_ip(hosts, side, "address add %s/24 dev %s\nlink set %s up\n",
                 address_show_ip(&hosts->addresses[side]).text, devices[side], devices[side]);
    }
}

static struct hosts make_hosts(void)
{
    struct hosts hosts = {.next_port = 7400};
    GError *error = NULL;

    for (enum side side = CLIENT; side <= SERVER; side++) {
        hosts.netns[side] = netns_create(&error);
        hosts.addresses[side] = address_of_host(side, false);
        sample_require_success(hosts.netns[side] >= 0, &error);
    }
    hosts_ip(&hosts, CLIENT, "link add eth0 type veth peer name eth0 netns /proc/%d/fd/%d\n",
             getpid(), hosts.netns[SERVER]);
    for (enum side side = CLIENT; side <= SERVER; side++)
        hosts_ip(&hosts, side, "link set lo up\naddress add %s/24 dev eth0\nlink set eth0 up\n",
                 address_show_ip(&hosts.addresses[side]).text);
    return hosts;
}

void measure_direct(void)
{
    struct hosts hosts = make_hosts();
    struct figures plain = measure(&hosts, "tcp");

    hosts_start_tunnel(&hosts);
    struct figures tunnel = measure(&hosts, "tunnel");

    hosts_check_tunnel(&hosts);
    hosts_stop_daemons(&hosts);
    use_wireguard(&hosts);
    struct figures wireguard = measure(&hosts, "wireguard-go");

    hosts_stop_daemons(&hosts);
    sample_print(tunnel.rate / wireguard.rate, "times", AT_LEAST(2),
                 "tunnel/direct/one-flow/against-wireguard-go");
    sample_print(tunnel.rate / plain.rate, "times", NO_TARGET,
                 "tunnel/direct/one-flow/against-tcp");
    sample_print(tunnel.median - plain.median, "us", NO_TARGET, "tunnel/direct/quiet/median-added");
}
