#include "atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_no_error(const struct atomic_file *output, GError **error)
{
    return !output->problem ||
           fail(error, "cannot write %s: %s", output->path, g_strerror(output->problem));
}

static void record_result(struct atomic_file *output, bool succeeded)
{
    if (!succeeded && !output->problem)
        output->problem = errno ? errno : EIO;
}

/* /dev/stdout counts as a stream even when it leads to a regular file. */
static bool is_a_stream(const char *path)
{
    struct stat status;

    if (g_str_has_prefix(path, "/dev/") && g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return true;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static int open_temporary(struct atomic_file *output)
{
    g_autofree char *real = realpath(output->path, NULL);

    output->target = g_strdup(real ? real : output->path);
    char *scratch = g_strconcat(output->target, ".XXXXXX.part", NULL);
    int descriptor = g_mkstemp_full(scratch, O_WRONLY | O_CLOEXEC, 0666);

    record_result(output, descriptor >= 0);
    if (descriptor >= 0)
        output->scratch = scratch;
    else
        g_free(scratch);
    return descriptor;
}

struct atomic_file *atomic_file_open(const char *path, GError **error)
{
    g_autoptr(atomic_file_t) output = g_new0(struct atomic_file, 1);

    output->path = g_strdup(path);
    int descriptor =
        is_a_stream(path) ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : open_temporary(output);

    output->file = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    record_result(output, output->file != NULL);
    return check_no_error(output, error) ? g_steal_pointer(&output) : NULL;
}

struct atomic_file *atomic_file_open_with_folder(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    if (g_mkdir_with_parents(folder, 0777) == 0)
        return atomic_file_open(path, error);
    fail(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
    return NULL;
}

void atomic_file_write(struct atomic_file *output, const void *bytes, size_t size)
{
    if (!output->problem)
        record_result(output, fwrite(bytes, 1, size, output->file) == size);
}

bool atomic_file_close(struct atomic_file *output, GError **error)
{
    FILE *file = g_steal_pointer(&output->file);

    if (!file)
        return check_no_error(output, error);
    record_result(output, fflush(file) == 0);
    /* A crash must not leave an empty file in place of a whole one. */
    if (output->scratch && g_file_test(output->target, G_FILE_TEST_EXISTS))
        record_result(output, fsync(fileno(file)) == 0 || errno == EINVAL);
    record_result(output, fclose(file) == 0);
    return check_no_error(output, error);
}

bool atomic_file_publish(struct atomic_file *output, GError **error)
{
    if (atomic_file_close(output, NULL) && output->scratch)
        record_result(output, rename(output->scratch, output->target) == 0);
    if (!output->problem)
        g_clear_pointer(&output->scratch, g_free);
    return check_no_error(output, error);
}

void atomic_file_free(struct atomic_file *output)
{
    if (output->file)
        (void)fclose(output->file);
    if (output->scratch)
        unlink(output->scratch);
    g_free(output->scratch);
    g_free(output->target);
    g_free(output->path);
    g_free(output);
}
