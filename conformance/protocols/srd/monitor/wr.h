/* One send WR, and the evidence of what became of it. */
#ifndef MONITOR_WR_H
#define MONITOR_WR_H

#include "resources.h"
#include "sender.h"

/* A peer's QP, and whether it answers with RNR. */
struct destination {
    struct key key; /* the peer and its QP */
    bool refusing;
    uint64_t refusing_since;
    uint64_t accepted_at;
    uint64_t retried_wrs; /* pending ones that have had an RNR */
    struct rate_counter retries;
};

/* The leases of a WRITE that has begun in a stateless context. */
struct lease {
    bool has_begun;
    struct outbound_context *context;
    uint64_t end;         /* the highest `expires` of its transmissions */
    uint64_t waits_since; /* its last verdict, or NEVER while it lacks one */
};

struct wr {
    struct key key; /* the id */
    enum wire_type type;
    struct srdlab_request request; /* without its data */
    uint8_t *bytes;                /* a WRITE's; or what has been read */
    uint64_t length;
    uint64_t digest; /* a SEND's or UD's */
    struct qp *qp;
    struct ah *ah;
    struct peer *peer;
    struct destination *destination;
    uint64_t first_posted_at;
    uint64_t posted_at;    /* or when its QP last returned to RTS */
    uint64_t completed_at; /* or NEVER */
    uint64_t due_at;       /* since when the host has known its outcome; or NEVER */
    uint64_t status;
    GList unsent_link; /* its data is NULL once it has left the list */
    GList retry_link;  /* likewise */
    GList rdma_link;
    GList qp_link; /* these two are in use while it is pending */
    GList ah_link;
    uint64_t local_faults; /* a bit for each status that its AH or its local key calls for */
    bool is_held;          /* it was posted in SQD, and the QP is still there */
    /* Its packets cannot be told from another WR's, so its own outcome cannot be checked. */
    bool is_ambiguous;

    GQueue unresolved;                      /* of struct sent_packet, oldest first */
    GPtrArray *sent_packets;                /* all whose `wr` is this one */
    const struct outbound_context *context; /* that its latest packet was sent in */
    GArray *spans;                          /* of bytes that have a PSN in that context; sorted */
    uint64_t accepted_bytes;
    bool end_was_sent; /* the one packet of a SEND or an empty WR, or that with IMMEDIATE, is out */
    bool end_was_accepted; /* and the receiver has accepted that packet */

    struct lease lease;
    uint64_t transmissions; /* of a UD WR */
    uint64_t rejections;    /* a bit for each status */
    uint64_t rnr_count;
    uint64_t rnr_at; /* or NEVER, if no retry is pending */
    uint64_t cancelled_at;
    uint64_t overdue_at; /* when a PSN of it was last resolved past its deadline; or NEVER */
    bool has_moved;      /* to a second context */
    bool was_reset;
    bool is_unproven;   /* it has completed, and the packet that shows why may yet leave */
    bool was_cut_short; /* it was flushed with a PSN unresolved */
    bool was_given_up;  /* the floor passed a PSN of it at the deadline */
};

/* For host_state.wrs. */
GHashTable *wr_table_new(void);

/* NULL if there is none. A WR is kept until the host's slack has passed after its completion. */
struct wr *wr_find(const struct host_state *host, uint64_t id);

bool wr_is_rdma(const struct wr *wr);

/* Whether the receiver has accepted all of it. */
bool wr_succeeded(const struct wr *wr);

/* Whether nothing of it has been sent, and it is certainly ready as spec/work-requests.md has it.
 */
bool wr_is_ready(const struct host_state *host, const struct wr *wr);

/* Whether it has cause to complete with that status before anything of it is sent. */
bool wr_is_too_long(const struct host_state *host, const struct wr *wr, struct terms terms);
bool wr_was_refused_in_grant(const struct wr *wr, struct terms terms);

/* These take it off its peer's lists, if it is there. */
void wr_leave_unsent(struct wr *wr);
void wr_leave_retrying(struct wr *wr);

/* Whether its QP's retry count allows another attempt after RNR. */
bool wr_may_retry(const struct wr *wr);

/* Whether the oldest of its unresolved PSNs has reached the deadline. */
bool wr_timed_out(const struct host_state *host, const struct wr *wr);

/* Whether it has cause to give up all its PSNs, even if its completion has not been seen yet. */
bool wr_may_have_failed(const struct host_state *host, const struct wr *wr);

/* Notes that these bytes have a PSN, or returns false if some had one already. */
bool wr_claim_span(struct wr *wr, uint64_t offset, uint64_t size);

/* Resolves its PSNs without a verdict. */
void wr_give_up(struct host_state *host, struct wr *wr);

/* The host knows the WR's outcome, so this rule requires its completion now. */
void wr_expect_completion(struct host_state *host, struct wr *wr, const char *rule);

/* Resolves the packet, and returns the status that the verdict means for its WR. */
uint64_t sent_packet_on_verdict(struct host_state *host, struct sent_packet *sent, uint64_t verdict,
                                struct srdlab_bytes body);

/* Resolves the packet because its context was reset. */
void sent_packet_on_reset(struct host_state *host, struct sent_packet *sent);

/* The floor has passed it, and it is about to be freed. */
void sent_packet_forget(struct host_state *host, struct sent_packet *sent);

#endif
