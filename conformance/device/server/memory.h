/* The device's access to a client's memory, which stands in for DMA, and the memory that the two
 * share. */
#ifndef DEVICE_MEMORY_H
#define DEVICE_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The device prefers a descriptor of /proc/self/mem that the client opened itself. That needs no
 * ptrace permission, and stays bound to the client's address space even after an exec or the reuse
 * of its pid. Otherwise the device uses process_vm_readv and process_vm_writev. */
struct memory {
    int file; /* or -1 */
    pid_t pid;
    uint64_t probe_address;             /* of a variable that holds its own address */
    const _Atomic uint32_t *is_revoked; /* or NULL; the client sets it */
    bool prefers_pid;
    /* Optional. Turns libsrd's address into the client's, or refuses the access. */
    bool (*translate)(struct memory *memory, uint64_t *address, size_t size);
};

/* Takes ownership of the file, which may be -1. Tries both methods on the client's probe, a
 * variable that holds its own address. Returns 0, or EPERM if neither works. */
int memory_connect(struct memory *memory, int file, uint64_t probe_address);
void memory_close(struct memory *memory);

/* Access by pid copies once, where the file copies twice. From now on it is tried first, if it is
 * allowed. The probe has to be in a mapping of its own. */
void memory_prefer_pid(struct memory *memory);

/* These are the callbacks of struct srd_env. `owner` is a struct memory. */
bool memory_read(void *context, void *owner, uint64_t address, void *to, size_t size);
bool memory_write(void *context, void *owner, uint64_t address, const void *from, size_t size);

/* Returns a descriptor of zeroed shared memory whose size is sealed, or -1 with errno set. */
int memory_create_file(const char *name, size_t size);

/* Maps such memory, and stores its descriptor. Returns NULL with
 * errno set on failure. */
void *memory_share(size_t size, int *descriptor);

#endif
