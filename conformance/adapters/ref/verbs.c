/* The operations on QPs, AHs and WRs. */
#include "adapter.h"

#include <errno.h>
#include <string.h>

struct srd_address to_srd(const struct srdlab_address *address)
{
    struct srd_address result = {.port = address->port};

    memcpy(result.ip, address->ip, sizeof result.ip);
    return result;
}

struct srdlab_address to_srdlab(const struct srd_address *address)
{
    struct srdlab_address result = {.port = address->port};

    memcpy(result.ip, address->ip, sizeof result.ip);
    return result;
}

static const char *problem(int error)
{
    return error ? g_strerror(error) : NULL;
}

/* QPs and AHs */

static int enter_state(struct srd_qp *qp, uint64_t state)
{
    static const enum srd_qp_state states[] = {
        [SRDLAB_QP_RTS] = SRD_QP_RTS,
        [SRDLAB_QP_INIT] = SRD_QP_INIT,
        [SRDLAB_QP_RTR] = SRD_QP_RTR,
        [SRDLAB_QP_SQD] = SRD_QP_SQD,
    };

    return state < G_N_ELEMENTS(states) ? srd_qp_set_state(qp, states[state]) : EINVAL;
}

static int start_qp(struct srd_qp *qp, uint64_t state)
{
    if (state == SRDLAB_QP_RTS)
        return srd_qp_start(qp);
    int error = enter_state(qp, SRDLAB_QP_INIT);

    return error || state == SRDLAB_QP_INIT ? error : enter_state(qp, state);
}

/* Gives an entry without a QP yet, or NULL if memory runs out. */
static struct qp *add_qp_entry(struct adapter *adapter, const struct srdlab_request *request)
{
    struct qp *qp = g_new0(struct qp, 1);

    qp->handle = request->qp;
    qp->domain = verbs_domain(adapter, request->domain);
    qp->cq = adapter->cq;
    g_hash_table_add(adapter->qps, qp);
    if (!qp->domain)
        return NULL;
    if (request->cq_depth == 0)
        return qp;
    if (srd_cq_create(adapter->device, (uint32_t)request->cq_depth, &qp->cq))
        return NULL;
    g_ptr_array_add(adapter->own_cqs, qp);
    return qp;
}

static const char *create_qp(struct adapter *adapter, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    if (g_hash_table_contains(adapter->qps, &request->qp))
        return "that QP handle is taken";
    struct qp *qp = add_qp_entry(adapter, request);

    if (!qp)
        return problem(ENOMEM);
    struct srd_qp_config config = {
        .send_cq = qp->cq,
        .recv_cq = qp->cq,
        .send_depth = SRD_MAX_SEND_DEPTH,
        .recv_depth = SRD_MAX_RECV_DEPTH,
        .qkey = (uint32_t)request->qkey,
        .number = request->number == SRDLAB_NONE ? 0 : (uint16_t)request->number,
        .unreliable = request->unreliable,
        .unsolicited = request->unsolicited,
        .context = qp,
    };
    int error = srd_qp_create(qp->domain->pd, &config, &qp->qp);

    if (error == EEXIST) {
        config.number = 0;
        error = srd_qp_create(qp->domain->pd, &config, &qp->qp);
    }
    if (error)
        return problem(error);
    reply->number = srd_qp_number(qp->qp);
    error = start_qp(qp->qp, request->state);
    return problem(error ? error : srd_qp_set_rnr_retry(qp->qp, (unsigned)request->rnr_retry));
}

static struct qp *find_qp(const struct adapter *adapter, uint64_t handle)
{
    struct qp *qp = g_hash_table_lookup(adapter->qps, &handle);

    return qp && qp->qp ? qp : NULL;
}

