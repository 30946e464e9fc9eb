/* libarchive decompresses everything but gzip. Its gzip filter does not check the CRC, and loses up
 * to 64 KiB from the end of a file that is cut short. zlib's gzread would lose what it has read
 * before any damage, and ignore what follows the gzip data, so this uses inflate. */
#include "source.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    FIRST_CAPACITY = 256 << 10,
    MAGIC_SIZE = 4,
    GZIP_MAGIC_SIZE = 2,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* Adding 16 asks for gzip's header and CRC. */
};

#define FOLLOWED "its compressed data is followed by other data; give each file by itself"

static const struct compression {
    const char *magic;
    int (*enable)(struct archive *archive); /* NULL for gzip */
    const char *problem;
} compressions[] = {
    {"\x1F\x8B", NULL, "its gzip data is corrupt"},
    {"\x28\xB5\x2F\xFD", archive_read_support_filter_zstd, "its zstd data is corrupt or cut short"},
    /* pzstd begins with a skippable frame. */
    {"\x50\x2A\x4D\x18", archive_read_support_filter_zstd, "its zstd data is corrupt or cut short"},
    {"\x04\x22\x4D\x18", archive_read_support_filter_lz4, "its lz4 data is corrupt or cut short"},
    {"\xFD\x37\x7A\x58", archive_read_support_filter_xz, "its xz data is corrupt or cut short"},
    {"BZh", archive_read_support_filter_bzip2, "its bzip2 data is corrupt or cut short"},
};

struct source {
    FILE *file;
    uint64_t file_size; /* so far */
    bool has_begun;
    const struct compression *compression; /* NULL if there is none */
    z_stream gzip;
    struct archive *archive;
    uint8_t *packed;    /* the buffer that zlib or libarchive reads from */
    size_t packed_size; /* of what libarchive has not been given yet */
    const void *block;  /* what it has decompressed, and `buffer` has not taken yet */
    size_t block_size;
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

    source->file = fdopen(descriptor, "rb");
    source->capacity = FIRST_CAPACITY;
    source->buffer = g_malloc(source->capacity);
    return source;
}

void source_close(struct source *source)
{
    archive_read_free(source->archive);
    inflateEnd(&source->gzip);
    (void)fclose(source->file);
    g_free(source->packed);
    g_free(source->buffer);
    g_free(source);
}

/* Returns 0 at the end, or with an error. */
static size_t read_file(struct source *source, uint8_t *to, size_t room)
{
    size_t got = fread(to, 1, room, source->file);

    if (ferror(source->file) && !source->error) {
        source->is_truncated = true;
        source->error = g_strerror(errno);
    }
    source->file_size += got;
    return got;
}

static size_t stop(struct source *source, const char *problem)
{
    source->is_truncated = true;
    if (!source->error)
        source->error = problem;
    return 0;
}

/* A file may have several members, and zeros after each. Returns 0 at the end, or with an error. */
static size_t read_gzip(struct source *source, uint8_t *to, size_t room)
{
    z_stream *stream = &source->gzip;

    stream->next_out = to;
    stream->avail_out = (unsigned)room;
    while (stream->avail_out == room && !source->is_truncated) {
        if (stream->avail_in == 0) {
            stream->next_in = source->packed;
            stream->avail_in = (unsigned)read_file(source, source->packed, FIRST_CAPACITY);
        }
        if (stream->total_in == 0 && stream->avail_in == 0)
            break;
        if (stream->total_in == 0 && *stream->next_in == 0) {
            stream->next_in++;
            stream->avail_in--;
            continue;
        }
        int status = inflate(stream, Z_NO_FLUSH);

        if (status == Z_STREAM_END)
            inflateReset(stream);
        else if (status == Z_BUF_ERROR)
            source->is_truncated = true;
        else if (status != Z_OK)
            stop(source,
                 stream->total_in > GZIP_MAGIC_SIZE ? source->compression->problem : FOLLOWED);
    }
    return room - stream->avail_out;
}

