/* What the steps leave to a protocol: the peers that a scenario plays, and how WRs reach a host.
 * runner/peers/ has a folder for each protocol. */
#ifndef STEPS_PEER_OPS_H
#define STEPS_PEER_OPS_H

#include "match.h"

struct peer_ops {
    void *(*create)(const struct scenario *scenario);
    void (*free)(void *peers);

    /* By enum verb, the steps that the protocol carries out itself. */
    void (*steps[DO_END])(struct script *script);

    /* Anything that the IUT did, before it goes into the inbox. */
    void (*observe)(struct script *script, struct record *record);

    /* Makes the AH or the connection that a WR for `to` needs, and names it in the request. `qp` is
     * NULL for the first. */
    void (*address)(struct script *script, struct host *host, struct host *to,
                    const struct record *qp, struct ah_choice choice,
                    struct srdlab_request *request);

    /* The `data` of a `post atomic`. It is NULL in a protocol without that step. */
    GBytes *(*operands)(struct script *script);

    /* Adds what the current step asks for by `like`, `of` and the protocol's own keys. */
    void (*refine_match)(struct script *script, struct match *match);

    /* From which a packet's PSN counts; or NEVER. */
    uint64_t (*first_psn)(const struct script *script, const struct record *packet);

    /* Whether the IUT has made a legal choice after which the match cannot come. It may be NULL. */
    bool (*has_moved_on)(const struct script *script, const struct match *match);
};

#endif
