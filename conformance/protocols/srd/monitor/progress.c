#include "progress.h"

#include "wr.h"

enum {
    WRS_SEARCHED = 64,
    RETRIES_THAT_SHOW_ROOM = 16, /* for each QP, since QPs take turns (SRD-WR-11) */
};

/* The oldest WR to that peer that is ready and has sent nothing, or NULL. */
static const struct wr *ready_wr(const struct host_state *host, const struct peer *peer)
{
    const GList *link = peer->unsent.head;

    for (unsigned i = 0; link && i < WRS_SEARCHED; i++, link = link->next) {
        if (wr_is_ready(host, link->data))
            return link->data;
    }
    return NULL;
}

static bool is_quiet(const struct peer *peer)
{
    return peer->unresolved == 0 && !sender_is_opening(peer) && peer->twin->unresolved == 0 &&
           !sender_is_opening(peer->twin);
}

static timed_event_fn check_retried;
static timed_event_fn check_sent;

/* Each peer has at most one deadline of each kind, which renews itself after any activity. */
static bool is_due(struct host_state *host, struct peer *peer, uint64_t limit,
                   timed_event_fn *check)
{
    if (host->checker.now >= peer->active_at + limit + host->slack)
        return true;
    host_set_deadline(host, peer->active_at + limit, check, peer, 0);
    return false;
}

/* Pacing may hold a retry back for the first part of this. */
static uint64_t longest_rnr_wait(const struct host_state *host)
{
    return host->timers.deadline + 2 * host->timers.rnr_max;
}

static void check_retried(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct peer *peer = subject;

    (void)unused;
    if (peer->retrying.head && !is_due(host, peer, longest_rnr_wait(host), check_retried))
        return;
    const struct wr *wr = g_queue_peek_head(&peer->retrying);

    peer->awaits_retry = false;
    if (wr && !wr->is_ambiguous && !wr->qp->has_own_cq)
        CHECK(&host->checker, "SRD-RNR-4", !is_quiet(peer),
              "had sent nothing since %s, while WR %" PRIu64 " waited for a retry",
              TIME(peer->active_at), wr->key.number);
}

static void check_sent(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct peer *peer = subject;

    (void)unused;
    if (peer->unsent.head && !is_due(host, peer, host->timers.deadline, check_sent))
        return;
    const struct wr *wr = ready_wr(host, peer);

    peer->awaits_packet = false;
    CHECK(&host->checker, "SRD-WR-14", !wr || !is_quiet(peer),
          "had sent nothing since %s, while WR %" PRIu64 " was ready", TIME(peer->active_at),
          wr->key.number);
}

void progress_on_activity(struct host_state *host, struct peer *peer)
{
    peer->active_at = host->checker.now;
    peer->twin->active_at = host->checker.now;
    if (peer->retrying.head && !peer->awaits_retry) {
        peer->awaits_retry = true;
        host_set_deadline(host, peer->active_at + longest_rnr_wait(host), check_retried, peer, 0);
    }
    if (peer->unsent.head && !peer->awaits_packet) {
        peer->awaits_packet = true;
        host_set_deadline(host, peer->active_at + host->timers.deadline, check_sent, peer, 0);
    }
}

void progress_on_new_psn(struct host_state *host, struct peer *peer, bool is_retry)
{
    const struct wr *wr = is_retry ? ready_wr(host, peer) : NULL;

    if (!wr) {
        peer->overtaking_retries = 0;
        return;
    }
    if (peer->overtaking_retries++ == 0)
        peer->overtaken_since = host->checker.now;
    CHECK(&host->checker, "SRD-RNR-5",
          peer->overtaking_retries < RETRIES_THAT_SHOW_ROOM * resources_qp_count(host) ||
              !host_must_know(host, peer->overtaken_since + host->timers.deadline),
          "has sent nothing but %" PRIu64 " retries since %s, while WR %" PRIu64
          " was ready for another QP",
          peer->overtaking_retries, TIME(peer->overtaken_since), wr->key.number);
}