static const char *change_qp(struct adapter *adapter, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    struct qp *qp = find_qp(adapter, request->qp);

    (void)reply;
    if (!qp)
        return "no such QP";
    if (request->op == SRDLAB_FAIL_QP)
        return problem(srd_qp_set_state(qp->qp, SRD_QP_ERROR));
    if (request->op == SRDLAB_MODIFY_QP)
        return problem(enter_state(qp->qp, request->state));
    if (request->op == SRDLAB_DESTROY_QP)
        srd_qp_destroy(g_steal_pointer(&qp->qp));
    qp->is_paused = request->op == SRDLAB_PAUSE;
    return NULL;
}

/* An AH's number is unique only within its domain. */
static uint64_t name_of_ah(const struct domain *domain, uint32_t ah)
{
    return domain->number << 32 | ah;
}

static const char *add_peer(struct adapter *adapter, const struct srdlab_request *request,
                            struct srdlab_reply *reply)
{
    struct srd_address address = to_srd(&request->address);
    const struct domain *domain = verbs_domain(adapter, request->domain);
    uint32_t ah;

    (void)reply;
    if (g_hash_table_contains(adapter->peers, &request->peer))
        return "that peer handle is taken";
    if (request->stateless && !adapter->create_stateless_ah)
        return "it has no stateless AHs";
    int error = ENOMEM;

    if (domain)
        error = (request->stateless ? adapter->create_stateless_ah : srd_ah_create)(domain->pd,
                                                                                    &address, &ah);

    if (error)
        return problem(error);
    struct peer *peer = g_new(struct peer, 1);

    *peer = (struct peer){request->peer, name_of_ah(domain, ah), ah, domain->pd};
    g_hash_table_add(adapter->peers, peer);
    g_hash_table_replace(adapter->peers_by_ah, &peer->name, peer);
    return NULL;
}

static const char *end_peer(struct adapter *adapter, const struct srdlab_request *request,
                            struct srdlab_reply *reply)
{
    const struct peer *peer = g_hash_table_lookup(adapter->peers, &request->peer);

    (void)reply;
    return peer ? problem(srd_ah_destroy(peer->pd, peer->ah)) : "no such peer";
}

/* WRs */

static int post_send(struct srd_qp *qp, const struct srdlab_request *request,
                     const struct peer *peer, const struct srd_sge *sge)
{
    struct srd_send_wr wr = {
        .id = request->id,
        .opcode = request->op == SRDLAB_WRITE ? SRD_OP_WRITE : SRD_OP_SEND,
        .sges = sge,
        .sge_count = 1,
        .ah = peer ? peer->ah : SRD_NO_AH,
        .dest_qp = (uint16_t)request->dest_qp,
        .qkey = (uint32_t)request->qkey,
        .has_immediate = request->immediate != SRDLAB_NONE,
        .immediate = (uint32_t)request->immediate,
        .remote_address = request->remote_address,
        .rkey = (uint32_t)request->rkey,
    };

    if (request->op == SRDLAB_READ)
        wr.opcode = SRD_OP_READ;
    return srd_post_send(qp, &wr);
}

static const char *post(struct adapter *adapter, const struct srdlab_request *request,
                        struct srdlab_reply *reply)
{
    const struct qp *qp = find_qp(adapter, request->qp);

    if (!qp || memory_is_too_large(request))
        return qp ? "that buffer is too large" : "no such QP";
    struct buffer *buffer = memory_add_buffer(adapter, qp->domain, request);

    if (!buffer) {
        reply->again = true;
        return NULL;
    }
    struct srd_sge sge = {buffer->address, (uint32_t)buffer->size, buffer->key};
    int error =
        request->op == SRDLAB_RECV
            ? srd_post_recv(qp->qp, request->id, &sge, 1)
            : post_send(qp->qp, request, g_hash_table_lookup(adapter->peers, &request->peer), &sge);

    if (error)
        memory_drop_buffer(adapter, buffer);
    reply->again = error == ENOMEM;
    return reply->again ? NULL : problem(error);
}

static void describe_message(const struct adapter *adapter, const struct srd_completion *completion,
                             struct srdlab_event *event)
{
    uint64_t name = name_of_ah(((const struct qp *)completion->qp_context)->domain, completion->ah);
    const struct peer *peer = g_hash_table_lookup(adapter->peers_by_ah, &name);

