/* The device's objects, behind the adapter protocol. */
#include "endpoint.h"

#include <string.h>

enum {
    DEFAULT_PKEY = 0xFFFF,
    PARTITION = 0x7FFF,
    CONGESTION_EXPERIENCED = 3,
    REGION_SHIFT = 32, /* regions lie far apart */
    FIRST_NUMBER = 0x10000,
};

static void emit(struct device *device, const struct srdlab_event *event)
{
    device->has_emitted = true;
    if (device->reply)
        device->reply->emit(device->reply, event);
}

void qp_send(struct qp *qp, struct packet packet)
{
    struct route route = {qp->device->address, qp->attributes.address};
    uint8_t bytes[LONGEST_PACKET];

    route.from.port = SOURCE_PORT;
    packet.pkey = DEFAULT_PKEY;
    packet.qp = (uint32_t)qp->attributes.dest_qp;
    emit(qp->device, &(struct srdlab_event){SRDLAB_SENT, route.to, route.from.port,
                                            .data = {bytes, packet_write(&packet, &route, bytes)}});
}

void qp_report(struct qp *qp, struct srdlab_event event)
{
    event.qp = qp->handle;
    event.peer = SRDLAB_NONE;
    emit(qp->device, &event);
}

void qp_fail(struct qp *qp)
{
    qp->state = QP_ERROR;
    requester_flush(qp);
    responder_flush(qp);
}

uint8_t *device_memory(const struct device *device, uint32_t rkey, uint64_t address,
                       uint32_t length, bool writes)
{
    for (guint i = 0; i < device->regions->len; i++) {
        const struct region *region = device->regions->pdata[i];
        uint64_t offset = address - region->address;

        if (region->rkey == rkey && (writes ? region->is_writable : region->is_readable) &&
            offset <= region->bytes->len && length <= region->bytes->len - offset)
            return region->bytes->data + offset;
    }
    return NULL;
}

static void free_qp(void *pointer)
{
    struct qp *qp = pointer;

    qp->device->reply = NULL;
    qp_fail(qp);
    g_byte_array_unref(qp->responder.message);
    g_free(qp);
}

static void free_region(void *region)
{
    g_byte_array_unref(((struct region *)region)->bytes);
    g_free(region);
}

static uint64_t add_qp(struct device *device, uint64_t handle)
{
    struct qp *qp = g_new(struct qp, 1);

    *qp =
        (struct qp){device, handle, device->next_number++, .responder.message = g_byte_array_new()};
    requester_start(qp);
    g_ptr_array_add(device->qps, qp);
    return qp->number;
}

static void add_region(struct device *device, const struct srdlab_request *request,
                       struct srdlab_reply *reply)
{
    struct region *region = g_new(struct region, 1);
    uint32_t number = device->next_number++;

    *region = (struct region){request->region,
                              number,
                              (uint64_t)number << REGION_SHIFT,
                              g_byte_array_sized_new(1),
                              request->readable && request->domain == 0,
                              request->writable && request->domain == 0};
    g_byte_array_append(region->bytes, request->data.data, (guint)request->data.size);
    g_ptr_array_add(device->regions, region);
    reply->rkey = region->rkey;
    reply->remote_address = region->address;
}

static void use_region(const struct device *device, const struct srdlab_request *request,
                       struct srdlab_reply *reply)
{
    for (guint i = 0; i < device->regions->len; i++) {
        struct region *region = device->regions->pdata[i];

        if (region->handle == request->region && request->op == SRDLAB_PEEK)
            reply->data =
                (struct srdlab_bytes){region->bytes->data + request->offset, request->length};
        else if (region->handle == request->region)
            region->is_readable = region->is_writable = false;
    }
}

static void use_qp(struct qp *qp, const struct srdlab_request *request)
{
    if (request->op == SRDLAB_CONNECT_QP) {
        if (qp->state != QP_INIT)
            qp_fail(qp);
        qp->attributes = *request;
        qp->state = QP_READY;
        requester_start(qp);
        responder_start(qp);
    } else if (request->op == SRDLAB_FAIL_QP || request->op == SRDLAB_DESTROY_QP) {
        qp_fail(qp);
    } else if (request->op == SRDLAB_RECV) {
        g_queue_push_tail(&qp->responder.buffers, g_memdup2(request, sizeof *request));
        if (qp->state == QP_ERROR)
            responder_flush(qp);
    } else {
        requester_post(qp, request);
    }
}

