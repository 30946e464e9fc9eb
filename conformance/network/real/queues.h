/* The kernel's netem queues on the router's hops, and their counters.
 *
 * A change is only noted. queues_commit has tc(8) carry it out in the background, while the runner
 * goes on taking packets. A queue that is replaced loses the packets in it. */
#ifndef REAL_QUEUES_H
#define REAL_QUEUES_H

#include "medium.h"
#include "network/model/fabric.h"

/* The sums of netem's own counters. */
struct queue_counts {
    uint64_t passed;
    uint64_t dropped;
};

struct queues *queues_new(void);
void queues_free(struct queues *queues);

/* For a new test; the changes are noted. `extra` may be NULL. */
void queues_begin(struct queues *queues, const struct layout *layout, const struct netem *extra);

void queues_set(struct queues *queues, struct fabric_location place, const struct netem *netem);
void queues_heal(struct queues *queues);

/* While it is shut, nothing reaches the host. */
void queues_block(struct queues *queues, unsigned host, bool is_shut);

/* At once. The paths drop larger IP packets, and tell nobody. */
bool queues_set_mtu(struct queues *queues, uint64_t mtu, GError **error);

bool queues_commit(struct queues *queues, GError **error);
bool queues_are_busy(const struct queues *queues);

/* Waits for the commit. Adds what the queues had counted when it began to both, which may be NULL.
 */
bool queues_finish(struct queues *queues, struct fabric_counts *counts, struct queue_counts *sums,
                   GError **error);

#endif
