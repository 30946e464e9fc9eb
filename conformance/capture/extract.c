#include "extract.h"

#include "common/address.h"
#include "common/atomic_file.h"
#include "common/compare.h"
#include "formats.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

struct extract {
    char *path;
    FILE *body;       /* the frames that came in order, in a file without a name */
    GTree *deferred;  /* of GByteArray, by frame number */
    GByteArray *head; /* the section and its interfaces */
    GHashTable *interfaces;
    uint64_t last_number;
    uint64_t frames;
    int problem; /* the first errno value */
};

struct output_interface {
    struct key key; /* the link type and the source's own number for the interface */
    uint32_t number;
};

static int by_number(const void *first, const void *second, void *unused)
{
    (void)unused;
    return compare_numbers_at(first, second);
}

/* In this machine's byte order, which the section's header tells. */
static void append_block(GByteArray *blocks, uint32_t type, struct srdlab_bytes fields,
                         struct srdlab_bytes data)
{
    static const uint8_t padding[3];
    guint padded = (guint)(data.size + 3) / 4 * 4;
    const uint32_t framing[] = {type, (uint32_t)(3 * sizeof type + fields.size + padded)};

    g_byte_array_append(blocks, (const uint8_t *)framing, sizeof framing);
    g_byte_array_append(blocks, fields.data, (guint)fields.size);
    if (data.size > 0)
        g_byte_array_append(blocks, data.data, (guint)data.size);
    g_byte_array_append(blocks, padding, padded - (guint)data.size);
    g_byte_array_append(blocks, (const uint8_t *)&framing[1], sizeof framing[1]);
}

#define FIELDS(object) ((struct srdlab_bytes){(const uint8_t *)&(object), sizeof(object)})

/* Beside the target, where there has to be room anyway. */
static FILE *open_scratch(const char *path, char **name, GError **error)
{
    *name = g_strconcat(path, ".XXXXXX", NULL);
    int descriptor = g_mkstemp_full(*name, O_RDWR | O_CLOEXEC, 0666);

    if (descriptor < 0)
        fail(error, "cannot write %s: %s", path, g_strerror(errno));
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
}

struct extract *extract_open(const char *path, GError **error)
{
    const struct {
        uint32_t magic;
        uint16_t major;
        uint16_t minor;
        int64_t length;
    } section = {BYTE_ORDER_MAGIC, 1, 0, -1};
    g_autofree char *name = NULL;

    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        fail(error, "cannot write %s: it is not a regular file", path);
        return NULL;
    }
    FILE *body = open_scratch(path, &name, error);

    if (!body)
        return NULL;
    struct extract *extract = g_new0(struct extract, 1);

    g_unlink(name);
    extract->path = g_strdup(path);
    extract->body = body;
    extract->deferred =
        g_tree_new_full(by_number, NULL, g_free, (GDestroyNotify)g_byte_array_unref);
    extract->head = g_byte_array_new();
    extract->interfaces = key_table_new(g_free);
    append_block(extract->head, BLOCK_SECTION, FIELDS(section), (struct srdlab_bytes){0});
    return extract;
}

void extract_free(struct extract *extract)
{
    (void)fclose(extract->body);
    g_tree_unref(extract->deferred);
    g_byte_array_unref(extract->head);
    g_hash_table_unref(extract->interfaces);
    g_free(extract->path);
    g_free(extract);
}

static uint32_t interface_for(struct extract *extract, const struct frame *frame)
{
    const struct {
        uint16_t link;
        uint16_t reserved;
        uint32_t snap_length;
        uint16_t option;
        uint16_t option_size;
        uint8_t digits[4];
        uint32_t end_of_options;
    } fields = {(uint16_t)frame->link, .option = OPTION_RESOLUTION, 1, {9}, 0};
    guint count = g_hash_table_size(extract->interfaces);
    struct output_interface *interface =
        key_table_get(extract->interfaces, NULL, (uint64_t)frame->link << 32 | frame->interface,
                      sizeof *interface);

    if (g_hash_table_size(extract->interfaces) > count) {
        interface->number = count;
        append_block(extract->head, BLOCK_INTERFACE, FIELDS(fields), (struct srdlab_bytes){0});
    }
    return interface->number;
}

void extract_add(struct extract *extract, uint64_t number, const struct frame *frame,
                 bool is_deferred)
{
    if (number == extract->last_number || g_tree_lookup(extract->deferred, &number))
        return;
    const uint32_t fields[] = {interface_for(extract, frame), (uint32_t)(frame->time >> 32),
                               (uint32_t)frame->time, (uint32_t)frame->bytes.size,
                               frame->size_on_wire};
    g_autoptr(GByteArray) block = g_byte_array_new();

    append_block(block, BLOCK_ENHANCED_PACKET, FIELDS(fields), frame->bytes);
    extract->frames++;
    if (is_deferred) {
        g_tree_insert(extract->deferred, g_memdup2(&number, sizeof number),
                      g_steal_pointer(&block));
        return;
    }
    extract->last_number = number;
    if (!extract->problem && fwrite(block->data, 1, block->len, extract->body) != block->len)
        extract->problem = errno;
}

bool extract_check_writes(const struct extract *extract, GError **error)
{
    return !extract->problem ||
           fail(error, "cannot write %s: %s", extract->path, g_strerror(extract->problem));
}

uint64_t extract_frames(const struct extract *extract)
{
    return extract->frames;
}

static gboolean write_blocks(void *unused, void *blocks, void *file)
{
    (void)unused;
    atomic_file_write(file, ((GByteArray *)blocks)->data, ((GByteArray *)blocks)->len);
    return false;
}

bool extract_save(struct extract *extract, GError **error)
{
    if (!extract->problem && fseek(extract->body, 0, SEEK_SET) != 0)
        extract->problem = errno;
    g_autoptr(atomic_file_t) file =
        extract_check_writes(extract, error) ? atomic_file_open(extract->path, error) : NULL;
    char chunk[BUFSIZ];

    if (!file)
        return false;
    write_blocks(NULL, extract->head, file);
    g_tree_foreach(extract->deferred, write_blocks, file);
    while (!feof(extract->body) && !ferror(extract->body))
        atomic_file_write(file, chunk, fread(chunk, 1, sizeof chunk, extract->body));
    if (ferror(extract->body))
        extract->problem = errno;
    return extract_check_writes(extract, error) && atomic_file_publish(file, error);
}
