/* libarchive decompresses everything but gzip. Its gzip filter does not check the CRC, and loses up
 * to 64 KiB from the end of a file that is cut short. So zlib reads the file, and passes on what is
 * not gzip unchanged. */
#include "source.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    FIRST_CAPACITY = 256 << 10,
    MAGIC_SIZE = 4,
};

static const struct compression {
    const char *magic;
    int (*enable)(struct archive *archive);
    const char *problem;
} compressions[] = {
    {"\x28\xB5\x2F\xFD", archive_read_support_filter_zstd, "its zstd data is corrupt or cut short"},
    /* pzstd begins with a skippable frame. */
    {"\x50\x2A\x4D\x18", archive_read_support_filter_zstd, "its zstd data is corrupt or cut short"},
    {"\x04\x22\x4D\x18", archive_read_support_filter_lz4, "its lz4 data is corrupt or cut short"},
    {"\xFD\x37\x7A\x58", archive_read_support_filter_xz, "its xz data is corrupt or cut short"},
    {"BZh", archive_read_support_filter_bzip2, "its bzip2 data is corrupt or cut short"},
};

struct source {
    gzFile file;
    bool has_begun;
    const struct compression *compression; /* NULL unless libarchive is needed */
    struct archive *archive;
    uint8_t *packed;    /* the buffer that libarchive reads from */
    size_t packed_size; /* of what it has not been given yet */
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

    source->file = gzdopen(descriptor, "rb");
    source->capacity = FIRST_CAPACITY;
    source->buffer = g_malloc(source->capacity);
    return source;
}

void source_close(struct source *source)
{
    archive_read_free(source->archive);
    gzclose(source->file);
    g_free(source->packed);
    g_free(source->buffer);
    g_free(source);
}

/* Returns 0 at the end, or with an error. */
static size_t read_file(struct source *source, uint8_t *to, size_t room)
{
    int got = gzread(source->file, to, (unsigned)room);
    int cause = errno;
    int code;

    if (got > 0)
        return (size_t)got;
    gzerror(source->file, &code);
    source->is_truncated = code != Z_OK;
    if (code != Z_OK && code != Z_BUF_ERROR)
        source->error = code == Z_ERRNO ? g_strerror(cause) : "its gzip data is corrupt";
    return 0;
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
    source->is_truncated = true;
    if (!source->error)
        source->error = source->compression->problem;
    return 0;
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
            return status == ARCHIVE_EOF ? 0 : stop_archive(source);
    }
    size_t size = MIN(room, source->block_size);

    memcpy(to, source->block, size);
    source->block = (const uint8_t *)source->block + size;
    source->block_size -= size;
    return size;
}

/* Hands the `size` bytes that the buffer has to libarchive, and reads its first bytes instead. */
static size_t begin_archive(struct source *source, size_t size)
{
    struct archive_entry *entry;

    source->packed = memcpy(g_malloc(source->capacity), source->buffer, size);
    source->packed_size = size;
    source->archive = archive_read_new();
    archive_read_support_format_raw(source->archive);
    archive_read_support_format_empty(source->archive);
    if (source->compression->enable(source->archive) != ARCHIVE_OK) {
        source->error = "this machine's libarchive lacks its compression; decompress it first";
        return stop_archive(source);
    }
    if (archive_read_open(source->archive, source, NULL, supply_archive, NULL) != ARCHIVE_OK ||
        archive_filter_code(source->archive, 0) == ARCHIVE_FILTER_NONE)
        return stop_archive(source);
    int status = archive_read_next_header(source->archive, &entry);

    if (status != ARCHIVE_OK)
        return status == ARCHIVE_EOF ? 0 : stop_archive(source);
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

static void read_more(struct source *source)
{
    uint8_t *to = source->buffer + source->end;
    size_t room = source->capacity - source->end;
    size_t got = source->archive ? read_archive(source, to, room) : read_file(source, to, room);

    if (!source->has_begun) {
        source->has_begun = true;
        source->compression = compression_of(to, got);
        if (source->compression)
            got = begin_archive(source, got);
    }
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
