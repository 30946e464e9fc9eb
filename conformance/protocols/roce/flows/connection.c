#include "connection.h"

#include "progress.h"
#include "protocols/monitor/digest.h"

enum {
    FIRST_RECORDS = 16,
    ROOM_BEFORE_FIRST = 4, /* for packets that the first had overtaken */
    USUAL_RECORDS = 1024,  /* there are more only while the oldest is unanswered */
    MOST_RECORDS = 32768,
};

/* A repeat that comes sooner than this, and follows no NAK, is taken for the network's. */
#define LEAST_TIMEOUT MILLISECOND

/* Records */

uint64_t roce_extend(const struct roce_connection *connection, uint32_t psn)
{
    return connection->highest + (uint64_t)(int64_t)roce_distance(connection->highest, psn);
}

struct roce_record *roce_find_record(const struct roce_connection *connection, uint64_t psn)
{
    return psn - connection->base < connection->capacity
               ? &connection->records[psn % connection->capacity]
               : NULL;
}

static void end_transmission(const struct roce_connection *connection,
                             const struct roce_transmission *transmission)
{
    const struct roce_hooks *hooks = connection->hooks;

    if (hooks->on_transmission)
        hooks->on_transmission(hooks->owner, connection, transmission);
}

static void forget_before(struct roce_connection *connection, uint64_t base)
{
    const struct roce_hooks *hooks = connection->hooks;

    for (uint64_t psn = connection->base; psn < MIN(base, connection->base + connection->capacity);
         psn++) {
        struct roce_record *record = roce_find_record(connection, psn);

        if (psn > connection->acknowledged)
            connection->forgotten_bytes += record->latest.bytes;
        if (record->transmissions > 0)
            end_transmission(connection, &record->latest);
        if (hooks->on_record && record->request.frame + record->response.frame + record->ack.frame)
            hooks->on_record(hooks->owner, connection, psn, record);
        *record = (struct roce_record){0};
    }
    connection->base = base;
    connection->has_forgotten = true;
}

static bool grow(struct roce_connection *connection)
{
    uint64_t capacity = connection->capacity;
    bool is_waiting =
        connection->base > connection->acknowledged && connection->metrics.requester_qp;

    if (capacity >= (is_waiting ? MOST_RECORDS : USUAL_RECORDS) ||
        capacity > *connection->spare_records)
        return false;
    struct roce_record *records = g_new0(struct roce_record, 2 * capacity);

    for (uint64_t psn = connection->base; psn < connection->base + capacity; psn++)
        records[psn % (2 * capacity)] = *roce_find_record(connection, psn);
    g_free(connection->records);
    connection->records = records;
    connection->capacity += capacity;
    *connection->spare_records -= capacity;
    return true;
}

/* NULL if it has been forgotten. */
static struct roce_record *get_record(struct roce_connection *connection, uint64_t psn)
{
    /* A capture that starts late may begin with a requester that is about to go back. */
    while (psn < connection->base && !connection->has_forgotten && grow(connection))
        connection->base -= connection->capacity / 2;
    while (psn >= connection->base + connection->capacity && grow(connection))
        continue;
    if (psn >= connection->base + connection->capacity)
        forget_before(connection, psn + 1 - connection->capacity);
    return roce_find_record(connection, psn);
}

struct roce_observation roce_observation_of(const struct roce_packet *packet)
{
    const size_t aeth = 4;
    struct srdlab_bytes compared = packet->content;

    if (packet->opcode->operation == ROCE_ATOMIC_ACK && compared.size >= aeth)
        compared = (struct srdlab_bytes){compared.data + aeth, compared.size - aeth};
    return (struct roce_observation){
        packet->frame,   packet->time,   packet->opcode,         digest_of(NULL, 0, compared),
        packet->address, packet->length, (uint32_t)packet->size, packet->msn};
}

static void observe_first(struct roce_observation *first, const struct roce_packet *packet)
{
    if (!first->frame && packet->condition == ROCE_WHOLE)
        *first = roce_observation_of(packet);
}

/* Requests */

/* A requester ignores a NAK if it has already gone back for that loss. Its timer then runs out. */
static bool is_prompted(const struct roce_prompt *prompt, uint64_t psn, uint64_t now)
{
    return prompt->psn && (time_since(prompt->time, now) < prompt->wait + LEAST_TIMEOUT ||
                           (!prompt->is_redundant && psn <= prompt->psn));
}

