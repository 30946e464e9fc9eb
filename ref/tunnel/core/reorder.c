#include "reorder.h"

#include "support/number.h"

#define FLOW_LIFETIME (4 * SRD_SECOND)

struct reorder_flow {
    struct srd_entry entry;
    struct srd_address peer;
    struct srd_list use_link;
    struct srd_list held;
    struct srd_list *hint; /* The item that was added last, or `held` itself. */
    srd_time last_used;
    uint32_t next; /* The sequence number that it waits for. */
};

static bool is_before(uint32_t a, uint32_t b)
{
    return a - b > INT32_MAX;
}

static struct reorder_item *item_of(struct srd_list *link)
{
    return SRD_CONTAINER(link, struct reorder_item, link);
}

static struct reorder_item *oldest(const struct reorder *reorder)
{
    return SRD_LIST_FIRST(&reorder->by_age, struct reorder_item, age_link);
}

static const struct srd_address *flow_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct reorder_flow, entry)->peer;
}

void reorder_init(struct reorder *reorder, const struct reorder_config *config,
                  struct srd_pool *pool, uint64_t secret)
{
    *reorder = (struct reorder){.config = *config, .pool = pool};
    srd_table_init(&reorder->flows, pool, secret, flow_address);
    srd_list_init(&reorder->by_use);
    srd_list_init(&reorder->by_age);
}

static void deliver(struct reorder *reorder, struct reorder_flow *flow, struct reorder_item *item)
{
    reorder->skipped += item->sequence - flow->next;
    flow->next = item->sequence + 1;
    reorder->config.release(reorder->config.context, item, false);
}

static void deliver_held(struct reorder *reorder, struct reorder_item *item)
{
    struct reorder_flow *flow = item->flow;

    if (flow->hint == &item->link)
        flow->hint = &flow->held;
    srd_list_remove(&item->link);
    srd_list_remove(&item->age_link);
    reorder->held--;
    deliver(reorder, flow, item);
}

/* Stops waiting for the numbers before `floor`, and delivers all that is then in order
 * (SRD-TUN-11). */
static void advance(struct reorder *reorder, struct reorder_flow *flow, uint32_t floor)
{
    struct reorder_item *first;

    while ((first = item_of(srd_list_first(&flow->held))) && is_before(first->sequence, floor))
        deliver_held(reorder, first);
    if (is_before(flow->next, floor)) {
        reorder->skipped += floor - flow->next;
        flow->next = floor;
    }
    while ((first = item_of(srd_list_first(&flow->held))) && first->sequence == flow->next)
        deliver_held(reorder, first);
}

static void forget(struct reorder *reorder, struct reorder_flow *flow)
{
    while (!srd_list_empty(&flow->held))
        deliver_held(reorder, item_of(flow->held.next));
    srd_list_remove(&flow->use_link);
    srd_table_remove(&reorder->flows, &flow->entry);
    srd_pool_free(reorder->pool, flow);
}

static struct reorder_flow *least_recent(const struct reorder *reorder)
{
    return SRD_LIST_FIRST(&reorder->by_use, struct reorder_flow, use_link);
}

/* Returns NULL if memory ran out. */
static struct reorder_flow *get_flow(struct reorder *reorder, const struct reorder_arrival *arrival)
{
    const struct message *message = arrival->message;
    struct reorder_flow *flow =
        SRD_TABLE_FIND(&reorder->flows, arrival->peer, message->flow, struct reorder_flow, entry);

    if (flow)
        return flow;
    if (reorder->flows.count == reorder->config.max_flows)
        forget(reorder, least_recent(reorder));
    flow = srd_pool_calloc(reorder->pool, sizeof *flow);
    if (!flow)
        return NULL;
    srd_list_init(&flow->use_link);
    srd_list_init(&flow->held);
    flow->hint = &flow->held;
    flow->next = message->sequence - message->lag;
    flow->peer = *arrival->peer;
    srd_table_add(&reorder->flows, &flow->entry, message->flow);
    return flow;
}

/* Returns the first held item that is not before that number, or the list's head. Packets come in
 * bursts, so the search starts where the last one ended. */
static struct srd_list *find_place(struct reorder_flow *flow, uint32_t sequence)
{
    struct srd_list *at = flow->hint;

    while (at != &flow->held && is_before(item_of(at)->sequence, sequence))
        at = at->next;
    while (at->previous != &flow->held && !is_before(item_of(at->previous)->sequence, sequence))
        at = at->previous;
    return at;
}

/* Returns false if the flow holds that number already. */
static bool hold(struct reorder *reorder, struct reorder_item *item, srd_time due)
{
    struct srd_list *place = find_place(item->flow, item->sequence);
    struct srd_list *youngest = reorder->by_age.previous;

    if (place != &item->flow->held && item_of(place)->sequence == item->sequence)
        return false;
    /* One list in the order of arrival serves all flows, so no item is due before an older one. */
    if (reorder->held++ > 0)
        due = srd_max(due, SRD_CONTAINER(youngest, struct reorder_item, age_link)->due);
    item->due = due;
    srd_list_init(&item->link);
    srd_list_init(&item->age_link);
    srd_list_append(place, &item->link);
    srd_list_append(&reorder->by_age, &item->age_link);
    item->flow->hint = &item->link;
    return true;
}

void reorder_add(struct reorder *reorder, struct reorder_item *item,
                 const struct reorder_arrival *arrival)
{
    struct reorder_flow *flow = get_flow(reorder, arrival);

    item->flow = flow;
    item->sequence = arrival->message->sequence;
    if (flow) { /* Even for a late packet, or the next late one might find the flow forgotten. */
        flow->last_used = arrival->now;
        srd_list_append(&reorder->by_use, &flow->use_link);
    }
    if (!flow || is_before(item->sequence, flow->next)) { /* SRD-TUN-10 */
        reorder->config.release(reorder->config.context, item, true);
        return;
    }
    uint32_t floor = item->sequence - arrival->message->lag;

    if (item->sequence == flow->next)
        deliver(reorder, flow, item);
    else if (!hold(reorder, item, arrival->now + arrival->hold))
        reorder->config.release(reorder->config.context, item, true);
    advance(reorder, flow, is_before(flow->next, floor) ? floor : flow->next);
    if (reorder->held > reorder->config.max_held)
        advance(reorder, oldest(reorder)->flow, oldest(reorder)->sequence);
}

void reorder_expire(struct reorder *reorder, srd_time now)
{
    struct reorder_item *item;
    struct reorder_flow *flow;

    while ((item = oldest(reorder)) && item->due <= now) /* SRD-TUN-12 */
        advance(reorder, item->flow, item->sequence);
    while ((flow = least_recent(reorder)) && flow->last_used + FLOW_LIFETIME <= now)
        forget(reorder, flow);
}

srd_time reorder_deadline(const struct reorder *reorder)
{
    return reorder->held > 0 ? oldest(reorder)->due : SRD_NEVER;
}
