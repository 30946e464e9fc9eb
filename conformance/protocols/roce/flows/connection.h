/* What a capture shows of the requests from one QP to another, and of the responses to them. A pair
 * of QPs that both send requests makes two connections.
 *
 * PSNs here are extended to 64 bits, so that they do not wrap. */
#ifndef ROCE_CONNECTION_H
#define ROCE_CONNECTION_H

#include "protocols/history/timeline.h"
#include "protocols/roce/codec/packet.h"

/* One sending of a request, with its outcome as far as that is known. */
struct roce_transmission {
    uint64_t psn;
    uint64_t frame; /* 0 if the capture lacks it */
    uint64_t time;
    uint64_t round_trip; /* NEVER unless a response names it, and it is no repeat */
    uint32_t bytes;      /* of its payload */
    uint32_t flight;     /* the bytes that it put in flight; a READ puts those that it asks for */
    uint16_t port;
    bool is_repeat;
    bool is_lost; /* the requester went back to it */
};

/* A packet that the capture has whole, as far as the rules compare it with others. */
struct roce_observation {
    uint64_t frame; /* 0 if there is none */
    uint64_t time;
    const struct roce_opcode *opcode;
    uint64_t digest;  /* of a request's content, or of the value in an Atomic Acknowledge */
    uint64_t address; /* these two are from a RETH */
    uint32_t length;
    uint32_t size;
    uint32_t msn;
};

/* One PSN. Each observation is the first of its kind. */
struct roce_record {
    struct roce_observation request;
    struct roce_observation response; /* to a READ or an atomic */
    struct roce_observation ack;      /* a positive Acknowledge */
    struct roce_transmission latest;
    uint64_t request_number; /* the place of that among the connection's requests */
    uint32_t transmissions;
    uint32_t sequence_naks;
    bool awaits_response; /* it is a READ or an atomic */
    bool has_response;
};

enum roce_recovery_kind {
    ROCE_GO_BACK_N,
    ROCE_TIMEOUT,
    ROCE_NOT_READY,
    ROCE_RECOVERY_KINDS,
};

/* All the times that the requester went back for one kind of reason. */
struct roce_recoveries {
    uint64_t count;
    uint64_t repeats; /* of packets */
    uint64_t cost;    /* from when it was at a PSN until it was there again */
    uint64_t start;
    uint64_t end;
};

#define ROCE_COUNTS(X) \
    X(requests)        \
    X(responses)       \
    X(retransmissions) \
    X(duplicates)      \
    X(reordered)       \
    X(sequence_naks)   \
    X(rnr_naks)        \
    X(fatal_naks)      \
    X(cnps)            \
    X(accepted_bytes)

struct roce_counts {
#define MEMBER(name) uint64_t name;
    ROCE_COUNTS(MEMBER)
#undef MEMBER
};

struct roce_metrics {
    uint64_t number;
    struct srdlab_address requester;
    struct srdlab_address responder;
    uint32_t requester_qp; /* 0 until a response is seen */
    uint32_t responder_qp;
    uint64_t first_frame;
    uint64_t last_frame;
    uint64_t first_time;
    uint64_t last_time;
    struct roce_counts counts;
    struct roce_recoveries recoveries[ROCE_RECOVERY_KINDS];
    uint64_t first_cnp_time;
    uint64_t bytes_before_cnp;
    struct time_stats round_trips;
    /* Its responses may be another connection's, or it has opcodes that are not known. */
    bool is_uncertain;
};

/* A NAK, or a response that implies one, on which the requester has yet to act. */
struct roce_prompt {
    uint64_t psn; /* 0 if there is none */
    uint64_t time;
    uint64_t wait;     /* that an RNR NAK asks for */
    bool is_redundant; /* the requester had already gone back to its oldest PSN */
};

struct roce_connection;

/* Each may be NULL. */
struct roce_hooks {
    /* Every packet, before it is recorded. The connection is NULL if it belongs to none. */
    void (*on_packet)(void *owner, struct roce_connection *connection,
                      const struct roce_packet *packet);
    /* Every transmission, once nothing more can be learnt of it. */
    void (*on_transmission)(void *owner, const struct roce_connection *connection,
                            const struct roce_transmission *transmission);
    /* A response that has ended that many bytes' time in flight, or a NAK. */
    void (*on_response)(void *owner, const struct roce_connection *connection,
                        const struct roce_packet *packet, uint64_t bytes);
    /* The records in the order of their PSNs, as they are forgotten. Empty ones are left out. */
    void (*on_record)(void *owner, struct roce_connection *connection, uint64_t psn,
                      const struct roce_record *record);
    void (*on_closed)(void *owner, struct roce_connection *connection);
    void *owner;
};

struct roce_connection {
    struct roce_metrics metrics;
    uint64_t first;        /* the first PSN that was seen */
    uint64_t highest;      /* of a request or a READ response */
    uint64_t acknowledged; /* the highest that a response covers, or the one before the lowest */
    uint64_t acknowledged_before; /* the same, before the latest response */
    uint64_t previous;            /* the latest request's */
    uint32_t mtu;                 /* the size of a First or Middle packet, or 0 */
    void *checks;                 /* the passive checker's own; it is freed with g_free */
    struct flight flight;
    struct timeline
        *timeline;          /* NULL until it has PACKETS_FOR_A_TIMELINE, or if too many have one */
    struct time_stats lags; /* by which a round trip exceeds the least of those just before it */
    struct time_stats pauses; /* from the start of one message to that of the next */
    uint8_t hop_limits[2];    /* of the latest request and the latest response */

    /* The rest is private to this folder. */
    const struct roce_hooks *hooks;
    size_t *spare_records; /* shared by all connections */
    struct roce_record *records;
    uint64_t base;
    uint64_t capacity;
    bool has_forgotten;
    uint64_t forgotten_bytes; /* of the requests that were unanswered when they were forgotten */
    struct roce_recoveries *recovery; /* the one that is under way, or NULL */
    uint64_t recovery_time;
    uint64_t recovery_psn;
    uint64_t recovery_request; /* its place among the connection's requests */
    uint64_t oldest;           /* the PSN for which the requester waits */
    uint64_t next_of_read;     /* the latest of those that lay within a READ */
    uint64_t message_time;     /* when the latest began */
    uint64_t unread;           /* the bytes that READs have asked for and not got */
    uint64_t last_asked;       /* the highest PSN that a READ uses */
    struct recent_round_trips recent;
    struct roce_prompt nak;
    struct roce_prompt implied;
    struct roce_qp *answered_at;
};

/* The extended form of a packet's PSN. */
uint64_t roce_extend(const struct roce_connection *connection, uint32_t psn);

/* NULL if that PSN lies outside the records that are kept. */
struct roce_record *roce_find_record(const struct roce_connection *connection, uint64_t psn);

struct roce_observation roce_observation_of(const struct roce_packet *packet);

/* For the flow tracker. */
struct roce_connection *roce_connection_new(const struct roce_packet *request, uint64_t number,
                                            const struct roce_hooks *hooks, size_t *spare_records);
void roce_connection_record(struct roce_connection *connection, const struct roce_packet *packet);
void roce_connection_close(struct roce_connection *connection);

#endif
