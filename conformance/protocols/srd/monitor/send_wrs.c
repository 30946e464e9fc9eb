#include "send_wrs.h"

#include "completion.h"
#include "packet_name.h"
#include "progress.h"
#include "protocols/monitor/digest.h"

#include <string.h>

enum {
    MAX_RETRIES_IN_A_PERIOD = 64,
    COMPLETED_CONTENTS_KEPT = 4096,
};

/* Pending SENDs or UD WRs with one content, or how the last of them ended. */
struct content {
    struct key key; /* the peer and a digest */
    GQueue wrs;
    uint64_t last_status;
};

struct send_wrs {
    GHashTable *contents;
    GHashTable *destinations;
    size_t completions;
};

static void free_content(void *pointer)
{
    struct content *content = pointer;

    g_queue_clear(&content->wrs);
    g_free(content);
}

struct send_wrs *send_wrs_new(void)
{
    struct send_wrs *send_wrs = g_new0(struct send_wrs, 1);

    send_wrs->contents = key_table_new(free_content);
    send_wrs->destinations = key_table_new(g_free);
    return send_wrs;
}

void send_wrs_free(struct send_wrs *send_wrs)
{
    g_hash_table_unref(send_wrs->contents);
    g_hash_table_unref(send_wrs->destinations);
    g_free(send_wrs);
}

static bool is_rdma(const struct wr *wr)
{
    return wr->type == WIRE_WRITE || wr->type == WIRE_READ;
}

static uint64_t immediate_of(const struct wire_packet *packet)
{
    return packet->f[F_FLAGS] & WIRE_IMMEDIATE ? packet->f[F_IMMEDIATE] : SRDLAB_NONE;
}

/* Posting */

static void index_message(struct host_state *host, struct wr *wr,
                          const struct srdlab_request *request)
{
    const uint64_t numbers[] = {wr->type, wr->qp->number, request->dest_qp, request->qkey,
                                request->immediate};

    wr->digest = DIGEST(numbers, request->data);
    struct content *content =
        key_table_get(host->send_wrs->contents, &wr->ah->address, wr->digest, sizeof *content);
    struct wr *previous = g_queue_peek_tail(&content->wrs);

    if (previous) {
        previous->is_ambiguous = true;
        wr->is_ambiguous = true;
    }
    g_queue_push_tail(&content->wrs, wr);
}

static struct destination *destination_of(struct host_state *host,
                                          const struct srdlab_address *address, uint64_t qp)
{
    return key_table_get(host->send_wrs->destinations, address, qp, sizeof(struct destination));
}

static uint64_t local_faults_of(const struct wr *wr)
{
    uint64_t buffer = wr->request.buffer;
    bool has_bad_key = wr->length > 0 && buffer != SRDLAB_BUFFER_SOUND &&
                       (buffer != SRDLAB_BUFFER_READ_ONLY || wr->type == WIRE_READ);
    bool needs_state =
        wr->type == WIRE_SEND || (wr->type == WIRE_WRITE && wr->request.immediate != SRDLAB_NONE);

    return (uint64_t)(wr->ah->domain != wr->qp->domain) << STATUS_INVALID_AH |
           (uint64_t)has_bad_key << STATUS_INVALID_LKEY |
           (uint64_t)(needs_state && wr->ah->is_stateless) << STATUS_UNSUPPORTED;
}

static void enter_unsent(struct host_state *host, struct wr *wr)
{
    if (wr->qp->unreliable || wr->local_faults || wr->context || wr->cancelled_at != NEVER ||
        wr->qp->state == SRDLAB_QP_SQD || wr->qp->receives.is_paused)
        return;
    wr->posted_at = host->checker.now;
    wr->unsent_link.data = wr;
    g_queue_push_tail_link(&wr->peer->unsent, &wr->unsent_link);
    progress_on_activity(host, wr->peer);
}

static void enter_queues(struct host_state *host, struct wr *wr)
{
    wr->qp_link.data = wr;
    wr->ah_link.data = wr;
    g_queue_push_tail_link(&wr->qp->send_wrs, &wr->qp_link);
    g_queue_push_tail_link(&wr->ah->send_wrs, &wr->ah_link);
    enter_unsent(host, wr);
    if (wr->qp->send_wrs.length == 1)
        fairness_restart(host, wr->qp);
}

static void add_wr(struct host_state *host, const struct srdlab_request *request,
                   enum wire_type type)
{
    struct wr *wr = key_table_get(host->wrs, NULL, request->id, sizeof *wr);

