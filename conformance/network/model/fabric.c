#include "fabric.h"

#include "common/address.h"
#include "common/text.h"

enum {
    DIRECTIONS = 2,
    ETHERNET_HEADER = 14,
    UDP_HEADER = 8,
    LARGEST_MTU = 65535,
};

/* A packet meets these in order. With switches, HOP_PATH stands for its whole way through them. */
enum hop {
    HOP_UPLINK,
    HOP_SHARED_TRACE,
    HOP_PATH_TRACE,
    HOP_PATH,
    HOP_EXTRA_TRACE,
    HOP_EXTRA,
    HOP_DOWNLINK,
    HOP_END,
};

struct stage {
    struct link link;
    struct trace_cursor cursor;
    bool has_netem;
};

struct host {
    struct srdlab_address address;
    struct stage uplink;
    struct stage downlink;
    uint64_t latest_delivered; /* the highest serial among its packets */
    bool is_cut;
};

struct route {
    struct key key;
    unsigned host;
};

struct direction {
    struct stage shared;
    struct stage paths[FABRIC_MAX_PATHS];
    struct stage extra;
};

struct fabric {
    struct fabric_options options;
    struct prng prng;
    uint64_t mtu;
    uint64_t serial;
    struct fabric_counts counts;
    struct host *hosts;
    GHashTable *routes;
    struct switches *switches; /* or NULL */
    fabric_drop_fn *on_drop;   /* or NULL */
    struct direction directions[DIRECTIONS];
};

struct packet {
    struct port_frame frame; /* first, so that a frame's address is that of its packet */
    struct fabric *fabric;
    GBytes *data;
    uint64_t serial;
    uint8_t protocol;
    uint16_t source_port;
    struct srdlab_address destination;
    unsigned path;
    enum hop hop;         /* the one that it meets next */
    struct link *held_by; /* the link that holds it, or NULL */
};

static struct srdlab_address route_key(const struct fabric *fabric, struct srdlab_address address)
{
    if (fabric->options.takes_any_port)
        address.port = 0;
    return address;
}

struct fabric *fabric_new(const struct fabric_options *options)
{
    struct fabric *fabric = g_new0(struct fabric, 1);

    fabric->options = *options;
    fabric->prng.state = options->seed;
    fabric->hosts = g_new0(struct host, options->hosts);
    fabric->routes = key_table_new(g_free);
    for (unsigned i = 0; i < options->hosts; i++) {
        struct srdlab_address key = route_key(fabric, options->addresses[i]);
        struct route *route = key_table_get(fabric->routes, &key, 0, sizeof *route);

        route->host = i;
        fabric->hosts[i].address = options->addresses[i];
    }
    fabric_heal(fabric);
    return fabric;
}

void fabric_free(struct fabric *fabric)
{
    switches_free(fabric->switches);
    g_hash_table_unref(fabric->routes);
    g_free(fabric->hosts);
    g_free(fabric);
}

struct fabric_counts *fabric_counts(struct fabric *fabric)
{
    return &fabric->counts;
}

void fabric_watch_drops(struct fabric *fabric, fabric_drop_fn *on_drop)
{
    fabric->on_drop = on_drop;
}

static bool includes(int choice, unsigned index)
{
    return choice == FABRIC_EVERY || (unsigned)choice == index;
}

static void configure(struct fabric *fabric, struct stage *stage, const struct netem *netem)
{
    stage->has_netem = netem != NULL;
    if (netem)
        link_configure(&stage->link, netem, prng_next(&fabric->prng));
}

/* A NULL netem removes the impairment. */
void fabric_set_netem(struct fabric *fabric, struct fabric_location location,
                      const struct netem *netem)
{
    for (unsigned i = 0; i < fabric->options.hosts; i++) {
        if (location.part == FABRIC_UPLINK && includes(location.index, i))
            configure(fabric, &fabric->hosts[i].uplink, netem);
        if (location.part == FABRIC_DOWNLINK && includes(location.index, i))
            configure(fabric, &fabric->hosts[i].downlink, netem);
    }
    for (unsigned d = 0; d < DIRECTIONS; d++) {
        if (!includes(location.direction, d))
            continue;
        if (location.part == FABRIC_EXTRA)
            configure(fabric, &fabric->directions[d].extra, netem);
        for (unsigned i = 0; location.part == FABRIC_PATHS && i < fabric->options.paths; i++) {
            if (includes(location.index, i))
                configure(fabric, &fabric->directions[d].paths[i], netem);
        }
    }
}

