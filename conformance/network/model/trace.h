/* A per-packet trace: the fate of each packet in turn, starting over at its end.
 * docs/networks.md has the format. */
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include "link.h"

enum {
    TRACE_MAX_LINES = 5000000,
};

struct trace_cursor {
    const struct trace *trace; /* NULL lets every packet pass */
    size_t step;
    uint64_t used;
};

/* Errors give file, line and cause. `name` is for them. */
struct trace *trace_load(const char *path, GError **error);
struct trace *trace_parse(const char *name, const char *text, GError **error);

/* Takes NULL. */
void trace_free(struct trace *trace);

struct outcome trace_next(struct trace_cursor *cursor, uint64_t now);

#endif
