#include "process.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    /* Each range that is watched splits a mapping, and a process can have only so many. */
    WATCH_ALIGNMENT = 2 << 20,
};

struct range {
    uint64_t start;
    uint64_t end;
};

struct efa_process *efa_process_get(struct efa_driver *driver, pid_t pid)
{
    struct efa_process *process = g_hash_table_lookup(driver->processes, &pid);

    if (!process) {
        process = g_new(struct efa_process, 1);
        *process = (struct efa_process){driver, pid, .userfaultfd = -1};
        g_hash_table_insert(driver->processes, &process->pid, process);
    }
    process->contexts++;
    return process;
}

void efa_process_put(struct efa_process *process)
{
    if (--process->contexts > 0)
        return;
    efa_process_watch(process, -1);
    g_hash_table_remove(process->driver->processes, &process->pid);
    g_free(process);
}

void efa_process_watch(struct efa_process *process, int userfaultfd)
{
    struct uffdio_api api = {UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE, 0};
    int epoll = process->driver->unmaps;

    if (userfaultfd < 0 && process->userfaultfd >= 0) {
        epoll_ctl(epoll, EPOLL_CTL_DEL, process->userfaultfd, NULL);
        close(process->userfaultfd);
        process->userfaultfd = -1;
    }
    if (userfaultfd < 0)
        return;
    if (process->userfaultfd < 0 && fcntl(userfaultfd, F_SETFL, O_NONBLOCK) == 0 &&
        ioctl(userfaultfd, UFFDIO_API, &api) == 0 &&
        epoll_ctl(epoll, EPOLL_CTL_ADD, userfaultfd,
                  &(struct epoll_event){EPOLLIN, {.ptr = process}}) == 0)
        process->userfaultfd = userfaultfd;
    else
        close(userfaultfd);
}

static struct uffdio_range aligned_range(const struct efa_region *region, uint64_t alignment)
{
    uint64_t start = region->start / alignment * alignment;
    uint64_t last = (region->start + region->length - 1) / alignment * alignment;

    return (struct uffdio_range){start, last + alignment - start};
}

uint64_t efa_region_pages(const struct efa_region *region)
{
    return aligned_range(region, (unsigned)getpagesize()).len / (unsigned)getpagesize();
}

/* No page is ever protected, so this mode brings no faults. It refuses a range with a file in it.
 */
static bool watch_range(const struct efa_process *process, struct uffdio_range range)
{
    return ioctl(process->userfaultfd, UFFDIO_REGISTER,
                 &(struct uffdio_register){range, UFFDIO_REGISTER_MODE_WP, 0}) == 0;
}

void efa_process_add_region(struct efa_process *process, struct efa_region *region)
{
    region->in_process.data = region;
    g_queue_push_tail_link(&process->regions, &region->in_process);
    process->pinned_pages += efa_region_pages(region);
    if (process->userfaultfd >= 0 && !watch_range(process, aligned_range(region, WATCH_ALIGNMENT)))
        watch_range(process, aligned_range(region, (unsigned)getpagesize()));
}

void efa_process_remove_region(struct efa_process *process, struct efa_region *region)
{
    g_queue_unlink(&process->regions, &region->in_process);
    process->pinned_pages -= efa_region_pages(region);
    g_clear_pointer(&region->unmapped, g_array_unref);
}

static struct range *overlap_with(const struct efa_region *region, struct range range)
{
    for (guint i = 0; region->unmapped && i < region->unmapped->len; i++) {
        struct range *known = &g_array_index(region->unmapped, struct range, i);

        if (known->start < range.end && range.start < known->end)
            return known;
    }
    return NULL;
}

bool efa_region_was_unmapped(const struct efa_region *region, uint64_t start, uint64_t end)
{
    return overlap_with(region, (struct range){start, end}) != NULL;
}

static void note_unmapped(struct efa_region *region, struct range range)
{
    struct range *known = overlap_with(region, range);

    if (known) {
        *known = (struct range){MIN(known->start, range.start), MAX(known->end, range.end)};
        return;
    }
    if (!region->unmapped)
        region->unmapped = g_array_new(false, false, sizeof range);
    g_array_append_val(region->unmapped, range);
}

void efa_process_unmap(struct efa_process *process, uint64_t start, uint64_t end)
{
    for (const GList *link = process->regions.head; link; link = link->next) {
        struct efa_region *region = link->data;

        if (region->start < end && start < region->start + region->length)
            note_unmapped(region, (struct range){start, end});
    }
}

int efa_driver_descriptor(const struct efa_driver *driver)
{
    return driver->unmaps;
}

void efa_driver_take_unmaps(struct efa_driver *driver)
{
    struct epoll_event event;
    struct uffd_msg message;

    if (epoll_wait(driver->unmaps, &event, 1, 0) != 1)
        return;
    struct efa_process *process = event.data.ptr;

    if (read(process->userfaultfd, &message, sizeof message) == sizeof message)
        efa_process_unmap(process, message.arg.remove.start, message.arg.remove.end);
}
