#include "operations.h"

#include "output.h"
#include "posting.h"
#include "regions.h"

#include <string.h>

/* Where the adapter's local buffers lie. Any address above 0 would do. */
enum {
    LOCAL_ADDRESS = 0x1000
};

static uint64_t data_length(const struct srdlab_request *request)
{
    return request->pattern != 0 ? request->length : request->data.size;
}

static void fill_buffer(uint8_t *bytes, const struct srdlab_request *request)
{
    if (request->pattern != 0)
        srdlab_fill_pattern(bytes, request->length, (uint32_t)request->pattern);
    else if (request->data.size > 0)
        memcpy(bytes, request->data.data, request->data.size);
}

/* SRD-WR-16. The region for the buffer has the fault that was asked for, and lasts for this check.
 */
static bool check_lkey(const struct work *work, uint64_t fault)
{
    struct region local = {.domain = work->qp->domain,
                           .address = LOCAL_ADDRESS,
                           .size = work->length,
                           .access = ACCESS_LOCAL_WRITE};
    enum access needed = work->type == PACKET_READ ? ACCESS_LOCAL_WRITE : ACCESS_LOCAL_READ;

    if (work->length == 0)
        return true;
    if (fault == SRDLAB_BUFFER_SHORT || fault == SRDLAB_BUFFER_LATE)
        local.size--;
    if (fault == SRDLAB_BUFFER_LATE)
        local.address++;
    if (fault == SRDLAB_BUFFER_FOREIGN)
        local.domain++;
    if (fault == SRDLAB_BUFFER_READ_ONLY)
        local.access = ACCESS_LOCAL_READ;
    return region_allows(fault == SRDLAB_BUFFER_DEREGISTERED ? NULL : &local, work->qp->domain,
                         LOCAL_ADDRESS, work->length, needed);
}

static enum packet_type type_of_work(const struct qp *qp, enum srdlab_op op)
{
    if (op == SRDLAB_SEND)
        return qp->is_unreliable ? PACKET_UD : PACKET_SEND;
    return op == SRDLAB_READ ? PACKET_READ : PACKET_WRITE;
}

static const char *post_work(struct qp *qp, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    bool is_read = request->op == SRDLAB_READ;
    struct work work = {
        .id = request->id,
        .type = type_of_work(qp, request->op),
        .qp = qp,
        .ah = ah_find(qp->device, request->peer),
        .dest_qp = request->dest_qp,
        .qkey = request->qkey,
        .immediate = is_read ? SRDLAB_NONE : request->immediate,
        .remote_address = request->remote_address,
        .rkey = request->rkey,
        .length = is_read ? request->length : data_length(request),
        .wants_digest = request->digest,
    };
    bool needs_bytes = work.length > 0 && work.length <= RDMA_GREATEST;

    if (!work.ah)
        return "there is no such peer";
    if (qp->state != QP_RTS && qp->state != QP_SQD)
        return "the QP takes no send WRs in its state";
    reply->again = !posting_has_room(qp);
    if (reply->again)
        return NULL;
    work.bytes = g_try_malloc0(needs_bytes ? work.length : 1);
    if (!work.bytes)
        return "there is no memory for the buffer";
    if (needs_bytes && !is_read)
        fill_buffer(work.bytes, request);
    work.has_valid_lkey = check_lkey(&work, request->buffer);
    posting_post(&work);
    return NULL;
}

static enum qp_state state_of(const struct srdlab_request *request)
{
    switch (request->state) {
    case SRDLAB_QP_INIT:
        return QP_INIT;
    case SRDLAB_QP_RTR:
        return QP_RTR;
    case SRDLAB_QP_SQD:
        return QP_SQD;
    default:
        return QP_RTS;
    }
}

static const char *create_qp(struct device *device, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    struct qp wanted = {
        .handle = request->qp,
        .number = request->number,
        .domain = request->domain,
        .qkey = request->qkey,
        .rnr_retry = request->rnr_retry,
        .state = state_of(request),
        .is_unreliable = request->unreliable,
        .is_unsolicited = request->unsolicited,
        .cq_depth = request->cq_depth,
    };

    if (qp_find(device, request->qp))
        return "that QP exists already";

    const struct qp *qp = qp_create(device, &wanted);

    if (!qp)
        return "there is no room for another QP";
    reply->number = qp->number;
    return NULL;
}

