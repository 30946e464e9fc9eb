#include "actions.h"

#include "peer_ops.h"

#include <inttypes.h>

enum {
    DEFAULT_REGION_SIZE = 4096,
    LARGE_SIZE = 1 << 20, /* above this, an IUT that has patterns is not sent the bytes */
};

/* So that no later packet can race with the call. */
static void wait_for_latency(struct testbed *testbed, const struct host *host)
{
    if (host->timers.latency > 0)
        testbed_wait(testbed, host->timers.latency + 1);
}

static bool goes_by_pattern(const struct host *host, uint64_t size)
{
    return size > LARGE_SIZE && host_can(host, SRDLAB_CAN_PATTERN);
}

static bool fits_in_a_line(struct script *script, uint64_t size)
{
    if (size > MAX_LITERAL_SIZE)
        script_error(script, ERROR_UNSUPPORTED, "the IUT does not declare: pattern");
    return size <= MAX_LITERAL_SIZE;
}

/* The bytes for a WRITE or a region. Gives the request their pattern, if it can go without them. */
static GBytes *rdma_payload(struct script *script, const struct host *host, uint64_t default_size,
                            struct srdlab_request *request)
{
    uint64_t size = script_number(script, K_SIZE, 0);

    if (!goes_by_pattern(host, size))
        return fits_in_a_line(script, size) ? script_payload(script, default_size)
                                            : g_bytes_new(NULL, 0);
    if (!status_count_work(&script->testbed->status, size))
        return g_bytes_new(NULL, 0);
    uint8_t *bytes = g_malloc(size);

    request->pattern = (uint32_t)prng_next(&script->testbed->prng) | 1;
    srdlab_fill_pattern(bytes, size, (uint32_t)request->pattern);
    return g_bytes_new_take(bytes, size);
}

struct backlog {
    const struct host *host;
    uint64_t pending;
};

static bool has_shrunk(void *context)
{
    const struct backlog *backlog = context;

    return backlog->host->pending < backlog->pending;
}

static void post(struct script *script, struct host *host, struct srdlab_request *request)
{
    struct testbed *testbed = script->testbed;
    uint64_t until = testbed->clock.now + script_number(script, K_WITHIN, 0);
    struct srdlab_reply reply;

    while (testbed_call(testbed, host, request, &reply) && reply.again) {
        struct backlog backlog = {host, host->pending};

        if (testbed->clock.now >= until || !testbed_run(testbed, until, has_shrunk, &backlog))
            script_error(script, ERROR_UNSUPPORTED, "the IUT's queue is too short for this test");
    }
}

static struct ah_choice ah_of(struct script *script)
{
    return (struct ah_choice){script_number(script, K_SECOND, false),
                              script_number(script, K_DOMAIN, 0),
                              script_number(script, K_STATELESS, false)};
}

static uint64_t qp_to_post_to(struct script *script, const struct host *host)
{
    const struct record *qp = script_record(script, K_QP);

    if (qp && qp->has_failed)
        script_error(script, ERROR_INPUT, "that QP is in error, or has been destroyed");
    if (qp && script->step->verb != DO_POST_RECV &&
        (qp->state == SRDLAB_QP_INIT || qp->state == SRDLAB_QP_RTR))
        script_error(script, ERROR_INPUT, "that QP is not ready to send");
    return script_handle(script, qp, host);
}

static void set_rdma_target(struct script *script, struct srdlab_request *request)
{
    const struct record *region = script_record(script, K_REGION);
    uint64_t base = region ? record_get(region, F_ADDRESS) : PEER_ADDRESS(request->id);

    request->remote_address =
        script_number(script, F_ADDRESS, base) + script_number(script, K_OFFSET, 0);
    request->rkey = script_number(script, F_RKEY, region ? record_get(region, F_RKEY) : PEER_RKEY);
    if (request->remote_address > INT64_MAX)
        script_error(script, ERROR_INPUT, "a WR's address is below 2^63");
}

static void set_data(struct script *script, struct record *wr, struct srdlab_request *request)
{
    if (request->op == SRDLAB_ATOMIC) {
        record_set_data(wr, script->peer_ops->operands(script));
        request->data = wr->packet.body;
        return;
    }
    if (request->op != SRDLAB_READ) {
        record_set_data(wr, request->op == SRDLAB_WRITE
                                ? rdma_payload(script, wr->host, DEFAULT_SIZE, request)
                                : script_payload(script, DEFAULT_SIZE));
        request->data = wr->packet.body;
        if (request->op == SRDLAB_SEND)
            script_check_send_size(script, request->data.size);
        return;
    }
    request->length = script_number(script, K_SIZE, DEFAULT_SIZE);
    request->digest = goes_by_pattern(wr->host, request->length);
    fits_in_a_line(script, request->digest ? 0 : request->length);
    bool goes_on = status_count_work(&script->testbed->status, request->length);

    record_set_data(wr, pattern_at(request->remote_address, goes_on ? request->length : 0));
}

