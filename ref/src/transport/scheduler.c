#include "transport/scheduler.h"

static void activate(struct srd_flow *flow)
{
    if (!srd_list_linked(&flow->link))
        srd_list_append(&flow->peer->flows, &flow->link);
}

void srd_scheduler_add(struct srd_wr *wr)
{
    srd_list_append(&wr->flow->wrs, &wr->link);
    activate(wr->flow);
}

void srd_scheduler_resume(struct srd_wr *wr)
{
    srd_list_append(&wr->flow->resumed, &wr->link);
    activate(wr->flow);
}

/* An empty flow leaves the round only here, so a WR can leave its flow by just unlinking itself. */
struct srd_wr *srd_scheduler_next_wr(struct srd_peer *peer)
{
    struct srd_flow *flow;

    while ((flow = SRD_LIST_FIRST(&peer->flows, struct srd_flow, link))) {
        struct srd_wr *fresh = SRD_LIST_FIRST(&flow->wrs, struct srd_wr, link);
        struct srd_wr *resumed = SRD_LIST_FIRST(&flow->resumed, struct srd_wr, link);

        if (fresh || resumed)
            return fresh && (!resumed || flow->prefers_new) ? fresh : resumed;
        srd_list_remove(&flow->link);
    }
    return NULL;
}

void srd_scheduler_end_turn(struct srd_flow *flow)
{
    flow->prefers_new = !flow->prefers_new;
    srd_list_append(&flow->peer->flows, &flow->link);
}

static struct srd_wr *find_leased(const struct srd_list *wrs, uint64_t context_serial)
{
    for (struct srd_list *link = wrs->next; link != wrs; link = link->next) {
        struct srd_wr *wr = SRD_CONTAINER(link, struct srd_wr, link);

        if (wr->lease_end > 0 && wr->context_serial == context_serial)
            return wr;
    }
    return NULL;
}

struct srd_wr *srd_scheduler_find_leased(const struct srd_peer *peer, uint64_t context_serial)
{
    struct srd_wr *wr = NULL;

    for (struct srd_list *link = peer->flows.next; !wr && link != &peer->flows; link = link->next) {
        const struct srd_flow *flow = SRD_CONTAINER(link, struct srd_flow, link);

        wr = find_leased(&flow->resumed, context_serial);
        wr = wr ? wr : find_leased(&flow->wrs, context_serial);
    }
    return wr;
}

size_t srd_scheduler_backlog(const struct srd_peer *peer)
{
    size_t count = 0;

    for (struct srd_list *link = peer->flows.next; link != &peer->flows; link = link->next) {
        const struct srd_flow *flow = SRD_CONTAINER(link, struct srd_flow, link);

        count += srd_list_length(&flow->wrs) + srd_list_length(&flow->resumed);
    }
    return count;
}