static la_ssize_t supply_archive(struct archive *archive, void *owner, const void **data)
{
    struct source *source = owner;
    size_t size = source->packed_size;

    (void)archive;
    source->packed_size = 0;
    *data = source->packed;
    return (la_ssize_t)(size > 0 ? size : read_file(source, source->packed, FIRST_CAPACITY));
}

static size_t stop_archive(struct source *source)
{
    return stop(source, source->compression->problem);
}

/* Some of libarchive's filters end quietly at the first bytes that are not theirs. */
static size_t end_archive(struct source *source)
{
    bool has_rest = (uint64_t)archive_filter_bytes(source->archive, -1) < source->file_size;

    return has_rest || getc(source->file) != EOF ? stop(source, FOLLOWED) : 0;
}

/* Takes a block at a time, because archive_read_data would drop what it has read before an error.
 * Returns 0 at the end, or with an error. */
static size_t read_archive(struct source *source, uint8_t *to, size_t room)
{
    while (source->block_size == 0) {
        la_int64_t offset;
        int status =
            archive_read_data_block(source->archive, &source->block, &source->block_size, &offset);

        if (status != ARCHIVE_OK)
            return status == ARCHIVE_EOF ? end_archive(source) : stop_archive(source);
    }
    size_t size = MIN(room, source->block_size);

    memcpy(to, source->block, size);
    source->block = (const uint8_t *)source->block + size;
    source->block_size -= size;
    return size;
}

/* These two take `size` packed bytes, and read the first that are in them into the buffer. */
static size_t begin_gzip(struct source *source, size_t size)
{
    source->gzip = (z_stream){.next_in = source->packed, .avail_in = (unsigned)size};
    if (inflateInit2(&source->gzip, GZIP_WINDOW_BITS) != Z_OK)
        return stop(source, g_strerror(ENOMEM));
    return read_gzip(source, source->buffer, source->capacity);
}

static size_t begin_archive(struct source *source, size_t size)
{
    struct archive_entry *entry;

    source->packed_size = size;
    source->archive = archive_read_new();
    archive_read_support_format_raw(source->archive);
    archive_read_support_format_empty(source->archive);
    if (source->compression->enable(source->archive) != ARCHIVE_OK)
        return stop(source, "this machine's libarchive lacks its compression; decompress it first");
    if (archive_read_open(source->archive, source, NULL, supply_archive, NULL) != ARCHIVE_OK ||
        archive_filter_code(source->archive, 0) == ARCHIVE_FILTER_NONE)
        return stop_archive(source);
    int status = archive_read_next_header(source->archive, &entry);

    if (status != ARCHIVE_OK)
        return status == ARCHIVE_EOF ? end_archive(source) : stop_archive(source);
    return read_archive(source, source->buffer, source->capacity);
}

static const struct compression *compression_of(const uint8_t *start, size_t size)
{
    for (size_t i = 0; size >= MAGIC_SIZE && i < G_N_ELEMENTS(compressions); i++) {
        if (memcmp(start, compressions[i].magic, strlen(compressions[i].magic)) == 0)
            return &compressions[i];
    }
    return NULL;
}

static size_t begin(struct source *source)
{
    size_t size = read_file(source, source->buffer, source->capacity);

    source->has_begun = true;
    source->compression = compression_of(source->buffer, size);
    if (!source->compression)
        return size;
    source->packed = memcpy(g_malloc(source->capacity), source->buffer, size);
    return (source->compression->enable ? begin_archive : begin_gzip)(source, size);
}

static void read_more(struct source *source)
{
    uint8_t *to = source->buffer + source->end;
    size_t room = source->capacity - source->end;
    size_t got;

    if (!source->has_begun)
        got = begin(source);
    else if (source->archive)
        got = read_archive(source, to, room);
    else
        got = (source->compression ? read_gzip : read_file)(source, to, room);
    source->end += got;
    source->is_exhausted = got == 0;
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
