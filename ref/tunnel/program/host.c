#include "host.h"

#include "process_env.h"
#include "support/number.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_MTU = 1280,
    LARGEST_TUN_MTU = 65535,
    BYTES_IN_A_TURN = 256 << 10, /* Read from the TUN device before the sockets have their turn. */
    READS_IN_A_TURN = 64,
    SAMPLES_IN_A_TURN = 64,
};

/* What the endpoints ask of the host */

static bool is_wanted(const struct host *host, const struct srd_address *peer)
{
    const struct options *options = host->options;
    const struct prefix *prefixes =
        options->peer_count ? options->peers : host->interface.addresses;
    size_t count = options->peer_count ? options->peer_count : host->interface.count;

    for (size_t i = 0; i < count; i++) {
        if (prefix_contains(&prefixes[i], peer))
            return address_is_global_unicast(peer);
    }
    return false;
}

/* The kernel refuses a broadcast address, and gives one of its own as its own source. */
static uint32_t path_mtu(void *context, const struct srd_address *peer)
{
    struct srd_config plain;

    if (!is_wanted(((struct endpoint *)context)->host, peer) ||
        srd_udp_config_toward(&plain, peer) != 0 || ip_equal(&plain.address, peer))
        return 0;
    return plain.mtu;
}

static void deliver(void *context, const uint8_t *packet, size_t size)
{
    tun_write(&((struct endpoint *)context)->host->tun, packet, size);
}

static void bypass(void *context, const uint8_t *packet, size_t size)
{
    plain_send(&((struct endpoint *)context)->host->plain, packet, size);
}

/* One route serves all of the host's addresses. */
static void set_route(struct host *host, const struct srd_address *address)
{
    uint32_t mtu = 0;
    bool takes_udp = false;

    for (const struct endpoint *one = host->endpoints; one < host->endpoints + MAX_ENDPOINTS;
         one++) {
        const struct tunnel_peer *peer = one->udp ? tunnel_find(one->tunnel, address) : NULL;

        if (!peer || peer->state != TUNNEL_UP)
            continue;
        mtu = mtu > 0 && mtu < peer->mtu ? mtu : peer->mtu;
        takes_udp |= peer->takes_udp;
    }
    steering_set(&host->steering, address, mtu, takes_udp);
}

static void on_change(void *context, const struct srd_address *address)
{
    set_route(((struct endpoint *)context)->host, address);
}

static void set_routes_again(const struct endpoint *endpoint)
{
    const struct tunnel_peer *peer = NULL;

    while ((peer = tunnel_next_peer(endpoint->tunnel, peer))) {
        if (peer->state == TUNNEL_UP)
            set_route(endpoint->host, &peer->address);
    }
}

/* Endpoints */

/* For NULL, it finds a free place. */
static struct endpoint *find_endpoint(struct host *host, const struct srd_address *address)
{
    for (struct endpoint *one = host->endpoints; one < host->endpoints + MAX_ENDPOINTS; one++) {
        if (address ? one->udp && ip_equal(&one->address, address) : !one->udp)
            return one;
    }
    return NULL;
}

/* TCP above the tunnel times its packets too, so a loss has to be mended quickly. A needless
 * retransmission costs little. The host's programs compete with this process, so it wakes later
 * than one that has a processor to itself. */
static struct srd_config device_config(const struct host *host, const struct srd_address *address)
{
    struct srd_config config;

    srd_udp_config_init(&config);
    config.address = *address;
    config.address.port = host->options->port;
    config.mtu = host->interface.mtu;
    config.rto_min = SRD_MS;
    config.queue_delay = 4 * SRD_MS;
    config.max_contexts = (uint32_t)(4 * srd_max(host->options->max_peers, TUNNEL_DEFAULT_PEERS));
    return config;
}

static int open_endpoint(struct host *host, struct endpoint *endpoint,
                         const struct srd_address *address)
{
    const struct options *options = host->options;
    const struct srd_config device = device_config(host, address);
    const struct tunnel_config config = {device.address,     device.mtu,
                                         options->mode,      options->max_peers,
                                         options->max_flows, TUNNEL_DEFAULT_BUFFERS};
    const struct tunnel_host calls = {endpoint, path_mtu, deliver, bypass, on_change};
    int error;

    *endpoint = (struct endpoint){host, .address = device.address};
    error = srd_udp_open(&device, &endpoint->udp);
    if (!error)
        error = tunnel_create(srd_udp_device(endpoint->udp), &srd_process_env, &config, &calls,
                              &endpoint->tunnel);
    if (!error)
        return 0;
    srd_udp_close(endpoint->udp);
    endpoint->udp = NULL;
    return error;
}

static void add_counters(struct tunnel_counters *sum, const struct tunnel *tunnel)
{
    struct tunnel_counters part = tunnel_counters(tunnel);

#define ADD(name) sum->name += part.name;
    TUNNEL_COUNTERS(ADD)
#undef ADD
}

/* A peer that misses the BYE notices the silence. */
static void close_endpoint(struct endpoint *endpoint)
{
    (void)srd_udp_poll(endpoint->udp, 0);
    tunnel_stop(endpoint->tunnel, srd_udp_now());
    tun_flush(&endpoint->host->tun);
    (void)srd_udp_poll(endpoint->udp, SRD_MS);
    add_counters(&endpoint->host->closed, endpoint->tunnel);
    srd_udp_close(endpoint->udp);
    tunnel_destroy(endpoint->tunnel);
    endpoint->udp = NULL;
}