void fabric_set_trace(struct fabric *fabric, struct fabric_location location,
                      const struct trace *trace)
{
    for (unsigned d = 0; d < DIRECTIONS; d++) {
        struct direction *direction = &fabric->directions[d];
        struct stage *stage = &direction->shared;

        if (location.part == FABRIC_EXTRA)
            stage = &direction->extra;
        else if (location.index != FABRIC_EVERY)
            stage = &direction->paths[location.index];
        if (includes(location.direction, d))
            stage->cursor = (struct trace_cursor){.trace = trace};
    }
}

void fabric_set_cut(struct fabric *fabric, unsigned host, bool is_cut)
{
    fabric->hosts[host].is_cut = is_cut;
}

void fabric_set_mtu(struct fabric *fabric, uint64_t mtu)
{
    fabric->mtu = mtu;
}

void fabric_heal(struct fabric *fabric)
{
    const struct netem plain = {.limit = UINT32_MAX, .delay = 10 * MICROSECOND, .gap = 1};
    struct fabric_location location = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};

    fabric->mtu = LARGEST_MTU;
    fabric_set_netem(fabric, location, &plain);
    for (; location.index < (int)fabric->options.paths; location.index++)
        fabric_set_trace(fabric, location, NULL);
    fabric_set_netem(fabric, (struct fabric_location){FABRIC_UPLINK, 0, FABRIC_EVERY}, NULL);
    fabric_set_netem(fabric, (struct fabric_location){FABRIC_DOWNLINK, 0, FABRIC_EVERY}, NULL);
    if (fabric->switches)
        switches_heal(fabric->switches);
}

static enum fabric_direction direction_of(const struct port_frame *frame)
{
    return frame->from > frame->to ? FABRIC_REVERSE : FABRIC_FORWARD;
}

/* Of the hop that the packet meets next. */
static struct fabric_location location_of(const struct packet *packet)
{
    int direction = (int)direction_of(&packet->frame);

    switch (packet->hop) {
    case HOP_UPLINK:
        return (struct fabric_location){FABRIC_UPLINK, direction, (int)packet->frame.from};
    case HOP_EXTRA_TRACE:
    case HOP_EXTRA:
        return (struct fabric_location){FABRIC_EXTRA, direction, FABRIC_EVERY};
    case HOP_DOWNLINK:
        return (struct fabric_location){FABRIC_DOWNLINK, direction, (int)packet->frame.to};
    default:
        return (struct fabric_location){FABRIC_PATHS, direction, (int)packet->path};
    }
}

static struct stage *stage_of(const struct packet *packet)
{
    struct fabric *fabric = packet->fabric;
    struct direction *direction = &fabric->directions[direction_of(&packet->frame)];

    switch (packet->hop) {
    case HOP_UPLINK:
        return &fabric->hosts[packet->frame.from].uplink;
    case HOP_SHARED_TRACE:
        return &direction->shared;
    case HOP_PATH_TRACE:
    case HOP_PATH:
        return &direction->paths[packet->path];
    case HOP_EXTRA_TRACE:
    case HOP_EXTRA:
        return &direction->extra;
    default:
        return &fabric->hosts[packet->frame.to].downlink;
    }
}

static bool is_trace(enum hop hop)
{
    return hop == HOP_SHARED_TRACE || hop == HOP_PATH_TRACE || hop == HOP_EXTRA_TRACE;
}

static GBytes *with_a_bit_flipped(struct fabric *fabric, GBytes *data)
{
    size_t size;
    const void *original = g_bytes_get_data(data, &size);
    uint8_t *bytes = g_memdup2(original, size);
    uint64_t random = prng_next(&fabric->prng);

    if (size > 0)
        bytes[random / 8 % size] ^= (uint8_t)(1U << random % 8);
    fabric->counts.corrupted++;
    return g_bytes_new_take(bytes, size);
}