static const char *run_on_qp(struct qp *qp, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    if (!qp) /* a destroyed QP's completions have all been read */
        return request->op == SRDLAB_RESUME ? NULL : "there is no such QP";
    switch (request->op) {
    case SRDLAB_RECV:
        if (qp->state == QP_ERROR)
            return "the QP is in error";
        reply->again = !qp_post_receive(qp, (struct receive){request->id, request->length});
        return NULL;
    case SRDLAB_DESTROY_QP:
        qp_destroy(qp);
        return NULL;
    case SRDLAB_FAIL_QP:
        qp_fail(qp);
        return NULL;
    case SRDLAB_MODIFY_QP:
        return qp_modify(qp, state_of(request)) ? NULL : "that is not the QP's next state";
    case SRDLAB_PAUSE:
        qp->is_paused = true;
        return NULL;
    case SRDLAB_RESUME:
        output_resume(qp);
        return NULL;
    default:
        return post_work(qp, request, reply);
    }
}

static const char *connect_peer(struct device *device, const struct srdlab_request *request)
{
    if (ah_find(device, request->peer))
        return "that peer exists already";
    if (!ah_create(device, request->peer, request->domain, &request->address))
        return "there is no room for another AH";
    return NULL;
}

static const char *disconnect_peer(struct ah *ah)
{
    if (!ah)
        return "there is no such peer";
    ah_destroy(ah);
    return NULL;
}

static const char *register_region(struct device *device, const struct srdlab_request *request,
                                   struct srdlab_reply *reply)
{
    struct region wanted = {
        .handle = request->region, .domain = request->domain, .size = data_length(request)};

    if (region_find(device, request->region))
        return "that region exists already";
    if (request->readable)
        wanted.access |= ACCESS_REMOTE_READ;
    if (request->writable)
        wanted.access |= ACCESS_REMOTE_WRITE;

    const struct region *region = region_register(device, &wanted);

    if (!region)
        return "there is no room for another region";
    fill_buffer(region->bytes, request);
    reply->rkey = region->rkey;
    reply->remote_address = region->address;
    return NULL;
}

static const char *run_on_region(struct device *device, const struct srdlab_request *request,
                                 struct srdlab_reply *reply)
{
    const struct region *region = region_find(device, request->region);

    if (!region)
        return "there is no such region";
    if (request->op == SRDLAB_DEREGISTER) {
        region_deregister(device, region);
        return NULL;
    }
    if (request->offset > region->size || request->length > region->size - request->offset)
        return "those bytes lie outside the region";
    if (request->digest)
        reply->value = checksum(region->bytes + request->offset, request->length);
    else
        reply->data = (struct srdlab_bytes){region->bytes + request->offset, request->length};
    return NULL;
}

const char *operation_run(struct device *device, const struct srdlab_request *request,
                          struct srdlab_reply *reply)
{
    switch (request->op) {
    case SRDLAB_PACKET:
        device_receive(device, &request->address, request->data, request->ecn == CODEPOINT_CE);
        return NULL;
    case SRDLAB_CONNECT:
        return connect_peer(device, request);
    case SRDLAB_DISCONNECT:
        return disconnect_peer(ah_find(device, request->peer));
    case SRDLAB_CREATE_QP:
        return create_qp(device, request, reply);
    case SRDLAB_SEND:
    case SRDLAB_WRITE:
    case SRDLAB_READ:
    case SRDLAB_RECV:
    case SRDLAB_DESTROY_QP:
    case SRDLAB_FAIL_QP:
    case SRDLAB_MODIFY_QP:
    case SRDLAB_PAUSE:
    case SRDLAB_RESUME:
        return run_on_qp(qp_find(device, request->qp), request, reply);
    case SRDLAB_REGISTER:
        return register_region(device, request, reply);
    case SRDLAB_DEREGISTER:
    case SRDLAB_PEEK:
        return run_on_region(device, request, reply);
    case SRDLAB_COUNTER:
        return counters_read(&device->counters, request->name, &reply->value)
                   ? NULL
                   : "there is no such counter";
    case SRDLAB_STARVE:
        device->starve_skip = request->skip;
        device->starve_count = request->count;
        return NULL;
    default:
        return "there is no such operation";
    }
}
