#include "hosts.h"

#include "bench/sample/sample.h"
#include "common/json.h"
#include "common/process.h"
#include "common/program.h"
#include "network/real/netns.h"
#include "network/real/tool.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    REQUEST = 64,
    TRIES = 100,
    PAUSE_US = 50000,
};

/* This process stays in that host's namespace until the next call. */
static void enter(const struct hosts *hosts, enum side side)
{
    GError *error = NULL;

    sample_require_success(netns_enter(hosts->netns[side], &error), &error);
}

void hosts_ip(const struct hosts *hosts, enum side side, const char *format, ...)
{
    GError *error = NULL;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *commands = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    enter(hosts, side);
    sample_require_success(tool_run("ip", NULL, commands, &error), &error);
}

/* Returns NULL if it fails, with what it said in `errors`. */
static char *try_run(const struct hosts *hosts, enum side side, char **words, char **errors)
{
    const struct process_command command = {words, .flags = G_SPAWN_SEARCH_PATH,
                                            .death_signal = SIGKILL};
    g_autofree char *output = NULL;
    GError *error = NULL;
    int status;

    enter(hosts, side);
    sample_require_success(process_capture(&command, &output, errors, &status, &error), &error);
    return status == 0 ? g_steal_pointer(&output) : NULL;
}

/* A daemon that it talks to may need a moment to start. */
char *hosts_run(const struct hosts *hosts, enum side side, char **words)
{
    for (int tries = 1;; tries++) {
        g_autofree char *errors = NULL;
        char *output = try_run(hosts, side, words, &errors);

        if (output)
            return output;
        if (tries == TRIES)
            sample_fail("%s failed: %s", words[0], errors);
        g_usleep(PAUSE_US);
    }
}

static GPid start(const struct hosts *hosts, enum side side, char **words)
{
    const struct process_command command = {
        words,
        .flags = G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        .death_signal = SIGKILL};
    GError *error = NULL;
    GPid pid;

    enter(hosts, side);
    sample_require_success(process_start(&command, &pid, &error), &error);
    return pid;
}

static void stop(GPid pid)
{
    kill(pid, SIGTERM);
    process_wait(pid);
}

void hosts_start_daemon(struct hosts *hosts, enum side side, char **words)
{
    hosts->daemons[side] = start(hosts, side, words);
}

void hosts_stop_daemons(struct hosts *hosts)
{
    for (enum side side = CLIENT; side <= SERVER; side++) {
        if (hosts->daemons[side])
            stop(hosts->daemons[side]);
        hosts->daemons[side] = 0;
    }
}

static char *tunnel_status(const struct hosts *hosts, enum side side)
{
    g_autofree char *program = program_installed(INSTALLED_PROGRAMS, "srd-tunnel");

    return hosts_run(hosts, side, (char *[]){program, "--status", NULL});
}

/* The tunnel learns of a peer from traffic, and a refused connection will do. */
static void knock(const struct hosts *hosts)
{
    struct sockaddr_in name = address_socket_name(&hosts->addresses[SERVER]);

    enter(hosts, CLIENT);
    int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    (void)!connect(client, (struct sockaddr *)&name, sizeof name);
    g_usleep(PAUSE_US);
    close(client);
}

void hosts_start_tunnel(struct hosts *hosts)
{
    g_autofree char *program = program_installed(INSTALLED_PROGRAMS, "srd-tunnel");

    for (enum side side = CLIENT; side <= SERVER; side++) {
        hosts_start_daemon(hosts, side,
                           (char *[]){program, "--interface", "eth0", "--peers",
                                      address_show_ip(&hosts->addresses[!side]).text, NULL});
        g_free(tunnel_status(hosts, side));
    }
    for (int tries = 0; tries < TRIES; tries++) {
        knock(hosts);
        g_autofree char *client = tunnel_status(hosts, CLIENT);
        g_autofree char *server = tunnel_status(hosts, SERVER);

        if (strstr(client, "over SRD") && strstr(server, "over SRD"))
            return;
    }
    sample_fail("the tunnel did not come up");
}

void hosts_check_tunnel(const struct hosts *hosts)
{
    for (enum side side = CLIENT; side <= SERVER; side++) {
        g_autofree char *status = tunnel_status(hosts, side);

        if (!strstr(status, "over SRD") || !strstr(status, "tx_failed: 0\n") ||
            strstr(status, "ena_srd_rx_pkts: 0\n"))
            sample_fail("the traffic did not stay in the tunnel:\n%s", status);
    }
}

double hosts_iperf(struct hosts *hosts, const struct srdlab_address *server, unsigned seconds)
{
    g_autofree char *port = g_strdup_printf("--port=%u", hosts->next_port++);
    g_autofree char *time = g_strdup_printf("--time=%u", seconds);
    GPid listener = start(hosts, SERVER, (char *[]){"iperf3", "--server", port, NULL});
    char *words[] = {"iperf3", "--json", port, time, "--client", address_show_ip(server).text,
                     NULL};
    double rate = 0;

    for (int tries = 0; rate == 0 && tries < TRIES; tries++) {
        g_usleep(PAUSE_US);
        g_autofree char *output = try_run(hosts, CLIENT, words, NULL);
        g_autoptr(json_t) json = json_loads(output ? output : "", 0, NULL);

        rate = json_number_of(json_object_get(json_object_get(json, "end"), "sum_received"),
                              "bits_per_second");
    }
    stop(listener);
    if (rate == 0)
        sample_fail("iperf3 measured nothing");
    return rate;
}

void hosts_start_pings(struct hosts *hosts, struct pair *pairs, unsigned count, uint64_t time,
                       uint64_t pause)
{
    for (unsigned i = 0; i < count; i++, hosts->next_port++) {
        pairs[i] = (struct pair){"tcp", time, pause, REQUEST, .mtu = USUAL_MTU};
        for (enum side side = CLIENT; side <= SERVER; side++) {
            pairs[i].addresses[side] = hosts->addresses[side];
            pairs[i].addresses[side].port = hosts->next_port;
        }
        enter(hosts, SERVER);
        pair_start(&pairs[i], SERVER);
    }
    enter(hosts, CLIENT);
    for (unsigned i = 0; i < count; i++)
        pair_start(&pairs[i], CLIENT);
}
