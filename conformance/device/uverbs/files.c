/* The C library's functions that take a path, and those that are used on an open device node. */
#include "cards.h"
#include "context.h"
#include "iut/preload/take_over.h"
#include "paths.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#define UNPACK(...) __VA_ARGS__

/* Both lists are in brackets, and the parameters have one named `path`. */
#define REDIRECT_BY(redirect, type, name, parameters, arguments) \
    TAKE_OVER(type, name, UNPACK parameters)                     \
    {                                                            \
        char room[PATHS_ROOM];                                   \
                                                                 \
        path = redirect(path, room);                             \
        return REAL(name)(UNPACK arguments);                     \
    }
#define REDIRECT(...) REDIRECT_BY(paths_redirect, __VA_ARGS__)
#define REDIRECT_OPENING(...) REDIRECT_BY(paths_redirect_to_open, __VA_ARGS__)

/* On a 64-bit machine, each of these is another name for one that is defined here. */
#define ALIAS(name, original) \
    __asm__(".globl " #name "\n.type " #name ", %function\n.set " #name ", " #original)

/* clang-format off */
REDIRECT_OPENING(void *, fopen, (const char *path, const char *mode), (path, mode))
REDIRECT_OPENING(void *, opendir, (const char *path), (path))
REDIRECT_OPENING(int, scandir, (const char *path, void *list, void *choose, void *compare),
                 (path, list, choose, compare))
REDIRECT(int, access, (const char *path, int mode), (path, mode))
REDIRECT(int, eaccess, (const char *path, int mode), (path, mode))
REDIRECT(int, faccessat, (int folder, const char *path, int mode, int flags),
         (folder, path, mode, flags))
REDIRECT(int, chdir, (const char *path), (path))
REDIRECT(int, stat, (const char *path, void *status), (path, status))
REDIRECT(int, lstat, (const char *path, void *status), (path, status))
REDIRECT(int, fstatat, (int folder, const char *path, void *status, int flags),
         (folder, path, status, flags))
REDIRECT(int, statx, (int folder, const char *path, int flags, unsigned mask, void *status),
         (folder, path, flags, mask, status))
REDIRECT(ssize_t, readlink, (const char *path, char *to, size_t size), (path, to, size))
REDIRECT(ssize_t, __readlink_chk, (const char *path, char *to, size_t size, size_t most),
         (path, to, size, most))
REDIRECT(ssize_t, readlinkat, (int folder, const char *path, char *to, size_t size),
         (folder, path, to, size))
REDIRECT(ssize_t, getxattr, (const char *path, const char *name, void *to, size_t size),
         (path, name, to, size))
REDIRECT(ssize_t, lgetxattr, (const char *path, const char *name, void *to, size_t size),
         (path, name, to, size))
REDIRECT(char *, __realpath_chk, (const char *path, char *to, size_t size), (path, to, size))
/* clang-format on */

/* libc has two versions of this one, and dlsym may find the older. */
TAKE_OVER(char *, realpath, const char *path, char *to)
{
    return own___realpath_chk(path, to, PATH_MAX);
}

static bool has_mode(int flags)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

TAKE_OVER(int, openat, int folder, const char *path, int flags, ...)
{
    int card = (flags & O_ACCMODE) == O_RDWR ? cards_node_at(path) : -1;
    char room[PATHS_ROOM];
    va_list arguments;

    va_start(arguments, flags);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    mode_t mode = has_mode(flags) ? va_arg(arguments, mode_t) : 0;

    va_end(arguments);
    if (card >= 0 && cards_is_chosen(card))
        return context_open(card);
    return REAL(openat)(folder, paths_redirect_to_open(path, room), flags, mode);
}

TAKE_OVER(int, open, const char *path, int flags, ...)
{
    char room[PATHS_ROOM];
    va_list arguments;

    va_start(arguments, flags);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    mode_t mode = has_mode(flags) ? va_arg(arguments, mode_t) : 0;

    va_end(arguments);
    if (cards_node_at(path) >= 0)
        return own_openat(AT_FDCWD, path, flags, mode);
    return REAL(open)(paths_redirect_to_open(path, room), flags, mode);
}

/* libibverbs checks that what it has opened is the character device that sysfs names. */
TAKE_OVER(int, fstat, int descriptor, void *status)
{
    return context_find(descriptor) ? own_stat("/dev/null", status)
                                    : REAL(fstat)(descriptor, status);
}

TAKE_OVER(int, close, int descriptor)
{
    struct context *context = context_find(descriptor);

    /* The child of a vfork has our memory, but its own descriptors. */
    if (context && context->owner == getpid())
        context_close(context);
    return REAL(close)(descriptor);
}

/* These are the forms in programs that were built against glibc before 2.33. */

TAKE_OVER(int, __xstat, int version, const char *path, void *status)
{
    (void)version;
    return own_stat(path, status);
}

TAKE_OVER(int, __lxstat, int version, const char *path, void *status)
{
    (void)version;
    return own_lstat(path, status);
}

TAKE_OVER(int, __fxstat, int version, int descriptor, void *status)
{
    (void)version;
    return own_fstat(descriptor, status);
}

TAKE_OVER(int, __fxstatat, int version, int folder, const char *path, void *status, int flags)
{
    (void)version;
    return own_fstatat(folder, path, status, flags);
}

ALIAS(open64, open);
ALIAS(__open_2, open);
ALIAS(__open64_2, open);
ALIAS(openat64, openat);
ALIAS(__openat_2, openat);
ALIAS(__openat64_2, openat);
ALIAS(fopen64, fopen);
ALIAS(scandir64, scandir);
ALIAS(euidaccess, eaccess);
ALIAS(stat64, stat);
ALIAS(lstat64, lstat);
ALIAS(fstat64, fstat);
ALIAS(fstatat64, fstatat);
ALIAS(__xstat64, __xstat);
ALIAS(__lxstat64, __lxstat);
ALIAS(__fxstat64, __fxstat);
ALIAS(__fxstatat64, __fxstatat);
