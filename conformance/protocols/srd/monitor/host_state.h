/* What the monitor knows of one host since the host last started.
 *
 * Uncertainty always favours the host. It *may* know of an input from the moment of its arrival,
 * and *must* know of it only once strictly more than its slack has passed. */
#ifndef MONITOR_HOST_STATE_H
#define MONITOR_HOST_STATE_H

#include "common/address.h"
#include "common/ecn.h"
#include "common/event_queue.h"
#include "packet_checks.h"
#include "protocols/srd/codec/counter_names.h"

struct counter_bounds {
    uint64_t least;
    uint64_t most;
    uint64_t changed_at;
};

struct host_state {
    struct checker checker; /* the first argument of CHECK; it has the current time */
    uint64_t max_packet;    /* the largest UDP payload that the host's MTU allows */
    struct srdlab_timers timers;
    uint64_t capabilities; /* SRDLAB_CAN_ bits */
    uint64_t extensions;   /* that it has turned on; without VISIBLE_CALLS, that it may have */
    bool has_stateless_ah; /* or has had one */
    uint64_t slack;        /* its declared latency, plus the uncertainty in the events' times */

    struct event_queue *deadlines; /* checks that run at a later time */
    GHashTable *used_values;       /* its nonces and tokens; kept over restarts */

    /* The rule by which it should have ignored its latest input, or NULL. */
    const char *ignored_by;
    uint64_t ignored_at;
    /* Until then, a PSN may yet leave that a reply has already named (SRD-SEQ-9). */
    uint64_t early_reply_until;

    struct counter_bounds counters[COUNTERS];
    uint64_t malformed; /* packets that it has received */
    bool has_paused;    /* whether its application has ever left completions unread */
    bool has_starved;   /* whether its allocations have been made to fail */
    uint64_t new_psns;  /* that it has assigned, in all contexts */

    struct resources *resources;
    struct receiver *receiver;
    struct responder *responder;
    struct deliveries *deliveries;
    struct sender *sender;
    GHashTable *wrs; /* struct wr by id */
    struct wr_index *wr_index;
};

/* A well-formed packet that the host sent or received. */
struct host_packet {
    struct wire_packet packet;
    struct srdlab_address peer; /* with its service port */
    uint64_t port;              /* the UDP source port */
    enum ecn_codepoint ecn;
    const char *allowing_rule; /* the rule that allows what is unusual about it, or NULL */
};

/* Runs `check(host, subject, detail)` once `time` and the slack have passed. */
void host_set_deadline(struct host_state *host, uint64_t time, timed_event_fn *check, void *subject,
                       uint64_t detail);

/* Whether the host must by now have acted on what happened at that time, which may be NEVER. */
bool host_must_know(const struct host_state *host, uint64_t time);

/* SRD-ACK-6: whether a reply that leaves now may give that `hold_ns` for its trigger. */
bool host_hold_fits(const struct host_state *host, uint64_t arrived_at, uint64_t hold);

/* The extensions that it may use as a sender. It has stateless RDMA only for its stateless AHs. */
uint64_t host_sender_extensions(const struct host_state *host);

/* Notes that this rule requires the host to ignore the input that has just arrived. */
void host_should_ignore(struct host_state *host, const char *rule);

/* Chooses the rule to cite for an action that has no valid cause. If the host has just had an input
 * that it should have ignored, that is the likely cause, so its rule takes the place of `rule`. */
const char *host_rule_to_cite(const struct host_state *host, const char *rule);

/* Remembers a nonce or token, and returns false if the host has used it before. */
bool host_note_unique_value(struct host_state *host, uint64_t value);

#endif
