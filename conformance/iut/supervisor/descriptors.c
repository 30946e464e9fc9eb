#include "descriptors.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DEV_RANDOM makedev(1, 8)
#define DEV_URANDOM makedev(1, 9)

static int socket_option(int copy, int name)
{
    int value = 0;

    getsockopt(copy, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static enum descriptor_kind kind_of(int copy)
{
    struct stat file = {0};

    fstat(copy, &file);
    if (S_ISREG(file.st_mode) && file.st_nlink > 0 && file.st_size > 0)
        return DESCRIPTOR_FILE;
    if (S_ISCHR(file.st_mode) && (file.st_rdev == DEV_RANDOM || file.st_rdev == DEV_URANDOM))
        return DESCRIPTOR_RANDOM;
    if (!S_ISSOCK(file.st_mode))
        return DESCRIPTOR_OTHER;
    int family = socket_option(copy, SO_DOMAIN);
    bool is_ip = family == AF_INET || family == AF_INET6;

    return is_ip && socket_option(copy, SO_TYPE) != SOCK_STREAM ? DESCRIPTOR_IP_SOCKET
                                                                : DESCRIPTOR_OTHER_SOCKET;
}

struct descriptor *descriptors_find(struct process *process, int number)
{
    GArray *all = process->descriptors;

    if ((guint)number < all->len && g_array_index(all, struct descriptor, number).kind)
        return &g_array_index(all, struct descriptor, number);
    int copy = (int)syscall(SYS_pidfd_getfd, process->pidfd, number, 0);

    if (copy < 0)
        return NULL;
    g_array_set_size(all, MAX(all->len, (guint)number + 1));
    g_array_index(all, struct descriptor, number) = (struct descriptor){kind_of(copy), copy, false};
    return &g_array_index(all, struct descriptor, number);
}

static void forget(struct process *process, guint first, guint last)
{
    for (guint number = first; number <= last && number < process->descriptors->len; number++) {
        struct descriptor *known = &g_array_index(process->descriptors, struct descriptor, number);

        if (known->kind != DESCRIPTOR_UNKNOWN)
            close(known->copy);
        known->kind = DESCRIPTOR_UNKNOWN;
    }
}

void descriptors_forget_all(struct process *process)
{
    forget(process, 0, G_MAXUINT);
}

static int64_t close_range_of(struct thread *thread, uint64_t first, uint64_t last)
{
    forget(thread->process, (guint)first, (guint)last);
    thread->supervisor->has_closed_descriptors = true;
    return CALL_PROCEEDS;
}

int64_t on_close(struct thread *thread)
{
    return close_range_of(thread, thread->call.args[0], thread->call.args[0]);
}

int64_t on_dup2(struct thread *thread)
{
    return close_range_of(thread, thread->call.args[1], thread->call.args[1]);
}

int64_t on_close_range(struct thread *thread)
{
    return close_range_of(thread, thread->call.args[0], thread->call.args[1]);
}

int descriptors_poll(struct thread *thread)
{
    guint count = thread->watched->len;
    struct pollfd *watched = (struct pollfd *)thread->watched->data;
    g_autofree struct pollfd *copies = g_new(struct pollfd, count);
    int ready = 0;

    for (guint i = 0; i < count; i++) {
        const struct descriptor *descriptor = descriptors_find(thread->process, watched[i].fd);

        copies[i] = (struct pollfd){descriptor ? descriptor->copy : -1, watched[i].events, 0};
    }
    poll(copies, count, 0);
    for (guint i = 0; i < count; i++) {
        watched[i].revents = copies[i].revents;
        if (watched[i].fd >= 0 && copies[i].fd < 0)
            watched[i].revents = POLLNVAL;
        ready += watched[i].revents != 0;
    }
    return ready;
}

bool descriptor_blocks(const struct descriptor *descriptor)
{
    return !(fcntl(descriptor->copy, F_GETFL) & O_NONBLOCK);
}

bool descriptor_is(const struct process *process, int number, int own)
{
    return syscall(SYS_kcmp, process->pid, getpid(), KCMP_FILE, number, own) == 0;
}

static bool process_holds(const struct process *process, int own)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", process->pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    const char *name;

    while (folder && (name = g_dir_read_name(folder))) {
        if (descriptor_is(process, (int)g_ascii_strtoll(name, NULL, 0), own))
            return true;
    }
    return false;
}

bool descriptors_hold(const struct supervisor *supervisor, int own)
{
    for (guint i = 0; i < supervisor->threads->len; i++) {
        const struct thread *thread = supervisor->threads->pdata[i];

        if (thread->tid == thread->process->pid && process_holds(thread->process, own))
            return true;
    }
    return false;
}