    event->address = to_srdlab(&completion->source);
    event->src_qp = completion->src_qp;
    if (peer)
        event->peer = peer->handle;
    if (completion->has_immediate)
        event->immediate = completion->immediate;
    if (completion->opcode == SRD_OP_RECV_WRITE)
        event->written = completion->length;
}

static void emit_completion(struct adapter *adapter, const struct srd_completion *completion,
                            struct srdlab_reply *reply)
{
    enum srd_opcode opcode = completion->opcode;
    bool is_receive = opcode == SRD_OP_RECV || opcode == SRD_OP_RECV_WRITE;
    bool succeeded = completion->status == SRD_SUCCESS;
    struct srdlab_event event = {
        .event = is_receive ? SRDLAB_RECEIVED : SRDLAB_COMPLETED,
        .id = completion->unsolicited ? SRDLAB_NONE : completion->id,
        .qp = ((const struct qp *)completion->qp_context)->handle,
        .status = completion->status,
        .src_qp = SRDLAB_NONE,
        .peer = SRDLAB_NONE,
        .immediate = SRDLAB_NONE,
        .written = SRDLAB_NONE,
    };
    struct buffer *buffer = g_hash_table_lookup(adapter->buffers, &event.id);

    if (succeeded && is_receive)
        describe_message(adapter, completion, &event);
    if (succeeded && buffer && buffer->wants_digest)
        event.crc = memory_digest(buffer->bytes, completion->length);
    else if (succeeded && buffer && (opcode == SRD_OP_RECV || opcode == SRD_OP_READ))
        event.data = (struct srdlab_bytes){buffer->bytes, completion->length};
    reply->emit(reply, &event);
    if (buffer)
        memory_drop_buffer(adapter, buffer);
}

static size_t drain(struct adapter *adapter, struct srd_cq *cq, struct srdlab_reply *reply)
{
    struct srd_completion completion;
    size_t count = 0;

    for (; srd_cq_poll(cq, &completion, 1) == 1; count++)
        emit_completion(adapter, &completion, reply);
    return count;
}

size_t verbs_emit_completions(struct adapter *adapter, struct srdlab_reply *reply)
{
    size_t count = drain(adapter, adapter->cq, reply);

    for (guint i = 0; i < adapter->own_cqs->len; i++) {
        const struct qp *qp = adapter->own_cqs->pdata[i];

        count += qp->is_paused ? 0 : drain(adapter, qp->cq, reply);
    }
    return count;
}

static const char *read_counter(struct adapter *adapter, const struct srdlab_request *request,
                                struct srdlab_reply *reply)
{
    const struct srd_counters *counters = srd_device_counters(adapter->device);
#define NAMED(counter) {#counter, counters->counter},
    const struct {
        const char *name;
        uint64_t value;
    } all[] = {SRD_COUNTERS(NAMED)};

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (strcmp(all[i].name, request->name) == 0) {
            reply->value = all[i].value;
            return NULL;
        }
    }
    return "no such counter";
}

operation_fn *verbs_operation(enum srdlab_op op)
{
    switch (op) {
    case SRDLAB_CREATE_QP:
        return create_qp;
    case SRDLAB_DESTROY_QP:
    case SRDLAB_FAIL_QP:
    case SRDLAB_MODIFY_QP:
    case SRDLAB_PAUSE:
    case SRDLAB_RESUME:
        return change_qp;
    case SRDLAB_CONNECT:
        return add_peer;
    case SRDLAB_DISCONNECT:
        return end_peer;
    case SRDLAB_REGISTER:
        return memory_add_region;
    case SRDLAB_DEREGISTER:
    case SRDLAB_PEEK:
        return memory_use_region;
    case SRDLAB_SEND:
    case SRDLAB_WRITE:
    case SRDLAB_READ:
    case SRDLAB_RECV:
        return post;
    case SRDLAB_COUNTER:
        return read_counter;
    default:
        return NULL;
    }
}
