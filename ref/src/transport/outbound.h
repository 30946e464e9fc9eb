/* An outbound context: a sender's reliability state toward one peer, which all local QPs share.
 * lifecycle.c creates these contexts and moves them through their states. */
#ifndef SRD_TRANSPORT_OUTBOUND_H
#define SRD_TRANSPORT_OUTBOUND_H

#include "congestion/controller.h"
#include "congestion/paths.h"
#include "support/psn_map.h"
#include "transport/ecn.h"
#include "transport/peer.h"

/* The states of the first state machine of spec/contexts.md. */
enum srd_outbound_state {
    SRD_OPENING, /* It sends OPENs and waits for a GRANT. */
    SRD_ACTIVE,  /* It gives PSNs to the peer's WRs. */
    SRD_RETIRED, /* It assigns no new PSN, and goes once the old ones are resolved. */
};

/* The handshake that opens a context. */
struct srd_opening {
    uint64_t nonce;      /* A GRANT has to echo this random number. */
    srd_time give_up_at; /* When the waiting WRs fail. SRD_NEVER before the first OPEN. */
    srd_time first_sent; /* When the first OPEN with this nonce left. */
    srd_time last_sent;  /* When the latest one left. */
    srd_time rtt_error;  /* How much longer the GRANT may have taken, if `attempt` had wrapped. */
    uint32_t attempts;   /* How many have left. */
    uint32_t path;       /* The path that the latest one took. */
    bool due;            /* Whether the next one is to be sent now. */
};

/* The state of RACK (RFC 8985). It is about the last transmission to leave of those answered. */
struct srd_rack {
    struct srd_list in_flight; /* The packets in flight on all paths, in the order sent. */
    srd_time sent_at;          /* When that transmission left (RACK.xmit_ts). */
    uint64_t psn;              /* Its PSN, which orders those of one instant (RACK.end_seq). */
    srd_time rtt;              /* How long its reply took (RACK.rtt). */
    uint32_t path;             /* The path that it took. */
};

/* What a stateless context has besides. It belongs to lease.c. */
struct srd_leases {
    struct srd_outbound *context;
    uint64_t clock;         /* The highest that the responder has sent. */
    uint64_t cookie;        /* The one that came with it. */
    srd_time clock_seen;    /* When that was. */
    struct srd_list wrs;    /* The WRITEs that wait only for their leases, the shortest first. */
    srd_time give_up_at;    /* None of them is past its deadline before this. */
    srd_time last_request;  /* When the latest one left. */
    uint32_t probes;        /* The PROBEs since the latest reply. */
    bool is_probe_due;      /* Whether one is to be sent now. */
    struct srd_timer timer; /* For the next PROBE or deadline. */
};

struct srd_outbound {
    struct srd_entry entry;        /* In device->outbound once granted. Its number is the token. */
    struct srd_list ready_link;    /* In device->ready while it may have a packet to send. */
    struct srd_device *device;     /* The local device. */
    struct srd_peer *peer;         /* The context holds a reference to it. */
    uint64_t serial;               /* Lets a WR tell this context from an earlier one. */
    enum srd_outbound_state state; /* Only ever moves forward. */
    struct srd_timer timer;        /* For the state's next step. */
    struct srd_opening opening;    /* How it was opened. */

    /* These come from the GRANT, and are capped by this device's own limits. */
    uint64_t first_psn;    /* Where its PSNs start. */
    uint32_t window;       /* The receiver's bound on next_psn - floor. */
    uint32_t max_packet;   /* The largest UDP payload to send or to ask for. */
    uint32_t capabilities; /* SRD_CAN_ bits. */
    srd_time idle;         /* How long the receiver keeps an unused context. */

    /* The sliding window: first_psn <= floor <= next_psn <= floor + window. */
    uint64_t floor;    /* The lowest unresolved PSN, or else next_psn (TCP's SND.UNA). */
    uint64_t next_psn; /* The next to be assigned (TCP's SND.NXT). */
    struct srd_psn_map unresolved; /* The struct srd_sent_packet of each unresolved PSN. */
    uint64_t unresolved_bytes;     /* What they count for in the congestion window. */
    uint32_t unresolved_count;     /* Their number. */
    struct srd_list lost;          /* The retransmission queue. */
    srd_time retire_at;            /* Half of `idle` after the receiver provably heard from it. */
    bool has_verdict;              /* Until the first verdict, the window is smaller (SRD-CC-1). */
    bool last_was_retransmission;  /* Lets old and new packets alternate when no replies come. */

    struct srd_ecn_feedback ecn; /* Whether ECN echo was negotiated, and what it says. */

    struct srd_leases *leases; /* NULL unless the context is stateless. */

    struct srd_rack rack;   /* Finds losses by the order of the replies. */
    struct srd_paths paths; /* Chooses each packet's path. */
    struct srd_rtt rtt;     /* The RTT over all paths. */
    struct srd_cc cc;       /* The congestion controller. */
    struct srd_timer pacer; /* Wakes the context when the controller allows the next packet. */
};

/* The context's place in device->recent, which holds it or another. */
static inline struct srd_outbound **srd_outbound_cache_slot(const struct srd_outbound *context)
{
    return &context->device->recent[context->entry.number % SRD_RECENT_CONTEXTS];
}

/* Returns NULL if no context has that address and token (SRD-CTX-5). */
struct srd_outbound *srd_outbound_find(const struct srd_device *device,
                                       const struct srd_address *address, uint64_t token);

/* Starts to load the context into the processor's cache. With many peers it is seldom there, and
 * its lines come far sooner together than one by one. */
static inline void srd_outbound_prefetch(const struct srd_outbound *context)
{
    const size_t cache_line = 64;

    for (size_t offset = 0; offset < sizeof *context; offset += cache_line)
        __builtin_prefetch((const char *)context + offset);
}

/* Puts the context in the device's ready list, so that the next output looks at it. */
static inline void srd_outbound_wake(struct srd_outbound *context)
{
    if (!srd_list_linked(&context->ready_link))
        srd_list_append(&context->device->ready, &context->ready_link);
}

/* The longest wait between two attempts of one OPEN or data packet. If one of two routes is dead in
 * both directions, three attempts in four fail. The deadline is at least 16 times rto_max, so this
 * allows 64 attempts, and all of them fail about once in 10^8 times (SRD-WR-10). */
static inline srd_time srd_backoff_ceiling(const struct srd_config *config)
{
    return config->rto_max / 4;
}

/* Whether no WR depends on it any more. */
static inline bool srd_outbound_is_drained(const struct srd_outbound *context)
{
    return srd_psn_map_empty(&context->unresolved) &&
           (!context->leases || srd_list_empty(&context->leases->wrs));
}

/* Notes that a packet which first left at that time has its verdict. */
void srd_outbound_on_answer(struct srd_outbound *context, srd_time sent_at);

/* Notes that the context's last unresolved PSN has been resolved. */
void srd_outbound_on_drained(struct srd_outbound *context);

#endif
