#include "device.h"

#include "control_socket.h"
#include "objects.h"
#include "rings.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_CLIENTS = 256,
    EVENTS_AT_A_TIME = 64,
};

struct device {
    struct device_options options;
    struct srd_device *engine;
    int epoll;
    struct client *clients[MAX_CLIENTS];
    size_t count;
    /* After a reset, the first client's connection, whose end still stops the device. Otherwise
     * -1. */
    int parent;
    struct control_socket control;
    struct traps traps;
    bool has_a_caller; /* at the listener */
    bool wants_reset;
    bool has_ended;
};

/* device_serve sets the flag when the descriptor is readable. The descriptor may be -1. */
static void watch(struct device *device, int descriptor, bool *flag)
{
    if (descriptor >= 0)
        epoll_ctl(device->epoll, EPOLL_CTL_ADD, descriptor,
                  &(struct epoll_event){EPOLLIN, {.ptr = flag}});
}

/* Closing alone would leave it in the set while a copy of it is open. */
static void close_watched(struct device *device, int descriptor)
{
    if (descriptor < 0)
        return;
    epoll_ctl(device->epoll, EPOLL_CTL_DEL, descriptor, NULL);
    close(descriptor);
}

/* Takes ownership of the socket. */
static void add_client(struct device *device, int socket)
{
    struct peer_process peer_process;
    int error =
        device->count < MAX_CLIENTS ? control_socket_identify(socket, &peer_process) : EUSERS;
    struct client *client = error ? NULL : calloc(1, sizeof *client);

    if (!client) {
        if (!error && peer_process.process >= 0)
            close(peer_process.process);
        control_socket_refuse(socket, error ? error : ENOMEM);
        close(socket);
        return;
    }
    client->srd = device->engine;
    client->traps = &device->traps;
    client->socket = socket;
    client->memory = (struct memory){.file = -1, .pid = peer_process.pid};
    client->process = peer_process.process;
    watch(device, socket, &client->is_readable);
    watch(device, client->process, &client->has_exited);
    device->clients[device->count++] = client;
}

/* Logs only if the write cannot block, since clients can cause any number of evictions. */
static void log_eviction(const struct client *client)
{
    struct pollfd log = {STDERR_FILENO, POLLOUT, 0};

    if (poll(&log, 1, 0) == 1 && log.revents == POLLOUT)
        (void)fprintf(stderr, "srd-device: evicted process %d: %s\n", (int)client->memory.pid,
                      client->violation);
}

static void remove_client(struct device *device, size_t index, enum abi_status status)
{
    struct client *client = device->clients[index];

    if (client->violation)
        log_eviction(client);
    /* Set the status first: closing the channels wakes threads that will read it. */
    if (client->page)
        atomic_store(&client->page->status, status);
    objects_destroy_all(client);
    if (client->page)
        munmap(client->page, sizeof *client->page);
    device->has_ended |= client->socket == device->options.client;
    memory_close(&client->memory);
    close_watched(device, client->process);
    close_watched(device, client->socket);
    free(client);
    device->clients[index] = device->clients[--device->count];
}

struct device *device_open(const struct device_options *options, struct srd_device *engine)
{
    struct device *device = malloc(sizeof *device);

    if (!device)
        return NULL;
    *device = (struct device){*options, engine, epoll_create1(EPOLL_CLOEXEC), .parent = -1};
    if (device->epoll < 0) {
        free(device);
        return NULL;
    }
    traps_init(&device->traps);
    device->control = control_socket_open(options->listener);
    watch(device, options->listener, &device->has_a_caller);
    if (options->client >= 0) {
        add_client(device, options->client);
        device->has_ended = device->count == 0;
    }
    return device;
}

void device_close(struct device *device)
{
    while (device->count > 0)
        remove_client(device, 0, ABI_ATTACHED);
    control_socket_close(&device->control);
    traps_close(&device->traps);
    close(device->epoll);
    free(device);
}

struct traps *device_traps(struct device *device)
{
    return &device->traps;
}

int device_descriptor(const struct device *device)
{
    return device->epoll;
}

static int handle_hello(const struct device *device, struct call *call, int *file)
{
    struct client *client = call->client;
    int memory = *file;

    if (client->page || call->request.value != ABI_VERSION)
        return EPROTO;
    *file = -1;
    int error = memory_connect(&client->memory, memory, call->request.address);

    if (error)
        return error;
    client->page = memory_share(sizeof *client->page, &call->descriptor);
    if (!client->page)
        return ENOMEM;
    client->memory.is_revoked = &client->page->has_given_up;
    call->reply.config = device->options.config;
    return 0;
}

static int handle_fault_request(struct device *device, struct call *call)
{
    const struct abi_request *request = &call->request;

    if (request->op == ABI_OPEN_TRAPS)
        return traps_open(&device->traps, &call->descriptor);
    if (request->op == ABI_SET_TRAP)
        return traps_set(&device->traps, request->handle, &request->trap);
    if (request->op == ABI_RELEASE)
        return traps_release(&device->traps, request->cookie, request->value, request->handle);
    if (request->op == ABI_SET_BUSY)
        return traps_set_busy(&device->traps, request->number, request->value);
    return ENOENT;
}

