/* The emulated device's handling of requests and rings, with a client that does whatever the input
 * says. The device's packets are looped back to it. A second client, the bystander, must stay
 * unharmed, and nothing may leak once both have gone. */
#include "device/server/objects.h"
#include "device/server/rings.h"
#include "support/fuzz.h"
#include "support/input.h"
#include "support/loopback.h"

#include <string.h>
#include <unistd.h>

enum {
    MEMORY = 1 << 15,
    HANDLES = 4,
    KEYS = 8,
    BYSTANDER_QP = 1000,
    BYSTANDER_QKEY = 0x7E57,
};

struct application {
    struct client client; /* its `memory` only identifies the array below */
    struct abi_page page;
    uint8_t memory[MEMORY];
    uint32_t keys[KEYS]; /* the latest that the device gave */
    uint32_t ahs[KEYS];
    unsigned replies;
};

static struct device {
    struct loopback engine;
    struct traps traps;
    struct application fuzzed;
    struct application bystander;
} device;

static uint8_t *translate(void *owner, uint64_t address, size_t size)
{
    struct application *application =
        owner == &device.fuzzed.client.memory ? &device.fuzzed : &device.bystander;
    bool fits = address <= MEMORY && size <= MEMORY - address;

    return fits && loopback_may_copy(&device.engine) ? application->memory + address : NULL;
}

static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    const uint8_t *from = translate(owner, address, size);

    (void)context;
    FUZZ_CHECK(owner != &device.bystander.client.memory, "a-bystander-was-read");
    return from && memcpy(to, from, size);
}

static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    uint8_t *to = translate(owner, address, size);

    (void)context;
    FUZZ_CHECK(owner != &device.bystander.client.memory, "a-bystander-was-written");
    return to && memcpy(to, from, size);
}

static int call_device(struct application *application, struct abi_request request)
{
    struct call call = {&application->client, request, .descriptor = -1};
    int error = objects_call(&call);

    if (call.descriptor >= 0)
        close(call.descriptor);
    if (!error && request.op == ABI_REGISTER)
        application->keys[application->replies++ % KEYS] = call.reply.number;
    if (!error && request.op == ABI_CREATE_AH)
        application->ahs[application->replies++ % KEYS] = call.reply.number;
    return error;
}

/* Returns the client a PD, a CQ, a region, an AH for its own device and a QP in RTS. */
static void attach(struct application *application, unsigned access, uint16_t qp, uint32_t qkey)
{
    application->client.srd = device.engine.srd;
    application->client.traps = &device.traps;
    application->client.page = &application->page;
    int error =
        call_device(application, (struct abi_request){.op = ABI_CREATE_PD}) ||
        call_device(application, (struct abi_request){ABI_CREATE_CQ, .depth = 8}) ||
        call_device(application,
                    (struct abi_request){ABI_REGISTER, .value = access, .length = MEMORY}) ||
        call_device(application,
                    (struct abi_request){ABI_CREATE_AH, .peer = device.engine.config.address}) ||
        call_device(application, (struct abi_request){ABI_CREATE_QP, 0, qkey, 16, .number = qp,
                                                      .recv_depth = 16});

    for (uint32_t state = SRD_QP_INIT; state <= SRD_QP_RTS; state++)
        error |= call_device(application, (struct abi_request){ABI_SET_STATE, .value = state});
    FUZZ_CHECK(!error, "a-client-cannot-attach");
}

static void run_for(srd_time duration)
{
    rings_post_all_wrs(&device.fuzzed.client);
    loopback_run(&device.engine, duration);
    rings_deliver_completions(&device.fuzzed.client);
}

/* Takes a key or AH that the device gave to either client, or any number. */
static uint32_t take_key(bool is_ah)
{
    uint64_t choice = input_take(1);
    const struct application *owner = choice & 0x40 ? &device.bystander : &device.fuzzed;

    if (choice & 0x80)
        return (uint32_t)input_number();
    return is_ah ? owner->ahs[(choice + 1) % KEYS] : owner->keys[choice % KEYS];
}