    wr->qp = resources_qp(host, request->qp);
    wr->ah = resources_ah(host, request->peer);
    wr->peer = sender_peer(host, &wr->ah->address, wr->ah->is_stateless);
    wr->destination = destination_of(host, &wr->ah->address, request->dest_qp);
    wr->type = type == WIRE_SEND && wr->qp->unreliable ? WIRE_UD : type;
    wr->length = type == WIRE_READ ? request->length : request->data.size;
    wr->request = *request;
    wr->request.data = (struct srdlab_bytes){0};
    wr->first_posted_at = host->checker.now;
    wr->completed_at = NEVER;
    wr->due_at = NEVER;
    wr->overdue_at = NEVER;
    wr->rnr_at = NEVER;
    wr->cancelled_at = NEVER;
    wr->local_faults = local_faults_of(wr);
    wr->is_held = wr->qp->state == SRDLAB_QP_SQD;
    wr->is_ambiguous = wr->qp->receives.is_paused;
    wr->spans = g_array_new(false, false, 2 * sizeof(uint64_t));
    wr->sent_packets = g_ptr_array_new();
    enter_queues(host, wr);
    if (!is_rdma(wr)) {
        index_message(host, wr, request);
        return;
    }
    wr->bytes =
        type == WIRE_READ ? g_malloc0(wr->length) : g_memdup2(request->data.data, wr->length);
    wr->rdma_link.data = wr;
    g_queue_push_tail_link(&wr->peer->rdma, &wr->rdma_link);
}

static void cancel(struct host_state *host, const GQueue *wrs)
{
    for (const GList *link = wrs->head; link; link = link->next) {
        struct wr *wr = link->data;

        wr->cancelled_at = MIN(wr->cancelled_at, host->checker.now);
        wr_leave_unsent(wr);
        wr_leave_retrying(wr);
        wr_give_up(host, wr);
        wr_expect_completion(host, wr, "SRD-WR-8");
    }
}

/* In SQD, a WR that was posted earlier and has not begun may be sent or held. */
static void change_state(struct host_state *host, struct qp *qp)
{
    for (const GList *link = qp->send_wrs.head; link; link = link->next) {
        struct wr *wr = link->data;

        wr->is_held = false;
        wr_leave_unsent(wr);
        enter_unsent(host, wr);
    }
    fairness_restart(host, qp);
}

static void stop_checking(const GQueue *wrs)
{
    for (const GList *link = wrs->head; link; link = link->next) {
        struct wr *wr = link->data;

        wr->is_ambiguous = true;
        wr_leave_unsent(wr);
    }
}

static void on_ah_destroyed(struct host_state *host, const struct ah *ah)
{
    if (ah->may_live_on)
        stop_checking(&ah->send_wrs);
    else
        cancel(host, &ah->send_wrs);
}

void send_wrs_on_call(struct host_state *host, const struct srdlab_request *request)
{
    if (!(host->checker.visibility & VISIBLE_CALLS))
        return;
    switch (request->op) {
    case SRDLAB_SEND:
        add_wr(host, request, WIRE_SEND);
        break;
    case SRDLAB_WRITE:
        add_wr(host, request, WIRE_WRITE);
        break;
    case SRDLAB_READ:
        add_wr(host, request, WIRE_READ);
        break;
    case SRDLAB_DESTROY_QP:
    case SRDLAB_FAIL_QP:
        cancel(host, &resources_qp(host, request->qp)->send_wrs);
        break;
    case SRDLAB_DISCONNECT:
        on_ah_destroyed(host, resources_ah(host, request->peer));
        break;
    case SRDLAB_MODIFY_QP:
        change_state(host, resources_qp(host, request->qp));
        break;
    case SRDLAB_PAUSE:
        /* While its completions are not read, when a WR ends cannot be seen. */
        stop_checking(&resources_qp(host, request->qp)->send_wrs);
        break;
    default:
        break;
    }
}

/* Finding a packet's WR */

static struct wr *find_message(struct host_state *host, const struct host_packet *decoded)
{
    const uint64_t *f = decoded->packet.f;
    const uint64_t numbers[] = {decoded->packet.type, f[F_SRC_QP], f[F_DEST_QP], f[F_QKEY],
                                immediate_of(&decoded->packet)};
    const struct content *content = key_table_find(host->send_wrs->contents, &decoded->peer,
                                                   DIGEST(numbers, decoded->packet.body));

