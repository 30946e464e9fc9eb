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

/* The probe goes first, so that the write stops if an exec has unmapped it. */
static bool write_after_probe(struct memory *memory, uint64_t address, struct iovec bytes)
{
    uint64_t probe = memory->probe_address;
    const struct iovec ours[] = {{&probe, sizeof probe}, bytes};
    const struct iovec theirs[] = {remote(probe, sizeof probe), remote(address, bytes.iov_len)};

    return process_vm_writev(memory->pid, ours, 2, theirs, 2, 0) ==
           (ssize_t)(sizeof probe + bytes.iov_len);
}

static bool locate(struct memory *memory, uint64_t *address, size_t size)
{
    return may_access(memory) && (!memory->translate || memory->translate(memory, address, size));
}

bool memory_read(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    struct memory *memory = owner;

    (void)context;
    if (!locate(memory, &address, size))
        return false;
    if (memory->prefers_pid && read_by_pid(memory->pid, address, to, size))
        return true;
    if (memory->file >= 0)
        return pread(memory->file, to, size, (off_t)address) == (ssize_t)size;
    return read_by_pid(memory->pid, address, to, size);
}

bool memory_write(void *context, void *owner, uint64_t address, const void *from, size_t size)
{
    struct memory *memory = owner;
    struct iovec ours = {(void *)from, size};

    (void)context;
    if (!locate(memory, &address, size))
        return false;
    if (memory->prefers_pid && write_after_probe(memory, address, ours))
        return true;
    if (memory->file >= 0)
        return pwrite(memory->file, from, size, (off_t)address) == (ssize_t)size;
    struct iovec theirs = remote(address, size);

    return process_vm_writev(memory->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static bool can_access(const struct memory *memory, uint64_t probe_address)
{
    struct memory untranslated = *memory;
    uint64_t value = 0;

    untranslated.translate = NULL;
    return memory_read(NULL, &untranslated, probe_address, &value, sizeof value) &&
           value == probe_address &&
           memory_write(NULL, &untranslated, probe_address, &value, sizeof value);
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

void memory_prefer_pid(struct memory *memory)
{
    uint64_t probe;

    memory->prefers_pid =
        memory->file >= 0 && read_by_pid(memory->pid, memory->probe_address, &probe, sizeof probe);
}

void memory_close(struct memory *memory)
{
    if (memory->file >= 0)
        close(memory->file);
    memory->file = -1;
}

static void close_keeping_errno(int file)
{
    int cause = errno;

    close(file);
    errno = cause;
}

int memory_create_file(const char *name, size_t size)
{
    int file = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (file < 0 || (ftruncate(file, (off_t)size) == 0 &&
                     fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0))
        return file;
    close_keeping_errno(file);
    return -1;
}

void *memory_share(size_t size, int *descriptor)
{
    int file = memory_create_file("srd-device", size);

    if (file < 0)
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (memory == MAP_FAILED) {
        close_keeping_errno(file);
        return NULL;
    }
    *descriptor = file;
    return memory;
}
