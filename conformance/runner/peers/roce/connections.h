/* The connections of the IUTs' QPs, and what the scripted peers know of them.
 *
 * The PSN in a record does not wrap. It lies within 2^23 of the first PSN of its direction. */
#ifndef ROCE_CONNECTIONS_H
#define ROCE_CONNECTIONS_H

#include "protocols/roce/protocol/roce_protocol.h"
#include "runner/steps/match.h"

/* When a request was last injected, by the inbox's serial. */
struct injected {
    struct key key; /* the PSN */
    uint64_t serial;
};

struct connection {
    struct host *host;
    uint64_t host_starts;
    uint64_t number; /* of that host's QP */
    struct host *peer;
    struct srdlab_request attributes; /* its `connect_qp` */
    bool is_made;                     /* that call was not left out of a step that had failed */

    /* The scripted requester. */
    uint64_t next_psn;
    GHashTable *injected; /* of struct injected */

    /* The scripted responder. */
    GArray *message_ends; /* of uint64_t: the PSN of the last packet of each message of the IUT's */
    uint64_t counted;     /* the PSN after those messages and their responses */
    uint64_t expected;    /* these two are only for `answer` */
    bool has_sent_nak;
};

struct roce_peers {
    GPtrArray *connections; /* a later one for the same QP replaces an earlier one */
    GQueue rules;           /* of `answer` */
};

static inline struct roce_peers *peers_of(const struct script *script)
{
    return script->peers;
}

static inline uint64_t connection_first_psn(const struct connection *connection, bool iut_requests)
{
    return iut_requests ? connection->attributes.send_psn : connection->attributes.receive_psn;
}

/* The scripted responder has carried out the PSNs before that one. */
static inline void connection_expect(struct connection *connection, uint64_t psn)
{
    if ((int64_t)(psn - connection->expected) > 0)
        connection->expected = psn;
}

void connection_free(void *pointer);

/* The step `connect`. */
void connection_renew(struct script *script);

/* The connection of that QP, which is NULL for the first. If need be, it is made with the usual
 * attributes. */
struct connection *connection_get(struct script *script, struct host *host, struct host *to,
                                  const struct record *qp);

/* The one that the current step means, by `of`, `copy`, `like` or `qp`. */
struct connection *connection_of_step(struct script *script);

/* That of a packet, or NULL. */
struct connection *connection_of_packet(const struct script *script, const struct record *packet);

/* Finds the connection of a packet from the IUT, and sets its `qp` and its PSNs. */
void connection_observe(struct script *script, struct record *packet);

/* The MSN of a responder that has carried out that PSN. */
uint64_t connection_msn(const struct connection *connection, uint64_t psn);

/* A PSN of the current step, made absolute if it is relative. */
uint64_t connection_psn(struct script *script, const struct connection *connection,
                        const struct argument *psn, bool iut_requests);

#endif
