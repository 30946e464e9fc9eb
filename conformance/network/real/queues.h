/* The kernel's netem queues on the router's hops, and their counters.
 *
 * A change is first only recorded. queues_commit has tc(8) carry it out in the background, while
 * the runner goes on taking packets. A queue that is replaced loses the packets in it. */
#ifndef REAL_QUEUES_H
#define REAL_QUEUES_H

#include "medium.h"
#include "network/model/fabric.h"

enum {
    ROUTER_MTU = 9216,
};

/* The sums of netem's own counters. */
struct queue_counts {
    uint64_t passed;
    uint64_t dropped;
};

struct queues *queues_new(void);
void queues_free(struct queues *queues);

/* Records the initial queues of a new test. `extra` may be NULL. */
void queues_begin(struct queues *queues, const struct layout *layout, const struct netem *extra);

void queues_set(struct queues *queues, struct fabric_location location, const struct netem *netem);
void queues_heal(struct queues *queues);

/* While a host is blocked, no packet reaches it. */
void queues_block(struct queues *queues, unsigned host, bool is_blocked);

/* The same in both directions. */
void queues_cut(struct queues *queues, unsigned host, bool is_cut);

/* Takes effect without a commit. The paths silently drop larger IP packets. */
bool queues_set_mtu(struct queues *queues, uint64_t mtu, GError **error);

bool queues_commit(struct queues *queues, GError **error);
bool queues_are_busy(const struct queues *queues);

/* Waits for the commit. Adds the counters, as they stood when it began, to `counts` and `sums`.
 * Either both or neither may be NULL. */
bool queues_finish(struct queues *queues, struct fabric_counts *counts, struct queue_counts *sums,
                   GError **error);

#endif
