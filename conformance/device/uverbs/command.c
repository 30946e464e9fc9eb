/* The card's driver does the work. Here is only what the kernel does within the calling process:
 * it pins pages, and passes descriptors. */
#include "command.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define CREATE_CQ_EXTENDED (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_CQ)

static void *pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Faults the pages in, which fails where pinning them would. Linux before 5.14 knows no such
 * advice, and then nothing is checked. */
static bool can_pin(const struct ib_uverbs_reg_mr *request)
{
    int advice =
        request->access_flags & IBV_ACCESS_LOCAL_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    uint64_t offset = request->start % (unsigned)getpagesize();

    return madvise(pointer(request->start - offset), request->length + offset, advice) == 0 ||
           madvise(NULL, 0, advice) != 0;
}

static uint64_t memlock_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    if (geteuid() != 0)
        getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur;
}

static int call(struct context *context, const struct uverbs_command *command, int given,
                struct uverbs_parts *response)
{
    const struct uverbs_request request = {.op = UVERBS_COMMAND, .value = memlock_limit()};
    bool returns_a_descriptor = command->number == IB_USER_VERBS_CMD_GET_CONTEXT ||
                                command->number == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL;
    struct uverbs_reply reply;
    int returned;

    context->page->command = *command;
    int error = context_call(context, request, given, &reply, &returned);

    if (error)
        return error;
    *response = reply.parts;
    if (returns_a_descriptor)
        memcpy(response->core, &returned, sizeof returned);
    return returns_a_descriptor && returned < 0 ? EMFILE : 0;
}

/* The card goes first, since its refusals come first in the kernel too. */
static int register_region(struct context *context, const struct uverbs_command *command,
                           struct uverbs_parts *response)
{
    struct uverbs_command undo = {IB_USER_VERBS_CMD_DEREG_MR,
                                  .core_size = sizeof(struct ib_uverbs_dereg_mr)};
    int error = call(context, command, -1, response);

    if (error || can_pin((const void *)command->parts.core))
        return error;
    memcpy(undo.parts.core, response->core, sizeof(struct ib_uverbs_dereg_mr));
    call(context, &undo, -1, response);
    return EFAULT;
}

static int create_cq(struct context *context, const struct uverbs_command *command,
                     struct uverbs_parts *response)
{
    const struct ib_uverbs_create_cq *plain = (const void *)command->parts.core;
    const struct ib_uverbs_ex_create_cq *extended = (const void *)command->parts.core;
    const struct ib_uverbs_create_cq_resp *created = (const void *)response->core;
    bool is_extended = command->number == CREATE_CQ_EXTENDED;
    int error = call(context, command, is_extended ? extended->comp_channel : plain->comp_channel,
                     response);

    if (!error)
        context->cqs[created->cq_handle] =
            pointer(is_extended ? extended->user_handle : plain->user_handle);
    return error;
}

/* A forked child may destroy its copies of the objects, which leaves the parent's alone. */
static int run_inherited(const struct context *context, const struct uverbs_command *command,
                         struct uverbs_parts *response)
{
    const struct ib_uverbs_destroy_cq *request = (const void *)command->parts.core;
    struct ib_uverbs_destroy_cq_resp *destroyed = (void *)response->core;

    memset(response, 0, sizeof *response);
    switch (command->number) {
    case IB_USER_VERBS_CMD_DESTROY_CQ:
        /* libibverbs waits until so many events have been acknowledged. */
        destroyed->comp_events_reported = context->cqs[request->cq_handle]->comp_events_completed;
        return 0;
    case IB_USER_VERBS_CMD_DESTROY_QP:
    case IB_USER_VERBS_CMD_DESTROY_AH:
    case IB_USER_VERBS_CMD_DEREG_MR:
    case IB_USER_VERBS_CMD_DEALLOC_PD:
        return 0;
    default:
        return EACCES;
    }
}

static int run_locked(struct context *context, const struct uverbs_command *command,
                      struct uverbs_parts *response)
{
    if (context->socket < 0)
        return run_inherited(context, command, response);
    if (command->number == IB_USER_VERBS_CMD_REG_MR)
        return register_region(context, command, response);
    if (command->number == IB_USER_VERBS_CMD_CREATE_CQ || command->number == CREATE_CQ_EXTENDED)
        return create_cq(context, command, response);
    return call(context, command, -1, response);
}

int command_run(struct context *context, const struct uverbs_command *command,
                struct uverbs_parts *response)
{
    int cancelling;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    pthread_mutex_lock(&context->lock);
    int error = run_locked(context, command, response);

    pthread_mutex_unlock(&context->lock);
    pthread_setcancelstate(cancelling, NULL);
    return error;
}
