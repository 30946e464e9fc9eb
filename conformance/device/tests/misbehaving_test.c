/* A client that misbehaves or dies harms no other, and leaves nothing behind. */
#include "app.h"
#include "connection.h"

#include <fcntl.h>

enum {
    SEEDS = 40,
    REQUESTS = 60,
};

static struct fixture fixture;
static struct app *sender;
static struct app *receiver;
static struct resources before;
static uint64_t seed;

/* Makes the device's standard error a pipe that nobody reads. */
static void close_log(void)
{
    int ends[2];

    OK(pipe2(ends, O_CLOEXEC));
    EQUAL(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    HOLDS(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
}

static void begin_with(void (*prepare)(void))
{
    fixture = fixture_start(prepare);
    sender = app_open(&fixture);
    receiver = app_open(&fixture);
    app_join(sender, receiver);
    before = fixture_resources(&fixture);
}

static void begin(void)
{
    begin_with(NULL);
}

static void finish(void)
{
    fixture_await_resources(&fixture, before);
    app_exchange(sender, receiver);
    HOLDS(app_has_no_completion(sender) && app_has_no_completion(receiver));
    HOLDS(is_filled(app_buffer(receiver, 3), APP_MEMORY - 3 * APP_BUFFER_SIZE, 0));
    app_close(sender);
    app_close(receiver);
    fixture_stop(&fixture);
}

static uint32_t next_random(void)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(seed >> 32);
}

/* Writes mostly zeros and small numbers, with which garbage gets past the first check. */
static void scribble(void *memory, size_t size)
{
    uint32_t sparseness = 1U << next_random() % 6;

    for (size_t i = 0; i < size; i++)
        ((uint8_t *)memory)[i] =
            (uint8_t)(next_random() % sparseness ? 0 : next_random() >> (24 + next_random() % 8));
}

/* Rings every doorbell, and waits until the device has looked. */
static void ring(struct app *app)
{
    memset(app->device->page->qps, UINT8_MAX, sizeof app->device->page->qps);
    app->device->page->is_asleep = true;
    connection_ring_doorbell(app->device);
    srd_device_counters(app->device);
}

static void require_eviction(struct app *app)
{
    ring(app);
    AWAIT(srd_client_status(app->device));
    EQUAL(srd_client_status(app->device), ECONNABORTED);
    app_close(app);
}

static void scribble_entries(struct app *app)
{
    struct abi_queue *queue = next_random() % 2 ? &app->qp->sends : &app->qp->receives;
    struct abi_send *send = abi_next_entry(queue);

    scribble(send, queue->entry_size);
    if (queue == &app->qp->sends && next_random() % 2) {
        send->ah = app->ah;
        send->dest_qp = app->own.qp;
        send->qkey = APP_QKEY;
        send->sges[0].key = next_random() % 2 ? app->own.key : receiver->own.key;
        send->rkey = receiver->own.key;
        send->remote_address = (uintptr_t)app_buffer(receiver, 3);
    }
    queue->ring->produced = ++queue->next;
}

Test(misbehaving, garbage_in_rings_and_doorbells, .init = begin)
{
    for (uint64_t first = 1; first <= SEEDS; first++) {
        struct app *app = app_open(&fixture);

        seed = first;
        for (int i = 0; i < APP_DEPTH / 4; i++) {
            scribble_entries(app);
            ring(app);
        }
        scribble(app->device->page, sizeof *app->device->page);
        if (next_random() % 2)
            scribble(app->qp->sends.ring, abi_queue_size(&app->qp->sends));
        if (next_random() % 2)
            scribble(app->cq->queue.ring, abi_queue_size(&app->cq->queue));
        ring(app);
        app_exchange(sender, receiver);
        app_close(app);
    }
    finish();
}

static void send_garbage_request(struct app *app)
{
    struct abi_request request;
    struct abi_reply reply;
    int descriptor;

    scribble(&request, sizeof request);
    request.op = next_random() % (ABI_OP_END + 1);
    if (next_random() % 4)
        request.handle = request.send_cq = request.recv_cq = next_random() % 2;
    /* So that nothing can be sent to an address that is not this test's. */
    request.peer = next_random() % 2 ? app->own.address : (struct srd_address){0};
    OK(abi_send_message(app->device->socket, &request, sizeof request,
                        next_random() % 2 ? STDERR_FILENO : -1, 0));
    if (request.op == ABI_DOORBELL)
        return;
    OK(abi_receive_message(app->device->socket, &reply, sizeof reply, &descriptor, 0));
    if (descriptor >= 0)
        close(descriptor);
}

Test(misbehaving, garbage_in_requests, .init = begin)
{
    for (uint64_t first = 1; first <= SEEDS; first++) {
        struct app *app = app_open(&fixture);

        seed = first;
        OK(app_receive(app, 0));
        for (int i = 0; i < REQUESTS; i++)
            send_garbage_request(app);
        app_exchange(sender, receiver);
        app_close(app);
    }
    finish();
}

Test(misbehaving, each_protocol_violation_evicts)
{
    begin_with(close_log);
    struct app *app = app_open(&fixture);

    app->qp->sends.ring->produced = app->qp->sends.capacity + 1;
    require_eviction(app);
    app = app_open(&fixture);
    app->qp->receives.ring->produced = UINT32_MAX;
    require_eviction(app);
    app = app_open(&fixture);
    app->cq->queue.ring->consumed = 1;
    require_eviction(app);
    app = app_open(&fixture);
    ((struct abi_send *)abi_next_entry(&app->qp->sends))->sge_count = SRD_MAX_SEND_SGE + 1;
    app->qp->sends.ring->produced = 1;
    require_eviction(app);
    app = app_open(&fixture);
    OK(abi_send_message(app->device->socket, app->memory, APP_MEMORY, STDERR_FILENO, 0));
    require_eviction(app);
    finish();
}

static void fill_log(void)
{
    int ends[2];

    OK(pipe2(ends, O_NONBLOCK));
    while (write(ends[1], &seed, sizeof seed) > 0)
        continue;
    OK(fcntl(ends[1], F_SETFL, 0));
    EQUAL(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
}

Test(misbehaving, one_that_never_reads_its_replies_is_evicted)
{
    begin_with(fill_log);
    const struct abi_request request = {.op = ABI_COUNTERS};
    struct app *app = app_open(&fixture);

    while (abi_send_message(app->device->socket, &request, sizeof request, -1, 0) == 0)
        continue;
    EQUAL(srd_client_status(app->device), ECONNABORTED);
    app_close(app);
    finish();
}

Test(misbehaving, wrs_beyond_the_depth_of_a_queue_stay_in_the_ring, .init = begin)
{
    struct app *app = app_open(&fixture);

    app_new_qp(app, (struct srd_qp_config){.recv_depth = 1});
    app->qp->receives.ring->produced = app->qp->receives.capacity;
    ring(app);
    app_exchange(sender, receiver);
    OK(srd_qp_set_state(app->qp, SRD_QP_ERROR));
    EQUAL(app->cq->queue.ring->produced, 1);
    app_close(app);
    finish();
}

Test(misbehaving, shared_memory_cannot_be_shrunk_and_holds_no_bytes_of_the_device, .init = begin)
{
    struct app *app = app_open(&fixture);
    struct abi_request request = {ABI_CREATE_CQ, .depth = 1};
    struct abi_reply reply;
    int memory;

    OK(connection_call(app->device, &request, &reply, &memory));
    EQUAL(ftruncate(memory, 0), -1);
    close(memory);
    HOLDS(is_filled((uint8_t *)&reply.config, sizeof reply.config, 0));
    struct srd_completion *entry = abi_next_entry(&app->cq->queue);

    OK(app_receive(app, 0));
    OK(srd_qp_set_state(app->qp, SRD_QP_ERROR));
    EQUAL(entry->status, SRD_FLUSHED);
    entry->qp_context = NULL;
    entry->length = entry->qp_number = 0;
    entry->status = SRD_SUCCESS;
    entry->opcode = SRD_OP_SEND;
    HOLDS(is_filled((uint8_t *)entry, sizeof *entry, 0));
    app_close(app);
    finish();
}

/* Posts WRs in the context that it shares with other clients, and stops. Given a pipe, it also
 * forks a child, which lives for as long as the test keeps the pipe open. */
static void work_until_killed(const int *keepalive_pipe)
{
    struct app *app = app_open(&fixture);
    struct srd_channel *channel;
    char none;

    OK(srd_channel_create(app->device, &channel));
    OK(srd_cq_bind(app->cq, channel, 0));
    for (uint64_t id = 0; id < APP_DEPTH; id++)
        OK(app_post(app, id % 2 ? SRD_OP_SEND : SRD_OP_READ, id));
    if (keepalive_pipe && fork() == 0) {
        close(keepalive_pipe[1]);
        _exit(read(keepalive_pipe[0], &none, sizeof none) != 0);
    }
    OK(raise(SIGSTOP));
}

static void kill_a_client(const int *keepalive_pipe)
{
    pid_t child = process_fork();

    if (child == 0)
        work_until_killed(keepalive_pipe);
    process_await_stop(child);
    HOLDS(process_descriptors(fixture.pid) > before.descriptors);
    process_kill(child);
}

Test(misbehaving, a_killed_client, .init = begin)
{
    kill_a_client(NULL);
    finish();
}

Test(misbehaving, a_killed_client_whose_child_holds_its_socket, .init = begin)
{
    int keepalive_pipe[2];

    OK(pipe(keepalive_pipe));
    kill_a_client(keepalive_pipe);
    finish();
    close(keepalive_pipe[0]);
    close(keepalive_pipe[1]);
}
