/* The bytes of a file or a pipe, decompressed if they are gzip, zstd, lz4, xz or bzip2. */
#ifndef CAPTURE_SOURCE_H
#define CAPTURE_SOURCE_H

#include "common/error.h"

#include <srdlab/iut.h>

enum {
    SOURCE_MAX_PEEK = 32 << 20,
};

/* "-" is standard input. */
struct source *source_open(const char *path, GError **error);
void source_close(struct source *source);

/* The next `size` bytes, which are valid until the next peek; or NULL if there are fewer. */
const uint8_t *source_peek(struct source *source, size_t size);

/* All that is left, or somewhat more than `most` of it. */
struct srdlab_bytes source_rest(struct source *source, size_t most);

/* Consumes bytes that a peek has returned. */
void source_skip(struct source *source, size_t size);

/* After a peek that failed: whether not one byte is left, and none is missing. */
bool source_has_ended(const struct source *source);

/* Why reading stopped, unless it was the end; or NULL. */
const char *source_error(const struct source *source);

#endif