static bool needs_no_hello(const struct abi_request *request)
{
    return (request->op == ABI_COUNTERS || request->op == ABI_RESET) &&
           request->handle == ABI_VERSION;
}

static int handle_request(struct device *device, struct call *call, int *file)
{
    if (call->request.op == ABI_HELLO)
        return handle_hello(device, call, file);
    if (!call->client->page && !needs_no_hello(&call->request))
        return EPROTO;
    /* WRs that the client posted before this request are posted and sent first. */
    if (call->client->page)
        rings_post_all_wrs(call->client);
    device->options.send_packets(device->options.context);
    if (call->request.op == ABI_COUNTERS)
        call->reply.counters = *srd_device_counters(call->client->srd);
    else if (call->request.op == ABI_RESET && call->request.value == ABI_RESET_MAGIC)
        device->wants_reset = true;
    else if (call->request.op >= ABI_OPEN_TRAPS && call->request.address == ABI_FAULT_MAGIC)
        return handle_fault_request(device, call);
    else
        return objects_call(call);
    return 0;
}

/* Handles one message only, so that no client can keep the others waiting. */
static void serve_request(struct device *device, struct client *client)
{
    struct call call = {client, .descriptor = -1};
    int file;
    int error = abi_receive_message(client->socket, &call.request, sizeof call.request, &file,
                                    MSG_DONTWAIT);

    if (error == EBADMSG && !client->page)
        control_socket_refuse(client->socket, EPROTO);
    else if (error == EBADMSG)
        client->violation = "it sent a message that is no request";
    client->has_disconnected = error && error != EAGAIN;
    if (!error && call.request.op != ABI_DOORBELL) {
        call.reply.error = handle_request(device, &call, &file);
        /* The completions of WRs that a request flushes must be in the ring before the reply. */
        rings_deliver_completions(client);
        error = abi_send_message(client->socket, &call.reply, sizeof call.reply, call.descriptor,
                                 MSG_DONTWAIT);
        client->has_disconnected = error != 0;
        if (error == EAGAIN)
            client->violation = "it does not read its replies";
    }
    if (file >= 0)
        close(file);
    if (call.descriptor >= 0)
        close(call.descriptor);
}

static void remove_departed_clients(struct device *device)
{
    for (size_t i = device->count; i-- > 0;) {
        const struct client *client = device->clients[i];

        if (client->violation || client->has_disconnected || client->has_exited)
            remove_client(device, i, ABI_WAS_EVICTED);
    }
}

void device_serve(struct device *device)
{
    struct epoll_event events[EVENTS_AT_A_TIME];

    for (int i = epoll_wait(device->epoll, events, EVENTS_AT_A_TIME, 0); i-- > 0;)
        *(bool *)events[i].data.ptr = true;
    for (size_t i = 0; i < device->count; i++) {
        struct client *client = device->clients[i];

        if (client->is_readable && !client->violation)
            serve_request(device, client);
        client->is_readable = false;
    }
    remove_departed_clients(device);
    int socket =
        device->has_a_caller && !device->wants_reset ? control_socket_accept(&device->control) : -1;

    device->has_a_caller = false;
    if (socket >= 0)
        add_client(device, socket);
}

void device_post_wrs(struct device *device)
{
    for (size_t i = 0; i < device->count; i++)
        rings_post_rung_wrs(device->clients[i]);
}

bool device_deliver_completions(struct device *device)
{
    bool is_quiet = true;

    for (size_t i = 0; i < device->count; i++) {
        struct abi_page *page = device->clients[i]->page;

        is_quiet &=
            !rings_deliver_completions(device->clients[i]) && !device->clients[i]->violation;
        if (page) {
            atomic_store(&page->is_asleep, true);
            is_quiet &= !atomic_load(&page->doorbell_pending);
        }
    }
    remove_departed_clients(device);
    return is_quiet;
}

void device_wake(struct device *device)
{
    for (size_t i = 0; i < device->count; i++) {
        if (device->clients[i]->page)
            atomic_store(&device->clients[i]->page->is_asleep, false);
    }
}

bool device_has_ended(const struct device *device)
{
    return device->has_ended;
}

bool device_wants_reset(const struct device *device)
{
    return device->wants_reset;
}

void device_reset(struct device *device)
{
    device->wants_reset = false;
    if (device->options.client >= 0) {
        device->parent = dup(device->options.client);
        watch(device, device->parent, &device->has_ended);
    }
    device->options.client = -1;
    while (device->count > 0)
        remove_client(device, 0, ABI_WAS_RESET);
}

void device_set_engine(struct device *device, struct srd_device *engine)
{
    device->engine = engine;
}
