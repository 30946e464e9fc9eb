// SPDX-License-Identifier: GPL-2.0-or-later
#include "roce-connection.h"

#include <string.h>

#include "packet-roce.h"

enum {
    PSN_WRAP = 1 << 24,
    NEAR = 1 << 16,          // A PSN that is further away belongs to another connection.
    MOST_POSITION = 1 << 30, // So that positions fit the keys of a wmem_tree.
    MOST_UNPAIRED = 1024,    // Between two devices. This bounds the search for a response's.
};

// After so long, a QP's number may be in use for another connection.
#define REUSE_TIME_NS INT64_C(1000000000)
// Until so long, a repeat may still be a retransmission. A `timeout` of 22 is 17 s.
#define LONGEST_TIMEOUT_NS INT64_C(20000000000)

// It has no padding, so it is compared as bytes.
typedef struct {
    roce_ends_t ends;
    uint32_t number;
} name_t;

// A QP, as the destination of one device's packets.
typedef struct qp {
    roce_connection_t *requests; // Those that come to it.
    struct qp *answers_to;       // Where their responses go.
    struct qp *answered_by;      // The reverse of that.
    struct qp *named_peer;       // By the connection manager.
    bool is_uncertain;           // Another QP could be `answers_to`.
} qp_t;

static wmem_map_t *qps;
static wmem_map_t *unpaired;    // From two devices to a list of QPs with requests and no response.
static wmem_map_t *cm_requests; // From a communication id to the QP that the request names.
static uint32_t connection_count;

static unsigned hash_name(const void *name)
{
    return wmem_strong_hash(name, sizeof(name_t));
}

static gboolean same_name(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(name_t)) == 0;
}

void roce_connections_init(void)
{
    qps = wmem_map_new(wmem_file_scope(), hash_name, same_name);
    unpaired = wmem_map_new(wmem_file_scope(), hash_name, same_name);
    cm_requests = wmem_map_new(wmem_file_scope(), hash_name, same_name);
    connection_count = 0;
}

static name_t reversed(const roce_ends_t *ends, uint32_t number)
{
    name_t name = {.number = number};
    memcpy(name.ends.from, ends->to, sizeof ends->to);
    memcpy(name.ends.to, ends->from, sizeof ends->from);
    return name;
}

static void put(wmem_map_t *map, name_t name, void *value)
{
    wmem_map_insert(map, wmem_memdup(wmem_file_scope(), &name, sizeof name), value);
}

static qp_t *get_qp(name_t name)
{
    qp_t *qp = wmem_map_lookup(qps, &name);
    if (qp == NULL) {
        qp = wmem_new0(wmem_file_scope(), qp_t);
        put(qps, name, qp);
    }
    return qp;
}

int32_t roce_position_of(const roce_connection_t *connection, uint32_t psn)
{
    uint32_t highest_psn = connection->first_psn + (uint32_t)connection->highest;
    int32_t ahead = (int32_t)((psn - highest_psn + PSN_WRAP / 2) % PSN_WRAP) - PSN_WRAP / 2;
    return connection->highest + ahead;
}

static bool is_near(const roce_connection_t *connection, uint32_t psn)
{
    int32_t position = roce_position_of(connection, psn);
    return ABS(position - connection->highest) <= NEAR && position < MOST_POSITION;
}

static void unpair(qp_t *responder)
{
    if (responder != NULL && responder->answers_to != NULL) {
        responder->answers_to->answered_by = NULL;
        responder->answers_to = NULL;
    }
}

static void end_connection(qp_t *responder)
{
    unpair(responder);
    responder->requests = NULL;
}

static void follow_cm_reply(const roce_packet_t *packet)
{
    name_t id = reversed(&packet->ends, packet->cm_id);
    qp_t *asker = wmem_map_remove(cm_requests, &id);
    if (asker == NULL) {
        return;
    }
    qp_t *replier = get_qp(reversed(&packet->ends, packet->cm_qp));
    end_connection(asker);
    end_connection(replier);
    unpair(asker->answered_by);
    unpair(replier->answered_by);
    asker->named_peer = replier;
    replier->named_peer = asker;
}

static bool continues(const roce_connection_t *connection, uint32_t psn, int64_t time_ns)
{
    int32_t position = roce_position_of(connection, psn);
    int32_t settled = connection->has_responses ? connection->covered : connection->highest;
    int64_t silence_ns = time_ns - connection->last_time_ns;
    // A program that is run again may well start at the same PSN.
    bool follows_a_timeout = silence_ns <= LONGEST_TIMEOUT_NS &&
                             position > MIN(connection->covered, 0) &&
                             position <= connection->highest;
    return is_near(connection, psn) &&
           (silence_ns < REUSE_TIME_NS || follows_a_timeout ||
            (position > settled && position <= connection->highest + 1));
}

