#include "status.h"

#include "support/number.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 100, /* A tunnel that was killed needs a moment to clean up. */
    LOCK_PAUSE_US = 10000,
    BACKLOG = 16,
    SEND_BUFFER_SIZE = 4 << 20,
    CLIENT_TIMEOUT_S = 5,
};

static socklen_t name_of(unsigned interface_index, struct sockaddr_un *name)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "srd-tunnel/%u", interface_index);

    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

int status_listen(const struct options *options)
{
    struct sockaddr_un name;
    socklen_t length = name_of(options->interface_index, &name);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    for (int tries = 1; bind(listener, (struct sockaddr *)&name, length) != 0; tries++) {
        if (errno != EADDRINUSE)
            err(EXIT_FAILURE, "cannot open the socket for --status");
        if (tries == LOCK_TRIES)
            errx(EXIT_FAILURE, "a tunnel is already running on %s", options->interface);
        usleep(LOCK_PAUSE_US);
    }
    if (listen(listener, BACKLOG) != 0)
        err(EXIT_FAILURE, "cannot open the socket for --status");
    return listener;
}

/* The text */

static const char *reason_for(enum tunnel_state state)
{
    static const char *const reasons[] = {
        [TUNNEL_GREETING] = "the context is still opening",
        [TUNNEL_PROBING] = "the context is still opening",
        [TUNNEL_NO_ANSWER] =
            "no answer; it runs no tunnel for this host, or a firewall is in the way",
        [TUNNEL_PROBE_FAILED] = "it answers, but packets of the full size do not reach it",
        [TUNNEL_SILENT] = "it has stopped answering",
        [TUNNEL_RESTARTED] = "it has restarted",
        [TUNNEL_STOPPED] = "it has stopped its tunnel",
        [TUNNEL_IDLE] = "there has been no traffic for a minute",
    };

    return reasons[state];
}

static void write_peer(FILE *out, const struct tunnel_peer *peer, uint8_t mode)
{
    bool is_retrying = peer->state <= TUNNEL_PROBING && peer->last_failure != TUNNEL_UP &&
                       peer->last_failure != TUNNEL_IDLE;

    (void)fprintf(out, "    peer %s: ", address_text(&peer->address).text);
    if (peer->state == TUNNEL_UP)
        (void)fprintf(out, "over SRD, %s, MTU %" PRIu32 ", round trip %" PRIu64 " us",
                      peer->takes_udp   ? "TCP and UDP"
                      : mode & MODE_UDP ? "TCP only, as it has no --udp"
                                        : "TCP",
                      peer->mtu, peer->rtt / SRD_US);
    else
        (void)fprintf(out, "plain IP: %s%s",
                      reason_for(is_retrying ? peer->last_failure : peer->state),
                      is_retrying ? "; trying again" : "");
    (void)fprintf(out, " (%" PRIu64 " packets sent, %" PRIu64 " received)\n", peer->sent,
                  peer->received);
}

static void write_counters(FILE *out, const struct host *host)
{
    struct tunnel_counters counters = host_counters(host);
    uint64_t utilization = 0;

    for (size_t i = 0; i < MAX_ENDPOINTS; i++) {
        if (host->endpoints[i].udp)
            utilization = srd_max(utilization, tunnel_utilization(host->endpoints[i].tunnel));
    }
    (void)fprintf(out, "  ena_srd_mode: %u\n  ena_srd_resource_utilization: %" PRIu64 "\n",
                  host->options->mode, utilization);
#define WRITE(name) (void)fprintf(out, "  " #name ": %" PRIu64 "\n", counters.name);
    TUNNEL_COUNTERS(WRITE)
#undef WRITE
}

static void write_status(FILE *out, const struct host *host)
{
    size_t open = 0;

    (void)fprintf(out, "%s, through %s and UDP port %u\n", host->options->interface, host->tun.name,
                  host->options->port);
    write_counters(out, host);
    for (const struct endpoint *one = host->endpoints; one < host->endpoints + MAX_ENDPOINTS;
         one++) {
        if (!one->udp)
            continue;
        open++;
        (void)fprintf(out, "  from %s\n", address_text(&one->address).text);
        for (const struct tunnel_peer *peer = NULL; (peer = tunnel_next_peer(one->tunnel, peer));)
            write_peer(out, peer, host->options->mode);
    }
    if (!host->takes_ipv6)
        (void)fprintf(out, "  IPv6 is plain, since it is disabled on %s.\n", host->tun.name);
    if (open < host->interface.count)
        (void)fprintf(out, "  The traffic of %zu more addresses is plain IP.\n",
                      host->interface.count - open);
    (void)fprintf(out, "  Traffic with hosts outside %s is plain IP.\n",
                  host->options->peer_count ? "--peers" : "the interface's subnets");
}

/* A client that does not read cannot hold the tunnel up: it gets what fits the socket's buffer. */
void status_serve(int listener, const struct host *host)
{
    const int room = SEND_BUFFER_SIZE;
    int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    FILE *out = client < 0 ? NULL : fdopen(client, "w");

    if (!out) {
        close(client);
        return;
    }
    (void)setsockopt(client, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    write_status(out, host);
    (void)fclose(out);
}

/* The client */

/* Any user may have made the socket, so its text is not trusted with the terminal. */
static bool print_one(const struct if_nameindex *interface)
{
    const struct timeval timeout = {.tv_sec = CLIENT_TIMEOUT_S};
    struct sockaddr_un name;
    socklen_t length = name_of(interface->if_index, &name);
    FILE *in = fdopen(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "r");

    if (!in || setsockopt(fileno(in), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(fileno(in), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0)
        err(EXIT_FAILURE, "cannot open a socket");
    bool is_running = connect(fileno(in), (struct sockaddr *)&name, length) == 0;

    for (int byte; is_running && (byte = getc(in)) != EOF;)
        (void)putchar(isprint(byte) || byte == '\n' ? byte : '?');
    if (ferror(in))
        errx(EXIT_FAILURE, "the tunnel on %s does not answer", interface->if_name);
    (void)fclose(in);
    return is_running;
}

int status_print(const struct options *options)
{
    struct if_nameindex *interfaces = if_nameindex();
    bool found = false;

    if (!interfaces)
        err(EXIT_FAILURE, "cannot list the interfaces");
    for (const struct if_nameindex *one = interfaces; one->if_index > 0; one++) {
        if (!options->interface || one->if_index == options->interface_index)
            found |= print_one(one);
    }
    if_freenameindex(interfaces);
    if (!found)
        warnx("no tunnel is running on %s", options->interface ? options->interface : "this host");
    return found && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
