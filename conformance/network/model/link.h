/* One direction of one link: a model of the kernel's netem queue, in virtual time. */
#ifndef MODEL_LINK_H
#define MODEL_LINK_H

#include "common/ecn.h"
#include "common/prng.h"
#include "drop.h"
#include "netem.h"

/* The outcome for one packet: no copy of it leaves, or one, or two. */
struct outcome {
    unsigned copies;
    struct {
        uint64_t leaves_at;
        bool corrupted;
        bool marked; /* with ECN's CE */
    } copy[2];
    enum drop_cause cause; /* if there is no copy */
};

struct link {
    struct netem netem;
    struct prng prng;
    uint64_t queued;
    uint64_t last_departure;
    uint64_t since_reordered;
    unsigned loss_state;
    struct {
        double loss, duplicate, corrupt, reorder, delay;
    } last_draw;
};

/* Packets already in the link stay there. */
void link_configure(struct link *link, const struct netem *netem, uint64_t seed);

/* Makes the draws for the next packet depend only on this seed and the netem's own. */
void link_reseed(struct link *link, uint64_t seed);

/* `size` is that of the whole frame. Call link_leave for each copy when it leaves. */
struct outcome link_enter(struct link *link, uint64_t now, uint64_t size, enum ecn_codepoint ecn);
void link_leave(struct link *link);

#endif
