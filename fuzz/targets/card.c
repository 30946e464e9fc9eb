/* The EFA card's handling of uverbs commands, descriptors and doorbells. Each command or descriptor
 * starts as a valid one, which the input then edits. The card's packets are looped back to it. A
 * second program, the bystander, must stay unharmed, and nothing may leak once both have gone. */
#include "device/efa/context.h"
#include "device/efa/process.h"
#include "support/fuzz.h"
#include "support/input.h"
#include "support/loopback.h"

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <string.h>
#include <unistd.h>

#define EXTENDED(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)
#define PLAIN(name) IB_USER_VERBS_CMD_##name
#define SET(part, type, ...) memcpy(part, &(struct type){__VA_ARGS__}, sizeof(struct type))

enum {
    MEMORY = 1 << 15,
    DEPTH = 8,
    HANDLES = 4,
    REMOTE_ACCESS = IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_REMOTE_WRITE,
    MAX_EDITS = 4,
    MAX_COMMANDS = 64,
    BYSTANDER_QKEY = 0x7E57,
};

struct program {
    struct efa_context *context;
    /* The latest that the card gave it. */
    uint32_t pd, cq, qp, ah, key;
    int channel;
    uint32_t qkey;
    uint16_t request_id;
    uint16_t counts[HANDLES][2]; /* of the descriptors in each QP's two rings */
};

static struct rig {
    struct loopback engine;
    struct traps traps;
    struct efa_card *card;
    struct program fuzzed;
    struct program bystander;
    unsigned commands;
} rig;

static bool is_registered(const struct efa_context *context, uint64_t address, size_t size)
{
    for (const GList *link = context->regions.head; link; link = link->next) {
        const struct efa_region *region = link->data;

        if (address >= region->start && address - region->start + size <= region->length)
            return true;
    }
    return false;
}

static bool may_access(struct memory *memory, uint64_t address, size_t size)
{
    FUZZ_CHECK(memory == &rig.fuzzed.context->memory, "a-bystander-was-accessed");
    if (!memory->translate(memory, &address, size))
        return false;
    FUZZ_CHECK(is_registered(rig.fuzzed.context, address, size), "an-access-left-its-region");
    return loopback_may_copy(&rig.engine);
}

static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    (void)context;
    memset(to, 0, size);
    return may_access(owner, address, size);
}

static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    (void)context;
    (void)from;
    return may_access(owner, address, size);
}

/* Overwrites a few fields of one to eight bytes. */
static void edit(void *bytes, size_t size)
{
    for (uint64_t edits = input_take(1) % MAX_EDITS; edits > 0; edits--) {
        size_t width = (size_t)1 << input_take(1) % 4;
        size_t offset = input_take(1) % (size / width) * width;
        uint64_t value = input_number();

        memcpy((uint8_t *)bytes + offset, &value, width);
    }
}

static void describe_qp(const struct program *program, struct uverbs_parts *parts)
{
    SET(parts->core, ib_uverbs_ex_create_qp, .pd_handle = program->pd,
        .send_cq_handle = program->cq, .recv_cq_handle = program->cq, .max_send_wr = DEPTH,
        .max_recv_wr = DEPTH, .max_send_sge = 2, .max_recv_sge = 2, .max_inline_data = 32,
        .qp_type = IB_UVERBS_QPT_DRIVER);
    SET(parts->driver, efa_qp_request,
        .rq_ring_size = 2 * sizeof(struct efa_receive_descriptor) * DEPTH,
        .sq_ring_size = sizeof(struct efa_send_descriptor) * DEPTH);
}

/* Asks for the state that follows the QP's present one. */
static void describe_transition(const struct program *program, struct uverbs_parts *parts)
{
    static const uint32_t needs[EFA_STATES] = {
        [EFA_INIT] = EFA_ATTR_PKEY_INDEX | EFA_ATTR_PORT | EFA_ATTR_QKEY,
        [EFA_RTS] = EFA_ATTR_SQ_PSN,
    };
    const struct efa_qp *qp = rig.card->qps[program->qp];
    uint8_t next = qp && qp->state != EFA_ERR ? (uint8_t)(qp->state + 1) : EFA_RESET;

    SET(parts->core, ib_uverbs_modify_qp, .qp_handle = program->qp, .qp_state = next,
        .attr_mask = EFA_ATTR_STATE | needs[next], .qkey = program->qkey,
        .port_num = EFA_ONLY_PORT);
}

static struct uverbs_command valid_command(const struct program *program, uint32_t number)
{
    struct uverbs_command command = {number, UVERBS_MAX_CORE, .response_size = UVERBS_MAX_CORE};
    struct uverbs_parts *parts = &command.parts;
    struct ib_uverbs_create_ah ah = {.pd_handle = program->pd,
                                     .attr = {.is_global = 1, .port_num = EFA_ONLY_PORT}};

