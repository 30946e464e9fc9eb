/* The device writes through /proc/self/mem, which ignores protection. So a region that a card would
 * fail to pin has to be refused here. */
#include "objects.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_mapped(char *start, size_t length)
{
    size_t offset = (uintptr_t)start % (size_t)getpagesize();

    return start && (msync(start - offset, length + offset, MS_ASYNC) == 0 || errno != ENOMEM);
}

/* Asks /proc, since to touch the pages would commit memory. Without it, nothing is forbidden. */
static bool is_forbidden(uintptr_t start, uintptr_t end, const char *needed)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t size = 0;
    bool forbids = false;

    if (!maps)
        return false;
    /* In rising order, each like "7f10-7f20 rw-p ...". */
    while (!forbids && getline(&line, &size, maps) > 0) {
        char *rest;

        if (strtoull(line, &rest, 16) >= end || *rest != '-')
            break;
        if (strtoull(rest + 1, &rest, 16) > start)
            forbids = strncmp(rest, needed, strlen(needed)) != 0;
    }
    free(line);
    (void)fclose(maps);
    return forbids;
}

bool pages_allow(char *start, size_t length, bool is_written)
{
    return is_mapped(start, length) &&
           !is_forbidden((uintptr_t)start, (uintptr_t)start + length, is_written ? " rw" : " r");
}
