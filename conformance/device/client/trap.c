#include "connection.h"

#include <errno.h>

static int request_fault(struct srd_device *device, struct abi_request request, int *descriptor)
{
    struct abi_reply reply;

    request.address = ABI_FAULT_MAGIC;
    pthread_mutex_lock(&device->call_lock);
    int error = connection_call(device, &request, &reply, descriptor);

    pthread_mutex_unlock(&device->call_lock);
    return error;
}

int srd_traps_open(struct srd_device *device, int *socket)
{
    int error = request_fault(device, (struct abi_request){.op = ABI_OPEN_TRAPS}, socket);

    return !error && *socket < 0 ? EMFILE : error;
}

int srd_trap_set(struct srd_device *device, unsigned number, const struct srd_trap *trap)
{
    return request_fault(device, (struct abi_request){ABI_SET_TRAP, number, .trap = *trap}, NULL);
}

int srd_catch_release(struct srd_device *device, uint64_t id, enum srd_status status, bool is_sent)
{
    return request_fault(
        device, (struct abi_request){ABI_RELEASE, is_sent, .value = status, .cookie = id}, NULL);
}

int srd_trap_busy(struct srd_device *device, uint16_t qp_number, bool is_busy)
{
    return request_fault(
        device, (struct abi_request){ABI_SET_BUSY, .value = is_busy, .number = qp_number}, NULL);
}