static void free_packet(void *pointer)
{
    struct packet *packet = pointer;

    g_bytes_unref(packet->data);
    g_free(packet);
}

static void deliver(const struct packet *packet)
{
    struct fabric *fabric = packet->fabric;
    struct host *sender = &fabric->hosts[packet->frame.from];
    struct fabric_datagram datagram = {packet->frame.to,  packet->destination.port,
                                       sender->address,   packet->data,
                                       packet->frame.ecn, .protocol = packet->protocol};

    datagram.peer.port = packet->source_port;
    fabric->counts.reordered += packet->serial < sender->latest_delivered;
    sender->latest_delivered = MAX(sender->latest_delivered, packet->serial);
    fabric->options.deliver(fabric->options.context, &datagram);
}

/* `drop` lacks its datagram. */
static void count_drop(const struct packet *packet, struct fabric_drop drop)
{
    struct fabric *fabric = packet->fabric;

    fabric->counts.dropped++;
    fabric->counts.dropped_by[drop.cause]++;
    drop.datagram = (struct fabric_datagram){packet->frame.from,  packet->source_port,
                                             packet->destination, packet->data,
                                             packet->frame.ecn,   .protocol = packet->protocol};
    if (fabric->on_drop)
        fabric->on_drop(fabric->options.context, &drop);
}

static timed_event_fn forward_packet;

static void schedule(const struct packet *packet, uint64_t now, struct outcome outcome,
                     struct link *held_by)
{
    struct fabric *fabric = packet->fabric;

    if (outcome.copies == 0) {
        const struct fabric_location location = location_of(packet);

        count_drop(packet, (struct fabric_drop){now, outcome.cause, .location = &location});
    }
    fabric->counts.duplicated += outcome.copies == 2;
    for (unsigned i = 0; i < outcome.copies; i++) {
        struct packet *copy = g_memdup2(packet, sizeof *packet);
        uint64_t time = outcome.copy[i].leaves_at;

        copy->hop++;
        copy->held_by = held_by;
        if (copy->frame.prng.state)
            copy->frame.prng.state = prng_mix(copy->frame.prng.state, i);
        copy->frame.ecn = outcome.copy[i].marked ? ECN_CE : packet->frame.ecn;
        fabric->counts.marked += copy->frame.ecn != packet->frame.ecn;
        copy->data = outcome.copy[i].corrupted ? with_a_bit_flipped(fabric, packet->data)
                                               : g_bytes_ref(packet->data);
        event_queue_add(fabric->options.events,
                        (struct timed_event){time, forward_packet, copy, time, free_packet, 0});
    }
}

static void enter_switches(const struct packet *packet, uint64_t now)
{
    struct packet *copy = g_memdup2(packet, sizeof *packet);

    copy->hop++;
    copy->held_by = NULL;
    g_bytes_ref(copy->data);
    switches_send(packet->fabric->switches, now, &copy->frame);
}

static bool meets_a_cut(const struct packet *packet)
{
    const struct host *hosts = packet->fabric->hosts;

    return (packet->hop == HOP_UPLINK && hosts[packet->frame.from].is_cut) ||
           (packet->hop == HOP_DOWNLINK && hosts[packet->frame.to].is_cut);
}

static void enter_link(const struct packet *packet, struct link *link, uint64_t now)
{
    const struct port_frame *frame = &packet->frame;

    if (frame->prng.state)
        link_reseed(link, prng_mix(frame->prng.state, packet->hop));
    schedule(packet, now, link_enter(link, now, frame->size, frame->ecn), link);
}

static void forward_packet(void *owner, void *subject, uint64_t now)
{
    struct packet *packet = subject;

    (void)owner;
    if (packet->held_by)
        link_leave(packet->held_by);
    for (; packet->hop < HOP_END; packet->hop++) {
        struct stage *stage = stage_of(packet);

        if (meets_a_cut(packet)) {
            schedule(packet, now, (struct outcome){.cause = DROP_LINK_DOWN}, NULL);
            return;
        }
        if (packet->hop == HOP_PATH && packet->fabric->switches) {
            enter_switches(packet, now);
            return;
        }
        if (is_trace(packet->hop) && stage->cursor.trace) {
            schedule(packet, now, trace_next(&stage->cursor, now), NULL);
            return;
        }
        if (!is_trace(packet->hop) && stage->has_netem) {
            enter_link(packet, &stage->link, now);
            return;
        }
    }
    deliver(packet);
}

