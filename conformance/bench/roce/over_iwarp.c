/* iWARP, which only the connection manager can connect. It finds the devices by their addresses. */
#include "verbs_ends.h"

#include <rdma/rdma_cma.h>

enum {
    RESOLVE_MS = 2000,
};

/* Returns the identifier that the next event is about. */
static struct rdma_cm_id *await(const struct rdma_cm_id *id, enum rdma_cm_event_type wanted)
{
    struct rdma_cm_event *event;

    sample_require(rdma_get_cm_event(id->channel, &event) == 0, "rdma_get_cm_event");
    if (event->event != wanted)
        sample_fail("%s with status %d came in place of %s", rdma_event_str(event->event),
                    event->status, rdma_event_str(wanted));
    struct rdma_cm_id *subject = event->id;

    rdma_ack_cm_event(event);
    return subject;
}

static struct rdma_cm_id *bound_id(struct sockaddr_in *address)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();
    struct rdma_cm_id *id = NULL;

    sample_require(channel && rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) == 0 &&
                       rdma_bind_addr(id, (struct sockaddr *)address) == 0,
                   "the connection manager");
    return id;
}

static void open_iwarp(struct transfer *transfer)
{
    struct sockaddr *server = (struct sockaddr *)&transfer->addresses[RECEIVER];
    struct rdma_cm_id *listener = bound_id(&transfer->addresses[RECEIVER]);
    struct rdma_cm_id *sender = bound_id(&transfer->addresses[SENDER]);
    struct rdma_conn_param parameters = {0};

    sample_require(rdma_listen(listener, 1) == 0, "rdma_listen");
    sample_require(rdma_resolve_addr(sender, NULL, server, RESOLVE_MS) == 0, "rdma_resolve_addr");
    await(sender, RDMA_CM_EVENT_ADDR_RESOLVED);
    sample_require(rdma_resolve_route(sender, RESOLVE_MS) == 0, "rdma_resolve_route");
    await(sender, RDMA_CM_EVENT_ROUTE_RESOLVED);
    parameters.qp_num = verbs_open_end(transfer, SENDER, sender->verbs)->qp_num;
    sample_require(rdma_connect(sender, &parameters) == 0, "rdma_connect");
    struct rdma_cm_id *receiver = await(listener, RDMA_CM_EVENT_CONNECT_REQUEST);

    parameters.qp_num = verbs_open_end(transfer, RECEIVER, receiver->verbs)->qp_num;
    sample_require(rdma_accept(receiver, &parameters) == 0, "rdma_accept");
    await(receiver, RDMA_CM_EVENT_ESTABLISHED);
    await(sender, RDMA_CM_EVENT_ESTABLISHED);
}

const struct transport iwarp_transport = {"iwarp", open_iwarp, verbs_send, verbs_work};
