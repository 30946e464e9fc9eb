#include "memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

static struct iovec remote(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size}; /* NOLINT(performance-no-int-to-ptr) */
}

static bool read_by_pid(pid_t pid, uint64_t address, void *to, size_t size)
{
    struct iovec theirs = remote(address, size);

    return process_vm_readv(pid, &(struct iovec){to, size}, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* A process keeps its pid through an exec, and a child may keep its socket open meanwhile. So
 * access by pid first checks that the probe is still there. */
static bool may_access(const struct memory *memory)
{
    uint64_t value = 0;

    if (memory->is_revoked && atomic_load(memory->is_revoked))
        return false;
    return memory->file >= 0 ||
           (read_by_pid(memory->pid, memory->probe_address, &value, sizeof value) &&
            value == memory->probe_address);
}

bool memory_read(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    const struct memory *memory = owner;

    (void)context;
    if (!may_access(memory))
        return false;
    if (memory->file >= 0)
        return pread(memory->file, to, size, (off_t)address) == (ssize_t)size;
    return read_by_pid(memory->pid, address, to, size);
}

bool memory_write(void *context, void *owner, uint64_t address, const void *from, size_t size)
{
    const struct memory *memory = owner;
    struct iovec ours = {(void *)from, size};
    struct iovec theirs = remote(address, size);

    (void)context;
    if (!may_access(memory))
        return false;
    if (memory->file >= 0)
        return pwrite(memory->file, from, size, (off_t)address) == (ssize_t)size;
    return process_vm_writev(memory->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static bool can_access(struct memory *memory, uint64_t probe_address)
{
    uint64_t value = 0;

    return memory_read(NULL, memory, probe_address, &value, sizeof value) &&
           value == probe_address &&
           memory_write(NULL, memory, probe_address, &value, sizeof value);
}

int memory_connect(struct memory *memory, int file, uint64_t probe_address)
{
    struct statfs system;

    memory->file = file;
    memory->probe_address = probe_address;
    /* A file that is not in procfs could block the device. */
    if (file >= 0 && fstatfs(file, &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
        can_access(memory, probe_address))
        return 0;
    memory_close(memory);
    return can_access(memory, probe_address) ? 0 : EPERM;
}

void memory_close(struct memory *memory)
{
    if (memory->file >= 0)
        close(memory->file);
    memory->file = -1;
}

void *memory_share(size_t size, int *descriptor)
{
    int file = memfd_create("srd-device", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;

    if (file < 0)
        return NULL;
    if (ftruncate(file, (off_t)size) == 0 &&
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        int cause = errno;

        close(file);
        errno = cause;
        return NULL;
    }
    *descriptor = file;
    return memory;
}
