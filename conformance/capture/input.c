#include "input.h"

#include "common/compare.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_OPEN_FILES = 16,
};

struct cursor {
    guint file;
    struct reader *reader;
    uint64_t frames; /* read so far */
    struct frame next;
    bool has_next;
};

static struct input_file *file_at(const struct input *input, guint index)
{
    return AT(input->files, struct input_file, index);
}

static void clear_file(void *file)
{
    g_free(((struct input_file *)file)->path);
}

static struct cursor *cursor_at(const struct input *input, guint index)
{
    return AT(input->cursors, struct cursor, index);
}

static void clear_cursor(void *cursor)
{
    reader_close(((struct cursor *)cursor)->reader);
}

void input_warn(struct input *input, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    g_ptr_array_add(input->warnings, text_one_line(sentence));
}

void input_copy_warnings(const struct input *input, GPtrArray *warnings)
{
    for (guint i = 0; i < input->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(input->warnings->pdata[i]));
}

static bool look_up(const char *path, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

bool input_is_same_file(const char *first, const char *second)
{
    struct stat a;
    struct stat b;

    return look_up(first, &a) && look_up(second, &b) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool input_includes(const struct input *input, const char *path)
{
    for (guint i = 0; i < input->files->len; i++) {
        if (input_is_same_file(file_at(input, i)->path, path))
            return true;
    }
    return false;
}

static bool can_be_read_twice(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 && (!look_up(path, &status) || S_ISREG(status.st_mode));
}

static bool find_first_time(struct input_file *file, GError **error)
{
    struct reader *reader = reader_open(source_open(file->path, error), file->path, error);
    struct frame frame;

    if (!reader)
        return false;
    file->first_time = reader_next(reader, &frame) ? frame.time : UINT64_MAX;
    reader_close(reader);
    return true;
}

static int by_first_time(const void *first, const void *second)
{
    uint64_t a = ((const struct input_file *)first)->first_time;
    uint64_t b = ((const struct input_file *)second)->first_time;

    return compare_numbers(a, b);
}

/* Rotation leaves an empty file when the capture is stopped at the wrong moment. */
static bool is_empty(const char *path)
{
    struct stat status;

    return look_up(path, &status) && S_ISREG(status.st_mode) && status.st_size == 0;
}

/* False if it was among them. */
static bool add_identity(GHashTable *identities, const char *path)
{
    struct stat status;

    return !look_up(path, &status) ||
           g_hash_table_add(identities, g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev,
                                                        (uintmax_t)status.st_ino));
}

static bool add_files(struct input *input, char *const *paths, GError **error)
{
    g_autoptr(GHashTable) identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool can_sort = paths[1] != NULL;

    for (char *const *path = paths; *path; path++) {
        if (paths[1] && is_empty(*path)) {
            input_warn(input, "%s is empty", *path);
            continue;
        }
        if (!add_identity(identities, *path))
            return fail(error, "%s is named twice", *path);
        can_sort &= can_be_read_twice(*path);
        g_array_append_val(input->files, ((struct input_file){.path = g_strdup(*path)}));
    }
    for (guint i = 0; can_sort && i < input->files->len; i++) {
        if (!find_first_time(file_at(input, i), error))
            return false;
    }
    input->is_sorted = can_sort;
    g_array_sort(input->files, by_first_time);
    return true;
}

struct input *input_open(char *const *paths, struct source *opened, GError **error)
{
    struct input *input = g_new0(struct input, 1);

    input->opened = opened;
    input->files = g_array_new(false, false, sizeof(struct input_file));
    g_array_set_clear_func(input->files, clear_file);
    input->cursors = g_array_new(false, false, sizeof(struct cursor));
    g_array_set_clear_func(input->cursors, clear_cursor);
    input->warnings = g_ptr_array_new_with_free_func(g_free);
    if (add_files(input, paths, error))
        return input;
    input_free(input);
    return NULL;
}

void input_free(struct input *input)
{
    g_array_unref(input->cursors);
    if (input->opened)
        source_close(input->opened);
    g_array_unref(input->files);
    g_ptr_array_unref(input->warnings);
    g_free(input);
}

static void end_file(struct input *input, const struct cursor *cursor)
{
    struct input_file *file = file_at(input, cursor->file);
    const char *problem = reader_problem(cursor->reader);
    const char *detail = reader_detail(cursor->reader);

    file->frames = cursor->frames;
    file->is_counted = true;
    if (problem)
        input_warn(input, "%s %s after frame %" PRIu64 ", and counts only that far%s%s", file->path,
                   problem, file->frames, detail ? ": " : "", detail ? detail : "");
    input->dropped += reader_dropped(cursor->reader);
}

/* Gives each open file its next frame, and closes those that have none. */
static bool advance(struct input *input, GError **error)
{
    for (guint i = 0; i < input->cursors->len;) {
        struct cursor *cursor = cursor_at(input, i);

        cursor->has_next = cursor->has_next || reader_next(cursor->reader, &cursor->next);
        if (cursor->has_next) {
            i++;
            continue;
        }
        if (reader_is_refused(cursor->reader))
            return fail(error, "%s: %s", file_at(input, cursor->file)->path,
                        reader_detail(cursor->reader));
        end_file(input, cursor);
        g_array_remove_index(input->cursors, i);
    }
    return true;
}

/* A file that is still being read has to be read once more, to number the next file's frames. */
static bool count_frames(struct input_file *file, GError **error)
{
    if (file->is_counted)
        return true;
    struct reader *reader = reader_open(source_open(file->path, error), file->path, error);
    struct frame frame;

    if (!reader)
        return false;
    for (file->frames = 0; reader_next(reader, &frame);)
        file->frames++;
    reader_close(reader);
    file->is_counted = true;
    return true;
}

static bool differ_only_in_digits(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, G_CSET_DIGITS);
        b += strspn(b, G_CSET_DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool is_open(const struct input *input, guint file)
{
    for (guint i = 0; i < input->cursors->len; i++) {
        if (cursor_at(input, i)->file == file)
            return true;
    }
    return false;
}

/* The files that tcpdump, dumpcap or editcap rotate through do not overlap, and have a number at
 * the end of their names or a date in them. Two hosts' files may well be host1.pcap and host2.pcap.
 */
static guint series_of(const struct input *input, guint index)
{
    if (!input->is_sorted ||
        !g_regex_match_simple("\\d$|\\d{4}[^/]*$", file_at(input, index)->path, G_REGEX_RAW, 0))
        return index;
    for (guint i = index; i-- > 0 && index - i <= MAX_OPEN_FILES;) {
        if (differ_only_in_digits(file_at(input, i)->path, file_at(input, index)->path))
            return is_open(input, i) ? index : file_at(input, i)->series;
    }
    return index;
}

static bool open_next_file(struct input *input, GError **error)
{
    struct cursor cursor = {.file = input->next_file++};
    struct input_file *file = file_at(input, cursor.file);

    file->series = series_of(input, cursor.file);
    if (cursor.file > 0) {
        struct input_file *previous = file_at(input, cursor.file - 1);

        if (!count_frames(previous, error))
            return false;
        file->frames_before = previous->frames_before + previous->frames;
    }
    struct source *source =
        input->opened ? g_steal_pointer(&input->opened) : source_open(file->path, error);

    cursor.reader = reader_open(source, file->path, error);
    if (cursor.reader)
        g_array_append_val(input->cursors, cursor);
    return cursor.reader != NULL;
}

/* NULL if no file is open. */
static struct cursor *earliest_cursor(const struct input *input)
{
    struct cursor *earliest = NULL;

    for (guint i = 0; i < input->cursors->len; i++) {
        if (!earliest || cursor_at(input, i)->next.time < earliest->next.time)
            earliest = cursor_at(input, i);
    }
    return earliest;
}

static bool is_next_file_due(const struct input *input)
{
    if (input->next_file == input->files->len)
        return false;
    const struct cursor *earliest = earliest_cursor(input);

    return !earliest || (input->is_sorted && input->cursors->len < MAX_OPEN_FILES &&
                         file_at(input, input->next_file)->first_time < earliest->next.time);
}

bool input_next(struct input *input, struct frame *frame, GError **error)
{
    if (!advance(input, error))
        return false;
    while (is_next_file_due(input)) {
        if (!open_next_file(input, error) || !advance(input, error))
            return false;
    }
    struct cursor *cursor = earliest_cursor(input);

    if (!cursor)
        return false;
    *frame = cursor->next;
    cursor->has_next = false;
    cursor->frames++;
    input->frames++;
    input->current = cursor->file;
    input->number = file_at(input, cursor->file)->frames_before + cursor->frames;
    return true;
}

const struct input_file *input_file_of(const struct input *input, uint64_t frame)
{
    guint index = 0;

    while (index + 1 < input->files->len &&
           frame > file_at(input, index)->frames_before + file_at(input, index)->frames)
        index++;
    return file_at(input, index);
}