static bool is_for(const struct qp *qp, const struct packet *packet,
                   const struct srdlab_address *from)
{
    return qp->number == packet->qp && qp->state == QP_READY &&
           (packet->pkey & PARTITION) == PARTITION &&
           memcmp(from->ip, qp->attributes.address.ip, sizeof from->ip) == 0;
}

static void take_packet(const struct device *device, const struct srdlab_request *arrival)
{
    static const uint8_t reserved[16];
    struct packet packet;

    if (!packet_read(arrival->data, &(struct route){arrival->address, device->address}, &packet))
        return;
    for (guint i = 0; i < device->qps->len; i++) {
        struct qp *qp = device->qps->pdata[i];

        if (!is_for(qp, &packet, &arrival->address))
            continue;
        if (arrival->ecn == CONGESTION_EXPERIENCED)
            qp_send(qp, (struct packet){CNP, .payload = {reserved, sizeof reserved}});
        (packet.operation < READ_RESPONSE ? responder_take : requester_take)(qp, &packet);
    }
}

static uint64_t next_timer(const struct device *device)
{
    uint64_t next = SRDLAB_NEVER;

    for (guint i = 0; i < device->qps->len; i++) {
        const struct requester *requester = &((const struct qp *)device->qps->pdata[i])->requester;

        next = MIN(next, MIN(requester->timeout_at, requester->rnr_ends_at));
    }
    return next;
}

static void run_timers(const struct device *device)
{
    for (guint i = 0; i < device->qps->len; i++)
        requester_run_timers(device->qps->pdata[i]);
}

static void advance(struct device *device, uint64_t until)
{
    while (!device->has_emitted && device->now < until) {
        device->now = MIN(until, next_timer(device));
        run_timers(device);
    }
    device->reply->now = device->now;
}

static void describe(struct srdlab_reply *reply)
{
    reply->protocol = SRDLAB_PROTOCOL;
    reply->name = "srdlab's RoCE endpoint";
    reply->profile = "roce";
    reply->capabilities = SRDLAB_CAN_IMMEDIATE | SRDLAB_CAN_RECEIVES | SRDLAB_CAN_QPS |
                          SRDLAB_CAN_WRITE | SRDLAB_CAN_READ | SRDLAB_CAN_ATOMICS |
                          SRDLAB_CAN_DOMAINS | SRDLAB_CAN_ECN;
}

static void carry_out(struct device *device, const struct srdlab_request *request,
                      struct srdlab_reply *reply)
{
    switch (request->op) {
    case SRDLAB_HELLO:
        describe(reply);
        break;
    case SRDLAB_CONFIGURE:
        device->address = request->address;
        device->next_number = FIRST_NUMBER + request->seed % FIRST_NUMBER;
        reply->number = add_qp(device, 0);
        break;
    case SRDLAB_RESET:
        g_ptr_array_set_size(device->qps, 0);
        g_ptr_array_set_size(device->regions, 0);
        break;
    case SRDLAB_CREATE_QP:
        reply->number = add_qp(device, request->qp);
        break;
    case SRDLAB_REGISTER:
        add_region(device, request, reply);
        break;
    case SRDLAB_DEREGISTER:
    case SRDLAB_PEEK:
        use_region(device, request, reply);
        break;
    case SRDLAB_PACKET:
        take_packet(device, request);
        break;
    case SRDLAB_ADVANCE:
        advance(device, request->until);
        break;
    default:
        for (guint i = 0; i < device->qps->len; i++) {
            if (((const struct qp *)device->qps->pdata[i])->handle == request->qp)
                use_qp(device->qps->pdata[i], request);
        }
    }
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct device *device = instance;

    device->now = request->now;
    device->reply = reply;
    device->has_emitted = false;
    if (request->op != SRDLAB_RESET)
        run_timers(device);
    carry_out(device, request, reply);
    reply->next = next_timer(device);
}

static void *open_device(void)
{
    struct device *device = g_new0(struct device, 1);

    device->qps = g_ptr_array_new_with_free_func(free_qp);
    device->regions = g_ptr_array_new_with_free_func(free_region);
    return device;
}

static void close_device(void *instance)
{
    struct device *device = instance;

    g_ptr_array_unref(device->qps);
    g_ptr_array_unref(device->regions);
    g_free(device);
}

__attribute__((visibility("default")))
const struct srdlab_plugin srdlab_plugin = {SRDLAB_PROTOCOL, open_device, call, close_device};
