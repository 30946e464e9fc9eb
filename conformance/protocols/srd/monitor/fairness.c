#include "fairness.h"

#include "wr.h"

enum {
    LONGEST_TURN = 256,
};

/* When a QP got its latest PSNs in a context, by the host's count of new PSNs. */
struct share {
    struct key key; /* the QP's handle */
    uint64_t count;
    uint64_t latest[LONGEST_TURN + 1]; /* a ring */
};

static const struct wr *oldest_wr(const struct qp *qp)
{
    return qp->send_wrs.head ? qp->send_wrs.head->data : NULL;
}

static void begin_wait(void *owner, void *subject, uint64_t changes)
{
    const struct host_state *host = owner;
    struct qp *qp = subject;
    const struct wr *wr = oldest_wr(qp);

    if (changes != qp->turn.changes || !wr)
        return;
    qp->turn.link.data = qp;
    qp->turn.queue = &wr->peer->waiting_qps;
    qp->turn.since = host->new_psns;
    g_queue_push_tail_link(qp->turn.queue, &qp->turn.link);
}

void fairness_restart(struct host_state *host, struct qp *qp)
{
    const struct wr *wr = oldest_wr(qp);

    if (qp->turn.queue)
        g_queue_unlink(g_steal_pointer(&qp->turn.queue), &qp->turn.link);
    qp->turn.changes++;
    if (wr && wr->unsent_link.data)
        host_set_deadline(host, host->checker.now, begin_wait, qp, qp->turn.changes);
}

static void check_share(struct host_state *host, const struct share *share, const struct qp *qp,
                        struct qp *waiting)
{
    const struct wr *wr = oldest_wr(waiting);
    uint64_t first_of_turn = share->latest[share->count % G_N_ELEMENTS(share->latest)];

    if (wr_is_ready(host, wr))
        CHECK(&host->checker, "SRD-WR-11", first_of_turn <= waiting->turn.since,
              "gave QP %" PRIu64 " more than %d new PSNs while WR %" PRIu64 " of QP %" PRIu64
              " was ready",
              qp->number, LONGEST_TURN, wr->key.number, waiting->number);
    else
        fairness_restart(host, waiting);
}

void fairness_on_new_psn(struct host_state *host, struct outbound_context *context, struct wr *wr)
{
    host->new_psns++;
    fairness_restart(host, wr->qp);
    struct qp *waiting = g_queue_peek_head(&context->peer->waiting_qps);

    if (!waiting)
        return;
    if (!context->shares)
        context->shares = key_table_new(g_free);
    struct share *share = key_table_get(context->shares, NULL, wr->qp->key.number, sizeof *share);

    share->latest[share->count++ % G_N_ELEMENTS(share->latest)] = host->new_psns;
    check_share(host, share, wr->qp, waiting);
}
