#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    TIMEOUT_SECONDS = 10,
    SLICE_MS = 100,
};

srd_time connection_now(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (srd_time)now.tv_sec * SRD_SECOND + (srd_time)now.tv_nsec;
}

int connection_fail(struct srd_device *device, int cause)
{
    uint32_t outcome = device->page ? atomic_load(&device->page->status) : ABI_ATTACHED;
    int none = 0;

    if (outcome != ABI_ATTACHED)
        cause = outcome == ABI_WAS_RESET ? ECONNRESET : ECONNABORTED;
    /* A device that has only hung must not wake up and write to buffers that the application owns
     * again. */
    if (device->page)
        atomic_store(&device->page->has_given_up, true);
    atomic_compare_exchange_strong(&device->status, &none, cause);
    shutdown(device->socket, SHUT_RDWR);
    return atomic_load(&device->status);
}

int srd_client_status(struct srd_device *device)
{
    struct pollfd watch = {.fd = device->socket, .events = POLLRDHUP};

    if (atomic_load(&device->status) == 0 &&
        (atomic_load(&device->page->status) != ABI_ATTACHED || poll(&watch, 1, 0) > 0))
        connection_fail(device, ENODEV);
    return atomic_load(&device->status);
}

/* Waits in short slices, so that signals do not extend the timeout and a stop of this process does
 * not use it up. */
static bool await_reply(const struct srd_device *device)
{
    struct pollfd watch = {.fd = device->socket, .events = POLLIN};
    srd_time waited = 0;

    while (waited < (srd_time)device->timeout_ms * SRD_MS) {
        srd_time start = connection_now();

        if (poll(&watch, 1, SLICE_MS) > 0)
            return true;
        srd_time slice = connection_now() - start;

        waited += slice < SLICE_MS * SRD_MS ? slice : SLICE_MS * SRD_MS;
    }
    return false;
}

/* The caller holds `call_lock`. A hung device does not close the event channels, so this shuts them
 * down to wake their readers. */
static int give_up(struct srd_device *device, int cause)
{
    int status = connection_fail(device, cause);

    for (size_t i = 0; i < ABI_MAX_CHANNELS; i++) {
        if (device->channels[i])
            shutdown(device->channels[i]->socket, SHUT_RDWR);
    }
    return status;
}

/* A device that refuses a client sends the reason and disconnects, so there may be a reply even if
 * sending failed. */
static int exchange(struct srd_device *device, const struct abi_request *request, int given,
                    struct abi_reply *reply, int *descriptor)
{
    int received;

    if (abi_send_message(device->socket, request, sizeof *request, given, 0) == EAGAIN ||
        !await_reply(device))
        return give_up(device, ETIMEDOUT);
    int error = abi_receive_message(device->socket, reply, sizeof *reply, &received, 0);

    if (error == ECONNRESET)
        error = abi_receive_message(device->socket, reply, sizeof *reply, &received, 0);
    if (error)
        return give_up(device, error == EBADMSG ? EPROTO : ENODEV);
    if (descriptor)
        *descriptor = received;
    return reply->error;
}

int connection_call(struct srd_device *device, const struct abi_request *request,
                    struct abi_reply *reply, int *descriptor)
{
    int status = atomic_load(&device->status);

    return status ? status : exchange(device, request, -1, reply, descriptor);
}

