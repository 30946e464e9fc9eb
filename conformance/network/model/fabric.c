#include "fabric.h"

#include "common/address.h"
#include "common/text.h"

enum {
    DIRECTIONS = 2,
    ETHERNET_HEADER = 14,
    LARGEST_MTU = 65535,
};

/* A packet meets these in order. */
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
    struct direction directions[DIRECTIONS];
};

struct packet {
    struct fabric *fabric;
    GBytes *data;
    uint64_t serial;
    unsigned from;
    unsigned to;
    uint16_t source_port;
    uint16_t dest_port;
    enum ecn_codepoint ecn;
    unsigned path;
    enum hop hop;         /* the one that it meets next */
    struct link *held_by; /* the link that holds it, or NULL */
};

struct fabric *fabric_new(const struct fabric_options *options)
{
    struct fabric *fabric = g_new0(struct fabric, 1);

    fabric->options = *options;
    fabric->prng.state = options->seed;
    fabric->hosts = g_new0(struct host, options->hosts);
    for (unsigned i = 0; i < options->hosts; i++)
        fabric->hosts[i].address = options->addresses[i];
    fabric_heal(fabric);
    return fabric;
}

void fabric_free(struct fabric *fabric)
{
    g_free(fabric->hosts);
    g_free(fabric);
}

struct fabric_counts *fabric_counts(struct fabric *fabric)
{
    return &fabric->counts;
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
}

static struct stage *stage_of(const struct packet *packet)
{
    struct fabric *fabric = packet->fabric;
    struct direction *direction = &fabric->directions[packet->from > packet->to];

    switch (packet->hop) {
    case HOP_UPLINK:
        return &fabric->hosts[packet->from].uplink;
    case HOP_SHARED_TRACE:
        return &direction->shared;
    case HOP_PATH_TRACE:
    case HOP_PATH:
        return &direction->paths[packet->path];
    case HOP_EXTRA_TRACE:
    case HOP_EXTRA:
        return &direction->extra;
    default:
        return &fabric->hosts[packet->to].downlink;
    }
}

static bool is_trace(enum hop hop)
{
    return hop == HOP_SHARED_TRACE || hop == HOP_PATH_TRACE || hop == HOP_EXTRA_TRACE;
}

static uint64_t ip_size(const struct packet *packet)
{
    const struct srdlab_address *address = &packet->fabric->hosts[packet->from].address;

    return g_bytes_get_size(packet->data) + LARGEST_MTU - address_udp_room(address, LARGEST_MTU);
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
    struct host *sender = &fabric->hosts[packet->from];
    struct fabric_datagram datagram = {packet->to, packet->dest_port, sender->address, packet->data,
                                       packet->ecn};

    datagram.peer.port = packet->source_port;
    fabric->counts.reordered += packet->serial < sender->latest_delivered;
    sender->latest_delivered = MAX(sender->latest_delivered, packet->serial);
    fabric->options.deliver(fabric->options.context, &datagram);
}

static timed_event_fn forward_packet;

static void schedule(const struct packet *packet, struct outcome outcome, struct link *held_by)
{
    struct fabric *fabric = packet->fabric;

    fabric->counts.dropped += outcome.copies == 0;
    fabric->counts.duplicated += outcome.copies == 2;
    for (unsigned i = 0; i < outcome.copies; i++) {
        struct packet *copy = g_memdup2(packet, sizeof *packet);
        uint64_t time = outcome.copy[i].leaves_at;

        copy->hop++;
        copy->held_by = held_by;
        copy->ecn = outcome.copy[i].marked ? ECN_CE : packet->ecn;
        fabric->counts.marked += copy->ecn != packet->ecn;
        copy->data = outcome.copy[i].corrupted ? with_a_bit_flipped(fabric, packet->data)
                                               : g_bytes_ref(packet->data);
        event_queue_add(fabric->options.events,
                        (struct timed_event){time, forward_packet, copy, time, free_packet, 0});
    }
}

static void forward_packet(void *owner, void *subject, uint64_t now)
{
    struct packet *packet = subject;

    (void)owner;
    if (packet->held_by)
        link_leave(packet->held_by);
    for (; packet->hop < HOP_END; packet->hop++) {
        struct stage *stage = stage_of(packet);

        if (is_trace(packet->hop) && stage->cursor.trace) {
            schedule(packet, trace_next(&stage->cursor, now), NULL);
            return;
        }
        if (!is_trace(packet->hop) && stage->has_netem) {
            uint64_t size = ip_size(packet) + ETHERNET_HEADER;

            schedule(packet, link_enter(&stage->link, now, size, packet->ecn), &stage->link);
            return;
        }
    }
    deliver(packet);
}

static bool is_for(const struct fabric *fabric, unsigned host, struct srdlab_address to)
{
    if (fabric->options.takes_any_port)
        to.port = fabric->hosts[host].address.port;
    return address_equal(&fabric->hosts[host].address, &to);
}

void fabric_send(struct fabric *fabric, uint64_t now, const struct fabric_datagram *datagram)
{
    const struct srdlab_address *to = &datagram->peer;
    struct srdlab_address from = fabric->hosts[datagram->host].address;
    struct packet packet = {
        .fabric = fabric,
        .data = datagram->data,
        .serial = ++fabric->serial,
        .from = datagram->host,
        .source_port = datagram->port,
        .dest_port = to->port,
        .ecn = datagram->ecn,
    };

    while (packet.to < fabric->options.hosts && !is_for(fabric, packet.to, *to))
        packet.to++;
    if (packet.to == fabric->options.hosts || ip_size(&packet) > fabric->mtu) {
        fabric->counts.dropped++;
        return;
    }
    from.port = datagram->port;
    uint64_t hash = prng_mix(fabric->options.seed ^ address_hash(&from), address_hash(to));

    packet.path = (unsigned)(hash % fabric->options.paths);
    fabric->counts.forward[packet.path] += packet.from <= packet.to;
    /* Every path has a netem, so this never delivers before it returns. */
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
        if (!text_is(**words, "path"))
            return true;
        if (!*++*words || !units_count(**words, paths - 1, &path, NULL))
            return fail(error, "'path' takes a number from 0 to %u", paths - 1);
        location->index = (int)path;
    }
}
