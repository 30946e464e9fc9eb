#include "roce_monitor.h"

#include "checks.h"
#include "model.h"

/* Extended PSNs start here, so that one before the first is still positive. */
#define PSN_BASE (UINT64_C(1) << 32)

enum {
    PKEY_PARTITION = 0x7FFF, /* the other bit says whether the sender is a full member */
};

struct roce_monitor {
    struct monitor monitor;
    struct check_log *log;
    GPtrArray *devices; /* by host */
};

/* Objects */

static void free_qp(void *pointer)
{
    struct qp *qp = pointer;

    requester_clear(&qp->requester);
    responder_clear(&qp->responder);
    g_free(qp);
}

static void add_qp(struct device *device, uint64_t handle, uint64_t number)
{
    struct qp *qp = g_new0(struct qp, 1);

    *qp = (struct qp){device, handle, .number = number};
    requester_init(&qp->requester, PSN_BASE);
    g_ptr_array_add(device->qps, qp);
}

static struct qp *qp_with_handle(const struct device *device, uint64_t handle)
{
    for (guint i = 0; i < device->qps->len; i++) {
        if (((struct qp *)device->qps->pdata[i])->handle == handle)
            return device->qps->pdata[i];
    }
    return NULL;
}

static void free_device(void *pointer)
{
    struct device *device = pointer;

    if (!device)
        return;
    g_ptr_array_unref(device->qps);
    g_hash_table_unref(device->regions);
    g_hash_table_unref(device->abandoned);
    g_hash_table_unref(device->former_peers);
    g_free(device);
}

static void configure(struct roce_monitor *self, const struct event *event)
{
    struct device *device = g_new(struct device, 1);

    *device = (struct device){
        .checker = {self->log, event->host, event->visibility, .address = event->request->address},
        .latency = event->reply->timers.latency,
        .qps = g_ptr_array_new_with_free_func(free_qp),
        .regions = regions_new(),
        .abandoned = key_table_new(g_free),
        .former_peers = key_table_new(g_free),
    };
    add_qp(device, 0, event->reply->number);
    if (event->host >= self->devices->len)
        g_ptr_array_set_size(self->devices, (int)event->host + 1);
    free_device(self->devices->pdata[event->host]);
    self->devices->pdata[event->host] = device;
}

static void abandon(struct device *device, uint64_t id)
{
    key_table_get(device->abandoned, NULL, id, sizeof(struct key));
}

/* What is left of the connection may still show, and is not judged. */
static void disconnect(struct qp *qp)
{
    struct device *device = qp->device;
    const struct responder *responder = &qp->responder;
    const GQueue *const queues[] = {&responder->buffers, &responder->deliveries};

    for (guint i = qp->requester.completed; i < qp->requester.wrs->len; i++)
        abandon(device, ((const struct wr *)qp->requester.wrs->pdata[i])->request.id);
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        for (const GList *link = queues[i]->head; link; link = link->next)
            abandon(device, ((const struct buffer *)link->data)->id);
    }
    if (responder->filling)
        abandon(device, responder->filling->id);
    if (responder->answered < responder->written_psn || responder->waiting.length > 0)
        regions_forget(device);
    key_table_get(device->former_peers, &qp->attributes.address, qp->attributes.dest_qp,
                  sizeof(struct key));
    requester_clear(&qp->requester);
    responder_clear(&qp->responder);
    *qp = (struct qp){device, qp->handle, .number = qp->number};
    requester_init(&qp->requester, PSN_BASE);
}

static void connect_qp(struct qp *qp, const struct srdlab_request *request)
{
    if (qp->is_connected || qp->is_in_error)
        disconnect(qp);
    qp->attributes = *request;
    qp->is_connected = true;
    requester_clear(&qp->requester);
    requester_init(&qp->requester, PSN_BASE + request->send_psn);
    responder_init(&qp->responder, PSN_BASE + request->receive_psn);
}

/* Packets that arrive */

static bool is_peer(const struct qp *qp, const struct srdlab_address *address)
{
    return qp->is_connected && address_same_ip(&qp->attributes.address, address);
}