/* NULL if it did not go back, and the network made a copy. */
static struct roce_recoveries *reason_to_go_back(struct roce_connection *connection,
                                                 const struct roce_record *record, uint64_t now)
{
    struct roce_recoveries *recoveries = connection->metrics.recoveries;
    uint64_t psn = record->latest.psn;
    /* The capture may lack a response that the requester got, so the prompt's PSN may be stale. */
    bool is_passed =
        psn == connection->implied.psn ||
        (record->awaits_response && psn < connection->acknowledged && !record->has_response);

    if (is_prompted(&connection->nak, psn, now))
        return &recoveries[connection->nak.wait ? ROCE_NOT_READY : ROCE_GO_BACK_N];
    if (is_passed && is_prompted(&connection->implied, psn, now))
        return &recoveries[ROCE_GO_BACK_N];
    return time_since(record->latest.time, now) >= LEAST_TIMEOUT ? &recoveries[ROCE_TIMEOUT] : NULL;
}

/* Returns false if it had no reason to. */
static bool go_back(struct roce_connection *connection, struct roce_record *record, uint64_t now)
{
    struct roce_recoveries *recovery = reason_to_go_back(connection, record, now);
    uint64_t since = MAX(record->latest.time, connection->recovery_time);
    const struct roce_record *named = roce_find_record(connection, connection->nak.psn);
    bool is_rnr = recovery == &connection->metrics.recoveries[ROCE_NOT_READY];

    if (!recovery)
        return false;
    /* The packet that the NAK names was lost before the capture point, and has just been seen. */
    if (!is_rnr && named && connection->nak.psn < record->latest.psn)
        end_transmission(connection, &(struct roce_transmission){connection->nak.psn, 0, since,
                                                                 NEVER, .is_lost = true});
    else
        record->latest.is_lost = !is_rnr;
    recovery->start = recovery->count++ ? recovery->start : since;
    recovery->end = now;
    progress_set_back(connection, since, !is_rnr);
    recovery->cost += time_since(since, now);
    connection->recovery = recovery;
    connection->recovery_time = now;
    connection->recovery_psn = record->latest.psn;
    connection->recovery_request = connection->metrics.counts.requests;
    connection->oldest = MAX(connection->oldest, record->latest.psn);
    connection->nak = connection->implied = (struct roce_prompt){0};
    return true;
}

/* Returns false if it is the network's copy of an earlier packet. */
static bool count_repeat(struct roce_connection *connection, struct roce_record *record,
                         uint64_t now)
{
    uint64_t psn = record->latest.psn;
    bool goes_on = record->request_number < connection->recovery_request &&
                   psn > connection->recovery_psn && psn != connection->nak.psn;

    if (!goes_on && !go_back(connection, record, now)) {
        connection->metrics.counts.duplicates++;
        return false;
    }
    connection->metrics.counts.retransmissions++;
    connection->recovery->repeats++;
    end_transmission(connection, &record->latest);
    return true;
}

/* The rest of a READ is asked for at a PSN that has had no request yet (ROCE-REQ-4). */
static void treat_suffix_as_repeat(const struct roce_connection *connection,
                                   struct roce_record *record, uint64_t psn)
{
    const struct roce_record *read = record;

    if (psn > connection->highest + 1 || connection->metrics.counts.responses == 0)
        return;
    for (uint64_t at = psn; read && read->transmissions == 0 && psn - at < USUAL_RECORDS;)
        read = roce_find_record(connection, --at);
    if (!read || !read->request.frame || read->request.opcode->operation != ROCE_READ ||
        !connection->mtu ||
        psn >= read->latest.psn + roce_packets_for(read->request.length, connection->mtu))
        return;
    record->latest = (struct roce_transmission){psn, 0, read->latest.time, .round_trip = NEVER};
    record->transmissions = 1;
    record->request_number = read->request_number;
    record->awaits_response = true;
}

