/* UCX takes a device only if its node in /dev is a character device that it may open. */
#include "iut/preload/take_over.h"

#include <string.h>

#define NODES "/dev/infiniband/uverbs"

static const char *stand_in_for(const char *path)
{
    return path && strncmp(path, NODES, strlen(NODES)) == 0 ? "/dev/null" : path;
}

TAKE_OVER(int, access, const char *path, int mode)
{
    return REAL(access)(stand_in_for(path), mode);
}

TAKE_OVER(int, stat, const char *path, void *status)
{
    return REAL(stat)(stand_in_for(path), status);
}

/* What stat is in a program that was built against glibc before 2.33. */
TAKE_OVER(int, __xstat, int version, const char *path, void *status)
{
    return REAL(__xstat)(version, stand_in_for(path), status);
}
