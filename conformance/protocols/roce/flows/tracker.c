#include "tracker.h"

enum {
    SPARE_RECORDS = 1 << 17,
    NEAR = 1 << 16, /* PSNs that are further apart than this belong to different connections */
    CM_REQUESTS_KEPT = 256,
};

/* After so long, a QP may have been destroyed and its number used again. */
#define REUSE_TIME SECOND
/* Until so long, a repeat may still be a retransmission. A `timeout` of 22 is 17 s. */
#define LONGEST_TIMEOUT (20 * SECOND)

/* A QP, as the destination of one device's packets. */
struct roce_qp {
    struct key key;
    struct roce_connection *requests; /* those that come to it */
    struct roce_connection *answered; /* the connection whose responses come to it */
    struct roce_qp *peer;             /* if the connection manager has named it */
};

/* The QPs that have had requests from one device at another. */
struct device_pair {
    struct key key;
    GPtrArray *qps;
};

struct cm_request {
    struct srdlab_address from;
    struct roce_cm_message message;
};

struct roce_tracker {
    const struct roce_hooks *hooks;
    GHashTable *qps;
    GHashTable *pairs;
    GPtrArray *in_order; /* the QPs that have had requests, so that they close in a fixed order */
    struct cm_request cm_requests[CM_REQUESTS_KEPT];
    size_t next_cm_request;
    size_t spare_records;
    size_t timelines;
    uint64_t connections;
    bool has_overflowed;
};

static void free_pair(void *pointer)
{
    g_ptr_array_unref(((struct device_pair *)pointer)->qps);
    g_free(pointer);
}

struct roce_tracker *roce_tracker_new(const struct roce_hooks *hooks)
{
    struct roce_tracker *tracker = g_new0(struct roce_tracker, 1);

    tracker->hooks = hooks;
    tracker->qps = key_table_new(g_free);
    tracker->pairs = key_table_new(free_pair);
    tracker->in_order = g_ptr_array_new();
    tracker->spare_records = SPARE_RECORDS;
    return tracker;
}

static void unpair(struct roce_qp *qp)
{
    if (qp && qp->answered)
        g_steal_pointer(&qp->answered)->answered_at = NULL;
}

static void close_requests(struct roce_tracker *tracker, struct roce_qp *qp)
{
    if (!qp->requests)
        return;
    tracker->timelines -= qp->requests->timeline != NULL;
    unpair(qp->requests->answered_at);
    roce_connection_close(g_steal_pointer(&qp->requests));
}

void roce_tracker_close(struct roce_tracker *tracker)
{
    for (guint i = 0; i < tracker->in_order->len; i++)
        close_requests(tracker, tracker->in_order->pdata[i]);
}

void roce_tracker_free(struct roce_tracker *tracker)
{
    roce_tracker_close(tracker);
    g_ptr_array_unref(tracker->in_order);
    g_hash_table_unref(tracker->pairs);
    g_hash_table_unref(tracker->qps);
    g_free(tracker);
}

bool roce_tracker_has_overflowed(const struct roce_tracker *tracker)
{
    return tracker->has_overflowed;
}

/* NULL if there is no room. */
static struct roce_qp *get_qp(struct roce_tracker *tracker, const struct srdlab_address *from,
                              const struct srdlab_address *to, uint32_t number)
{
    uint64_t name = address_hash(from) << 24 | number;
    struct roce_qp *qp = key_table_find(tracker->qps, to, name);

    if (!qp && g_hash_table_size(tracker->qps) < ROCE_MAX_QPS)
        qp = key_table_get(tracker->qps, to, name, sizeof *qp);
    tracker->has_overflowed |= !qp;
    return qp;
}

/* The connection manager */

static void connect_qps(struct roce_tracker *tracker, struct roce_qp *one, struct roce_qp *other)
{
    if (!one || !other)
        return;
    close_requests(tracker, one);
    close_requests(tracker, other);
    unpair(one);
    unpair(other);
    one->peer = other;
    other->peer = one;
}

static void follow_cm(struct roce_tracker *tracker, const struct roce_packet *packet,
                      struct roce_cm_message message)
{
    if (!message.is_reply) {
        tracker->cm_requests[tracker->next_cm_request++ % CM_REQUESTS_KEPT] =
            (struct cm_request){packet->from, message};
        return;
    }
    for (size_t i = 0; i < CM_REQUESTS_KEPT; i++) {
        struct cm_request *request = &tracker->cm_requests[i];

        if (request->message.id != message.id || !address_equal(&request->from, &packet->to))
            continue;
        connect_qps(tracker, get_qp(tracker, &packet->to, &packet->from, message.qp),
                    get_qp(tracker, &packet->from, &packet->to, request->message.qp));
        *request = (struct cm_request){0};
    }
}

/* Requests */

static bool is_near(const struct roce_connection *connection, uint32_t psn)
{
    uint64_t extended = roce_extend(connection, psn);

    return extended + NEAR >= connection->base && extended <= connection->highest + NEAR;
}

static uint64_t silence_of(const struct roce_connection *connection,
                           const struct roce_packet *packet)
{
    return time_since(connection->metrics.last_time, packet->time);
}

/* A program that is run again may well send the same bytes at the same first PSN. */
static bool follows_a_timeout(const struct roce_connection *connection,
                              const struct roce_packet *packet, uint64_t psn)
{
    const struct roce_record *record = roce_find_record(connection, psn);

    if (!record || record->transmissions == 0 || silence_of(connection, packet) > LONGEST_TIMEOUT ||
        (psn <= connection->first && psn <= connection->acknowledged))
        return false;
    if (!record->request.frame || packet->condition != ROCE_WHOLE)
        return record->latest.bytes == packet->size;
    return record->request.digest == roce_observation_of(packet).digest;
}

