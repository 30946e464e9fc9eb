/* Reads and writes whole text files. */
#include "text.h"

#include "atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_size(const char *name, uint64_t size, GError **error)
{
    return size <= TEXT_MAX_SIZE ||
           fail(error, "%s: larger than %d MiB", name, TEXT_MAX_SIZE >> 20);
}

/* Two zero bytes at an even offset are a NUL character in every encoding that we read. */
bool text_check_start(const char *name, const char *bytes, size_t size, GError **error)
{
    for (size_t i = 0; i + 1 < MIN(size, TEXT_START); i += 2) {
        if (!bytes[i] && !bytes[i + 1])
            return fail(error, "%s:1: not a text file", name);
    }
    return true;
}

/* Stops one byte past the limit. */
static char *read_bytes(FILE *file, const char *path, size_t *size, GError **error)
{
    g_autofree char *bytes = NULL;
    struct stat status;

    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
        !check_size(path, (uint64_t)status.st_size, error))
        return NULL;
    for (size_t room = TEXT_START;; room = MIN(2 * room, (size_t)TEXT_MAX_SIZE + 1)) {
        bytes = g_realloc(bytes, room);
        *size += fread(bytes + *size, 1, room - *size, file);
        if (ferror(file)) {
            fail(error, "%s: %s", path, g_strerror(errno));
            return NULL;
        }
        if (!text_check_start(path, bytes, *size, error))
            return NULL;
        if (*size < room || *size > TEXT_MAX_SIZE)
            return g_steal_pointer(&bytes);
    }
}

/* These are the encodings that release 1.0.0 opened, so each must stay, and none is to be added. A
 * statistical detector would read some of those files differently. */
static const char *encoding_of(const char *bytes, size_t size)
{
    if (size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0))
        return "UTF-16";
    if (size >= 2 && size % 2 == 0 && !bytes[0] != !bytes[1])
        return bytes[0] ? "UTF-16LE" : "UTF-16BE";
    return g_utf8_validate_len(bytes, size, NULL) ? "UTF-8" : "WINDOWS-1252";
}

char *text_read(const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    size_t size = 0;

    if (!file) {
        fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autofree char *bytes = read_bytes(file, path, &size, error);

    (void)fclose(file);
    return bytes ? text_decode(path, bytes, size, error) : NULL;
}

char *text_decode(const char *name, const char *bytes, size_t size, GError **error)
{
    size_t length = 0;

    if (!check_size(name, size, error))
        return NULL;
    g_autofree char *text =
        g_convert(bytes, (gssize)size, "UTF-8", encoding_of(bytes, size), NULL, &length, NULL);

    if (!text) /* It has a byte that Windows-1252 leaves undefined, as DOS code pages do. */
        text = g_convert(bytes, (gssize)size, "UTF-8", "ISO-8859-1", NULL, &length, NULL);
    if (!text || strlen(text) != length) {
        fail(error, "%s:1: not a text file", name);
        return NULL;
    }
    const char *from = text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0);
    char *to = text;

    /* Ctrl-Z is how DOS ended a file. */
    for (; *from && strcmp(from, "\x1A") != 0; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    return g_steal_pointer(&text);
}

bool text_write(const char *path, const char *text, GError **error)
{
    g_autoptr(atomic_file_t) draft = atomic_file_open_with_folder(path, error);

    if (draft)
        atomic_file_write(draft, text, strlen(text));
    return draft && atomic_file_publish(draft, error);
}

bool text_write_setting(const char *path, const char *value)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    bool is_written = file >= 0 && write(file, value, strlen(value)) >= 0;

    if (file >= 0)
        close(file);
    return is_written;
}
