/* The reorder buffer. It gives each flow's packets back in the order of their sequence numbers. It
 * holds no bytes itself: the caller embeds a struct reorder_item in each of its buffers. */
#ifndef TUNNEL_REORDER_H
#define TUNNEL_REORDER_H

#include "message.h"
#include "support/table.h"

struct reorder_item {
    struct srd_list link;     /* In its flow's `held`, by sequence number. */
    struct srd_list age_link; /* In the buffer's `by_age`. */
    struct reorder_flow *flow;
    srd_time due; /* When the gap before it is skipped. */
    uint32_t sequence;
};

/* Gets every item back exactly once. A late one has to be discarded. */
typedef void reorder_release_fn(void *context, struct reorder_item *item, bool is_late);

struct reorder_config {
    size_t max_flows; /* 1 or more. */
    size_t max_held;
    reorder_release_fn *release;
    void *context;
};

struct reorder {
    struct reorder_config config;
    struct srd_pool *pool;
    struct srd_table flows; /* By the peer's address and the flow number. */
    struct srd_list by_use; /* The flows, with the least recently used first. */
    struct srd_list by_age; /* The held items, in the order of `due`. */
    size_t held;
    uint64_t skipped; /* The sequence numbers that were not waited for. */
};

void reorder_init(struct reorder *reorder, const struct reorder_config *config,
                  struct srd_pool *pool, uint64_t secret);

/* An ORDERED message that has just come. */
struct reorder_arrival {
    const struct srd_address *peer;
    const struct message *message;
    srd_time now;
    srd_time hold; /* How long it may wait for earlier ones. */
};

void reorder_add(struct reorder *reorder, struct reorder_item *item,
                 const struct reorder_arrival *arrival);

/* Releases what has waited long enough, and forgets idle flows. SRD_NEVER releases everything. */
void reorder_expire(struct reorder *reorder, srd_time now);

/* When reorder_expire next has something to release, or SRD_NEVER. */
srd_time reorder_deadline(const struct reorder *reorder);

#endif