static void note_discarded(struct device *device, const char *rule, const char *what)
{
    for (guint i = 0; i < device->qps->len; i++) {
        struct qp *qp = device->qps->pdata[i];

        qp_note(qp, &qp->requester.cause, rule, what);
        qp->responder.cause = qp->requester.cause;
    }
}

static struct qp *addressee(const struct device *device, const struct roce_packet *packet,
                            const uint8_t *bth)
{
    unsigned pkey = (unsigned)bth[2] << CHAR_BIT | bth[3];

    for (guint i = 0; i < device->qps->len && (pkey & PKEY_PARTITION) == PKEY_PARTITION; i++) {
        struct qp *qp = device->qps->pdata[i];

        if (qp->number == packet->qp && is_peer(qp, &packet->from))
            return qp;
    }
    return NULL;
}

/* The rules do not say whether anything else is dropped, refused or put up with. */
static bool is_well_formed(const struct wire_packet *packet)
{
    bool has_payload = packet->type == ROCE_SEND || packet->type == ROCE_WRITE ||
                       packet->type == ROCE_READ_RESPONSE || packet->type == ROCE_CNP;

    return packet->f[R_VERSION] == 0 && packet->f[R_OPCODE] != ROCE_SEND_LAST_WITH_INVALIDATE &&
           packet->f[R_OPCODE] != ROCE_SEND_ONLY_WITH_INVALIDATE &&
           (packet->body.size + packet->f[R_PAD_COUNT]) % 4 == 0 &&
           (has_payload || packet->body.size == 0);
}

static void take_arrival(struct device *device, const struct srdlab_request *arrival)
{
    struct roce_packet checked;
    struct wire_packet packet;

    if (!roce_decode_payload(arrival->data, &arrival->address, &device->checker.address,
                             &checked) ||
        !roce_is_intact(&checked)) {
        note_discarded(device, "ROCE-FMT-3", "a packet with a wrong ICRC");
        return;
    }
    struct qp *qp = addressee(device, &checked, arrival->data.data);

    if (!qp)
        note_discarded(device, "ROCE-FMT-8",
                       "a packet for an unknown QP, with a wrong P_Key or from a stranger");
    else if (qp->is_unchecked || !roce_fields_decode(arrival->data, &packet) ||
             !is_well_formed(&packet))
        qp_stop_checking(qp);
    else if (qp->is_in_error)
        return;
    else if (roce_is_request(packet.type))
        responder_take_request(qp, &packet);
    else if (roce_is_response(packet.type))
        requester_take_response(qp, &packet);
}

static void take_call(struct device *device, const struct srdlab_request *request,
                      const struct srdlab_reply *reply)
{
    struct qp *qp = qp_with_handle(device, request->qp);

    switch (request->op) {
    case SRDLAB_PACKET:
        take_arrival(device, request);
        break;
    case SRDLAB_CREATE_QP:
        add_qp(device, request->qp, reply->number);
        break;
    case SRDLAB_CONNECT_QP:
        connect_qp(qp, request);
        break;
    case SRDLAB_DESTROY_QP:
        disconnect(qp);
        break;
    case SRDLAB_FAIL_QP:
        qp->is_in_error = qp->was_failed_by_call = true;
        regions_forget(device);
        break;
    case SRDLAB_REGISTER:
        regions_register(device, request, reply);
        break;
    case SRDLAB_DEREGISTER:
        regions_deregister(device, request->region);
        break;
    case SRDLAB_PEEK:
        regions_check_peek(device, request, reply->data);
        break;
    case SRDLAB_RECV:
        responder_add_buffer(qp, request);
        break;
    case SRDLAB_SEND:
    case SRDLAB_WRITE:
    case SRDLAB_READ:
    case SRDLAB_ATOMIC:
        requester_add_wr(qp, request);
        break;
    default:
        break;
    }
}

/* What the device does */

static struct qp *sender_of(const struct device *device, const struct roce_packet *packet)
{
    for (guint i = 0; i < device->qps->len; i++) {
        struct qp *qp = device->qps->pdata[i];

        if (is_peer(qp, &packet->to) && qp->attributes.dest_qp == packet->qp)
            return qp;
    }
    return NULL;
}

