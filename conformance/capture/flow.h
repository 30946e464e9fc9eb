/* The SRD traffic of a capture from one device to another, and what became of each PSN. */
#ifndef CAPTURE_FLOW_H
#define CAPTURE_FLOW_H

#include "base/address.h"
#include "wire/wire.h"

struct flow_packet {
    uint64_t frame;
    uint64_t time; /* since the flow's first packet; never falls */
    uint16_t source_port;
    struct wire_packet packet;
    struct flow_context *context;
    struct flow_psn *psn; /* for data packets */
};

struct flow_context {
    struct key key; /* the token */
    unsigned number;
    const struct flow_packet *grant;
    uint64_t largest_lag;
};

struct flow_psn {
    struct key key; /* a hash of token and PSN */
    const struct flow_packet *first;
    const struct flow_packet *answer; /* the first reply with its verdict, or NULL */
    uint64_t verdict;
    uint64_t attempts_lost; /* as far as that reply shows */
    uint64_t last_sent;     /* before that reply */
};

struct flow {
    struct srdlab_address sender;
    struct srdlab_address receiver;
    GPtrArray *packets; /* of struct flow_packet: those of contexts whose GRANT was captured */
    GHashTable *contexts;
    GHashTable *psns;
    uint64_t largest_packet;
    uint64_t longest_pause;
    GPtrArray *notes; /* sentences about what was left out */
};

/* Takes the direction with the most data packets, up to its first RESET. A capture without a
 * context that has both its GRANT and data is an error. */
struct flow *flow_load(const char *path, GError **error);
void flow_free(struct flow *flow);

struct flow_psn *flow_find_psn(const struct flow *flow, uint64_t token, uint64_t psn);

#endif
