#include "context.h"

#include "device/abi/abi.h"
#include "fork.h"
#include "yield.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TIMEOUT_SECONDS = 10,
};

static struct context *_Atomic contexts;
static atomic_bool has_own_userfaultfd;

struct context *context_first(void)
{
    return contexts;
}

struct context *context_find(int descriptor)
{
    struct context *context = descriptor >= 0 ? contexts : NULL;
    struct stat status;

    while (context && context->node != descriptor)
        context = context->next;
    /* The number may be another file's by now, as after a dup2. */
    if (context &&
        (syscall(SYS_fstat, descriptor, &status) != 0 || status.st_ino != context->inode))
        return NULL;
    return context;
}

static int exchange(int socket, struct uverbs_request request, int given,
                    struct uverbs_reply *reply, int *returned)
{
    int received = -1;

    request.version = UVERBS_VERSION;
    int error = abi_send_message(socket, &request, sizeof request, given, 0);

    if (!error)
        error = abi_receive_message(socket, reply, sizeof *reply, &received, 0);
    if (returned)
        *returned = received;
    if (!error)
        return (int)reply->error;
    shutdown(socket, SHUT_RDWR); /* so that a late reply is not taken for that of another request */
    return error == EAGAIN ? ETIMEDOUT : ENODEV;
}

int context_call(const struct context *context, struct uverbs_request request, int given,
                 struct uverbs_reply *reply, int *returned)
{
    return exchange(context->socket, request, given, reply, returned);
}

/* Returns -1 on failure. */
static int connect_to(int card)
{
    const struct timeval timeout = {TIMEOUT_SECONDS, 0};
    const char *cluster = getenv(CLUSTER_VARIABLE);
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    (void)snprintf(name.sun_path, sizeof name.sun_path, "%s/" UVERBS_NODE "%d",
                   cluster ? cluster : "", card);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(connection, (const struct sockaddr *)&name, sizeof name) == 0)
        return connection;
    close(connection);
    return -1;
}

void context_refresh(int card)
{
    struct uverbs_reply reply;
    int connection = connect_to(card);

    if (connection < 0)
        return;
    exchange(connection, (struct uverbs_request){.op = UVERBS_REFRESH}, -1, &reply, NULL);
    close(connection);
}

/* Sends a request with a descriptor, which may be -1, and closes that. */
static int hand_over(const struct context *context, enum uverbs_op op, int given, int *returned)
{
    struct uverbs_reply reply;
    int error = context_call(context, (struct uverbs_request){.op = op}, given, &reply, returned);

    if (given >= 0)
        close(given);
    return error;
}

/* Valgrind complains of system calls that it does not know. */
static void offer_userfaultfd(const struct context *context)
{
    const char *preloaded = getenv("LD_PRELOAD");

    if (has_own_userfaultfd || (preloaded && strstr(preloaded, "vgpreload")))
        return;
    int userfaultfd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);

    if (userfaultfd >= 0)
        hand_over(context, UVERBS_WATCH, userfaultfd, NULL);
}

void context_stop_watching(void)
{
    has_own_userfaultfd = true;
    for (struct context *context = contexts; context; context = context->next) {
        pthread_mutex_lock(&context->lock);
        if (context->node >= 0 && context->socket >= 0)
            hand_over(context, UVERBS_WATCH, -1, NULL);
        pthread_mutex_unlock(&context->lock);
    }
}

/* Maps the node's page, or with -1 a private one. That replaces `place`, unless it is NULL. */
static struct uverbs_page *map_page(struct uverbs_page *place, int node)
{
    int flags = (node >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS) | (place ? MAP_FIXED : 0);

    return mmap(place, sizeof *place, PROT_READ | PROT_WRITE, flags, node, 0);
}

static int share_page(struct context *context, int node)
{
    struct uverbs_page *page = map_page(context->page, node);
    struct uverbs_reply reply;
    struct stat status;

    if (page == MAP_FAILED || fstat(node, &status) != 0)
        return errno;
    context->inode = status.st_ino;
    context->owner = getpid();
    page->probe = (uintptr_t)&page->probe;
    return context_call(context, (struct uverbs_request){.op = UVERBS_MAPPED, .value = page->probe},
                        -1, &reply, NULL);
}

static int attach(struct context *context, int card, int *node)
{
    context->socket = connect_to(card);
    if (context->socket < 0)
        return ENODEV;
    int error = hand_over(context, UVERBS_OPEN, open("/proc/self/mem", O_RDWR | O_CLOEXEC), node);

    if (!error)
        error = *node < 0 ? EMFILE : share_page(context, *node);
    if (!error)
        offer_userfaultfd(context);
    return error;
}

static struct context *take_context(void)
{
    struct context *context = contexts;

    while (context && atomic_exchange(&context->is_taken, true))
        context = context->next;
    if (context || !(context = malloc(sizeof *context)))
        return context;
    *context = (struct context){contexts,     true,
                                -1,           .lock = PTHREAD_MUTEX_INITIALIZER,
                                .socket = -1, .page = map_page(NULL, -1)};
    if (context->page == MAP_FAILED) {
        free(context);
        return NULL;
    }
    while (!atomic_compare_exchange_weak(&contexts, &context->next, context))
        continue;
    return context;
}

void context_close(struct context *context)
{
    struct uverbs_reply nothing;
    int none;

    pthread_mutex_lock(&context->lock);
    context->node = -1;
    if (context->socket >= 0) {
        shutdown(context->socket, SHUT_WR);
        abi_receive_message(context->socket, &nothing, sizeof nothing, &none, 0);
        close(context->socket);
    }
    map_page(context->page, -1);
    context->socket = -1;
    pthread_mutex_unlock(&context->lock);
    context->is_taken = false;
}

static const char *explain(int error)
{
    if (error == EPERM)
        return "the device cannot reach this process's memory. Is /proc mounted, and the process "
               "dumpable?";
    if (error == ETIMEDOUT)
        return "the device does not answer";
    return error == ENODEV ? "the device has ended" : strerror(error);
}

int context_open(int card)
{
    struct context *context = take_context();
    int node = -1;

    if (!context)
        return -1;
    fork_protect_contexts();
    yield_find_libraries();
    int error = attach(context, card, &node);

    if (!error) {
        context->node = node;
        return node;
    }
    (void)fprintf(stderr, "srdlab: " UVERBS_CARD_NAME ": %s\n", (unsigned)card, explain(error));
    context_close(context);
    if (node >= 0)
        close(node);
    errno = error;
    return -1;
}