    memcpy(ah.attr.grh.dgid, rig.engine.config.address.ip, sizeof ah.attr.grh.dgid);
    if (number == PLAIN(CREATE_AH))
        memcpy(parts->core, &ah, sizeof ah);
    if (number == PLAIN(REG_MR))
        SET(parts->core, ib_uverbs_reg_mr, .length = MEMORY, .pd_handle = program->pd,
            .access_flags =
                IB_UVERBS_ACCESS_LOCAL_WRITE | (program == &rig.fuzzed ? REMOTE_ACCESS : 0));
    if (number == PLAIN(DEREG_MR))
        SET(parts->core, ib_uverbs_dereg_mr, program->key);
    if (number == EXTENDED(CREATE_CQ)) {
        SET(parts->core, ib_uverbs_ex_create_cq, .cqe = DEPTH,
            .comp_channel = program->channel < 0 ? -1 : 0);
        SET(parts->driver, efa_ibv_create_cq, .cq_entry_size = sizeof(struct efa_completion),
            .num_sub_cqs = 1);
    }
    if (number == EXTENDED(CREATE_QP))
        describe_qp(program, parts);
    if (number == PLAIN(MODIFY_QP))
        describe_transition(program, parts);
    return command;
}

static void note_response(struct program *program, struct efa_call *call)
{
    uint32_t number = call->command.number;
    uint32_t *handle = number == PLAIN(ALLOC_PD)       ? &program->pd
                       : number == EXTENDED(CREATE_CQ) ? &program->cq
                       : number == EXTENDED(CREATE_QP) ? &program->qp
                       : number == PLAIN(CREATE_AH)    ? &program->ah
                       : number == PLAIN(REG_MR)       ? &program->key
                                                       : NULL;

    if (handle)
        memcpy(handle, call->response.core, sizeof *handle);
    if (number == PLAIN(CREATE_COMP_CHANNEL) && program->channel < 0)
        program->channel = call->returned;
    else if (call->returned >= 0)
        close(call->returned);
}

static int run(struct program *program, struct uverbs_command command)
{
    struct efa_call call = {program->context, command, UINT64_MAX, .given = program->channel};
    int error = efa_call_run(&call);

    if (!error)
        note_response(program, &call);
    return error;
}

/* Gives the program a PD, a CQ, a region, an AH for its own card and a QP in RTS. */
static void attach(struct program *program, pid_t pid, uint32_t qkey)
{
    static const uint32_t numbers[] = {PLAIN(GET_CONTEXT), PLAIN(ALLOC_PD),  EXTENDED(CREATE_CQ),
                                       PLAIN(REG_MR),      PLAIN(CREATE_AH), EXTENDED(CREATE_QP),
                                       PLAIN(MODIFY_QP),   PLAIN(MODIFY_QP), PLAIN(MODIFY_QP)};

    *program = (struct program){efa_context_open(rig.card, pid), .channel = -1, .qkey = qkey};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        FUZZ_CHECK(run(program, valid_command(program, numbers[i])) == 0,
                   "a-program-cannot-attach");
}

static void detach(struct program *program)
{
    efa_context_close(program->context);
    if (program->channel >= 0)
        close(program->channel);
}

static void give_a_command(void)
{
    static const uint32_t numbers[] = {
        PLAIN(ALLOC_PD),     PLAIN(DEALLOC_PD), PLAIN(CREATE_AH),           PLAIN(DESTROY_AH),
        PLAIN(REG_MR),       PLAIN(DEREG_MR),   PLAIN(CREATE_COMP_CHANNEL), EXTENDED(CREATE_CQ),
        PLAIN(DESTROY_CQ),   PLAIN(MODIFY_QP),  EXTENDED(CREATE_QP),        PLAIN(DESTROY_QP),
        PLAIN(QUERY_DEVICE), PLAIN(QUERY_QP),   EXTENDED(QUERY_DEVICE),     PLAIN(QUERY_PORT)};
    uint64_t choice = input_take(1);
    struct uverbs_command command =
        valid_command(&rig.fuzzed, numbers[choice % G_N_ELEMENTS(numbers)]);

    if (choice & 0x80)
        edit(&command, offsetof(struct uverbs_command, parts));
    if (choice & 0x40)
        edit(command.parts.driver, sizeof(struct efa_ibv_create_cq) * 2);
    edit(command.parts.core, sizeof(struct ib_uverbs_modify_qp));
    if (rig.commands++ < MAX_COMMANDS)
        run(&rig.fuzzed, command);
}

/* The bystander has the first handle of each kind. */
static unsigned take_handle(void)
{
    return 1 + (unsigned)input_take(1) % (HANDLES - 1);
}

static void add_descriptor(struct efa_ring *ring, uint16_t *count, const void *descriptor)
{
    if (ring->capacity == 0)
        return;
    memcpy(ring->entries + (size_t)(*count % ring->capacity) * ring->entry_size, descriptor,
           ring->entry_size);
    *ring->doorbell = ++*count;
}

