/* Two hosts in network namespaces, and the programs that the tunnel's benchmark runs on them. Each
 * function ends the benchmark if it fails. */
#ifndef BENCH_TUNNEL_HOSTS_H
#define BENCH_TUNNEL_HOSTS_H

#include "bench/pair/pair.h"

struct hosts {
    int netns[2]; /* by enum side */
    struct srdlab_address addresses[2];
    GPid daemons[2]; /* or 0 */
    uint16_t next_port;
};

/* Runs a batch of ip(8) there. */
void hosts_ip(const struct hosts *hosts, enum side side, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Runs a program there to its end, and returns its output. */
char *hosts_run(const struct hosts *hosts, enum side side, char **words);

void hosts_start_daemon(struct hosts *hosts, enum side side, char **words);
void hosts_stop_daemons(struct hosts *hosts);

/* Starts srd-tunnel on both, and returns when each has the other up. */
void hosts_start_tunnel(struct hosts *hosts);

/* Fails unless the tunnel has carried packets both ways, and has never given one up. */
void hosts_check_tunnel(const struct hosts *hosts);

/* The goodput of one TCP connection of iperf3, in bits a second, as its receiver saw it. */
double hosts_iperf(struct hosts *hosts, const struct srdlab_address *server, unsigned seconds);

/* Starts that many TCP connections, each of which sends requests and waits for their replies. */
void hosts_start_pings(struct hosts *hosts, struct pair *pairs, unsigned count, uint64_t time,
                       uint64_t pause);

#endif
