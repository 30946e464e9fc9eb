/* Checks the host as a sender: its openings, and the contexts that they were granted. */
#ifndef MONITOR_SENDER_H
#define MONITOR_SENDER_H

#include "leases.h"
#include "spray.h"

/* The narrowest terms among some GRANTs. */
struct terms {
    uint64_t smallest_max_packet;  /* or 0 if there is no GRANT */
    uint64_t refused_capabilities; /* WIRE_CAN_ bits that some GRANT lacked */
};

/* A receiver that the host sends to. Its stateless AHs have contexts and WRs of their own, so for
 * them the same receiver is a second peer. */
struct peer {
    struct key key;      /* the address, and whether it is that second peer */
    struct peer *twin;   /* the other of the two, or itself if there is none */
    GQueue unsent;       /* WRs of which nothing has been sent, oldest first */
    GQueue rdma;         /* READ and WRITE WRs */
    GQueue retrying;     /* WRs that wait for an RNR retry */
    GQueue waiting_qps;  /* by how long they have waited for a PSN; see fairness.h */
    uint64_t unresolved; /* PSNs, in all contexts */
    uint64_t active_at;  /* progress.c keeps this and the next four */
    bool awaits_retry;
    bool awaits_packet;
    uint64_t overtaking_retries; /* in a row, while another WR was ready */
    uint64_t overtaken_since;
    struct opening *latest_opening;
    uint64_t opening_expired_at; /* when one last reached its deadline unused; or 0 */
    uint64_t granted_at;         /* the arrival of the latest GRANT that it went on to use; or 0 */
    uint64_t opening_failed_at;  /* when one was last counted for failing a WR; or 0 */
    bool was_granted;
    struct terms terms;          /* of all its openings' first GRANTs */
    uint64_t largest_max_packet; /* of any GRANT at all for those openings */
    struct opening *latest_granted;
};

/* One PSN, until the host's floor has passed it. */
struct sent_packet {
    uint64_t psn;
    struct outbound_context *context;
    GList context_link; /* both links are in use while it is unresolved */
    GList wr_link;
    struct wr *wr;       /* NULL if it is unknown or forgotten */
    enum wire_type type; /* as wire_plain_type gives it */
    uint64_t digest;     /* of the content that a retransmission must keep */
    uint64_t offset;     /* within its WR */
    uint64_t size;
    uint64_t dest_qp;
    bool needs_receive_wr;
    uint64_t first_sent;
    uint64_t last_sent;
    uint64_t attempts;
    uint64_t port;        /* of its latest transmission */
    uint64_t resolved_at; /* or NEVER */
    uint64_t skip;        /* this many PSNs from this one on are known to need no more verdicts */
    /* These two are for a stateless context. */
    uint64_t expired_clock; /* the highest in a reply that gave a copy `expired` */
    uint64_t expired_at;    /* when that reply arrived; or NEVER */
};

/* The PSNs from `first` to `last` take in all that a reply names. */
struct early_reply {
    uint64_t arrived_at;
    uint64_t first;
    uint64_t last;
};

/* A context that a peer has granted to the host. */
struct outbound_context {
    struct key key; /* the receiver and the token */
    struct wire_packet grant;
    uint64_t extensions; /* that were both asked for and granted */
    struct peer *peer;
    struct opening *opening;
    uint64_t granted_at;
    uint64_t reset_at;              /* or NEVER */
    uint64_t last_answered_sent_at; /* no answered packet was sent later than this */
    uint64_t last_sent;
    uint64_t longest_rtt;
    bool has_verdict;  /* for any of its PSNs */
    bool has_deadline; /* a check of its retransmissions is scheduled */

    uint64_t floor; /* the highest that it has announced; if stateless, that it must have */
    uint64_t next_psn;
    GHashTable *sent_packets;
    GQueue unresolved; /* by PSN */
    uint64_t unresolved_bytes;
    struct silence silence;
    struct spray spray;
    GHashTable *shares;      /* fairness.c's state of each QP; NULL before the first */
    GQueue early_replies;    /* that named a PSN which the host may have been about to send */
    struct clock_view clock; /* if it is stateless */
};

struct sender *sender_new(void);
void sender_free(struct sender *sender);

/* How many openings and GRANTs the monitor holds for it. */
size_t sender_size(const struct sender *sender);

/* Finds or adds the peer. */
struct peer *sender_peer(struct host_state *host, const struct srdlab_address *address,
                         bool is_stateless);

static inline bool context_is_stateless(const struct outbound_context *context)
{
    return context->extensions & EXTENSION_STATELESS;
}

/* When the host has to transmit again in a context that has work to do (SRD-SEQ-7, SRD-STL-14). */
uint64_t sender_transmit_by(const struct host_state *host, const struct outbound_context *context);

/* The context with the packet's token, or NULL if no opening's first GRANT gave that token. */
struct outbound_context *sender_find(const struct host_state *host,
                                     const struct host_packet *decoded);

/* The context of a data packet or PROBE that the host sent, or NULL after reporting a violation. */
struct outbound_context *sender_context_of_data(struct host_state *host,
                                                const struct host_packet *data);

/* Whether an opening to that peer has recently reached its deadline without being used. */
bool sender_opening_expired(const struct host_state *host, const struct peer *peer);

/* The terms by which the host may judge a WR that it has had since that time: those of the latest
 * GRANT at any moment, and of any context that could still get a PSN. */
struct terms sender_terms_since(const struct host_state *host, const struct peer *peer,
                                uint64_t time);

/* Whether the latest opening to that peer is unanswered, and the host may still pursue it. */
bool sender_is_opening(const struct peer *peer);

void sender_sent_open(struct host_state *host, const struct host_packet *open);
void sender_on_grant(struct host_state *host, const struct host_packet *grant);

#endif
