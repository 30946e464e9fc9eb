#include "commands.h"
#include "process.h"
#include "ring.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXTENDED(number) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##number)
#define SIZE(name) sizeof(struct ib_uverbs_##name)

static const struct command {
    uint64_t number;
    int (*run)(struct efa_call *call);
    uint16_t request_size;
    uint16_t response_size;
    bool works_when_lost;
} commands[] = {
    {IB_USER_VERBS_CMD_GET_CONTEXT, efa_query_context, 0, SIZE(get_context_resp), false},
    {IB_USER_VERBS_CMD_QUERY_DEVICE, efa_query_device, 0, SIZE(query_device_resp), true},
    {EXTENDED(QUERY_DEVICE), efa_query_device_extended, 0, SIZE(query_device_resp), true},
    {IB_USER_VERBS_CMD_QUERY_PORT, efa_query_port, SIZE(query_port), SIZE(query_port_resp), true},
    {IB_USER_VERBS_CMD_ALLOC_PD, efa_pd_create, 0, SIZE(alloc_pd_resp), false},
    {IB_USER_VERBS_CMD_DEALLOC_PD, efa_pd_destroy, SIZE(dealloc_pd), 0, true},
    {IB_USER_VERBS_CMD_CREATE_AH, efa_ah_create, SIZE(create_ah), SIZE(create_ah_resp), false},
    {IB_USER_VERBS_CMD_DESTROY_AH, efa_ah_destroy, SIZE(destroy_ah), 0, true},
    {IB_USER_VERBS_CMD_REG_MR, efa_region_create, SIZE(reg_mr), SIZE(reg_mr_resp), false},
    {IB_USER_VERBS_CMD_DEREG_MR, efa_region_destroy, SIZE(dereg_mr), 0, true},
    {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, efa_channel_create, 0, sizeof(uint32_t), false},
    {IB_USER_VERBS_CMD_CREATE_CQ, efa_cq_create, SIZE(create_cq), SIZE(create_cq_resp), false},
    {EXTENDED(CREATE_CQ), efa_cq_create_extended, SIZE(ex_create_cq), SIZE(create_cq_resp), false},
    {IB_USER_VERBS_CMD_DESTROY_CQ, efa_cq_destroy, SIZE(destroy_cq), SIZE(destroy_cq_resp), true},
    {IB_USER_VERBS_CMD_CREATE_QP, efa_qp_create, SIZE(create_qp), SIZE(create_qp_resp), false},
    {EXTENDED(CREATE_QP), efa_qp_create_extended, SIZE(ex_create_qp), SIZE(create_qp_resp), false},
    {IB_USER_VERBS_CMD_MODIFY_QP, efa_qp_modify, SIZE(modify_qp), 0, false},
    {IB_USER_VERBS_CMD_QUERY_QP, efa_qp_query, SIZE(query_qp), SIZE(query_qp_resp), true},
    {IB_USER_VERBS_CMD_DESTROY_QP, efa_qp_destroy, SIZE(destroy_qp), SIZE(destroy_qp_resp), true},
};

struct efa_context *efa_context_open(struct efa_card *card, pid_t pid)
{
    int file = memory_create_file(UVERBS_FILE_NAME, RING_FILE_SIZE);

    if (file < 0 && errno == EFBIG)
        (void)fputs(
            "srdlab: a card's rings are a sparse file of over 1 GiB, which 'ulimit -f' forbids\n",
            stderr);
    if (file < 0)
        return NULL;
    struct uverbs_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (page == MAP_FAILED) {
        close(file);
        return NULL;
    }
    struct efa_context *context = g_new(struct efa_context, 1);

    *context = (struct efa_context){
        .memory = {.file = -1, .pid = pid, .translate = efa_region_translate},
        .card = card,
        .process = efa_process_get(card->driver, pid),
        .file = file,
        .page = page,
        .events = -1,
    };
    card->contexts = g_list_prepend(card->contexts, context);
    return context;
}

void efa_context_close(struct efa_context *context)
{
    efa_qp_destroy_all(context);
    efa_cq_destroy_all(context);
    efa_region_destroy_all(context);
    efa_domain_destroy_all(context);
    efa_process_put(context->process);
    memory_close(&context->memory);
    if (context->events >= 0)
        close(context->events);
    munmap(context->page, sizeof *context->page);
    close(context->file);
    context->card->contexts = g_list_remove(context->card->contexts, context);
    g_free(context);
}

unsigned efa_free_handle(const void *table, unsigned size)
{
    void *const *objects = table;
    unsigned handle = 0;

    while (handle < size && objects[handle])
        handle++;
    return handle;
}

static const struct command *find_command(uint32_t number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (commands[i].number == number)
            return &commands[i];
    }
    return NULL;
}

/* A command takes effect after the WRs that were posted before it. The completions of those that it
 * flushes are in their rings when it returns. */
static int run_in_order(struct efa_call *call, const struct command *command)
{
    struct efa_card *card = call->context->card;

    efa_card_post_receives(card);
    if (efa_card_post_sends(card) && card->engine)
        card->config.send_packets(card->config.context);
    efa_card_deliver_completions(card);
    int error = command->run(call);

    efa_card_deliver_completions(card);
    return error;
}

int efa_call_run(struct efa_call *call)
{
    const struct command *command = find_command(call->command.number);
    const struct efa_context *context = call->context;

    call->returned = -1;
    memset(&call->response, 0, sizeof call->response);
    if (!command)
        return EOPNOTSUPP;
    if (call->command.core_size < command->request_size ||
        call->command.response_size < command->response_size)
        return ENOSPC;
    if ((context->events < 0) != (command->run == efa_query_context))
        return EINVAL;
    return context->is_lost && !command->works_when_lost ? ENODEV : run_in_order(call, command);
}
