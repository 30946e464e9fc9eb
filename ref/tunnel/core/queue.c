#include "queue.h"

#include "support/number.h"

#define LEAST_TARGET (5 * SRD_MS)
#define LONGEST_WAIT SRD_SECOND /* SRD-TUN-13 */

enum {
    QUANTUM = 16, /* Packets in a turn. The receiver can merge a run into one write. */
    TARGETS_IN_AN_INTERVAL = 10,
    INTERVALS_TO_DROP = 2,
    INTERVALS_TO_FORGET = 8,
    ROOT_SCALE = 16,
};

void queue_init(struct queue *queue)
{
    srd_list_init(&queue->new_flows);
    srd_list_init(&queue->old_flows);
    queue->count = 0;
}

void queue_init_flow(struct flow *flow)
{
    srd_list_init(&flow->waiting);
    srd_list_init(&flow->turn_link);
}

void queue_add(struct queue *queue, struct buffer *buffer, srd_time now)
{
    struct flow *flow = buffer->sent.flow;

    buffer->sent.since = now;
    srd_list_init(&buffer->sent.link);
    srd_list_append(&flow->waiting, &buffer->sent.link);
    flow->waiting_count++;
    queue->count++;
    if (srd_list_linked(&flow->turn_link))
        return;
    flow->credit = QUANTUM;
    srd_list_append(&queue->new_flows, &flow->turn_link);
}

struct buffer *queue_take_from(struct queue *queue, struct flow *flow)
{
    struct buffer *buffer = SRD_LIST_FIRST(&flow->waiting, struct buffer, sent.link);

    srd_list_remove(&buffer->sent.link);
    flow->waiting_count--;
    queue->count--;
    return buffer;
}

/* A new flow that runs empty passes through the old ones, or it could starve them by waking often.
 */
struct buffer *queue_take(struct queue *queue)
{
    SRD_ASSERT(queue->count > 0);
    for (;;) {
        bool is_new = !srd_list_empty(&queue->new_flows);
        struct flow *flow =
            SRD_LIST_FIRST(is_new ? &queue->new_flows : &queue->old_flows, struct flow, turn_link);

        if (flow->waiting_count > 0 && flow->credit > 0) {
            flow->credit--;
            return queue_take_from(queue, flow);
        }
        flow->credit = QUANTUM;
        if (is_new || flow->waiting_count > 0)
            srd_list_append(&queue->old_flows, &flow->turn_link);
        else
            srd_list_remove(&flow->turn_link);
    }
}

static struct flow *longest_of(const struct srd_list *flows, struct flow *longest)
{
    for (struct srd_list *link = flows->next; link != flows; link = link->next) {
        struct flow *flow = SRD_CONTAINER(link, struct flow, turn_link);

        if (flow->waiting_count > (longest ? longest->waiting_count : 0))
            longest = flow;
    }
    return longest;
}

struct flow *queue_longest(const struct queue *queue)
{
    return longest_of(&queue->new_flows, longest_of(&queue->old_flows, NULL));
}

/* CoDel (RFC 8289), with times that follow the round trip. TCP gives up a third of its window at a
 * signal, so a queue of half a round trip keeps the link busy. CoDel is slow to control a flow that
 * ignores it, so there is a hard limit too. */
enum queue_verdict queue_judge(const struct buffer *buffer, srd_time now, srd_time rtt)
{
    struct flow *flow = buffer->sent.flow;
    srd_time waited = now - buffer->sent.since;
    srd_time target = LEAST_TARGET + rtt / 2;
    srd_time interval = TARGETS_IN_AN_INTERVAL * target;

    if (waited > srd_min(INTERVALS_TO_DROP * interval, LONGEST_WAIT))
        return QUEUE_DROP;
    if (waited < target || flow->waiting_count == 0) {
        flow->signal_at = 0;
        return QUEUE_SEND;
    }
    if (flow->signal_at == 0) {
        flow->signal_at = now + interval;
        flow->signals =
            now - flow->last_signal < INTERVALS_TO_FORGET * interval ? flow->signals / 2 : 0;
    }
    if (now < flow->signal_at)
        return QUEUE_SEND;
    uint64_t root = srd_square_root((uint64_t)++flow->signals * ROOT_SCALE * ROOT_SCALE);

    SRD_ASSERT(root > 0);
    flow->last_signal = now;
    flow->signal_at = now + interval * ROOT_SCALE / root;
    return QUEUE_SIGNAL;
}