static void record_request(struct roce_connection *connection, const struct roce_packet *packet,
                           uint64_t psn)
{
    struct roce_metrics *metrics = &connection->metrics;
    struct roce_record *record = get_record(connection, psn);
    enum roce_operation operation = packet->opcode->operation;

    metrics->counts.requests++;
    /* The first packet in the capture may have overtaken this one. */
    if (record && metrics->counts.responses == 0 && psn <= connection->acknowledged) {
        connection->acknowledged = psn - 1;
        connection->oldest = psn;
    }
    if (record && record->transmissions == 0 && operation == ROCE_READ)
        treat_suffix_as_repeat(connection, record, psn);
    bool is_repeat = record && record->transmissions > 0;

    metrics->counts.retransmissions += !record;
    metrics->counts.reordered += record && !is_repeat && psn < connection->highest;
    connection->highest = MAX(connection->highest, psn);
    connection->previous = psn;
    if (!record)
        return;
    /* A copy of a refused packet got through, and the requester goes on with nothing to repeat. */
    if (!is_repeat && connection->nak.wait && connection->oldest > connection->nak.psn)
        connection->nak = (struct roce_prompt){0};
    record->transmissions++;
    observe_first(&record->request, packet);
    if (is_repeat && !count_repeat(connection, record, packet->time))
        return;
    bool is_in_flight = !is_repeat && psn > connection->acknowledged;

    record->latest =
        (struct roce_transmission){psn,
                                   packet->frame,
                                   packet->time,
                                   NEVER,
                                   (uint32_t)packet->size,
                                   is_in_flight ? progress_send(connection, packet, psn) : 0,
                                   packet->source_port,
                                   .is_repeat = is_repeat};
    record->request_number = metrics->counts.requests;
    record->awaits_response = operation == ROCE_READ || operation == ROCE_ATOMIC;
}

/* Responses */

/* Of the unanswered requests that have no record any more, only the sum of the sizes is known. */
static uint64_t acknowledge_forgotten(struct roce_connection *connection, uint64_t psn)
{
    uint64_t forgotten = time_since(connection->acknowledged + 1, connection->base);
    uint64_t covered = MIN(time_since(connection->acknowledged, psn), forgotten);
    uint64_t bytes = covered == forgotten ? connection->forgotten_bytes
                                          : connection->forgotten_bytes / forgotten * covered;

    connection->forgotten_bytes -= bytes;
    return bytes;
}

/* Returns the bytes of the requests that this newly covers (ROCE-REQ-6). */
static uint64_t acknowledge(struct roce_connection *connection, uint64_t psn)
{
    uint64_t end = MIN(psn + 1, connection->base + connection->capacity);
    uint64_t bytes = acknowledge_forgotten(connection, psn);

    for (uint64_t at = MAX(connection->acknowledged + 1, connection->base); at < end; at++)
        bytes += roce_find_record(connection, at)->latest.bytes;
    connection->acknowledged_before = connection->acknowledged;
    connection->acknowledged = MAX(connection->acknowledged, psn);
    connection->metrics.counts.accepted_bytes += bytes;
    return bytes;
}

static void time_round_trip(struct roce_connection *connection,
                            struct roce_transmission *transmission, uint64_t now)
{
    if (!transmission->frame || transmission->is_repeat || transmission->round_trip != NEVER)
        return;
    transmission->round_trip = time_since(transmission->time, now);
    progress_time(connection, transmission->round_trip, now);
}

static struct roce_prompt prompt_of(const struct roce_connection *connection,
                                    const struct roce_packet *packet, uint64_t psn)
{
    return (struct roce_prompt){psn, packet->time, packet->rnr_wait,
                                !packet->rnr_wait &&
                                    connection->recovery_psn == connection->oldest};
}

/* The requester takes the responses to READs and atomics only in order (ROCE-REQ-7). */
static void follow_requester(struct roce_connection *connection, const struct roce_packet *packet,
                             uint64_t covered)
{
    bool is_positive = packet->answer == ROCE_POSITIVE;
    const struct roce_record *record;

    connection->oldest = MAX(connection->oldest, connection->base);
    while (connection->oldest <= covered && connection->oldest != connection->next_of_read &&
           (record = roce_find_record(connection, connection->oldest)) && !record->awaits_response)
        connection->oldest++;
    if (!is_positive || connection->oldest > covered)
        return;
    if (connection->oldest < covered || packet->opcode->operation == ROCE_ACK)
        connection->implied = prompt_of(connection, packet, connection->oldest);
    else
        connection->oldest++;
    if (connection->oldest > covered && !packet->opcode->is_last)
        connection->next_of_read = connection->oldest;
}

static void record_nak(struct roce_connection *connection, const struct roce_packet *packet,
                       uint64_t psn)
{
    struct roce_counts *counts = &connection->metrics.counts;
    struct roce_record *record = get_record(connection, psn);

    counts->sequence_naks += packet->answer == ROCE_SEQUENCE_NAK;
    counts->rnr_naks += packet->answer == ROCE_RNR_NAK;
    counts->fatal_naks += packet->answer == ROCE_FATAL_NAK;
    if (record)
        record->sequence_naks += packet->answer == ROCE_SEQUENCE_NAK;
    /* The packets that were behind an RNR may draw a sequence NAK too. */
    bool is_waiting = time_since(connection->nak.time, packet->time) < connection->nak.wait;

    if (psn >= connection->oldest &&
        (packet->answer == ROCE_RNR_NAK || (packet->answer == ROCE_SEQUENCE_NAK && !is_waiting)))
        connection->nak = prompt_of(connection, packet, psn);
}