static bool continues(const struct roce_connection *connection, const struct roce_packet *packet)
{
    uint64_t psn = roce_extend(connection, packet->psn);
    uint64_t settled =
        connection->metrics.counts.responses > 0 ? connection->acknowledged : connection->highest;

    if (silence_of(connection, packet) < REUSE_TIME)
        return is_near(connection, packet->psn);
    return (psn > settled && psn <= connection->highest + 1) ||
           follows_a_timeout(connection, packet, psn);
}

/* Programs often start all their QPs at one PSN. Their responses cannot then be told apart. */
static void open_connection(struct roce_tracker *tracker, struct roce_qp *qp,
                            const struct roce_packet *packet)
{
    struct device_pair *pair =
        key_table_get(tracker->pairs, &packet->to, address_hash(&packet->from), sizeof *pair);

    if (!pair->qps)
        pair->qps = g_ptr_array_new();
    if (!g_ptr_array_find(pair->qps, qp, NULL)) {
        g_ptr_array_add(pair->qps, qp);
        g_ptr_array_add(tracker->in_order, qp);
    }
    qp->requests = roce_connection_new(packet, tracker->connections++, tracker->hooks,
                                       &tracker->spare_records);
    for (guint i = 0; i < pair->qps->len; i++) {
        const struct roce_qp *other = pair->qps->pdata[i];

        if (other == qp || !other->requests || !is_near(other->requests, packet->psn))
            continue;
        other->requests->metrics.is_uncertain |= !other->peer;
        qp->requests->metrics.is_uncertain |= !qp->peer;
    }
}

static struct roce_connection *identify_request(struct roce_tracker *tracker, struct roce_qp *qp,
                                                const struct roce_packet *packet)
{
    if (qp->requests && !continues(qp->requests, packet)) {
        close_requests(tracker, qp);
        if (qp->peer)
            g_steal_pointer(&qp->peer)->peer = NULL;
    }
    if (!qp->requests)
        open_connection(tracker, qp, packet);
    if (!qp->requests->timeline && tracker->timelines < MAX_TIMELINES &&
        qp->requests->metrics.counts.requests + 1 >= PACKETS_FOR_A_TIMELINE) {
        tracker->timelines++;
        qp->requests->timeline = timeline_new(packet->time);
    }
    return qp->requests;
}

/* Responses */

/* A NAK may name a packet that was lost, and a READ's responses run past its request. */
static bool could_answer(const struct roce_connection *connection, const struct roce_packet *packet)
{
    uint64_t psn = roce_extend(connection, packet->psn);

    return psn >= MIN(connection->first - 1, connection->acknowledged) &&
           psn <= connection->highest + 1;
}

/* Long READs take the requests far ahead of their responses. */
static bool is_in_reach(const struct roce_connection *connection,
                        const struct roce_packet *response)
{
    uint64_t psn = roce_extend(connection, response->psn);

    return is_near(connection, response->psn) ||
           (psn >= connection->acknowledged && psn <= connection->highest);
}

static struct roce_connection *find_requests(const struct roce_tracker *tracker,
                                             const struct roce_packet *packet)
{
    const struct device_pair *pair =
        key_table_find(tracker->pairs, &packet->from, address_hash(&packet->to));

    for (guint i = 0; pair && i < pair->qps->len; i++) {
        const struct roce_qp *qp = pair->qps->pdata[i];

        if (!qp->requests || qp->peer || !could_answer(qp->requests, packet) ||
            silence_of(qp->requests, packet) >= REUSE_TIME)
            continue;
        if (!qp->requests->answered_at)
            return qp->requests;
        qp->requests->metrics.is_uncertain = true;
    }
    return NULL;
}

static struct roce_connection *identify_response(const struct roce_tracker *tracker,
                                                 struct roce_qp *qp,
                                                 const struct roce_packet *packet)
{
    /* The requester's QP number may have been used again, with another responder's. */
    if (qp->answered &&
        (!is_in_reach(qp->answered, packet) ||
         (silence_of(qp->answered, packet) >= REUSE_TIME && find_requests(tracker, packet))))
        unpair(qp);
    if (qp->answered)
        return qp->answered;
    struct roce_connection *found = qp->peer ? qp->peer->requests : find_requests(tracker, packet);

    if (!found || found->answered_at || !is_in_reach(found, packet))
        return NULL;
    found->answered_at = qp;
    qp->answered = found;
    return found;
}

struct roce_connection *roce_tracker_identify(struct roce_tracker *tracker,
                                              const struct roce_packet *packet)
{
    enum roce_operation operation = packet->opcode->operation;
    struct roce_cm_message message;

    if (roce_decode_cm(packet, &message))
        follow_cm(tracker, packet, message);
    if (!packet->is_reliable && operation != ROCE_CNP)
        return NULL;
    struct roce_qp *qp = get_qp(tracker, &packet->from, &packet->to, packet->qp);

    if (!qp)
        return NULL;
    if (roce_is_request(operation))
        return identify_request(tracker, qp, packet);
    if (roce_is_response(operation))
        return identify_response(tracker, qp, packet);
    if (operation == ROCE_CNP)
        return qp->answered;
    if (qp->requests)
        qp->requests->metrics.is_uncertain = true;
    return NULL;
}
