/* A per-packet trace: the outcome of each packet in turn, starting over at its end.
 * docs/traces.md has the format. */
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

/* Errors give the file, the line and the cause. `name` is used only in errors. */
struct trace *trace_load(const char *path, GError **error);
struct trace *trace_parse(const char *name, const char *text, GError **error);

/* Accepts NULL. */
void trace_free(struct trace *trace);

struct outcome trace_next(struct trace_cursor *cursor, uint64_t now);

#endif
