/* The rules that one packet can break, alone or beside an earlier one of its own device. */
#include "checks.h"

#define MOST_LENGTH (UINT32_C(1) << 31)

struct checks *checks_of(struct roce_connection *connection)
{
    if (!connection->checks)
        connection->checks = g_new0(struct checks, 1);
    return connection->checks;
}

struct checker checker_for(const struct roce_checker *passive, const struct srdlab_address *device,
                           uint64_t frame, uint64_t time)
{
    bool is_complete = passive->complete_at && address_equal(device, passive->complete_at);

    return (struct checker){passive->log,
                            .visibility = is_complete ? VISIBLE_PACKETS : VISIBLE_NOTHING,
                            .address = *device, .now = time, .frame = frame};
}

static bool is_an_mtu(size_t size)
{
    return size >= ROCE_LEAST_MTU && size <= ROCE_MOST_MTU && (size & (size - 1)) == 0;
}

static bool has_payload(enum roce_operation operation)
{
    return operation == ROCE_SEND || operation == ROCE_WRITE || operation == ROCE_READ_RESPONSE;
}

static void check_size(struct checker *checker, const struct roce_packet *packet)
{
    const struct roce_opcode *opcode = packet->opcode;
    size_t size = packet->size;

    CHECK_ALONE(
        checker, "ROCE-FMT-4", (size + packet->pad) % 4 == 0 && (opcode->is_last || !packet->pad),
        "sent a %s with %zu bytes of payload and %u of pad", opcode->name, size, packet->pad);
    if (!has_payload(opcode->operation))
        return;
    CHECK_ALONE(checker, "ROCE-FMT-5",
                opcode->is_last ? size <= ROCE_MOST_MTU && (size > 0 || opcode->is_first)
                                : is_an_mtu(size),
                "sent a %s with %zu bytes of payload", opcode->name, size);
    if (opcode->operation == ROCE_WRITE && opcode->is_first)
        CHECK_ALONE(checker, "ROCE-FMT-7",
                    opcode->is_last ? packet->length == size
                                    : packet->length > size && packet->length <= MOST_LENGTH,
                    "sent a %s with %zu bytes of payload, whose RETH has the length %" PRIu32,
                    opcode->name, size, packet->length);
}

void roce_check_format(struct checker *checker, const struct roce_packet *packet)
{
    const struct roce_opcode *opcode = packet->opcode;

    CHECK_ALONE(checker, "ROCE-FMT-1", packet->version == 0,
                "sent a packet with the transport version %u", packet->version);
    CHECK_ALONE(checker, "ROCE-FMT-2", !packet->icrc_mistake, "sent an ICRC that %s",
                packet->icrc_mistake);
    if (!roce_is_request(opcode->operation) && !roce_is_response(opcode->operation))
        return;
    if (CHECK_ALONE(checker, "ROCE-FMT-6",
                    !packet->lacks_headers && (has_payload(opcode->operation) || packet->size == 0),
                    "sent a %s that is too %s for its headers", opcode->name,
                    packet->lacks_headers ? "short" : "long"))
        check_size(checker, packet);
}

/* No packet tells the MTU, but all of one sender's must agree on it. */
static void check_mtu(struct checker *checker, struct checks *checks,
                      const struct roce_packet *packet)
{
    bool is_response = packet->opcode->operation == ROCE_READ_RESPONSE;
    uint32_t *full = &checks->full_size[is_response];
    uint32_t *largest = &checks->largest[is_response];
    uint32_t size = (uint32_t)packet->size;

    if (packet->opcode->is_last ? size > ROCE_MOST_MTU : !is_an_mtu(size))
        return;
    if (packet->opcode->is_last) {
        CHECK_ALONE(checker, "ROCE-FMT-5", !*full || size <= *full,
                    "sent a %s of %" PRIu32 " bytes, although its MTU is %" PRIu32,
                    packet->opcode->name, size, *full);
        *largest = MAX(*largest, size);
        return;
    }
    CHECK_ALONE(checker, "ROCE-FMT-5", *full ? size == *full : size >= *largest,
                "sent a %s of %" PRIu32 " bytes, after a packet of %" PRIu32, packet->opcode->name,
                size, *full ? *full : *largest);
    *full = *full ? *full : size;
}

static void check_repeat(struct checker *checker, const struct roce_record *record,
                         const struct roce_packet *packet)
{
    const struct roce_observation *request = &record->request;
    const struct roce_observation *response = &record->response;
    enum roce_operation operation = packet->opcode->operation;

    if (roce_is_request(operation) && request->frame)
        CHECK_ALONE(checker, "ROCE-REQ-4",
                    packet->opcode == request->opcode &&
                        roce_observation_of(packet).digest == request->digest,
                    "sent PSN %" PRIu32
                    " again, as a %s that differs from the %s in frame %" PRIu64,
                    packet->psn, packet->opcode->name, request->opcode->name, request->frame);
    if (operation == ROCE_ATOMIC_ACK && response->opcode == packet->opcode)
        CHECK_ALONE(checker, "ROCE-RSP-5", roce_observation_of(packet).digest == response->digest,
                    "answered the atomic with PSN %" PRIu32
                    " again, with another value than in frame %" PRIu64,
                    packet->psn, response->frame);
}

void roce_check_packet(const struct roce_checker *passive, struct roce_connection *connection,
                       const struct roce_packet *packet)
{
    struct checker checker = checker_for(passive, &packet->from, packet->frame, packet->time);

    if (packet->condition != ROCE_WHOLE)
        return;
    roce_check_format(&checker, packet);
    if (!connection || packet->opcode->operation == ROCE_CNP)
        return;
    const struct roce_record *record =
        roce_find_record(connection, roce_extend(connection, packet->psn));

    if (connection->metrics.is_uncertain && roce_is_response(packet->opcode->operation))
        return;
    if (has_payload(packet->opcode->operation))
        check_mtu(&checker, checks_of(connection), packet);
    if (record)
        check_repeat(&checker, record, packet);
    if (passive->complete_at && !connection->metrics.is_uncertain)
        check_with_complete_capture(passive, &checker, connection, packet);
}