    if (content && content->wrs.head)
        return content->wrs.head->data;
    if (content && content->last_status == STATUS_RESET)
        CHECK(&host->checker, "SRD-CTX-6", false,
              "sent %s, whose message had already failed with a reset", SENT(host, decoded));
    else if (content)
        CHECK(&host->checker, content->last_status == STATUS_FLUSHED ? "SRD-WR-8" : "SRD-WR-7",
              false, "sent %s, whose WR had completed (%s)", SENT(host, decoded),
              wire_status_name(content->last_status).text);
    else
        CHECK(&host->checker, "SRD-WR-7", false, "sent %s, which matches no pending WR",
              SENT(host, decoded));
    return NULL;
}

static bool is_segment_of(const struct wr *wr, const struct wire_packet *packet, uint64_t size)
{
    const uint64_t *f = packet->f;
    const struct srdlab_request *request = &wr->request;
    uint64_t offset = f[F_ADDRESS] - request->remote_address;

    if (wr->type != wire_plain_type(packet->type) || f[F_RKEY] != request->rkey ||
        offset > wr->length || size > wr->length - offset || f[F_SRC_QP] != wr->qp->number ||
        f[F_DEST_QP] != request->dest_qp || f[F_QKEY] != request->qkey)
        return false;
    if (f[F_FLAGS] && (f[F_IMMEDIATE] != request->immediate || f[F_EXTENT] != wr->length ||
                       !!(f[F_FLAGS] & WIRE_UNSOLICITED) != wr->qp->unsolicited))
        return false;
    if (size == 0)
        return f[F_FLAGS] || (wr->length == 0 && request->immediate == SRDLAB_NONE);
    return wr->type == WIRE_READ || memcmp(wr->bytes + offset, packet->body.data, size) == 0;
}

static struct wr *search_rdma(const struct peer *peer, const struct sent_packet *sent,
                              const struct host_packet *data)
{
    struct wr *found = NULL;
    struct wr *completed = NULL;

    for (GList *link = peer->rdma.head; link; link = link->next) {
        struct wr *wr = link->data;

        if (!is_segment_of(wr, &data->packet, sent->size))
            continue;
        if (wr->completed_at != NEVER) {
            completed = wr;
            continue;
        }
        if (found) {
            found->is_ambiguous = true;
            wr->is_ambiguous = true;
        }
        found = wr;
    }
    return found ? found : completed;
}

static struct wr *find_rdma(struct host_state *host, const struct sent_packet *sent,
                            const struct host_packet *data)
{
    const struct peer *peer = sent->context->peer;
    struct wr *wr = search_rdma(peer, sent, data);

    if (wr)
        return wr;
    wr = search_rdma(peer->twin, sent, data);
    if (!wr) {
        CHECK(&host->checker, "SRD-WR-7", false, "sent %s, which is part of no pending WR",
              SENT(host, data));
        return NULL;
    }
    CHECK(&host->checker, wr->ah->is_stateless ? "SRD-EXT-10" : "SRD-STL-10", false,
          "sent WR %" PRIu64 " in a context that it opened for the other kind of AH",
          wr->key.number);
    wr->is_ambiguous = true;
    return wr;
}

/* Sending */

void send_wrs_on_status(struct host_state *host, const struct sent_packet *sent, uint64_t status)
{
    bool ready = status == STATUS_SUCCESS;

    if (!sent->needs_receive_wr || (!ready && status != STATUS_RNR))
        return;
    struct destination *destination =
        destination_of(host, &sent->context->key.address, sent->dest_qp);

    if (ready)
        destination->accepted_at = host->checker.now;
    else if (!destination->refusing)
        destination->refusing_since = host->checker.now;
    destination->refusing = !ready;
}

static void check_retry(struct host_state *host, struct wr *wr)
{
    struct destination *destination = wr->destination;
    const struct srdlab_timers *timers = &host->timers;

    CHECK(&host->checker, "SRD-RNR-1", wr_may_retry(wr),
          "retried WR %" PRIu64 " after %" PRIu64 " RNRs, with a retry count of %" PRIu64,
          wr->key.number, wr->rnr_count, wr->qp->rnr_retry);
    CHECK(&host->checker, "SRD-RNR-2",
          host->checker.now >= wr->rnr_at + timers->rnr_min ||
              destination->accepted_at >= wr->rnr_at,
          "retried WR %" PRIu64 " only %s after its RNR", wr->key.number,
          TIME(host->checker.now - wr->rnr_at));
    if (destination->refusing &&
        host_must_know(host, destination->refusing_since + 4 * timers->rnr_max))
        CHECK(&host->checker, "SRD-RNR-3",
              rate_counter_add(&destination->retries, host->checker.now, timers->rnr_max) <=
                  MAX_RETRIES_IN_A_PERIOD,
              "sent %" PRIu64 " retries since %s to a QP that has refused everything since %s",
              destination->retries.count, TIME(destination->retries.start),
              TIME(destination->refusing_since));
    wr->rnr_at = NEVER;
}