/* An endpoint that answered peers, but could not deliver their packets, would cut them off. */
static bool can_serve(const struct host *host, const struct srd_address *address)
{
    if (host->interface.mtu < LEAST_MTU || (!srd_address_is_ipv4(address) && !host->takes_ipv6))
        return false;
    for (size_t i = 0; i < host->interface.count; i++) {
        if (ip_equal(&host->interface.addresses[i].address, address))
            return true;
    }
    return false;
}

/* A new IPv6 address cannot be bound while the host checks that it is unique. */
static void open_missing_endpoints(struct host *host, bool is_first)
{
    for (size_t i = 0; i < host->interface.count; i++) {
        const struct srd_address *address = &host->interface.addresses[i].address;
        bool is_missing = can_serve(host, address) && !find_endpoint(host, address);
        struct endpoint *place = is_missing ? find_endpoint(host, NULL) : NULL;
        int error = place ? open_endpoint(host, place, address) : 0;

        if (!error || error == EADDRNOTAVAIL || error == host->last_error)
            continue;
        warnx("cannot use UDP port %u of %s: %s", host->options->port, address_text(address).text,
              strerror(error));
        if (is_first)
            exit(EXIT_FAILURE);
        host->last_error = error;
    }
}

static uint32_t read_interface(struct host *host)
{
    int error = interface_read(host->options->interface_index, &host->interface);

    if (error)
        errx(EXIT_FAILURE, "%s: %s", host->options->interface,
             error == ENXIO ? "the interface is gone" : strerror(error));
    return (uint32_t)srd_min(host->interface.mtu, LARGEST_TUN_MTU);
}

static void check_ipv6(struct host *host)
{
    host->takes_ipv6 = !interface_setting("ipv6", host->tun.name, "disable_ipv6");
}

void host_open(struct host *host, const struct options *options)
{
    host->options = options;
    uint32_t mtu = read_interface(host);

    if (mtu < LEAST_MTU)
        errx(EXIT_FAILURE, "%s has an MTU of %u, and SRD needs %d", options->interface, mtu,
             LEAST_MTU);
    steering_open(&host->steering, options);
    tun_open(&host->tun, options->interface_index);
    plain_open(&host->plain, options);
    check_ipv6(host);
    open_missing_endpoints(host, true);
    steering_start(&host->steering, if_nametoindex(host->tun.name), mtu);
}

/* A route names its source address, which may be gone. */
static bool have_same_addresses(const struct interface *a, const struct interface *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        if (!ip_equal(&a->addresses[i].address, &b->addresses[i].address))
            return false;
    }
    return a->count == b->count;
}

void host_refresh(struct host *host)
{
    const struct interface old = host->interface;
    uint32_t mtu = read_interface(host);
    bool has_new_mtu = host->interface.mtu != old.mtu;
    bool has_lost_routes = steering_refresh(&host->steering, (uint32_t)srd_max(mtu, LEAST_MTU));

    check_ipv6(host);
    for (struct endpoint *one = host->endpoints; one < host->endpoints + MAX_ENDPOINTS; one++) {
        if (one->udp && (has_new_mtu || !can_serve(host, &one->address)))
            close_endpoint(one);
        if (one->udp && (has_lost_routes || !have_same_addresses(&old, &host->interface)))
            set_routes_again(one);
    }
    open_missing_endpoints(host, false);
}

/* The routes go with the peers, and what was already in the TUN device then goes as plain IP. */
void host_close(struct host *host)
{
    for (struct endpoint *one = host->endpoints; one < host->endpoints + MAX_ENDPOINTS; one++) {
        if (one->udp)
            close_endpoint(one);
    }
    host_read_tun(host);
    close(host->tun.descriptor);
    steering_close(&host->steering);
}

/* Packets */

static void take_packet(void *context, const uint8_t *packet, size_t size)
{
    struct host *host = context;
    struct ip_packet parsed;
    struct endpoint *endpoint =
        ip_read_addresses(packet, size, &parsed) ? find_endpoint(host, &parsed.source) : NULL;

    if (endpoint)
        tunnel_send(endpoint->tunnel, host->now, packet, size);
    else
        plain_send(&host->plain, packet, size);
}

void host_read_tun(struct host *host)
{
    long size = 1;

    host->now = srd_udp_now();
    for (long i = 0, total = 0; size > 0 && i < READS_IN_A_TURN && total < BYTES_IN_A_TURN; i++) {
        size = tun_read(&host->tun, take_packet, host);
        total += size;
    }
    if (size < 0)
        err(EXIT_FAILURE, "cannot read from %s", host->tun.name);
}

void host_sample(struct host *host)
{
    struct ip_packet packet;

    for (int i = 0; i < SAMPLES_IN_A_TURN && plain_sample(&host->plain, &packet); i++) {
        struct endpoint *endpoint = find_endpoint(host, &packet.source);

        if (endpoint)
            tunnel_notice(endpoint->tunnel, srd_udp_now(), &packet.destination);
    }
}

/* The first poll runs no timers, so that none fires for a reply that is waiting in the socket. */
srd_time host_run_endpoint(struct endpoint *endpoint)
{
    tunnel_poll(endpoint->tunnel, 0);
    (void)srd_udp_poll(endpoint->udp, 0);
    bool has_posted = tunnel_poll(endpoint->tunnel, srd_udp_now());

    tun_flush(&endpoint->host->tun);
    return has_posted ? 0
                      : srd_min(tunnel_deadline(endpoint->tunnel),
                                srd_device_deadline(srd_udp_device(endpoint->udp)));
}

struct tunnel_counters host_counters(const struct host *host)
{
    struct tunnel_counters sum = host->closed;

    for (const struct endpoint *one = host->endpoints; one < host->endpoints + MAX_ENDPOINTS;
         one++) {
        if (one->udp)
            add_counters(&sum, one->tunnel);
    }
    return sum;
}
