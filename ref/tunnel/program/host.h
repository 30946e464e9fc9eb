/* The tunnel on one interface of a Linux host: an endpoint for each of its addresses, joined to the
 * TUN device and to the plain way. */
#ifndef TUNNEL_HOST_H
#define TUNNEL_HOST_H

#include "core/tunnel.h"
#include "interface.h"
#include "plain.h"
#include "steering.h"
#include "tun.h"

#include <srd/udp.h>

enum {
    MAX_ENDPOINTS = 8, /* Each has 65 sockets. */
};

struct endpoint {
    struct host *host;
    struct srd_address address;
    struct srd_udp *udp; /* NULL if this place is free. */
    struct tunnel *tunnel;
};

struct host {
    const struct options *options;
    struct interface interface;
    struct steering steering;
    struct plain plain;
    struct endpoint endpoints[MAX_ENDPOINTS];
    struct tunnel_counters closed; /* The sums of the endpoints that have been closed. */
    bool takes_ipv6;               /* Whether the TUN device does. */
    srd_time now;
    int last_error; /* Of opening an endpoint, so that it is reported once. */
    struct tun tun;
};

/* These two exit on error. */
void host_open(struct host *host, const struct options *options);

/* Follows changes to the interface's addresses and MTU, and to the TUN device. */
void host_refresh(struct host *host);

void host_close(struct host *host);

/* Takes some of the host's packets from the TUN device. */
void host_read_tun(struct host *host);

/* Looks for peers among the packets that have left as plain IP. */
void host_sample(struct host *host);

/* Lets an endpoint send, receive and deliver. Returns when it has to run again, if no datagram
 * comes before then. */
srd_time host_run_endpoint(struct endpoint *endpoint);

struct tunnel_counters host_counters(const struct host *host);

#endif