static void leave_switches(void *context, struct port_frame *frame, uint64_t now)
{
    forward_packet(context, frame, now);
    free_packet(frame);
}

static void drop_in_switches(void *context, struct port_frame *frame, uint64_t now,
                             enum drop_cause cause, const struct topology_port *at)
{
    (void)context;
    count_drop((struct packet *)frame, (struct fabric_drop){now, cause, .port = at});
    free_packet(frame);
}

static void count_mark(void *context)
{
    fabric_counts(context)->marked++;
}

static void count_crossing(void *context, const struct port_frame *frame, unsigned top_switch)
{
    G_STATIC_ASSERT(TOPOLOGY_MAX_K * TOPOLOGY_MAX_K / 4 <= FABRIC_MAX_PATHS);
    fabric_counts(context)->forward[top_switch] += direction_of(frame) == FABRIC_FORWARD;
}

struct switches *fabric_add_switches(struct fabric *fabric, const struct topology *topology,
                                     const struct port_settings *settings)
{
    const struct switches_hooks hooks = {fabric,      leave_switches, drop_in_switches,
                                         free_packet, count_mark,     count_crossing};

    fabric->switches =
        switches_new(topology, settings, fabric->options.events, prng_next(&fabric->prng), &hooks);
    return fabric->switches;
}

struct switches *fabric_switches(struct fabric *fabric)
{
    return fabric->switches;
}

static uint64_t ip_size_of(const struct fabric_datagram *datagram,
                           const struct srdlab_address *from)
{
    uint64_t headers = LARGEST_MTU - address_udp_room(from, LARGEST_MTU);

    return g_bytes_get_size(datagram->data) + headers - (datagram->protocol ? UDP_HEADER : 0);
}

void fabric_send(struct fabric *fabric, uint64_t now, const struct fabric_datagram *datagram)
{
    struct srdlab_address from = fabric->hosts[datagram->host].address;
    const struct srdlab_address key = route_key(fabric, datagram->peer);
    const struct route *route = key_table_find(fabric->routes, &key, 0);
    uint64_t ip_size = ip_size_of(datagram, &from);
    struct packet packet = {
        .frame = {.size = ip_size + ETHERNET_HEADER, .from = datagram->host, .ecn = datagram->ecn},
        .fabric = fabric,
        .data = datagram->data,
        .serial = ++fabric->serial,
        .protocol = datagram->protocol,
        .source_port = datagram->port,
        .destination = datagram->peer,
    };

    if (!route || ip_size > fabric->mtu) {
        count_drop(&packet,
                   (struct fabric_drop){now, .cause = route ? DROP_TOO_BIG : DROP_NO_ROUTE});
        return;
    }
    from.port = datagram->port;
    packet.frame.to = route->host;
    if (datagram->identity)
        packet.frame.prng.state = prng_mix(fabric->options.seed, datagram->identity);
    packet.frame.flow_hash = prng_mix(fabric->options.seed ^ address_hash(&from),
                                      address_hash(&datagram->peer) + datagram->protocol);
    packet.path = (unsigned)(packet.frame.flow_hash % fabric->options.paths);
    if (!fabric->switches)
        count_crossing(fabric, &packet.frame, packet.path);
    /* Every path has a netem, and every port a wire, so this never delivers before it returns. */
    forward_packet(NULL, &packet, now);
}

bool fabric_parse_path(char ***words, unsigned paths, struct fabric_location *location,
                       GError **error)
{
    static const char *const directions[] = {"forward", "reverse", NULL};
    uint64_t path;

    for (;; ++*words) {
        if (text_index(**words, directions) >= 0) {
            location->direction = text_index(**words, directions);
            continue;
        }
        const char *keyword = **words;

        if (!text_is(keyword, "route") && !text_is(keyword, "path"))
            return true;
        if (!*++*words || !units_count(**words, paths - 1, &path, NULL))
            return fail(error, "'%s' takes a number from 0 to %u", keyword, paths - 1);
        location->index = (int)path;
    }
}