static void move_to_context(struct host_state *host, struct wr *wr,
                            const struct outbound_context *context)
{
    if (wr->context)
        CHECK(&host->checker, is_rdma(wr) ? "SRD-RDMA-1" : "SRD-WR-7", !wr->unresolved.head,
              "sent WR %" PRIu64 " in a second context while a PSN of it was unresolved",
              wr->key.number);
    wr->has_moved = wr->context != NULL;
    wr->context = context;
    wr->accepted_bytes = 0;
    wr->end_was_sent = false;
    g_array_set_size(wr->spans, 0);
}

static void check_segment(struct host_state *host, struct wr *wr, const struct sent_packet *sent)
{
    bool is_end = sent->needs_receive_wr || wr->length == 0;
    bool is_retry = is_end && wr->rnr_at != NEVER;

    if (wr->lease.has_begun &&
        !CHECK(&host->checker, "SRD-STL-15", sent->context == wr->context,
               "went on with WR %" PRIu64 " in another context than it began in", wr->key.number))
        return;
    if (!CHECK(&host->checker, "SRD-CTX-6", !wr->was_reset || sent->context == wr->context,
               "sent WR %" PRIu64 " again after a reset", wr->key.number))
        return;
    CHECK(&host->checker, "SRD-WR-7", !wr->end_was_accepted,
          "sent WR %" PRIu64 " again after it was accepted", wr->key.number);
    if (wr->context != sent->context)
        move_to_context(host, wr, sent->context);
    bool is_fresh = wr_claim_span(wr, sent->offset, sent->size) && !(is_end && wr->end_was_sent);

    CHECK(&host->checker, "SRD-WR-7", is_fresh || is_retry,
          "sent part of WR %" PRIu64 " under a second PSN, %s", wr->key.number,
          wire_psn_name(sent->psn, sent->context->grant.f[F_PSN]).text);
    if (is_end && wr->type == WIRE_WRITE)
        CHECK(&host->checker, wr->has_moved ? "SRD-RDMA-1" : "SRD-RDMA-5",
              wr->accepted_bytes + sent->size == wr->length,
              "sent the immediate data of WR %" PRIu64 " when only %" PRIu64
              " of the other %" PRIu64 " bytes were accepted",
              wr->key.number, wr->accepted_bytes, wr->length - sent->size);
    wr->end_was_sent |= is_end;
    if (is_retry)
        check_retry(host, wr);
}

static void check_may_be_sent(struct host_state *host, const struct wr *wr)
{
    if (wr->is_ambiguous)
        return;
    if (wr->ah->is_stateless)
        CHECK(&host->checker, "SRD-STL-10", !(wr->local_faults >> STATUS_UNSUPPORTED & 1),
              "sent WR %" PRIu64 ", which a stateless AH does not support", wr->key.number);
    if (host->capabilities & SRDLAB_CAN_DOMAINS)
        CHECK(&host->checker, "SRD-WR-15", !(wr->local_faults >> STATUS_INVALID_AH & 1),
              "sent WR %" PRIu64 ", whose AH belongs to another domain", wr->key.number);
    if (host->capabilities & SRDLAB_CAN_LKEYS)
        CHECK(&host->checker, "SRD-WR-16", !(wr->local_faults >> STATUS_INVALID_LKEY & 1),
              "sent WR %" PRIu64 ", whose local key does not allow it", wr->key.number);
    if (host->capabilities & SRDLAB_CAN_STATES)
        CHECK(&host->checker, "SRD-WR-17", !wr->is_held,
              "sent WR %" PRIu64 ", which was posted in SQD, before its QP was back in RTS",
              wr->key.number);
}

