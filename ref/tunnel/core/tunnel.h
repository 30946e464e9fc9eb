/* One endpoint of the IP tunnel that spec/tunnel.md defines, on a libsrd device.
 *
 * Like the device, it does no I/O and reads no clock. Its owner drives the device, hands over the
 * host's packets, and calls tunnel_poll after any of that and at tunnel_deadline. */
#ifndef TUNNEL_TUNNEL_H
#define TUNNEL_TUNNEL_H

#include "message.h"

enum {
    TUNNEL_DEFAULT_PORT = 7380,
    TUNNEL_DEFAULT_PEERS = 1024,
    TUNNEL_DEFAULT_FLOWS = 65536,
    TUNNEL_DEFAULT_BUFFERS = SRD_MAX_SEND_DEPTH,
};

struct tunnel_config {
    struct srd_address address; /* The device's. Peers have the same port. */
    uint32_t mtu;               /* The device's. */
    uint8_t mode;               /* MODE_TCP, and any of the others. */
    size_t max_peers;
    size_t max_flows; /* In each direction. */
    /* 16 to SRD_MAX_SEND_DEPTH. There are this many for sending, this many for packets that are
     * out of order, and half as many for receiving. */
    size_t buffers;
};

/* What an endpoint needs from its host. Only `on_change` may call back, and only tunnel_find. */
struct tunnel_host {
    void *context; /* The first argument of each function. */
    /* The MTU of the plain way to that peer, or 0 if the tunnel is not to be used with it. */
    uint32_t (*path_mtu)(void *context, const struct srd_address *peer);
    /* Takes a packet that has come out of the tunnel. */
    void (*deliver)(void *context, const uint8_t *packet, size_t size);
    /* Sends one of the host's packets as plain IP. */
    void (*bypass)(void *context, const uint8_t *packet, size_t size);
    /* The way to that peer has gone up, or is plain again. */
    void (*on_change)(void *context, const struct srd_address *peer);
};

/* Whether packets for a peer go over SRD, and if not, why. */
enum tunnel_state {
    TUNNEL_UP,
    TUNNEL_GREETING,
    TUNNEL_PROBING,
    TUNNEL_NO_ANSWER,
    TUNNEL_PROBE_FAILED,
    TUNNEL_SILENT,
    TUNNEL_RESTARTED,
    TUNNEL_STOPPED,
    TUNNEL_IDLE,
};

struct tunnel_peer {
    struct srd_address address;
    enum tunnel_state state;
    enum tunnel_state last_failure; /* TUNNEL_UP if there has been none since it was last up. */
    uint32_t mtu; /* The largest inner packet, like the next two while it is up. */
    bool takes_udp;
    srd_time rtt; /* The least that was seen. */
    uint64_t sent;
    uint64_t received;
};

/* All count inner packets, but for the last. docs/tunnel.md says what each means. */
/* clang-format off */
#define TUNNEL_COUNTERS(X) \
    X(ena_srd_eligible_tx_pkts) \
    X(ena_srd_tx_pkts) \
    X(ena_srd_rx_pkts) \
    X(plain_too_large) \
    X(plain_no_room) \
    X(plain_peer_down) \
    X(queue_dropped) \
    X(queue_marked) \
    X(tx_failed) \
    X(rx_skipped) \
    X(rx_late) \
    X(rx_refused) \
    X(peer_table_full)
/* clang-format on */

struct tunnel_counters {
#define TUNNEL_COUNTER_MEMBER(name) uint64_t name;
    TUNNEL_COUNTERS(TUNNEL_COUNTER_MEMBER)
#undef TUNNEL_COUNTER_MEMBER
};

struct tunnel;

/* The device must take addresses for pointers of this process. `env` gives memory and random
 * numbers. Returns 0, or an errno value after which the device can only be destroyed. */
int tunnel_create(struct srd_device *device, const struct srd_env *env,
                  const struct tunnel_config *config, const struct tunnel_host *host,
                  struct tunnel **tunnel);

/* Destroy the device first, since it uses the tunnel's buffers. Takes NULL. */
void tunnel_destroy(struct tunnel *tunnel);

/* Says that the host has plain traffic for that address, so that the tunnel may greet it. */
void tunnel_notice(struct tunnel *tunnel, srd_time now, const struct srd_address *address);

/* Takes a packet of the host, with its checksums. It is queued, dropped or given to `bypass`. */
void tunnel_send(struct tunnel *tunnel, srd_time now, const uint8_t *packet, size_t size);

/* Takes the device's completions, runs the timers that are due at `now`, and posts what the device
 * has room for. Returns true if it has posted something: the device then has output, after which
 * there may be room for more. `now` may be earlier than a time that was given before. */
bool tunnel_poll(struct tunnel *tunnel, srd_time now);

/* When to call tunnel_poll again, or SRD_NEVER. May be early. */
srd_time tunnel_deadline(const struct tunnel *tunnel);

/* Delivers what it holds, goes back to plain IP with every peer, and posts a BYE to those that were
 * up. Drive the device for a moment afterwards, and then destroy both. */
void tunnel_stop(struct tunnel *tunnel, srd_time now);

/* NULL if it does not know that IP address. */
const struct tunnel_peer *tunnel_find(const struct tunnel *tunnel, const struct srd_address *peer);

/* The first peer for NULL, and NULL after the last. */
const struct tunnel_peer *tunnel_next_peer(const struct tunnel *tunnel,
                                           const struct tunnel_peer *previous);

struct tunnel_counters tunnel_counters(const struct tunnel *tunnel);

/* How full the fullest of its tables is, in per cent, rounded up. */
unsigned tunnel_utilization(const struct tunnel *tunnel);

#endif