void action_post(struct script *script)
{
    static const enum srdlab_op ops[] = {SRDLAB_SEND, SRDLAB_WRITE, SRDLAB_READ, SRDLAB_ATOMIC};
    unsigned which = script->step->verb - DO_POST_SEND;
    struct testbed *testbed = script->testbed;
    struct host *host = script_acting_host(script);
    struct host *to = script_destination(script, host);
    struct srdlab_request request = protocol_blank_request(ops[which]);
    struct record *wr = record_new(testbed, host, 0);

    request.id = ++testbed->last_handle;
    request.qp = qp_to_post_to(script, host);
    script->peer_ops->address(script, host, to, script_record(script, K_QP), ah_of(script),
                              &request);
    request.fence = script_number(script, K_FENCE, false);
    request.dest_qp = script_number(script, F_DEST_QP, to->iut ? to->first_qp : PEER_QP);
    request.qkey = script_number(script, F_QKEY, DEFAULT_QKEY);
    request.immediate = script_number(script, F_IMMEDIATE, SRDLAB_NONE);
    request.buffer = script_choice(script, K_BUFFER);
    if (request.op != SRDLAB_SEND)
        set_rdma_target(script, &request);
    set_data(script, wr, &request);
    wr->op = request.op;
    wr->handle = request.id;
    record_set(wr, F_ADDRESS, request.remote_address);
    record_set(wr, F_RKEY, request.rkey);
    post(script, host, &request);
    script_bind(script, wr);
}

void action_post_recv(struct script *script)
{
    struct testbed *testbed = script->testbed;
    struct host *host = script_acting_host(script);
    struct srdlab_request request = protocol_blank_request(SRDLAB_RECV);
    struct record *wr = record_new(testbed, host, ABOUT_RECEIVED);
    uint64_t count = host_can(host, SRDLAB_CAN_RECEIVES) ? script_number(script, K_COUNT, 1) : 0;

    request.qp = qp_to_post_to(script, host);
    request.length = script_number(script, K_SIZE, script->scenario->protocol->receive_size);
    for (; count > 0 && !testbed_stopped(testbed); count--) {
        request.id = ++testbed->last_handle;
        post(script, host, &request);
    }
    wr->handle = request.id;
    record_set(wr, K_SIZE, request.length);
    script_bind(script, wr);
    wait_for_latency(testbed, host);
}

void action_create_qp(struct script *script)
{
    struct host *host = script_acting_host(script);
    struct srdlab_request request = protocol_blank_request(SRDLAB_CREATE_QP);
    struct srdlab_reply reply;
    struct record *qp = record_new(script->testbed, host, 0);

    request.qp = ++script->testbed->last_handle;
    request.qkey = script_number(script, F_QKEY, DEFAULT_QKEY);
    request.number = script_number(script, K_NUMBER, SRDLAB_NONE);
    request.rnr_retry = script_number(script, K_RNR_RETRY, RNR_FOREVER);
    request.unreliable = script_number(script, K_UNRELIABLE, false);
    request.unsolicited = script_number(script, K_UNSOLICITED, false);
    request.domain = script_number(script, K_DOMAIN, 0);
    request.state = script_choice(script, K_STATE);
    request.cq_depth = script_number(script, K_CQ_DEPTH, 0);
    if (request.state == SRDLAB_QP_SQD)
        script_error(script, ERROR_INPUT, "a QP starts in init, rtr or rts");
    testbed_call(script->testbed, host, &request, &reply);
    qp->handle = request.qp;
    qp->state = request.state;
    qp->has_own_cq = request.cq_depth > 0;
    record_set(qp, K_NUMBER, reply.number);
    record_set(qp, F_QKEY, request.qkey);
    script_bind(script, qp);
    wait_for_latency(script->testbed, host);
}

struct record *region_create(struct script *script, struct host *host, GBytes *data,
                             struct srdlab_request *request)
{
    struct srdlab_reply reply;
    struct record *region = record_new(script->testbed, host, 0);

    if (!host_can(host, SRDLAB_CAN_READ | SRDLAB_CAN_WRITE))
        script_error(script, ERROR_UNSUPPORTED, "the IUT has no RDMA");
    record_set_data(region, data);
    request->region = ++script->testbed->last_handle;
    request->data = region->packet.body;
    testbed_call(script->testbed, host, request, &reply);
    region->handle = request->region;
    record_set(region, F_ADDRESS, reply.remote_address);
    record_set(region, F_RKEY, reply.rkey);
    return region;
}

void action_create_region(struct script *script)
{
    struct host *host = script_acting_host(script);
    struct srdlab_request request = protocol_blank_request(SRDLAB_REGISTER);
    GBytes *data = rdma_payload(script, host, DEFAULT_REGION_SIZE, &request);

    request.readable = script_number(script, K_READABLE, true);
    request.writable = script_number(script, K_WRITABLE, true);
    request.stateless = script_number(script, K_STATELESS, false);
    request.domain = script_number(script, K_DOMAIN, 0);
    script_bind(script, region_create(script, host, data, &request));
    wait_for_latency(script->testbed, host);
}