static struct srd_sge take_sge(void)
{
    struct srd_sge sge = {.address = input_number()};

    sge.length = (uint32_t)input_number();
    sge.key = take_key(false);
    return sge;
}

static void make_a_call(void)
{
    struct abi_request request = {.op = (uint32_t)input_take(1) % ABI_OP_END};
    bool names_a_key = request.op == ABI_DEREGISTER || request.op == ABI_DESTROY_AH;

    request.handle = (uint32_t)input_number();
    request.value = names_a_key ? take_key(request.op == ABI_DESTROY_AH) : (uint32_t)input_number();
    if (request.op == ABI_REGISTER) {
        request.address = input_number();
        request.length = input_number();
    }
    if (request.op == ABI_CREATE_AH) {
        request.peer = device.engine.config.address;
        request.peer.port ^= (uint16_t)input_number();
        request.peer.ip[10] ^= (uint8_t)input_take(1);
    }
    if (request.op == ABI_CREATE_CQ || request.op == ABI_CREATE_QP)
        request.depth = (uint32_t)input_number();
    if (request.op == ABI_CREATE_QP) {
        request.recv_depth = (uint32_t)input_number();
        request.number = (uint16_t)input_number();
        request.send_cq = (uint32_t)input_number();
        request.recv_cq = (uint32_t)input_number();
        request.unreliable = input_take(1) & 1;
        request.unsolicited = input_take(1) & 1;
    }
    call_device(&device.fuzzed, request);
}

static void fill_send(void *entry)
{
    struct abi_send send = {.opcode = (uint8_t)input_take(1)};

    send.sge_count = (uint8_t)input_take(1);
    for (size_t i = 0; i < MIN(send.sge_count, SRD_MAX_SEND_SGE); i++)
        send.sges[i] = take_sge();
    send.inline_size = (uint8_t)input_take(1);
    send.has_immediate = (uint8_t)input_take(1);
    send.ah = take_key(true);
    send.dest_qp = (uint16_t)input_number();
    send.qkey = (uint32_t)input_number();
    send.remote_address = input_number();
    send.rkey = take_key(false);
    memcpy(entry, &send, sizeof send);
}

static void fill_receive(void *entry)
{
    struct abi_recv receive = {.sge_count = input_number()};

    for (size_t i = 0; i < MIN(receive.sge_count, SRD_MAX_RECV_SGE); i++)
        receive.sges[i] = take_sge();
    memcpy(entry, &receive, sizeof receive);
}

static void post(bool is_send)
{
    uint64_t handle = input_take(1) % HANDLES;
    const struct client_qp *qp = device.fuzzed.client.qps[handle];
    const struct abi_queue *queue = !qp ? NULL : is_send ? &qp->sends : &qp->receives;

    if (queue)
        (is_send ? fill_send : fill_receive)(abi_entry(queue, queue->ring->produced++));
    device.fuzzed.page.qps[0] |= UINT64_C(1) << handle;
}

static void poll_cq(void)
{
    const struct client_cq *cq = device.fuzzed.client.cqs[input_take(1) % HANDLES];

    if (!cq)
        return;
    struct abi_ring *ring = cq->queue.ring;

    for (uint32_t i = 0; i < cq->queue.capacity && ring->consumed != cq->queue.next; i++) {
        const struct srd_completion *entry = abi_entry(&cq->queue, ring->consumed++);

        FUZZ_CHECK(srd_status_text(entry->status), "a-status-has-no-text");
    }
    ring->is_armed = true;
}

/* Overwrites one byte anywhere in the memory that the client shares with the device. */
static void scribble(void)
{
    const struct client *client = &device.fuzzed.client;
    uint64_t choice = input_take(1);
    const struct client_qp *qp = client->qps[choice % HANDLES];
    const struct client_cq *cq = client->cqs[choice % HANDLES];
    const struct abi_queue *queues[] = {qp ? &qp->sends : NULL, qp ? &qp->receives : NULL,
                                        cq ? &cq->queue : NULL, NULL};
    const struct abi_queue *queue = queues[choice / HANDLES % G_N_ELEMENTS(queues)];
    uint8_t *shared = queue ? (uint8_t *)queue->ring : (uint8_t *)client->page;
    uint64_t offset = input_number() % (queue ? abi_queue_size(queue) : sizeof *client->page);

    shared[offset] = (uint8_t)input_take(1);
}

