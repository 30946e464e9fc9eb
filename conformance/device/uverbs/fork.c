#include "fork.h"

#include "context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEXADECIMAL = 16,
};

/* A line is like "7f10-7f20 rw-s 00110000 00:01 1234 /memfd:name". */
static void make_private(char *line)
{
    char *rest;
    uintptr_t start = strtoull(line, &rest, HEXADECIMAL);
    uintptr_t end = strtoull(rest + 1, &rest, HEXADECIMAL);
    off_t offset = strtoll(strchr(rest + 1, ' '), &rest, HEXADECIMAL);
    ino_t inode = strtoull(strchr(rest + 1, ' '), NULL, 10);

    for (const struct context *context = context_first(); context; context = context->next) {
        if (context->node >= 0 && context->inode == inode)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            (void)mmap((void *)start, end - start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
                       context->node, offset);
    }
}

/* What the child writes to rings and doorbells then reaches no card. */
static void make_rings_private(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t size = 0;

    if (!maps)
        return;
    while (getline(&line, &size, maps) > 0) {
        if (strstr(line, "/memfd:" UVERBS_FILE_NAME))
            make_private(line);
    }
    free(line);
    (void)fclose(maps);
}

static void detach_child(void)
{
    bool had_any = false;

    for (struct context *context = context_first(); context; context = context->next) {
        pthread_mutex_init(&context->lock, NULL);
        context->owner = getpid();
        had_any |= context->socket >= 0;
        if (context->socket >= 0)
            close(context->socket);
        context->socket = -1;
    }
    if (had_any)
        make_rings_private();
}

static void register_handler(void)
{
    pthread_atfork(NULL, NULL, detach_child);
}

void fork_protect_contexts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_handler);
}
