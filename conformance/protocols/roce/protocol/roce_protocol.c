#include "roce_protocol.h"

#include "protocols/roce/monitor/roce_monitor.h"

enum {
    RECEIVE_SIZE = 2 * ROCE_MOST_MTU,
};

static uint64_t get(const struct wire_packet *packet, unsigned field)
{
    return packet->f[field];
}

static void set(struct wire_packet *packet, unsigned field, uint64_t value)
{
    packet->f[field] = value;
}

/* Any response accepts the PSNs before its own. */
static bool verdict_for(const struct wire_packet *packet, uint64_t psn, uint64_t *verdict)
{
    int32_t ahead = roce_distance(psn, packet->f[F_PSN]);

    *verdict = ahead == 0 ? packet->f[R_VERDICT] : STATUS_SUCCESS;
    return ahead >= 0;
}

static struct packet_summary summarise(const struct wire_packet *packet)
{
    uint64_t size = packet->type == ROCE_READ ? packet->f[R_LENGTH] : packet->body.size;

    if (!roce_is_request(packet->type))
        return (struct packet_summary){.kind = SUMMARY_OTHER};
    return (struct packet_summary){SUMMARY_DATA, packet->f[F_DEST_QP], packet->f[F_PSN],
                                   .rdma_bytes = packet->type == ROCE_SEND ? 0 : size};
}

static bool is_worth_showing(const struct wire_packet *packet, unsigned field)
{
    uint64_t value = packet->f[field];

    if (!roce_packet_has_field(packet, field) || field == R_OPCODE || field == R_PART)
        return false;
    if (field == R_PKEY)
        return value != ROCE_DEFAULT_PKEY;
    if (field == R_CODE)
        return packet->f[R_VERDICT] == ROCE_RNR || packet->f[R_VERDICT] == ROCE_BAD_RESPONSE;
    return value != 0 || field < R_OPCODE || field > R_RESERVED;
}

static void describe_field(GString *line, unsigned number, uint64_t value)
{
    struct field field = roce_vocabulary.field(number);

    g_string_append_printf(line, " %s=", field.name);
    if (number == R_VERDICT)
        g_string_append(line, roce_vocabulary.value_name(UNIT_VERDICT, value).text);
    else
        g_string_append_printf(line, field.noun.unit == UNIT_HEX ? "0x%" PRIx64 : "%" PRIu64,
                               value);
}

static const char *describe(GString *line, const struct logged_packet *logged, uint64_t extensions,
                            GHashTable *memory)
{
    struct roce_packet checked;
    struct wire_packet packet;

    (void)extensions;
    (void)memory;
    if (!roce_fields_decode(logged->bytes, &packet))
        return "its opcode is unknown, or it is too short";
    g_string_append(line, roce_opcode_of((uint8_t)packet.f[R_OPCODE])->name);
    for (unsigned field = 0; field < ROCE_FIELD_END; field++) {
        if (is_worth_showing(&packet, field))
            describe_field(line, field, packet.f[field]);
    }
    if (packet.body.size > 0) {
        g_string_append(line, " data=");
        wire_describe_bytes(line, packet.body);
    }
    if (!roce_decode_payload(logged->bytes, &logged->from, &logged->to, &checked) ||
        !roce_is_intact(&checked))
        g_string_append(line, " (wrong ICRC)");
    return NULL;
}

static struct monitor *new_monitor(struct check_log *log, inferred_completion_fn *complete,
                                   void *context)
{
    (void)complete;
    (void)context;
    return roce_monitor_new(log);
}

/* A SEND may take many packets. This is what the runner's receive buffers hold. */
static uint64_t max_send(uint64_t udp_room)
{
    (void)udp_room;
    return RECEIVE_SIZE;
}

static const struct codec codec = {
    .decode = roce_fields_decode,
    .get = get,
    .set = set,
    .verdict_for = verdict_for,
    .seal = roce_seal,
    .readdress = roce_readdress,
    .summarise = summarise,
    .describe = describe,
    .history = roce_history,
};

const struct protocol roce_protocol = {
    .profile = PROFILE_ROCE,
    .new_monitor = new_monitor,
    .words = &roce_vocabulary,
    .codec = &codec,
    .port = ROCE_PORT,
    .psn_bits = 24,
    .receive_size = RECEIVE_SIZE,
    .max_send = max_send,
    .status_flushed = ROCE_FLUSHED,
    .status_gave_up = ROCE_SEQUENCE_ERROR,
    .probe = "profile roce\npost send\nawait packet\n",
    .probe_answer = "for a SEND that it was given",
    .rules = &roce_rules,
};
