/* The operations on QPs, AHs, regions and WRs. */
#include "adapter.h"

#include <errno.h>
#include <string.h>

enum {
    BLOCK_BITS = 28,
};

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

/* Memory */

static uint8_t *memory_at(const struct adapter *adapter, uint64_t address, size_t size)
{
    uint64_t block = address >> BLOCK_BITS;
    uint64_t offset = address - (block << BLOCK_BITS);
    struct buffer *buffer = g_hash_table_lookup(adapter->memory, &block);

    return buffer && offset + size <= buffer->size ? buffer->bytes + offset : NULL;
}

bool verbs_read_memory(void *adapter, void *owner, uint64_t address, void *to, size_t size)
{
    const uint8_t *from = memory_at(adapter, address, size);

    (void)owner;
    return from && memcpy(to, from, size);
}

bool verbs_write_memory(void *adapter, void *owner, uint64_t address, const void *from, size_t size)
{
    uint8_t *to = memory_at(adapter, address, size);

    (void)owner;
    return to && memcpy(to, from, size);
}

static struct srd_sge entry_of(const struct buffer *buffer)
{
    return (struct srd_sge){buffer->address, (uint32_t)buffer->size, buffer->key};
}

/* Holds the request's data, or `length` zeros. NULL if it is too large or the handle is taken. */
static struct buffer *add_buffer(struct adapter *adapter, GHashTable *table, uint64_t handle,
                                 const struct srdlab_request *request, unsigned access)
{
    uint64_t size = MAX(request->data.size, request->length);

    if (size >> BLOCK_BITS || g_hash_table_contains(table, &handle))
        return NULL;
    struct buffer *buffer = g_malloc0(sizeof *buffer + size);

    buffer->handle = handle;
    buffer->block = ++adapter->last_block;
    buffer->address =
        adapter->is_offloaded ? (uintptr_t)buffer->bytes : buffer->block << BLOCK_BITS;
    buffer->key = adapter->local_key;
    buffer->size = size;
    if (request->data.size > 0)
        memcpy(buffer->bytes, request->data.data, request->data.size);
    if ((!adapter->is_offloaded || table == adapter->regions) &&
        srd_region_register(adapter->pd, buffer->address, size, access, &buffer->key)) {
        g_free(buffer);
        return NULL;
    }
    g_hash_table_add(table, buffer);
    g_hash_table_insert(adapter->memory, &buffer->block, buffer);
    return buffer;
}

static void drop_buffer(struct adapter *adapter, struct buffer *buffer)
{
    if (!adapter->is_offloaded)
        srd_region_deregister(adapter->pd, buffer->key);
    g_hash_table_remove(adapter->memory, &buffer->block);
    g_hash_table_remove(adapter->buffers, buffer);
}

static const char *add_region(struct adapter *adapter, const struct srdlab_request *request,
                              struct srdlab_reply *reply)
{
    unsigned access =
        (request->readable ? SRD_REMOTE_READ : 0U) | (request->writable ? SRD_REMOTE_WRITE : 0U);
    const struct buffer *region =
        add_buffer(adapter, adapter->regions, request->region, request, access);

    if (!region)
        return "cannot register that region";
    reply->rkey = region->key;
    reply->remote_address = entry_of(region).address;
    return NULL;
}

static const char *use_region(struct adapter *adapter, const struct srdlab_request *request,
                              struct srdlab_reply *reply)
{
    const struct buffer *region = g_hash_table_lookup(adapter->regions, &request->region);

    if (!region || request->offset + request->length > region->size)
        return "no such region or range";
    if (request->op == SRDLAB_DEREGISTER)
        return problem(srd_region_deregister(adapter->pd, region->key));
    reply->data = (struct srdlab_bytes){region->bytes + request->offset, request->length};
    return NULL;
}

/* QPs and AHs */

