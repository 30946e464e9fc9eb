#include "tracee.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum {
    /* Fields of /proc/PID/stat, counted from the one after the name. */
    STAT_USER_TIME = 11,
    STAT_SYSTEM_TIME = 12,
    DECIMAL = 10,
    HEXADECIMAL = 16,
};

static struct iovec remote(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
}

bool tracee_read(const struct thread *thread, uint64_t address, void *bytes, size_t size)
{
    struct iovec theirs = remote(address, size);

    return process_vm_readv(thread->tid, &(struct iovec){bytes, size}, 1, &theirs, 1, 0) ==
           (ssize_t)size;
}

bool tracee_write(const struct thread *thread, uint64_t address, const void *bytes, size_t size)
{
    struct iovec theirs = remote(address, size);

    return process_vm_writev(thread->tid, &(struct iovec){(void *)bytes, size}, 1, &theirs, 1, 0) ==
           (ssize_t)size;
}

int64_t tracee_give(const struct thread *thread, uint64_t address, const void *bytes, size_t size)
{
    return address == 0 || tracee_write(thread, address, bytes, size) ? 0 : -EFAULT;
}

/* Empty if the thread is gone. */
static char *read_proc(pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", tid, tid, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

struct tracee_activity tracee_activity(pid_t tid)
{
    g_autofree char *stat = read_proc(tid, "stat");
    const char *name_end = strrchr(stat, ')');
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", STAT_SYSTEM_TIME + 2);

    if (g_strv_length(fields) <= STAT_SYSTEM_TIME)
        return (struct tracee_activity){0};
    /* A thread has the state S from just before it sleeps, and may be preempted in between. */
    bool is_preempted = *fields[0] == 'S' && tracee_sleeping_call(tid) < 0;

    return (struct tracee_activity){(char)(is_preempted ? 'R' : *fields[0]),
                                    strtoull(fields[STAT_USER_TIME], NULL, DECIMAL) +
                                        strtoull(fields[STAT_SYSTEM_TIME], NULL, DECIMAL)};
}

long tracee_sleeping_call(pid_t tid)
{
    g_autofree char *text = read_proc(tid, "syscall");

    return g_ascii_isdigit(*text) ? strtol(text, NULL, DECIMAL) : -1;
}

/* The last number on the line with that name. */
static uint64_t status_field(const char *status, const char *name, int base)
{
    const char *line = strstr(status, name);

    if (!line)
        return 0;
    const char *last = memrchr(line, '\t', strcspn(line + 1, "\n") + 1);

    return last ? strtoull(last, NULL, base) : 0;
}

struct tracee_status tracee_status(pid_t tid)
{
    g_autofree char *status = read_proc(tid, "status");

    return (struct tracee_status){
        .pid = (pid_t)status_field(status, "\nTgid:", DECIMAL),
        .inner_tid = (pid_t)status_field(status, "\nNSpid:", DECIMAL),
        .pending = status_field(status, "\nSigPnd:", HEXADECIMAL),
        .process_pending = status_field(status, "\nShdPnd:", HEXADECIMAL),
        .blocked = status_field(status, "\nSigBlk:", HEXADECIMAL),
        .ignored = status_field(status, "\nSigIgn:", HEXADECIMAL),
        .caught = status_field(status, "\nSigCgt:", HEXADECIMAL),
    };
}
