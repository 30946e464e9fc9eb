#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    FIRST_CAPACITY = 256 << 10,
};

struct source {
    gzFile file;
    uint8_t *buffer;
    size_t capacity;
    size_t start;
    size_t end;
    bool is_exhausted;
    bool is_truncated;
    const char *error;
};

struct source *source_open(const char *path, GError **error)
{
    int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0) {
        fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    struct source *source = g_new0(struct source, 1);

    source->file = gzdopen(descriptor, "rb");
    source->capacity = FIRST_CAPACITY;
    source->buffer = g_malloc(source->capacity);
    return source;
}

void source_close(struct source *source)
{
    gzclose(source->file);
    g_free(source->buffer);
    g_free(source);
}

static void read_more(struct source *source)
{
    int got = gzread(source->file, source->buffer + source->end,
                     (unsigned)(source->capacity - source->end));
    int cause = errno;
    int code;

    if (got > 0) {
        source->end += (size_t)got;
        return;
    }
    source->is_exhausted = true;
    gzerror(source->file, &code);
    source->is_truncated = code != Z_OK;
    if (code != Z_OK && code != Z_BUF_ERROR)
        source->error = code == Z_ERRNO ? g_strerror(cause) : "its gzip data is corrupt";
}

const uint8_t *source_peek(struct source *source, size_t size)
{
    if (source->end - source->start >= size)
        return source->buffer + source->start;
    source->end -= source->start;
    memmove(source->buffer, source->buffer + source->start, source->end);
    source->start = 0;
    if (size > source->capacity) {
        source->capacity = size;
        source->buffer = g_realloc(source->buffer, size);
    }
    while (source->end < size && !source->is_exhausted)
        read_more(source);
    return source->end >= size ? source->buffer : NULL;
}

struct srdlab_bytes source_rest(struct source *source, size_t most)
{
    for (size_t size = FIRST_CAPACITY; source_peek(source, MIN(size, most)) && size < most;)
        size *= 2;
    if (source->is_truncated && !source->error)
        source->error = "its gzip data is cut short";
    return (struct srdlab_bytes){source->buffer + source->start, source->end - source->start};
}

void source_skip(struct source *source, size_t size)
{
    source->start += size;
}

bool source_has_ended(const struct source *source)
{
    return source->start == source->end && !source->is_truncated;
}

const char *source_error(const struct source *source)
{
    return source->error;
}