void send_wrs_on_new_psn(struct host_state *host, struct sent_packet *sent,
                         const struct host_packet *data)
{
    if (!(host->checker.visibility & VISIBLE_CALLS)) {
        checker_cannot_check(&host->checker, "SRD-WR-7");
        return;
    }
    struct wr *wr =
        sent->type == WIRE_SEND ? find_message(host, data) : find_rdma(host, sent, data);

    if (!wr)
        return;
    if (is_rdma(wr))
        sent->offset = data->packet.f[F_ADDRESS] - wr->request.remote_address;
    check_may_be_sent(host, wr);
    progress_on_new_psn(host, wr->peer, wr->retry_link.data != NULL);
    if (wr->is_ambiguous)
        checker_cannot_check(&host->checker, "SRD-WR-7");
    else
        check_segment(host, wr, sent);
    /* It left before the host knew of a rejection, and SRD-RDMA-4 lets the WR wait for it. */
    if (host->slack > 0 && wr->rejections && wr->cancelled_at == NEVER && !wr->was_reset &&
        !host_must_know(host, wr->due_at))
        wr->due_at = NEVER;
    sent->wr = wr;
    wr->context = sent->context;
    wr_leave_unsent(wr);
    wr_leave_retrying(wr);
    fairness_on_new_psn(host, sent->context, wr);
    g_ptr_array_add(wr->sent_packets, sent);
    g_queue_push_tail_link(&wr->unresolved, &sent->wr_link);
    if (wr->cancelled_at != NEVER || wr->completed_at != NEVER)
        wr_give_up(host, wr);
}

void send_wrs_sent_datagram(struct host_state *host, const struct host_packet *datagram)
{
    struct wr *wr = host->checker.visibility & VISIBLE_CALLS ? find_message(host, datagram) : NULL;

    if (wr)
        check_may_be_sent(host, wr);
    if (wr && !wr->is_ambiguous)
        CHECK(&host->checker, "SRD-UD-1", ++wr->transmissions == 1, "sent UD WR %" PRIu64 " twice",
              wr->key.number);
}

/* Completing */

static gboolean has_ended(void *key, void *value, void *unused)
{
    (void)value;
    (void)unused;
    return !((const struct content *)key)->wrs.head;
}

static void forget_message(struct send_wrs *send_wrs, const struct wr *wr)
{
    struct content *content = key_table_find(send_wrs->contents, &wr->ah->address, wr->digest);

    g_queue_remove(&content->wrs, wr);
    content->last_status = wr->status;
    if (++send_wrs->completions % COMPLETED_CONTENTS_KEPT == 0)
        g_hash_table_foreach_remove(send_wrs->contents, has_ended, NULL);
}

static void forget(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct wr *wr = subject;

    (void)unused;
    /* Only now, since the packet may follow the completion in one reply. */
    if (wr->type == WIRE_UD && wr->status == STATUS_SUCCESS && !wr->is_ambiguous)
        CHECK(&host->checker, "SRD-UD-1", wr->transmissions > 0,
              "had not sent UD WR %" PRIu64 ", which it completed with success", wr->key.number);
    while (wr->unresolved.head)
        g_queue_pop_head_link(&wr->unresolved);
    for (guint i = 0; i < wr->sent_packets->len; i++)
        ((struct sent_packet *)wr->sent_packets->pdata[i])->wr = NULL;
    if (is_rdma(wr))
        g_queue_unlink(&wr->peer->rdma, &wr->rdma_link);
    else
        forget_message(host->send_wrs, wr);
    g_hash_table_remove(host->wrs, wr);
}

static void leave_queues(struct host_state *host, struct wr *wr)
{
    bool was_oldest = wr->qp->send_wrs.head == &wr->qp_link;

    wr_leave_unsent(wr);
    wr_leave_retrying(wr);
    g_queue_unlink(&wr->qp->send_wrs, &wr->qp_link);
    g_queue_unlink(&wr->ah->send_wrs, &wr->ah_link);
    wr->destination->retried_wrs -= wr->rnr_count > 0;
    if (was_oldest)
        fairness_restart(host, wr->qp);
    progress_on_activity(host, wr->peer);
}

void send_wrs_on_completed(struct host_state *host, const struct srdlab_event *completed)
{
    struct wr *wr = wr_find(host, completed->id);

    if (!CHECK(&host->checker, "SRD-WR-1", wr && wr->completed_at == NEVER,
               "completed WR %" PRIu64 ", which was not pending", completed->id))
        return;
    CHECK(&host->checker, "SRD-WR-1", completed->qp == wr->request.qp,
          "completed WR %" PRIu64 " on another QP than it was posted to", completed->id);
    completion_check(host, wr, completed);
    wr->completed_at = host->checker.now;
    wr->status = completed->status;
    wr->qp->has_had_failure |= completed->status != STATUS_SUCCESS;
    leave_queues(host, wr);
    wr_give_up(host, wr);
    host_set_deadline(host, host->checker.now, forget, wr, 0);
}
