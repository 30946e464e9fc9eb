#include "confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    LOW_HALF = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0,
};

/* Makes a system call fail if that argument has one of the bits. With no bits, it always fails. */
static void deny(uint32_t call, uint32_t argument, uint32_t bits, uint32_t error)
{
    uint32_t place = (uint32_t)offsetof(struct seccomp_data, args) + 8 * argument + LOW_HALF;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, place),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, bits != 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
        perror("seccomp");
        abort();
    }
}

void confine_deny_process_vm(void)
{
    deny(SYS_process_vm_readv, 0, 0, EPERM);
    deny(SYS_process_vm_writev, 0, 0, EPERM);
}

void confine_deny_proc_mem(void)
{
    deny(SYS_openat, 2, O_RDWR, ENOENT);
}

void confine_deny_namespaces(void)
{
    deny(SYS_unshare, 0, 0, EPERM);
    deny(SYS_setns, 0, 0, EPERM);
    deny(SYS_mount, 0, 0, EPERM);
    deny(SYS_clone, 0, CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID, EPERM);
    deny(SYS_clone3, 0, 0, ENOSYS);
}
