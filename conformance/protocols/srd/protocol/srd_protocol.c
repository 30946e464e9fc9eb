#include "srd_protocol.h"

#include "protocols/srd/codec/describe.h"
#include "protocols/srd/monitor/srd_monitor.h"

struct first_psn {
    struct key key; /* the token */
    uint64_t psn;
};

static bool decode(struct srdlab_bytes bytes, struct wire_packet *packet)
{
    return !wire_decode_with(bytes, EXTENSIONS_KNOWN, packet);
}

static uint64_t get(const struct wire_packet *packet, unsigned field)
{
    if (field == F_IMMEDIATE && !(packet->f[F_FLAGS] & WIRE_IMMEDIATE))
        return SRDLAB_NONE;
    return field == F_MARKED ? (packet->f[F_FLAGS] & WIRE_MARKED) != 0 : packet->f[field];
}

static void set_flag(struct wire_packet *packet, uint64_t flag, bool is_set)
{
    packet->f[F_FLAGS] = (packet->f[F_FLAGS] & ~flag) | (is_set ? flag : 0);
}

static void set(struct wire_packet *packet, unsigned field, uint64_t value)
{
    if (field == F_IMMEDIATE)
        set_flag(packet, WIRE_IMMEDIATE, value != SRDLAB_NONE);
    if (field == F_CE_COUNT)
        set_flag(packet, WIRE_COUNTED, true);
    if (field == F_MARKED)
        set_flag(packet, WIRE_MARKED, value);
    else
        packet->f[field] = field == F_IMMEDIATE && value == SRDLAB_NONE ? 0 : value;
}

static void seal(GByteArray *bytes, const struct srdlab_address *from,
                 const struct srdlab_address *to)
{
    (void)from;
    (void)to;
    wire_update_crc(bytes);
}

static struct packet_summary summarise(const struct wire_packet *packet)
{
    const uint64_t *f = packet->f;

    if (packet->type == WIRE_GRANT)
        return (struct packet_summary){SUMMARY_GRANT,
                                       wire_is_stateless_handshake(packet) ? 0 : f[F_TOKEN],
                                       .window = f[F_WINDOW]};
    if (!wire_is_data(packet->type))
        return (struct packet_summary){.kind = SUMMARY_OTHER};
    return (struct packet_summary){SUMMARY_DATA, f[F_TOKEN], f[F_PSN],
                                   .rdma_bytes =
                                       packet->type == WIRE_SEND ? 0 : wire_data_size(packet)};
}

static const char *describe(GString *line, const struct logged_packet *logged, uint64_t extensions,
                            GHashTable *first_psns)
{
    struct wire_packet packet;
    const char *problem = wire_decode_with(logged->bytes, extensions, &packet);

    if (problem)
        return problem;
    struct first_psn *first = key_table_find(first_psns, NULL, packet.f[F_TOKEN]);

    if (!first && packet.type == WIRE_GRANT) {
        first = key_table_get(first_psns, NULL, packet.f[F_TOKEN], sizeof *first);
        first->psn = packet.f[F_PSN];
    }
    wire_describe(line, &packet, first ? first->psn : NEVER);
    return NULL;
}

static struct monitor *new_monitor(struct check_log *log, inferred_completion_fn *complete,
                                   void *context)
{
    (void)complete;
    (void)context;
    return srd_monitor_new(log);
}

static uint64_t max_send(uint64_t udp_room)
{
    return wire_room(WIRE_SEND, udp_room);
}

static const struct codec codec = {
    .decode = decode,
    .get = get,
    .set = set,
    .verdict_for = wire_verdict_for,
    .seal = seal,
    .summarise = summarise,
    .describe = describe,
    .history = srd_history,
};

const struct protocol srd_protocol = {
    .profile = PROFILE_WIRE,
    .new_monitor = new_monitor,
    .words = &srd_vocabulary,
    .codec = &codec,
    .psn_bits = 64,
    .smallest_table = WIRE_SMALLEST_TABLE,
    .receive_size = WIRE_MAX_BODY,
    .max_send = max_send,
    .status_flushed = STATUS_FLUSHED,
    .status_expired = STATUS_RESET,
    .status_gave_up = STATUS_UNRESPONSIVE,
    .status_too_long = STATUS_TOO_LONG,
    .probe = "inject open\nawait packet\n",
    .probe_answer = "a GRANT for an OPEN",
    .rules = &srd_rules,
};
