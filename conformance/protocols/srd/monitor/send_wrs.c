#include "send_wrs.h"

#include "completion.h"
#include "progress.h"
#include "wr_index.h"

/* Posting */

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
    wr->destination = wr_index_destination(host, &wr->ah->address, request->dest_qp);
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
    if (!wr_is_rdma(wr)) {
        wr_index_add_message(host, wr, request);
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
        /* Within its slack, the missing verdicts may still come first. */
        wr->was_cut_short |= wr->unresolved.head && host->slack == 0;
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

/* Completing */

static void forget(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct wr *wr = subject;

    (void)unused;
    completion_check_after_slack(host, wr);
    while (wr->unresolved.head)
        g_queue_pop_head_link(&wr->unresolved);
    for (guint i = 0; i < wr->sent_packets->len; i++)
        ((struct sent_packet *)wr->sent_packets->pdata[i])->wr = NULL;
    if (wr_is_rdma(wr))
        g_queue_unlink(&wr->peer->rdma, &wr->rdma_link);
    else
        wr_index_remove_message(host->wr_index, wr);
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
