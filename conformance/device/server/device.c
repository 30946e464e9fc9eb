#include "device.h"

#include "control_socket.h"
#include "objects.h"
#include "rings.h"
#include "traps.h"

#include <errno.h>
#include <poll.h>
#include <srd/udp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_CLIENTS = 256,
    /* Indexes into the poll set. Each client then has two entries: its socket and its pidfd. */
    WATCH_NETWORK = 0,
    WATCH_LISTENER,
    WATCH_SIGNALS,
    WATCH_PARENT,
    WATCH_CLIENTS,
};

struct device {
    struct device_options options;
    struct srd_udp *udp;
    struct client *clients[MAX_CLIENTS];
    size_t count;
    /* After a reset, the first client's connection, whose end still stops the device. Otherwise
     * -1. */
    int parent;
    struct control_socket control;
    struct traps traps;
    bool wants_reset;
    bool has_ended;
};

/* The UDP driver calls this before it processes packets, so that a receive WR which was posted
 * before a packet was sent is there when the packet arrives. */
static void post_rung_wrs(void *context)
{
    struct device *device = context;

    for (size_t i = 0; i < device->count; i++)
        rings_post_rung_wrs(device->clients[i]);
}

static int start_engine(struct device *device)
{
    const struct srd_udp_host host = {device, memory_read, memory_write, post_rung_wrs};
    int error = srd_udp_open_hosted(&device->options.config, &host, &device->udp);

    if (!error)
        device->options.config.address = *srd_udp_address(device->udp);
    return error;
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
    client->srd = srd_udp_device(device->udp);
    client->traps = &device->traps;
    client->socket = socket;
    client->memory = (struct memory){.file = -1, .pid = peer_process.pid};
    client->process = peer_process.process;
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
    if (client->process >= 0)
        close(client->process);
    close(client->socket);
    free(client);
    device->clients[index] = device->clients[--device->count];
}

int device_open(const struct device_options *options, struct device **device)
{
    *device = calloc(1, sizeof **device);
    if (!*device)
        return ENOMEM;
    (*device)->options = *options;
    (*device)->parent = -1;
    traps_init(&(*device)->traps);
    (*device)->control = control_socket_open(options->listener);
    int error = start_engine(*device);

    if (!error && options->client >= 0) {
        add_client(*device, options->client);
        (*device)->has_ended = (*device)->count == 0;
    }
    return error;
}

void device_close(struct device *device)
{
    if (!device)
        return;
    while (device->count > 0)
        remove_client(device, 0, ABI_ATTACHED);
    srd_udp_close(device->udp);
    control_socket_close(&device->control);
    free(device);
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
    if (device->options.public_address.port != 0)
        call->reply.config.address = device->options.public_address;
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
    for (size_t i = 0; i < device->count && request->op == ABI_SET_BUSY; i++) {
        if (objects_set_busy(device->clients[i], request->number, request->value))
            return 0;
    }
    return ENOENT;
}

static int handle_request(struct device *device, struct call *call, int *file)
{
    if (call->request.op == ABI_HELLO)
        return handle_hello(device, call, file);
    if (!call->client->page)
        return EPROTO;
    /* WRs that the client posted before this request are posted and sent first. */
    rings_post_all_wrs(call->client);
    srd_udp_poll(device->udp, 0);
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

/* Tells clients that the device is about to sleep, so that they follow a doorbell with a message.
 * Returns false if there is work to do first. */
static bool prepare_to_sleep(const struct device *device)
{
    bool is_quiet = true;

    for (size_t i = 0; i < device->count; i++) {
        struct abi_page *page = device->clients[i]->page;

        if (page) {
            atomic_store(&page->is_asleep, true);
            is_quiet &= !atomic_load(&page->doorbell_pending);
        }
        is_quiet &= !device->clients[i]->violation;
    }
    return is_quiet;
}

static int wait_for_events(const struct device *device, struct pollfd *watch, bool is_busy)
{
    srd_time deadline = srd_device_deadline(srd_udp_device(device->udp));
    srd_time now = srd_udp_now();
    srd_time wait = !is_busy && prepare_to_sleep(device) && deadline > now ? deadline - now : 0;
    struct timespec limit = {(time_t)(wait / SRD_SECOND), (long)(wait % SRD_SECOND)};

    watch[WATCH_NETWORK] = (struct pollfd){srd_udp_descriptor(device->udp), POLLIN, 0};
    watch[WATCH_LISTENER] = (struct pollfd){device->options.listener, POLLIN, 0};
    watch[WATCH_PARENT] = (struct pollfd){device->parent, POLLIN, 0};
    watch[WATCH_SIGNALS] = (struct pollfd){device->options.signals, POLLIN, 0};
    for (size_t i = 0; i < device->count; i++) {
        watch[WATCH_CLIENTS + 2 * i] = (struct pollfd){device->clients[i]->socket, POLLIN, 0};
        watch[WATCH_CLIENTS + 2 * i + 1] = (struct pollfd){device->clients[i]->process, POLLIN, 0};
    }
    if (ppoll(watch, WATCH_CLIENTS + 2 * device->count, &limit, NULL) < 0 && errno != EINTR)
        return errno;
    for (size_t i = 0; i < device->count; i++) {
        if (device->clients[i]->page)
            atomic_store(&device->clients[i]->page->is_asleep, false);
    }
    return 0;
}

static void handle_events(struct device *device, const struct pollfd *watch)
{
    for (size_t i = device->count; i-- > 0;) {
        struct client *client = device->clients[i];

        if (watch[WATCH_CLIENTS + 2 * i].revents && !client->violation)
            serve_request(device, client);
        if (client->violation || client->has_disconnected ||
            watch[WATCH_CLIENTS + 2 * i + 1].revents)
            remove_client(device, i, ABI_WAS_EVICTED);
    }
    device->has_ended |= watch[WATCH_SIGNALS].revents || watch[WATCH_PARENT].revents;
    int socket = watch[WATCH_LISTENER].revents && !device->wants_reset
                     ? control_socket_accept(&device->control)
                     : -1;

    if (socket >= 0)
        add_client(device, socket);
}

/* A reset is like a power cut: clients lose their objects, and peers lose their contexts. */
static int reset(struct device *device)
{
    device->wants_reset = false;
    if (device->options.client >= 0)
        device->parent = dup(device->options.client);
    device->options.client = -1;
    while (device->count > 0)
        remove_client(device, 0, ABI_WAS_RESET);
    srd_udp_close(device->udp);
    device->udp = NULL;
    return start_engine(device);
}

int device_run(struct device *device)
{
    struct pollfd watch[WATCH_CLIENTS + 2 * MAX_CLIENTS];
    int error = 0;

    while (!error && !device->has_ended) {
        bool is_busy = false;

        error = srd_udp_poll(device->udp, 0);
        for (size_t i = 0; i < device->count; i++)
            is_busy |= rings_deliver_completions(device->clients[i]);
        if (!error)
            error = wait_for_events(device, watch, is_busy);
        if (!error)
            handle_events(device, watch);
        if (!error && device->wants_reset)
            error = reset(device);
    }
    return error;
}
