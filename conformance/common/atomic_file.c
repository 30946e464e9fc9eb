#include "atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_sound(const struct atomic_file *draft, GError **error)
{
    return !draft->problem ||
           fail(error, "cannot write %s: %s", draft->path, g_strerror(draft->problem));
}

static void note(struct atomic_file *draft, bool succeeded)
{
    if (!succeeded && !draft->problem)
        draft->problem = errno ? errno : EIO;
}

/* /dev/stdout is one even where it leads to a regular file. */
static bool is_a_stream(const char *path)
{
    struct stat status;

    if (g_str_has_prefix(path, "/dev/") && g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return true;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static int open_scratch(struct atomic_file *draft)
{
    g_autofree char *real = realpath(draft->path, NULL);

    draft->target = g_strdup(real ? real : draft->path);
    char *scratch = g_strconcat(draft->target, ".XXXXXX.part", NULL);
    int descriptor = g_mkstemp_full(scratch, O_WRONLY | O_CLOEXEC, 0666);

    note(draft, descriptor >= 0);
    if (descriptor >= 0)
        draft->scratch = scratch;
    else
        g_free(scratch);
    return descriptor;
}

struct atomic_file *atomic_file_open(const char *path, GError **error)
{
    g_autoptr(atomic_file_t) draft = g_new0(struct atomic_file, 1);

    draft->path = g_strdup(path);
    int descriptor =
        is_a_stream(path) ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : open_scratch(draft);

    draft->file = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    note(draft, draft->file != NULL);
    return is_sound(draft, error) ? g_steal_pointer(&draft) : NULL;
}

struct atomic_file *atomic_file_open_with_folder(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    if (g_mkdir_with_parents(folder, 0777) == 0)
        return atomic_file_open(path, error);
    fail(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
    return NULL;
}

void atomic_file_write(struct atomic_file *draft, const void *bytes, size_t size)
{
    if (!draft->problem)
        note(draft, fwrite(bytes, 1, size, draft->file) == size);
}

bool atomic_file_close(struct atomic_file *draft, GError **error)
{
    FILE *file = g_steal_pointer(&draft->file);

    if (!file)
        return is_sound(draft, error);
    note(draft, fflush(file) == 0);
    /* A crash must not leave an empty file in place of a whole one. */
    if (draft->scratch && g_file_test(draft->target, G_FILE_TEST_EXISTS))
        note(draft, fsync(fileno(file)) == 0 || errno == EINVAL);
    note(draft, fclose(file) == 0);
    return is_sound(draft, error);
}

bool atomic_file_publish(struct atomic_file *draft, GError **error)
{
    if (atomic_file_close(draft, NULL) && draft->scratch)
        note(draft, rename(draft->scratch, draft->target) == 0);
    if (!draft->problem)
        g_clear_pointer(&draft->scratch, g_free);
    return is_sound(draft, error);
}

void atomic_file_free(struct atomic_file *draft)
{
    if (draft->file)
        (void)fclose(draft->file);
    if (draft->scratch)
        unlink(draft->scratch);
    g_free(draft->scratch);
    g_free(draft->target);
    g_free(draft->path);
    g_free(draft);
}