void region_inspect(struct testbed *testbed, const struct record *region, uint64_t offset,
                    uint64_t size)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_PEEK);
    uint64_t end = offset + size;

    request.region = region->handle;
    request.digest = goes_by_pattern(region->host, size);
    for (request.offset = offset; request.offset < end; request.offset += request.length) {
        request.length = MIN(end - request.offset, LARGE_SIZE);
        testbed_call(testbed, region->host, &request, NULL);
    }
}

char *region_compare(struct testbed *testbed, const struct record *region, uint64_t offset,
                     struct srdlab_bytes wanted)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_PEEK);
    struct srdlab_reply reply;

    request.region = region->handle;
    request.offset = offset;
    request.length = wanted.size;
    if (!testbed_call(testbed, region->host, &request, &reply))
        return NULL;
    for (size_t i = 0; i < wanted.size; i++) {
        if (reply.data.data[i] != wanted.data[i])
            return g_strdup_printf("the IUT has 0x%02x in byte %" PRIu64
                                   " of the region, which should be 0x%02x",
                                   reply.data.data[i], offset + i, wanted.data[i]);
    }
    return NULL;
}

void action_destroy_or_fail(struct script *script)
{
    const struct statement *step = script->step;
    struct record *target = script_named(script, step->target);
    struct srdlab_request request =
        protocol_blank_request(step->verb == DO_FAIL ? SRDLAB_FAIL_QP : SRDLAB_DESTROY_QP);

    request.qp = script_handle(script, target, target->host);
    request.region = request.qp;
    if (names_at(script->scenario->names, step->target)->sort == IS_REGION)
        request.op = SRDLAB_DEREGISTER;
    if (testbed_stopped(script->testbed))
        return;
    target->destroyed = step->verb == DO_DESTROY;
    target->has_failed = true;
    testbed_call(script->testbed, target->host, &request, NULL);
    wait_for_latency(script->testbed, target->host);
}

void action_connect(struct script *script)
{
    struct host *host = script_acting_host(script);

    testbed_connect(script->testbed, host, script_destination(script, host), ah_of(script));
    wait_for_latency(script->testbed, host);
}

static bool may_follow(uint64_t state, uint64_t next)
{
    static const enum srdlab_qp_state successors[] = {
        [SRDLAB_QP_INIT] = SRDLAB_QP_RTR,
        [SRDLAB_QP_RTR] = SRDLAB_QP_RTS,
        [SRDLAB_QP_RTS] = SRDLAB_QP_SQD,
        [SRDLAB_QP_SQD] = SRDLAB_QP_RTS,
    };

    return successors[state] == next;
}

void action_modify(struct script *script)
{
    struct record *qp = script_record(script, K_QP);
    struct srdlab_request request = protocol_blank_request(SRDLAB_MODIFY_QP);

    request.qp = script_handle(script, qp, qp->host);
    request.state = script_choice(script, K_STATE);
    if (qp->has_failed || !may_follow(qp->state, request.state))
        script_error(script, ERROR_INPUT, "the QP cannot move to that state from its present one");
    if (testbed_call(script->testbed, qp->host, &request, NULL))
        qp->state = request.state;
    wait_for_latency(script->testbed, qp->host);
}

void action_pause_or_resume(struct script *script)
{
    const struct record *qp = script_record(script, K_QP);
    struct srdlab_request request =
        protocol_blank_request(script->step->verb == DO_PAUSE ? SRDLAB_PAUSE : SRDLAB_RESUME);

    request.qp = script_handle(script, qp, qp->host);
    if (!qp->has_own_cq)
        script_error(script, ERROR_INPUT, "that QP was created without 'cq_depth'");
    testbed_call(script->testbed, qp->host, &request, NULL);
    wait_for_latency(script->testbed, qp->host);
}

void action_disconnect(struct script *script)
{
    struct host *host = script_acting_host(script);
    uint64_t *handle = host_ah(host, script_destination(script, host), ah_of(script));
    struct srdlab_request request = protocol_blank_request(SRDLAB_DISCONNECT);

    if (*handle == 0)
        script_error(script, ERROR_INPUT, "there is no AH for that host");
    request.peer = *handle;
    *handle = 0;
    testbed_call(script->testbed, host, &request, NULL);
    wait_for_latency(script->testbed, host);
}

void action_starve(struct script *script)
{
    struct host *host = script_acting_host(script);
    struct srdlab_request request = protocol_blank_request(SRDLAB_STARVE);

    request.skip = script_number(script, K_SKIP, 0);
    request.count = script_number(script, K_COUNT, 1);
    host->has_starved |= request.count > 0;
    testbed_call(script->testbed, host, &request, NULL);
}
