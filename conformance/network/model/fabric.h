/* The sim fabric: hosts joined by equal-cost paths, in virtual time. It never reads a datagram.
 *
 *                       .-- path 0 --.
 *     host -- uplink --+--- path 1 ---+-- downlink -- host
 *                       '--  ...   --'
 *
 * A hash of the 5-tuple picks the path. Each path has a forward direction, from any host to one of
 * a higher index, and a reverse one. All hosts share them, like the uplinks between two racks.
 *
 * The switches of a topology can take the place of the paths. */
#ifndef MODEL_FABRIC_H
#define MODEL_FABRIC_H

#include "common/event_queue.h"
#include "switches.h"
#include "trace.h"

#include <srdlab/iut.h>

enum {
    FABRIC_MAX_PATHS = 256,
    FABRIC_EVERY = -1,
};

enum fabric_part {
    FABRIC_PATHS,
    FABRIC_UPLINK,
    FABRIC_DOWNLINK,
    FABRIC_EXTRA, /* after the paths and shared by them; fabric_heal leaves it alone */
};

enum fabric_direction {
    FABRIC_FORWARD,
    FABRIC_REVERSE,
};

struct fabric_location {
    enum fabric_part part;
    int direction; /* or FABRIC_EVERY */
    int index;     /* of the path or host; or FABRIC_EVERY */
};

struct fabric_counts {
    uint64_t dropped;
    uint64_t dropped_by[DROP_CAUSES];
    uint64_t duplicated;
    uint64_t corrupted;
    uint64_t reordered;
    uint64_t marked;                    /* packets whose ECN field was changed to CE */
    uint64_t forward[FABRIC_MAX_PATHS]; /* packets offered to each path, or each top switch */
};

/* A datagram as one host sees it, when it sends it or when it gets it. */
struct fabric_datagram {
    unsigned host;
    uint16_t port;              /* that host's */
    struct srdlab_address peer; /* the other end, with its port */
    GBytes *data;
    enum ecn_codepoint ecn;
    uint8_t protocol; /* 0 for UDP; or another IP protocol, whose ports are 0 */
    /* Optional, for a datagram that is sent. The random choices about it then depend only on this
     * and the seed, and not on the datagrams before it or on its path. */
    uint64_t identity;
};

struct fabric_drop {
    uint64_t time;
    enum drop_cause cause;
    struct fabric_datagram datagram; /* as its sender saw it */
    /* The place is a port of the switches, or else a location. Both are NULL for a packet that was
     * refused as it was sent. */
    const struct topology_port *port;
    const struct fabric_location *location;
};

typedef void fabric_drop_fn(void *context, const struct fabric_drop *drop);

struct fabric_options {
    struct event_queue *events; /* freed before the fabric */
    uint64_t seed;
    unsigned paths;
    unsigned hosts;
    const struct srdlab_address *addresses; /* of the hosts; copied */
    void (*deliver)(void *context, const struct fabric_datagram *datagram);
    void *context;
    bool takes_any_port; /* if false, a host gets only what is sent to the port of its address */
};

struct fabric *fabric_new(const struct fabric_options *options);
void fabric_free(struct fabric *fabric);

/* Has that function called for each dropped packet, with the `context` of the options. */
void fabric_watch_drops(struct fabric *fabric, fabric_drop_fn *on_drop);

/* Replaces the paths by a topology of as many hosts, whose ports all start with those settings.
 * Call it once, before any packet is sent. The result belongs to the fabric. */
struct switches *fabric_add_switches(struct fabric *fabric, const struct topology *topology,
                                     const struct port_settings *settings);

/* What fabric_add_switches returned, or NULL. */
struct switches *fabric_switches(struct fabric *fabric);

/* Each replaces what that location had. A trace that is set for every path is one sequence that the
 * paths share. */
void fabric_set_netem(struct fabric *fabric, struct fabric_location location,
                      const struct netem *netem);
void fabric_set_trace(struct fabric *fabric, struct fabric_location location,
                      const struct trace *trace);

/* While a host is cut off, whatever it sends or would get is dropped. */
void fabric_set_cut(struct fabric *fabric, unsigned host, bool is_cut);

/* The paths silently drop larger IP packets. */
void fabric_set_mtu(struct fabric *fabric, uint64_t mtu);

/* Restores the initial network: a delay of 10 us on each path, or the first settings of each port,
 * and no other impairment. */
void fabric_heal(struct fabric *fabric);

/* A datagram for an address that no host has is dropped. */
void fabric_send(struct fabric *fabric, uint64_t now, const struct fabric_datagram *datagram);

/* Takes "[forward|reverse] [path N]", in either order, off the front of the words. */
bool fabric_parse_path(char ***words, unsigned paths, struct fabric_location *location,
                       GError **error);

/* The caller may reset the counters to zero. */
struct fabric_counts *fabric_counts(struct fabric *fabric);

#endif
