/* A capture's SRD packets in memory, and what became of each PSN. */
#ifndef REPLAY_FLOW_H
#define REPLAY_FLOW_H

#include "protocols/srd/scan/scan.h"

struct flow_packet {
    /* Its `context` is not to be used. Bytes that the snap length cut off are generated. */
    struct observation *seen;
    uint64_t time; /* since the flow began; never falls */
    struct flow_context *context;
    struct flow_psn *psn; /* of a data packet */
    /* An ACK or RESPONSE such as any receiver might send, and the first to name its trigger. */
    bool is_ordinary;
};

struct flow_context {
    struct key key; /* the flow tracker's number for it */
    struct srdlab_address sender;
    struct srdlab_address receiver;
    uint64_t token;
    const struct flow_packet *open; /* the first of each, or NULL */
    const struct flow_packet *grant;
    const struct flow_packet *data;
    uint64_t grant_delay; /* from the OPEN that the GRANT answers */
    uint64_t opens;       /* as far as their attempts show */
    uint64_t first_psn;   /* the GRANT's, or else the first floor */
    uint64_t lowest_psn;  /* of a data packet */
    uint64_t largest_lag;
    uint64_t last_answer; /* the frame of the latest GRANT, ACK or RESPONSE; or 0 */
    bool is_stateless;    /* and so is left out before the flow is returned */
    bool floor_moved;     /* which shows that replies arrived, even if the capture has none */
};

struct flow_psn {
    struct key key; /* a hash of the context and the PSN */
    const struct flow_packet *first;
    bool has_verdict;
    bool was_trigger; /* the first reply with its verdict named it, and not in a range */
    bool is_marked;   /* that reply echoed an ECN mark */
    uint64_t verdict;
    uint64_t losses; /* transmissions before the one that got through */
    uint64_t delay;  /* from the transmission that got through to the verdict */
};

struct flow {
    GPtrArray *packets;  /* of struct flow_packet, in the order of the capture */
    GPtrArray *contexts; /* in the order of their first packets */
    GHashTable *psns;
};

/* Listens to a pass, and takes as many packets as can be replayed, but none of stateless RDMA. */
struct flow_loader *flow_loader_new(struct pass *pass);
struct scan *flow_loader_scan(const struct flow_loader *loader);

/* After the pass. Adds sentences to `warnings`. NULL on error. */
struct flow *flow_loader_finish(struct flow_loader *loader, const struct selectors *selectors,
                                GPtrArray *warnings, GError **error);
void flow_loader_free(struct flow_loader *loader);

void flow_free(struct flow *flow);

/* Finds the device that sent (`as_sender`) or received the most OPEN, data and UD packets. Unless
 * `only` is NULL, no other device is considered. False if there is none. */
bool flow_busiest_device(const struct flow *flow, bool as_sender, const struct srdlab_address *only,
                         struct srdlab_address *device);

#endif