static void run_one_action(void)
{
    uint64_t action = input_take(1) % 9;

    if (action == 0)
        make_a_call();
    else if (action <= 2)
        post(action == 1);
    else if (action == 3)
        poll_cq();
    else if (action == 4)
        scribble();
    else if (action == 5)
        run_for(SRD_US << input_take(1) % 25);
    else
        device.engine.failures[action - 6] = (uint32_t)input_take(2);
}

/* One member of the configuration may have any value. libsrd must refuse it or work with it. */
static void take_config(void)
{
    struct srd_config *config = &device.engine.config;
    uint32_t *const counts[] = {&config->api_version, &config->mtu,   &config->window,
                                &config->paths,       &config->burst, &config->max_contexts};
    srd_time *const times[] = {&config->deadline,  &config->idle,       &config->rto_max,
                               &config->ack_delay, &config->rnr_min,    &config->rnr_max,
                               &config->rto_min,   &config->queue_delay};
    uint64_t choice = input_take(1);

    *config = (struct srd_config)SRD_CONFIG_DEFAULT;
    config->address = (struct srd_address){{[10] = 0xFF, 0xFF, 10, 0, 0, 1}, choice != 0xFF};
    if (choice-- == 0)
        return;
    if (choice < G_N_ELEMENTS(counts))
        *counts[choice] = (uint32_t)input_number();
    else if ((choice -= G_N_ELEMENTS(counts)) < G_N_ELEMENTS(times))
        *times[choice] = input_number() * SRD_US;
    else if (choice == G_N_ELEMENTS(times))
        config->extensions = (uint32_t)input_number();
}

static void check_the_bystander(void)
{
    const struct client *client = &device.bystander.client;
    struct srd_completion completion;

    FUZZ_CHECK(srd_cq_poll(client->cqs[0]->cq, &completion, 1) == 0,
               "a-bystander-got-a-completion");
    FUZZ_CHECK(
        call_device(&device.bystander,
                    (struct abi_request){ABI_DEREGISTER, .value = device.bystander.keys[0]}) == 0 &&
            call_device(&device.bystander,
                        (struct abi_request){ABI_DESTROY_AH, .value = device.bystander.ahs[1]}) ==
                0 &&
            srd_qp_set_state(client->qps[0]->qp, SRD_QP_SQD) == 0,
        "a-bystander-lost-an-object");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct client *fuzzed = &device.fuzzed.client;

    input_start(data, size);
    memset(&device, 0, sizeof device);
    traps_init(&device.traps);
    take_config();
    device.engine.failures[FAILING_ALLOCATIONS] = (uint32_t)input_take(1);
    if (loopback_open(&device.engine, read_memory, write_memory)) {
        device.engine.failures[FAILING_ALLOCATIONS] = 0;
        attach(&device.bystander, SRD_LOCAL_WRITE, BYSTANDER_QP, BYSTANDER_QKEY);
        attach(&device.fuzzed, SRD_LOCAL_WRITE | SRD_REMOTE_WRITE | SRD_REMOTE_READ, 1, 0);
        while (!input_has_ended() && !fuzzed->violation)
            run_one_action();
        run_for(0);
        objects_destroy_all(fuzzed);
        FUZZ_CHECK(fuzzed->keys == 0 && fuzzed->wrs == 0 && !fuzzed->pds[0],
                   "a-client-left-things");
        run_for(SRD_MS);
        check_the_bystander();
        objects_destroy_all(&device.bystander.client);
        srd_device_destroy(device.engine.srd);
    }
    FUZZ_CHECK(device.engine.blocks == 0, "memory-was-left");
    return 0;
}