void *connection_map(int descriptor, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

    if (descriptor >= 0)
        close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

void connection_ring_doorbell(struct srd_device *device)
{
    static const struct abi_request doorbell = {.op = ABI_DOORBELL};

    atomic_store(&device->page->doorbell_pending, true);
    if (atomic_load(&device->page->is_asleep) && atomic_exchange(&device->page->is_asleep, false))
        abi_send_message(device->socket, &doorbell, sizeof doorbell, -1, MSG_DONTWAIT);
}

static int send_hello(struct srd_device *device, int memory)
{
    struct abi_request hello = {ABI_HELLO, .value = ABI_VERSION, .address = device->probe};
    struct abi_reply reply;
    int page = -1;
    int error = exchange(device, &hello, memory, &reply, &page);

    if (memory >= 0)
        close(memory);
    if (error)
        return error;
    device->config = reply.config;
    device->page = connection_map(page, sizeof *device->page);
    return device->page ? 0 : ENOMEM;
}

static int handshake(struct srd_device *device)
{
    const struct timeval timeout = {TIMEOUT_SECONDS, 0};
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(device->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return errno;
    /* Anyone can listen at an abstract name, and what follows hands over all our memory. */
    if (peer.uid != geteuid())
        return EACCES;
    fcntl(device->socket, F_SETFL, 0);
    fcntl(device->socket, F_SETFD, FD_CLOEXEC);
    setsockopt(device->socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    int error = send_hello(device, open("/proc/self/mem", O_RDWR | O_CLOEXEC));

    /* Under Yama, the device needs this permission to use process_vm_readv instead. */
    if (error == EPERM && prctl(PR_SET_PTRACER, peer.pid) == 0)
        error = send_hello(device, -1);
    return error;
}

int srd_client_attach_socket(int socket, struct srd_device **device)
{
    struct srd_device *created = calloc(1, sizeof *created);

    if (!created) {
        close(socket);
        return ENOMEM;
    }
    created->socket = socket;
    created->probe = (uintptr_t)&created->probe;
    created->timeout_ms = TIMEOUT_SECONDS * (SRD_SECOND / SRD_MS);
    pthread_mutex_init(&created->call_lock, NULL);
    pthread_mutex_init(&created->lock, NULL);
    int error = handshake(created);

    if (error)
        srd_client_detach(created);
    else
        *device = created;
    return error;
}

int srd_client_attach(const char *path, struct srd_device **device)
{
    struct sockaddr_un name;
    socklen_t size = abi_socket_name(path, &name);

    if (size == 0)
        return *path ? ENAMETOOLONG : ENOENT;
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (connection >= 0 && connect(connection, (const struct sockaddr *)&name, size) == 0)
        return srd_client_attach_socket(connection, device);
    int error = errno;

    if (connection >= 0)
        close(connection);
    return error;
}

/* Waits for the device to close its end too, after which it no longer touches this process's
 * memory. */
static void disconnect(struct srd_device *device)
{
    if (device->page && shutdown(device->socket, SHUT_WR) == 0 && !await_reply(device))
        connection_fail(device, ETIMEDOUT);
    close(device->socket);
}

void srd_client_detach(struct srd_device *device)
{
    if (!device)
        return;
    disconnect(device);
    objects_free_all(device);
    if (device->page)
        munmap(device->page, sizeof *device->page);
    pthread_mutex_destroy(&device->call_lock);
    pthread_mutex_destroy(&device->lock);
    free(device->pending);
    free(device);
}

const struct srd_config *srd_client_config(const struct srd_device *device)
{
    return &device->config;
}

const struct srd_counters *srd_device_counters(const struct srd_device *device)
{
    struct srd_device *mutable_device = (struct srd_device *)device;
    struct abi_reply reply;

    pthread_mutex_lock(&mutable_device->call_lock);
    if (connection_call(mutable_device, &(struct abi_request){.op = ABI_COUNTERS}, &reply, NULL) ==
        0)
        mutable_device->counters = reply.counters;
    pthread_mutex_unlock(&mutable_device->call_lock);
    return &device->counters;
}

int srd_client_reset(struct srd_device *device)
{
    struct abi_reply reply;

    pthread_mutex_lock(&device->call_lock);
    int error = connection_call(device, &(struct abi_request){ABI_RESET, .value = ABI_RESET_MAGIC},
                                &reply, NULL);

    /* This one fails, once the reset has happened. */
    if (!error)
        connection_call(device, &(struct abi_request){.op = ABI_COUNTERS}, &reply, NULL);
    pthread_mutex_unlock(&device->call_lock);
    return error;
}

const char *srd_client_error_text(int error)
{
    switch (error) {
    case EACCES:
        return "the device belongs to another user";
    case EPERM:
        return "the device cannot reach this process's memory: /proc/self/mem cannot be opened for "
               "writing, and process_vm_writev is denied. Is /proc mounted, and the process "
               "dumpable?";
    case EPROTO:
        return "the device is of another version";
    case EUSERS:
        return "the device has too many clients";
    case ENODEV:
        return "the device has ended";
    case ENOENT:
    case ECONNREFUSED:
        return "no device listens there";
    case ECONNRESET:
        return "the device was reset";
    case ECONNABORTED:
        return "the device evicted this client";
    case ETIMEDOUT:
        return "the device does not answer";
    default:
        return strerror(error);
    }
}
