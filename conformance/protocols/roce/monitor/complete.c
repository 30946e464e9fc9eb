/* The rules that conclude something from what a device did not send or get. */
#include "checks.h"

static const struct progress *progress_of(const struct roce_connection *connection)
{
    return &((const struct checks *)connection->checks)->progress;
}

/* A READ of unknown MTU may use this many PSNs. */
static uint64_t last_psn_of(const struct roce_connection *connection,
                            const struct roce_packet *request, uint64_t psn)
{
    uint32_t mtu = MAX(connection->mtu, ROCE_LEAST_MTU);

    return request->opcode->operation == ROCE_READ
               ? psn + roce_packets_for(request->length, mtu) - 1
               : psn;
}

static void check_request(const struct roce_checker *passive, struct checker *checker,
                          const struct roce_connection *connection, uint64_t psn)
{
    const struct progress *progress = progress_of(connection);
    uint64_t waited = time_since(progress->rnr_time, checker->now);
    bool is_next = psn > connection->previous && psn <= progress->previous_end + 1;

    if (!CHECK(checker, "ROCE-REQ-1", psn <= progress->highest_end + 1, "skipped from PSN %u to %u",
               PSN(progress->highest_end), PSN(psn)))
        return;
    CHECK(checker, "ROCE-REQ-5", is_next || psn <= connection->acknowledged + 1,
          "sent PSN %u after %u, although %u was the oldest that awaited an answer", PSN(psn),
          PSN(connection->previous), PSN(connection->acknowledged + 1));
    if (psn == progress->rnr_psn && waited > passive->latency)
        CHECK(checker, "ROCE-REQ-10", waited + passive->latency >= progress->rnr_wait,
              "sent PSN %u again %s after an RNR NAK that asked for %s", PSN(psn), TIME(waited),
              TIME(progress->rnr_wait));
}

/* Returns the first PSN up to `psn` that is newly covered and has not arrived, or 0. */
static uint64_t find_hole(const struct roce_connection *connection, uint64_t psn)
{
    const struct progress *progress = progress_of(connection);

    if (psn > progress->highest_end)
        return psn;
    for (uint64_t at = connection->acknowledged + 1; at <= psn && at > progress->read_end; at++) {
        const struct roce_record *record = roce_find_record(connection, at);

        if (!record || record->transmissions == 0)
            return record ? at : 0;
    }
    return 0;
}

static void check_response(struct checker *checker, const struct roce_connection *connection,
                           const struct roce_packet *packet, uint64_t psn)
{
    const struct progress *progress = progress_of(connection);
    const struct roce_record *record = roce_find_record(connection, psn);
    bool is_positive = packet->answer == ROCE_POSITIVE;
    uint64_t hole = find_hole(connection, is_positive ? psn : psn - 1);

    CHECK(checker, "ROCE-RSP-6", !hole, "acknowledged PSN %u, which had not arrived", PSN(hole));
    if (is_positive && packet->opcode->operation == ROCE_ACK)
        CHECK(checker, "ROCE-RSP-6", psn >= progress->highest_ack,
              "sent an Acknowledge with PSN %u after one with %u", PSN(psn),
              PSN(progress->highest_ack));
    if (packet->answer != ROCE_SEQUENCE_NAK || !record)
        return;
    CHECK(checker, "ROCE-RSP-1", connection->highest > psn,
          "sent a sequence NAK for PSN %u, although no later one had arrived", PSN(psn));
    CHECK(checker, "ROCE-RSP-1", record->sequence_naks <= record->transmissions,
          "sent another sequence NAK for PSN %u before that had arrived", PSN(psn));
}

void check_with_complete_capture(const struct roce_checker *passive, struct checker *checker,
                                 struct roce_connection *connection,
                                 const struct roce_packet *packet)
{
    struct progress *progress = &checks_of(connection)->progress;
    uint64_t psn = roce_extend(connection, packet->psn);

    if (roce_is_request(packet->opcode->operation)) {
        if (progress->highest_end > 0)
            check_request(passive, checker, connection, psn);
        progress->previous_end = last_psn_of(connection, packet, psn);
        progress->highest_end = MAX(progress->highest_end, progress->previous_end);
        if (packet->opcode->operation == ROCE_READ)
            progress->read_end = MAX(progress->read_end, progress->previous_end);
        if (psn == progress->rnr_psn)
            progress->rnr_psn = 0;
        return;
    }
    check_response(checker, connection, packet, psn);
    if (packet->answer == ROCE_POSITIVE && packet->opcode->operation == ROCE_ACK)
        progress->highest_ack = MAX(progress->highest_ack, psn);
    if (packet->answer == ROCE_RNR_NAK && psn > connection->acknowledged &&
        psn != progress->rnr_psn) {
        progress->rnr_psn = psn;
        progress->rnr_time = packet->time;
        progress->rnr_wait = packet->rnr_wait;
    }
}