static void await_pairing(qp_t *qp, const roce_ends_t *ends)
{
    name_t devices = {*ends, 0};
    wmem_list_t *list = wmem_map_lookup(unpaired, &devices);
    if (list == NULL) {
        list = wmem_list_new(wmem_file_scope());
        put(unpaired, devices, list);
    }
    wmem_list_remove(list, qp);
    if (wmem_list_count(list) == MOST_UNPAIRED) {
        wmem_list_remove_frame(list, wmem_list_head(list));
    }
    wmem_list_append(list, qp);
}

static roce_connection_t *of_request(qp_t *qp, const roce_packet_t *packet, int64_t time_ns)
{
    if (qp->requests != NULL && !continues(qp->requests, packet->psn, time_ns)) {
        end_connection(qp);
        if (qp->named_peer != NULL) {
            qp->named_peer->named_peer = NULL;
            qp->named_peer = NULL;
        }
    }
    if (qp->requests == NULL) {
        qp->requests = wmem_new(wmem_file_scope(), roce_connection_t);
        *qp->requests = (roce_connection_t){connection_count++, packet->psn, .covered = -1};
        qp->is_uncertain = false;
        await_pairing(qp, &packet->ends);
    }
    return qp->requests;
}

// A NAK may name a packet that was lost, and a READ's responses run past its request.
static bool could_answer(const qp_t *qp, uint32_t psn, int64_t time_ns)
{
    if (qp->requests == NULL || qp->answers_to != NULL || qp->named_peer != NULL ||
        time_ns - qp->requests->last_time_ns >= REUSE_TIME_NS) {
        return false;
    }
    int32_t position = roce_position_of(qp->requests, psn);
    return position >= MIN(qp->requests->covered, -1) && position <= qp->requests->highest + 1;
}

// Programs often start all their QPs at one PSN. The oldest is then the best guess.
static qp_t *pair_by_psn(const roce_packet_t *packet, int64_t time_ns)
{
    name_t devices = reversed(&packet->ends, 0);
    wmem_list_t *list = wmem_map_lookup(unpaired, &devices);
    qp_t *found = NULL;
    for (wmem_list_frame_t *at = list != NULL ? wmem_list_head(list) : NULL; at != NULL;
         at = wmem_list_frame_next(at)) {
        qp_t *qp = wmem_list_frame_data(at);
        if (!could_answer(qp, packet->psn, time_ns)) {
            continue;
        }
        if (found != NULL) {
            found->is_uncertain = qp->is_uncertain = true;
        } else {
            found = qp;
        }
    }
    return found;
}

// Long READs take the requests far ahead of their responses.
static bool is_in_reach(const roce_connection_t *connection, uint32_t psn)
{
    int32_t position = roce_position_of(connection, psn);
    return is_near(connection, psn) ||
           (position >= connection->covered && position <= connection->highest);
}

// The requester's QP number may have been used again, with another responder's.
static bool is_over(const roce_connection_t *connection, const roce_packet_t *response,
                    int64_t time_ns)
{
    return !is_in_reach(connection, response->psn) ||
           (time_ns - connection->last_time_ns >= REUSE_TIME_NS &&
            pair_by_psn(response, time_ns) != NULL);
}

static qp_t *responder_of(qp_t *requester, const roce_packet_t *packet, int64_t time_ns)
{
    if (requester->answered_by != NULL &&
        is_over(requester->answered_by->requests, packet, time_ns)) {
        unpair(requester->answered_by);
    }
    if (requester->answered_by != NULL) {
        return requester->answered_by;
    }
    qp_t *found =
        requester->named_peer != NULL ? requester->named_peer : pair_by_psn(packet, time_ns);
    if (found == NULL || found->requests == NULL || found->answers_to != NULL ||
        !is_in_reach(found->requests, packet->psn)) {
        return NULL;
    }
    found->answers_to = requester;
    requester->answered_by = found;
    return found;
}

roce_connection_t *roce_connection_of(const roce_packet_t *packet, int64_t time_ns,
                                      bool *is_uncertain)
{
    if (packet->kind == ROCE_KIND_CM_REQUEST) {
        put(cm_requests, (name_t){packet->ends, packet->cm_id},
            get_qp(reversed(&packet->ends, packet->cm_qp)));
    } else if (packet->kind == ROCE_KIND_CM_REPLY) {
        follow_cm_reply(packet);
    }
    if (packet->kind == ROCE_KIND_OTHER || packet->kind > ROCE_KIND_CNP) {
        return NULL;
    }
    qp_t *qp = get_qp((name_t){packet->ends, packet->qp});
    if (roce_kind_is_request(packet->kind)) {
        return of_request(qp, packet, time_ns);
    }
    const qp_t *responder =
        packet->kind == ROCE_KIND_CNP ? qp->answered_by : responder_of(qp, packet, time_ns);
    *is_uncertain = responder != NULL && responder->is_uncertain;
    return responder != NULL ? responder->requests : NULL;
}
