/* Opening a device, losing it, and forking. */
#include "objects.h"
#include "variables.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

static unsigned forks;

static void count_fork(void)
{
    forks++;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

bool is_inherited(struct ibv_context *context)
{
    return context_of(context)->forks != forks;
}

int ibv_fork_init(void)
{
    return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}

static int attach(struct context *context, struct ibv_device *device)
{
    const char *cluster = getenv(CLUSTER_VARIABLE);
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/%d", cluster ? cluster : "",
                   ibv_get_device_index(device));
    int error = srd_client_attach(path, &context->device);

    if (!error)
        return srd_channel_create(context->device, &context->watch);
    (void)fprintf(stderr, "srdlab: %s: %s\n", device->name, srd_client_error_text(error));
    return error == ENOENT || error == ECONNREFUSED ? ENODEV : error;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct context *context = calloc(1, sizeof *context);
    int error = context ? attach(context, device) : ENOMEM;

    if (error) {
        srd_client_detach(context ? context->device : NULL);
        free(context);
        return refuse(error);
    }
    pthread_once(&once, watch_for_forks);
    context->forks = forks;
    context->holders = 1;
    context->verbs.sz = sizeof context->verbs;
    context->verbs.context = (struct ibv_context){
        .device = device,
        .cmd_fd = -1,
        .async_fd = srd_channel_descriptor(context->watch),
        .num_comp_vectors = 1,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .abi_compat = __VERBS_ABI_IS_EXTENDED, /* NOLINT(performance-no-int-to-ptr) */
    };
    query_offer(&context->verbs);
    cq_offer(&context->verbs);
    poll_offer(&context->verbs);
    qp_offer(&context->verbs);
    post_offer(&context->verbs);
    return &context->verbs.context;
}

static void release(void *context)
{
    if (atomic_fetch_sub(&((struct context *)context)->holders, 1) == 1)
        free(context);
}

/* To detach would cut the parent off. Kept in reach, it is no leak to a leak checker. */
static void abandon(struct context *context)
{
    static struct context *_Atomic abandoned;

    context->next_abandoned = atomic_exchange(&abandoned, context);
}

int ibv_close_device(struct ibv_context *context)
{
    struct context *own = context_of(context);

    if (is_inherited(context)) {
        abandon(own);
        return 0;
    }
    own->is_closed = true;
    srd_client_detach(own->device);
    release(own);
    return 0;
}

/* Puts a descriptor that is never readable in its place. */
static void silence(int descriptor)
{
    int quiet = eventfd(0, fcntl(descriptor, F_GETFL) & O_NONBLOCK ? EFD_NONBLOCK : 0);

    dup3(quiet, descriptor, O_CLOEXEC);
    close(quiet);
}

/* Gives 0 for the one caller that is to tell of it. */
static int await_loss(struct context *context)
{
    int descriptor = context->verbs.context.async_fd;
    uint64_t nothing;

    do {
        int error = read(descriptor, &nothing, sizeof nothing) < 0 ? errno : 0;

        if (context->is_closed)
            return EIO;
        if (error && error != ECONNRESET)
            return error;
    } while (atomic_exchange(&context->has_told_of_loss, true));
    silence(descriptor);
    return 0;
}

/* Programs leave a thread in here while they close the device, or cancel it. */
int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    int error = INHERITED;

    if (!is_inherited(context)) {
        context_of(context)->holders++;
        pthread_cleanup_push(release, context_of(context));
        error = await_loss(context_of(context));
        pthread_cleanup_pop(true);
    }
    if (outcome(error))
        return -1;
    *event = (struct ibv_async_event){.event_type = IBV_EVENT_DEVICE_FATAL};
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    (void)event;
}