static void post_send(void)
{
    struct program *program = &rig.fuzzed;
    unsigned handle = take_handle();
    struct efa_qp *qp = rig.card->qps[handle];
    const struct efa_buffer buffer = {100, program->key, 0};
    struct efa_send_descriptor descriptor = {
        .request_id = program->request_id++ % DEPTH,
        .control = (uint8_t)(EFA_SEND_ONLY_KIND ^ input_take(1)),
        .framing = EFA_SEND_IS_WHOLE,
        .dest_qp = (uint16_t)(program->qp + 1),
        .length = 1,
        .ah = (uint16_t)program->ah,
        .buffers = {buffer, buffer},
    };

    edit(&descriptor, sizeof descriptor);
    if (qp)
        add_descriptor(&qp->sends.ring, &program->counts[handle][0], &descriptor);
}

static void post_receive(void)
{
    struct program *program = &rig.fuzzed;
    unsigned handle = take_handle();
    struct efa_qp *qp = rig.card->qps[handle];
    struct efa_receive_descriptor descriptor = {
        .request_id = program->request_id++ % DEPTH,
        .length = 200,
        .key_and_flags = program->key | EFA_RECEIVE_IS_FIRST | EFA_RECEIVE_IS_LAST,
    };

    edit(&descriptor, sizeof descriptor);
    if (qp)
        add_descriptor(&qp->receives.ring, &program->counts[handle][1], &descriptor);
}

/* Gives any value to a doorbell, or to a byte of its ring. */
static void scribble(bool is_doorbell)
{
    unsigned handle = take_handle();
    struct efa_qp *qp = rig.card->qps[handle];
    struct efa_cq *cq = rig.card->cqs[handle];
    const struct efa_ring *rings[] = {cq ? &cq->ring : NULL, qp ? &qp->sends.ring : NULL,
                                      qp ? &qp->receives.ring : NULL};
    uint64_t choice = input_take(1);
    const struct efa_ring *ring = rings[choice / 2 % G_N_ELEMENTS(rings)];

    if (!ring || ring->capacity == 0)
        return;
    if (is_doorbell)
        *ring->doorbell = choice & 1 ? ring->produced : (uint32_t)input_number();
    else
        ring->entries[input_number() % ((size_t)ring->capacity * ring->entry_size)] =
            (uint8_t)input_take(1);
}

static void run_for(srd_time duration)
{
    efa_card_post_receives(rig.card);
    efa_card_post_sends(rig.card);
    if (rig.engine.srd)
        loopback_run(&rig.engine, duration);
    efa_card_deliver_completions(rig.card);
}

static void send_packets(void *context)
{
    loopback_run(context, 0);
}

static void disturb(void)
{
    uint64_t choice = input_take(1);
    uint64_t number = input_number();

    if (choice < LOOPBACK_FAILURES) {
        rig.engine.failures[choice] = (uint32_t)number;
    } else if (choice == UINT8_MAX && rig.engine.srd) {
        efa_card_lose_engine(rig.card);
        g_clear_pointer(&rig.engine.srd, srd_device_destroy);
    } else if (choice % 2) {
        efa_card_set_port(rig.card, number % 2);
    } else {
        efa_process_unmap(rig.fuzzed.context->process, number, number + choice);
    }
}

static void run_one_action(void)
{
    uint64_t action = input_take(1) % 7;

    if (action == 0)
        give_a_command();
    else if (action == 1)
        post_send();
    else if (action == 2)
        post_receive();
    else if (action <= 4)
        scribble(action == 3);
    else if (action == 5)
        run_for(SRD_US << input_take(1) % 25);
    else
        disturb();
}

static void check_the_bystander(void)
{
    const struct efa_card *card = rig.card;

    FUZZ_CHECK(card->pds[0] && card->ahs[0] && card->cqs[0] && card->qps[0] &&
                   (card->qps[0]->state == EFA_RTS || !card->engine) &&
                   g_hash_table_size(card->regions) == 1,
               "a-bystander-lost-an-object");
    FUZZ_CHECK(card->cqs[0]->ring.produced == 0, "a-bystander-got-a-completion");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_start(data, size);
    rig = (struct rig){.engine.config = SRD_CONFIG_DEFAULT};
    rig.engine.config.address = (struct srd_address){{[10] = 0xFF, 0xFF, 10, 0, 0, 1}, 1};
    traps_init(&rig.traps);
    FUZZ_CHECK(loopback_open(&rig.engine, read_memory, write_memory), "there-is-no-engine");
    struct efa_driver *driver = efa_driver_new(&(struct efa_options){0});
    const struct efa_card_config config = {
        0, rig.engine.config.address, rig.engine.config.mtu, &rig.traps, send_packets, &rig.engine};

    driver->warnings = ~0U;
    rig.card = efa_card_new(driver, &config, rig.engine.srd);
    attach(&rig.bystander, 1, BYSTANDER_QKEY);
    attach(&rig.fuzzed, 2, 0);
    driver->options.without = (unsigned)input_take(1);
    while (!input_has_ended())
        run_one_action();
    run_for(0);
    detach(&rig.fuzzed);
    run_for(SRD_MS);
    check_the_bystander();
    detach(&rig.bystander);
    efa_card_free(rig.card);
    efa_driver_free(driver);
    g_clear_pointer(&rig.engine.srd, srd_device_destroy);
    FUZZ_CHECK(rig.engine.blocks == 0, "memory-was-left");
    return 0;
}