static const char *create_qp(struct adapter *adapter, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    if (g_hash_table_contains(adapter->qps, &request->qp))
        return "that QP handle is taken";
    struct qp *qp = g_new0(struct qp, 1);
    struct srd_qp_config config = {
        .send_cq = adapter->cq,
        .recv_cq = adapter->cq,
        .send_depth = SRD_MAX_SEND_DEPTH,
        .recv_depth = SRD_MAX_RECV_DEPTH,
        .qkey = (uint32_t)request->qkey,
        .number = request->number == SRDLAB_NONE ? 0 : (uint16_t)request->number,
        .unreliable = request->unreliable,
        .unsolicited = request->unsolicited,
        .context = qp,
    };
    int error = srd_qp_create(adapter->pd, &config, &qp->qp);

    qp->handle = request->qp;
    g_hash_table_add(adapter->qps, qp);
    if (error == EEXIST) {
        config.number = 0;
        error = srd_qp_create(adapter->pd, &config, &qp->qp);
    }
    if (error)
        return problem(error);
    reply->number = srd_qp_number(qp->qp);
    srd_qp_start(qp->qp);
    return problem(srd_qp_set_rnr_retry(qp->qp, (unsigned)request->rnr_retry));
}

static struct qp *find_qp(const struct adapter *adapter, uint64_t handle)
{
    struct qp *qp = g_hash_table_lookup(adapter->qps, &handle);

    return qp && qp->qp ? qp : NULL;
}

static const char *end_qp(struct adapter *adapter, const struct srdlab_request *request,
                          struct srdlab_reply *reply)
{
    struct qp *qp = find_qp(adapter, request->qp);

    (void)reply;
    if (!qp)
        return "no such QP";
    if (request->op == SRDLAB_FAIL_QP)
        return problem(srd_qp_set_state(qp->qp, SRD_QP_ERROR));
    srd_qp_destroy(g_steal_pointer(&qp->qp));
    return NULL;
}

static const char *add_peer(struct adapter *adapter, const struct srdlab_request *request,
                            struct srdlab_reply *reply)
{
    struct srd_address address = to_srd(&request->address);
    uint32_t ah;

    (void)reply;
    if (g_hash_table_contains(adapter->peers, &request->peer))
        return "that peer handle is taken";
    int error = srd_ah_create(adapter->pd, &address, &ah);

    if (error)
        return problem(error);
    struct peer *peer = g_new(struct peer, 1);

    *peer = (struct peer){request->peer, ah};
    g_hash_table_add(adapter->peers, peer);
    g_hash_table_replace(adapter->peers_by_ah, &peer->ah, peer);
    return NULL;
}

static const char *end_peer(struct adapter *adapter, const struct srdlab_request *request,
                            struct srdlab_reply *reply)
{
    const struct peer *peer = g_hash_table_lookup(adapter->peers, &request->peer);

    (void)reply;
    return peer ? problem(srd_ah_destroy(adapter->pd, (uint32_t)peer->ah)) : "no such peer";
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
        .ah = peer ? (uint32_t)peer->ah : SRD_NO_AH,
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
    struct buffer *buffer =
        qp ? add_buffer(adapter, adapter->buffers, request->id, request, SRD_LOCAL_WRITE) : NULL;

    if (!qp || MAX(request->data.size, request->length) >> BLOCK_BITS)
        return qp ? "that buffer is too large" : "no such QP";
    if (!buffer) {
        reply->again = true;
        return NULL;
    }
    struct srd_sge sge = entry_of(buffer);
    int error =
        request->op == SRDLAB_RECV
            ? srd_post_recv(qp->qp, request->id, &sge, 1)
            : post_send(qp->qp, request, g_hash_table_lookup(adapter->peers, &request->peer), &sge);

    if (error)
        drop_buffer(adapter, buffer);
    reply->again = error == ENOMEM;
    return reply->again ? NULL : problem(error);
}

static void describe_message(const struct adapter *adapter, const struct srd_completion *completion,
                             struct srdlab_event *event)
{
    uint64_t ah = completion->ah;
    const struct peer *peer = g_hash_table_lookup(adapter->peers_by_ah, &ah);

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
    if (succeeded && buffer && (opcode == SRD_OP_RECV || opcode == SRD_OP_READ))
        event.data = (struct srdlab_bytes){buffer->bytes, completion->length};
    reply->emit(reply, &event);
    if (buffer)
        drop_buffer(adapter, buffer);
}

size_t verbs_emit_completions(struct adapter *adapter, struct srdlab_reply *reply)
{
    struct srd_completion completion;
    size_t count = 0;

    for (; srd_cq_poll(adapter->cq, &completion, 1) == 1; count++)
        emit_completion(adapter, &completion, reply);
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
        return end_qp;
    case SRDLAB_CONNECT:
        return add_peer;
    case SRDLAB_DISCONNECT:
        return end_peer;
    case SRDLAB_REGISTER:
        return add_region;
    case SRDLAB_DEREGISTER:
    case SRDLAB_PEEK:
        return use_region;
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
