/* What a bystander can tell of the contexts whose packets pass by. It may be anywhere on their way,
 * and see them late, twice or not at all. The ledger does no I/O, and its memory is bounded: it
 * closes the context that has been quiet longest, and settles a context's oldest PSNs. */
#ifndef FLOWS_FLOW_TRACKER_H
#define FLOWS_FLOW_TRACKER_H

#include "common/address.h"
#include "entry.h"
#include "figures.h"
#include "runs.h"
#include "stalls.h"

enum condition {
    PACKET_WHOLE,
    PACKET_CUT,       /* the header is there, and no CRC vouches for it */
    PACKET_STUB,      /* cut within the header */
    PACKET_MALFORMED, /* under a right CRC, so it was sent like this */
    PACKET_DAMAGED,   /* by its sender or on the way */
};

/* One SRD packet in a capture. */
struct observation {
    uint64_t frame;             /* from 1 */
    uint64_t time;              /* since the first frame */
    struct srdlab_address from; /* with the packet's service port */
    struct srdlab_address to;
    uint16_t port; /* the UDP source port */
    enum condition condition;
    const char *problem;       /* the spec's name for it, if it is malformed or damaged */
    struct srdlab_bytes bytes; /* those that were captured */
    struct wire_packet packet; /* if it is whole or cut */
    struct context *context;   /* NULL for UD, and without a packet */
};

struct context {
    uint64_t number; /* from 0, as Wireshark's srd.stream */
    uint64_t
        opening_number; /* another if its OPENs were taken for a context of their own at first */
    struct srdlab_address sender;
    struct srdlab_address receiver;
    uint64_t token;           /* 0 while it only has OPENs */
    struct wire_packet grant; /* the first; its type is 0 if none was seen */
    uint64_t grant_frame;
    bool grant_is_sure; /* and no other contradicts it */
    struct entry opening;

    uint64_t first_frame;
    uint64_t last_frame;
    uint64_t first_time;
    uint64_t last_time;
    uint64_t floor;        /* the highest that a data packet gave */
    uint64_t highest_psn;  /* of a data packet */
    uint8_t most_attempts; /* the highest `attempt` of any packet */
    /* Of the sure first transmission with the highest PSN; its frame is 0 if there was none. */
    struct {
        uint64_t frame;
        uint64_t psn;
        uint64_t floor;
    } newest;
    struct runs *accepted; /* NULL until an ACK has ranges */

    struct figures figures; /* complete only once it is closed */
    GArray *ports;          /* of struct port_figures, ascending; NULL if there are none */
    struct stall_watch watch;
    GPtrArray *held; /* for the ledger's user; unreferenced with the context */

    /* The ledger's own. */
    struct key by_nonce;
    struct key by_token;
    GList link;
    struct entry *ring; /* by PSN */
    size_t ring_size;
    uint64_t settled_below; /* PSNs, once it has been quiet */
    GList busy_link;        /* its data is NULL unless it is in that list */
};

/* Each may be NULL. */
struct flow_tracker_hooks {
    void (*on_settled)(void *owner, const struct context *context, const struct entry *entry);
    void (*on_closed)(void *owner, const struct context *context);
    void *owner;
};

struct flow_tracker *flow_tracker_new(struct flow_tracker_hooks hooks);
void flow_tracker_free(struct flow_tracker *tracker);

/* Sets the sighting's context, which holds until the next call. */
void flow_tracker_identify(struct flow_tracker *tracker, struct observation *observation);

/* Whether a context has had a device with that address. */
bool flow_tracker_knows_device(const struct flow_tracker *tracker,
                               const struct srdlab_address *address);

/* A context that is identified and never recorded is closed without a word. */
void flow_tracker_record(struct flow_tracker *tracker, const struct observation *observation);

/* Closes every context. After that, the next two are complete. */
void flow_tracker_close(struct flow_tracker *tracker);
const struct histogram *flow_tracker_round_trips(const struct flow_tracker *tracker);
const struct stalls *flow_tracker_stalls(const struct flow_tracker *tracker);

/* NULL if nothing is known of that PSN, or no longer. */
const struct entry *context_entry(const struct context *context, uint64_t psn);

/* NEVER if the GRANT was not seen. */
uint64_t context_first_psn(const struct context *context);

enum {
    FLOW_TRACKER_MAX_CONTEXTS = 1 << 16,
};

/* Whether it has closed a context to make room for another. */
bool flow_tracker_has_overflowed(const struct flow_tracker *tracker);

#endif
