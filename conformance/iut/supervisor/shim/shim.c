/* A fast path, which the supervisor preloads into dynamic programs. A read or a send that is sure
 * not to block goes to the kernel with a mark that lets it through the filter. All else goes to the
 * C library, and so to the supervisor, as it would without this. */
#include "iut/preload/take_over.h"
#include "iut/supervisor/vdso/shared_page.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile struct shared_page *page;

/* The library may be inherited by a program that is not supervised, as through ssh or a daemon. */
__attribute__((constructor)) static void find_page(void)
{
    uint8_t *vdso = (uint8_t *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)

    if (vdso && vdso[VDSO_MARK_AT] == VDSO_MARK)
        page = (struct shared_page *)(vdso + SHARED_PAGE_AT);
}

static bool take_pass(void)
{
    if (!page || page->passes <= 0)
        return false;
    page->passes--;
    return true;
}

static uint64_t marked(int descriptor)
{
    return (uint64_t)SHIM_MARK << 32 | (uint32_t)descriptor;
}

static ssize_t noted(long result)
{
    page->has_transferred |= result >= 0;
    return result;
}

/* For a call that was made with MSG_DONTWAIT: whether the program's own would have ended so too. */
static bool is_final(long result, int descriptor, int flags)
{
    return result >= 0 || errno != EAGAIN || flags & MSG_DONTWAIT ||
           fcntl(descriptor, F_GETFL) & O_NONBLOCK;
}

/* The supervisor chooses the port of a socket that has none. */
static bool has_port(int descriptor)
{
    struct sockaddr_in name = {0};

    return getsockname(descriptor, (struct sockaddr *)&name, &(socklen_t){sizeof name}) == 0 &&
           name.sin_port != 0;
}

TAKE_OVER(ssize_t, read, int descriptor, void *bytes, size_t size)
{
    int waiting = 0;

    if (take_pass() && ioctl(descriptor, FIONREAD, &waiting) == 0 && waiting > 0)
        return noted(syscall(SYS_read, marked(descriptor), bytes, size));
    return REAL(read)(descriptor, bytes, size);
}

TAKE_OVER(ssize_t, recvfrom, int descriptor, void *bytes, size_t size, int flags,
          struct sockaddr *name, socklen_t *name_size)
{
    if (!(flags & MSG_WAITALL) && take_pass()) {
        long result = syscall(SYS_recvfrom, marked(descriptor), bytes, size, flags | MSG_DONTWAIT,
                              name, name_size);

        if (is_final(result, descriptor, flags))
            return noted(result);
    }
    return REAL(recvfrom)(descriptor, bytes, size, flags, name, name_size);
}

TAKE_OVER(ssize_t, recv, int descriptor, void *bytes, size_t size, int flags)
{
    return own_recvfrom(descriptor, bytes, size, flags, NULL, NULL);
}

TAKE_OVER(ssize_t, recvmsg, int descriptor, struct msghdr *message, int flags)
{
    if (!(flags & MSG_WAITALL) && take_pass()) {
        long result = syscall(SYS_recvmsg, marked(descriptor), message, flags | MSG_DONTWAIT);

        if (is_final(result, descriptor, flags))
            return noted(result);
    }
    return REAL(recvmsg)(descriptor, message, flags);
}

TAKE_OVER(ssize_t, sendto, int descriptor, const void *bytes, size_t size, int flags,
          const struct sockaddr *name, socklen_t name_size)
{
    if (take_pass() && has_port(descriptor))
        return noted(syscall(SYS_sendto, marked(descriptor), bytes, size, flags, name, name_size));
    return REAL(sendto)(descriptor, bytes, size, flags, name, name_size);
}

TAKE_OVER(ssize_t, send, int descriptor, const void *bytes, size_t size, int flags)
{
    return own_sendto(descriptor, bytes, size, flags, NULL, 0);
}

TAKE_OVER(ssize_t, sendmsg, int descriptor, const struct msghdr *message, int flags)
{
    if (take_pass() && has_port(descriptor))
        return noted(syscall(SYS_sendmsg, marked(descriptor), message, flags));
    return REAL(sendmsg)(descriptor, message, flags);
}
