/* The device's reach into a client's memory, and the memory that they share. */
#ifndef DEVICE_MEMORY_H
#define DEVICE_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A client's own /proc/self/mem needs no leave from ptrace, and stays with that process image
 * whatever becomes of its number. Without it there is process_vm_readv. */
struct memory {
    int file; /* or -1 */
    pid_t pid;
    uint64_t probe_address;             /* that holds its own address */
    const _Atomic uint32_t *is_revoked; /* or NULL; the client sets it */
};

/* Takes the file, which may be -1, and tries each way on a word that holds its own address. EPERM
 * if neither works. */
int memory_connect(struct memory *memory, int file, uint64_t probe_address);
void memory_close(struct memory *memory);

/* For srd_env; `owner` is a struct memory. */
bool memory_read(void *context, void *owner, uint64_t address, void *to, size_t size);
bool memory_write(void *context, void *owner, uint64_t address, const void *from, size_t size);

/* Zeros, under a descriptor through which nobody can change their size. NULL with errno set. */
void *memory_share(size_t size, int *descriptor);

#endif