static void record_positive(struct roce_connection *connection, const struct roce_packet *packet,
                            uint64_t psn)
{
    struct roce_record *record = get_record(connection, psn);
    bool is_ack = packet->opcode->operation == ROCE_ACK;

    if (packet->opcode->operation == ROCE_READ_RESPONSE) {
        if (record ? !record->has_response : psn > connection->acknowledged_before)
            connection->metrics.counts.accepted_bytes += packet->size;
        connection->highest = MAX(connection->highest, psn);
    }
    if (!record)
        return;
    time_round_trip(connection, &record->latest, packet->time);
    observe_first(is_ack ? &record->ack : &record->response, packet);
    record->has_response |= !is_ack;
}

static void record_response(struct roce_connection *connection, const struct roce_packet *packet,
                            uint64_t psn)
{
    const struct roce_hooks *hooks = connection->hooks;
    bool is_positive = packet->answer == ROCE_POSITIVE;
    uint64_t bytes_before = connection->metrics.counts.accepted_bytes;
    uint64_t bytes = acknowledge(connection, is_positive ? psn : psn - 1);

    follow_requester(connection, packet, is_positive ? psn : psn - 1);
    connection->metrics.counts.responses++;
    connection->metrics.requester_qp = packet->qp;
    (is_positive ? record_positive : record_nak)(connection, packet, psn);
    uint64_t accepted = connection->metrics.counts.accepted_bytes - bytes_before;
    uint64_t read = MIN(accepted - bytes, connection->unread);

    connection->unread -= read;
    progress_land(connection, connection->acknowledged - connection->acknowledged_before, accepted,
                  packet->time);
    if (hooks->on_response)
        hooks->on_response(hooks->owner, connection, packet, bytes + read);
}

static void record_cnp(struct roce_metrics *metrics, uint64_t now)
{
    if (metrics->counts.cnps++ > 0)
        return;
    metrics->first_cnp_time = now;
    metrics->bytes_before_cnp = metrics->counts.accepted_bytes;
}

/* The connection */

struct roce_connection *roce_connection_new(const struct roce_packet *request, uint64_t number,
                                            const struct roce_hooks *hooks, size_t *spare_records)
{
    struct roce_connection *connection = g_new(struct roce_connection, 1);
    uint64_t first = (uint64_t)request->psn + ROCE_WRAP; /* so that earlier ones are positive */

    *connection = (struct roce_connection){
        .metrics = {number, request->from, request->to, .responder_qp = request->qp,
                    .first_frame = request->frame, .first_time = request->time,
                    .last_time = request->time},
        .first = first,
        .highest = first,
        .acknowledged = first - 1,
        .oldest = first,
        .hooks = hooks,
        .records = g_new0(struct roce_record, FIRST_RECORDS),
        .base = first - ROOM_BEFORE_FIRST,
        .capacity = FIRST_RECORDS,
    };
    connection->spare_records = spare_records;
    return connection;
}

void roce_connection_record(struct roce_connection *connection, const struct roce_packet *packet)
{
    const struct roce_opcode *opcode = packet->opcode;
    uint64_t psn = roce_extend(connection, packet->psn);

    if (connection->timeline)
        timeline_advance(connection->timeline, &connection->flight, packet->time);
    connection->hop_limits[!roce_is_request(opcode->operation)] = packet->hop_limit;
    if (!opcode->is_last && !connection->mtu)
        connection->mtu = (uint32_t)packet->size;
    if (roce_is_request(opcode->operation))
        record_request(connection, packet, psn);
    else if (roce_is_response(opcode->operation))
        record_response(connection, packet, psn);
    else
        record_cnp(&connection->metrics, packet->time);
    connection->metrics.last_frame = packet->frame;
    connection->metrics.last_time = MAX(connection->metrics.last_time, packet->time);
}

void roce_connection_close(struct roce_connection *connection)
{
    const struct roce_hooks *hooks = connection->hooks;

    forget_before(connection, connection->base + connection->capacity);
    if (hooks->on_closed)
        hooks->on_closed(hooks->owner, connection);
    *connection->spare_records += connection->capacity - FIRST_RECORDS;
    g_free(connection->records);
    g_free(connection->timeline);
    g_free(connection->checks);
    g_free(connection);
}
