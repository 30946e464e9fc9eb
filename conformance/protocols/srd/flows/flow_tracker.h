/* The flow tracker sorts a capture's packets into contexts, and keeps a record of each PSN. The
 * capture may have been taken anywhere on the path, and may show a packet late, twice or not at
 * all.
 *
 * It does no I/O, and its memory is bounded. It closes the least recently used context, and it
 * finalizes a context's oldest PSNs: it adds their records to the metrics and then frees them. */
#ifndef FLOWS_FLOW_TRACKER_H
#define FLOWS_FLOW_TRACKER_H

#include "common/address.h"
#include "common/ecn.h"
#include "metrics.h"
#include "protocols/history/timeline.h"
#include "psn_record.h"
#include "runs.h"
#include "stalls.h"

enum condition {
    PACKET_WHOLE,
    PACKET_TRUNCATED,        /* by the snap length; the header is there, but no CRC */
    PACKET_HEADER_TRUNCATED, /* by the snap length, within the header */
    PACKET_MALFORMED,        /* with a correct CRC, so it was sent like this */
    PACKET_DAMAGED,          /* with a wrong CRC, from its sender or the network */
};

/* One SRD packet in a capture. */
struct observation {
    uint64_t frame;             /* from 1 */
    uint64_t time;              /* since the first frame */
    struct srdlab_address from; /* with the packet's service port */
    struct srdlab_address to;
    uint16_t port; /* the UDP source port */
    enum ecn_codepoint ecn;
    enum condition condition;
    /* It is malformed only by its type, which an unknown extension of its context may define. */
    bool is_of_extension;
    const char *problem;       /* the spec's name for it, if it is malformed or damaged */
    struct srdlab_bytes bytes; /* those that were captured */
    struct wire_packet packet; /* if it is whole or PACKET_TRUNCATED */
    struct context *context;   /* NULL for UD, and if `packet` is not set */
};

/* The extensions in the OPENs of one nonce. */
struct asking {
    uint64_t frame;    /* of the first OPEN with a correct CRC, or 0 */
    uint64_t first;    /* those of that OPEN */
    uint64_t any;      /* those of any OPEN */
    bool is_stateless; /* an OPEN had that bit and the longer header */
};

/* No packet is taken to need longer to reach the capture point. */
#define LONGEST_WAY (5 * SECOND)

/* A stateless responder's `clock`, in a packet with a correct CRC. The frame is 0 for none. */
struct clock_sample {
    uint64_t clock;
    uint64_t frame;
    uint64_t time;
};

struct clock_history {
    struct clock_sample older; /* seen at least LONGEST_WAY before `newer` */
    struct clock_sample newer;
};

struct context {
    uint64_t number; /* from 0, as Wireshark's srd.stream */
    /* Differs from `number` if its OPENs were at first taken for a context of their own. */
    uint64_t opening_number;
    struct srdlab_address sender;
    struct srdlab_address receiver;
    uint64_t token;           /* 0 while it only has OPENs */
    struct wire_packet grant; /* the first; its type is 0 if none was seen */
    uint64_t grant_frame;
    bool grant_is_verified;    /* its CRC is correct, and no other GRANT contradicts it */
    struct psn_record opening; /* the transmissions of its OPEN */
    struct asking asking;
    uint64_t extensions; /* that were granted, and asked for as far as the capture shows */
    bool is_stateless;   /* by its handshake, or by its packets if the capture lacks the GRANT */

    uint64_t first_frame;
    uint64_t last_frame;
    uint64_t first_time;
    uint64_t last_time;
    uint64_t floor;        /* the highest that a data packet gave; inferred if it is stateless */
    uint64_t highest_psn;  /* of a data packet */
    uint8_t most_attempts; /* the highest `attempt` of any packet */
    /* Of the verified first transmission with the highest PSN; its frame is 0 if there was none. */
    struct {
        uint64_t frame;
        uint64_t psn;
        uint64_t floor;
    } newest;
    struct clock_history clocks;
    struct runs *accepted; /* NULL until an ACK has ranges */

    struct metrics metrics; /* complete only once it is closed */
    GArray *ports;          /* of struct port_metrics, ascending; NULL if there are none */
    struct stall_detector detector;
    struct flight flight;
    struct timeline
        *timeline;          /* NULL until it has PACKETS_FOR_A_TIMELINE, or if too many have one */
    uint64_t way_to_sender; /* from its latest GRANT to its first data packet; or 0 */
    GPtrArray *held;        /* for the tracker's user; released with the context */

    /* The rest is private to the flow tracker. */
    struct recent_round_trips recent;
    uint64_t granted_at;
    struct key by_nonce;
    struct key by_token;
    GList link;
    struct psn_record *ring; /* by PSN */
    size_t ring_size;
    uint64_t final_below; /* PSNs below this were finalized while it was idle */
    GList active_link;    /* its data is NULL unless it is in the tracker's `active` */
};

/* Called just before a PSN's record, or a context, is freed. Each may be NULL. */
struct flow_tracker_hooks {
    void (*on_psn_final)(void *owner, const struct context *context,
                         const struct psn_record *record);
    void (*on_closed)(void *owner, const struct context *context);
    void *owner;
};

struct flow_tracker *flow_tracker_new(struct flow_tracker_hooks hooks);
void flow_tracker_free(struct flow_tracker *tracker);

/* Sets the observation's context, and creates it if need be. It is valid until the next call. */
void flow_tracker_identify(struct flow_tracker *tracker, struct observation *observation);

/* Whether a context has had a device with that address. */
bool flow_tracker_knows_device(const struct flow_tracker *tracker,
                               const struct srdlab_address *address);

/* Adds an identified packet to its context. `on_closed` is not called for a context in which no
 * packet was recorded. */
void flow_tracker_record(struct flow_tracker *tracker, const struct observation *observation);

/* Closes every context. After that, the next two are complete. */
void flow_tracker_close(struct flow_tracker *tracker);
const struct histogram *flow_tracker_round_trips(const struct flow_tracker *tracker);
const struct stalls *flow_tracker_stalls(const struct flow_tracker *tracker);

/* NULL if nothing is known of that PSN, or if it has been finalized. */
const struct psn_record *context_find_psn(const struct context *context, uint64_t psn);

/* A clock that the responder sent before any packet that is seen at that time; or NULL. */
const struct clock_sample *context_earlier_clock(const struct context *context, uint64_t time);

/* NEVER if the GRANT was not seen. */
uint64_t context_first_psn(const struct context *context);

enum {
    FLOW_TRACKER_MAX_CONTEXTS = 1 << 16,
};

/* Whether it has closed a context to make room for another. */
bool flow_tracker_has_overflowed(const struct flow_tracker *tracker);

#endif