static bool check_format(struct device *device, const struct srdlab_event *sent,
                         struct roce_packet *checked)
{
    struct checker *checker = &device->checker;
    struct srdlab_address from = checker->address;

    from.port = (uint16_t)sent->source_port;
    if (!CHECK(checker, "ROCE-FMT-1",
               roce_decode_payload(sent->data, &from, &sent->address, checked),
               "sent a datagram of %zu bytes to port %u that is no RoCE packet", sent->data.size,
               sent->address.port) ||
        !CHECK(checker, "ROCE-FMT-2", checked->condition == ROCE_WHOLE,
               "sent a packet with a wrong ICRC"))
        return false;
    roce_check_format(checker, checked);
    return true;
}

static void check_sent(struct device *device, const struct srdlab_event *sent)
{
    struct roce_packet checked;
    struct wire_packet packet;

    if (!check_format(device, sent, &checked) || !checked.is_reliable)
        return;
    struct qp *qp = sender_of(device, &checked);
    bool is_former = key_table_find(device->former_peers, &checked.to, checked.qp);

    if (!qp && !is_former)
        checker_report(&device->checker,
                       roce_is_request(checked.opcode->operation) ? "ROCE-REQ-18" : "ROCE-FMT-8",
                       VISIBLE_ALL, "sent a packet to QP %" PRIu32 " at %s, which is not its peer",
                       checked.qp, address_show_ip(&checked.to).text);
    if (!qp || qp->is_unchecked || checked.lacks_headers ||
        !CHECK_QP(qp, NO_CAUSE, "ROCE-FMT-6", roce_fields_decode(sent->data, &packet),
                  "sent a packet with the unknown opcode 0x%02x", sent->data.data[0]))
        return;
    if (roce_is_request(packet.type))
        requester_check_request(qp, &packet);
    else
        responder_check_response(qp, &packet);
}

static void check_completion(struct device *device, const struct srdlab_event *completion)
{
    struct qp *qp = qp_with_handle(device, completion->qp);

    if (g_hash_table_remove(device->abandoned, &(struct key){.number = completion->id}) ||
        !CHECK(&device->checker, "SRD-IUT-1", qp,
               "reported a completion on a QP that it does not have") ||
        qp->is_unchecked)
        return;
    if (completion->event == SRDLAB_COMPLETED)
        requester_check_completion(qp, completion);
    else
        responder_check_delivery(qp, completion);
}

static void check_time(struct device *device)
{
    for (guint i = 0; i < device->qps->len; i++) {
        struct qp *qp = device->qps->pdata[i];

        if (!qp->is_connected || qp->is_unchecked || qp->is_in_error)
            continue;
        responder_check_time(qp);
        if (!qp->responder.fatal)
            requester_check_time(qp);
    }
}

static void feed(struct monitor *monitor, const struct event *event)
{
    struct roce_monitor *self = (struct roce_monitor *)monitor;

    if (event->request && event->request->op == SRDLAB_CONFIGURE) {
        configure(self, event);
        return;
    }
    struct device *device = self->devices->pdata[event->host];

    device->serial++;
    device->earliest = event->earliest;
    device->checker.now = event->latest;
    device->checker.frame = 0;
    check_time(device);
    device->checker.frame = event->frame;
    if (event->request)
        take_call(device, event->request, event->reply);
    else if (event->output && event->output->event == SRDLAB_SENT)
        check_sent(device, event->output);
    else if (event->output)
        check_completion(device, event->output);
}

static void free_monitor(struct monitor *monitor)
{
    g_ptr_array_unref(((struct roce_monitor *)monitor)->devices);
    g_free(monitor);
}

struct monitor *roce_monitor_new(struct check_log *log)
{
    struct roce_monitor *self = g_new(struct roce_monitor, 1);

    *self = (struct roce_monitor){
        {feed, .free = free_monitor}, log, g_ptr_array_new_with_free_func(free_device)};
    return &self->monitor;
}
