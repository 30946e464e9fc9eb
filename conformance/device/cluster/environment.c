#include "environment.h"

#include "common/program.h"
#include "device/abi/uverbs.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libsrdlab-uverbs.so"
/* These end an entry of LD_PRELOAD. */
#define SEPARATORS " :"

enum {
    /* The path of a socket has at most 107 bytes. */
    LONGEST_FOLDER = 90,
    OPEN_FOLDERS = 16,
};

static void set(struct environment *environment, const char *name, const char *value)
{
    environment->variables = g_environ_setenv(environment->variables, name, value, true);
}

/* Appends to the user's own value, which may name a sanitizer's library that has to come first. */
static void append(struct environment *environment, const char *name, const char *value)
{
    const char *old = g_getenv(name);
    g_autofree char *both = g_strjoin(":", old ? old : "", value, NULL);

    set(environment, name, old && *old ? both : value);
}

static bool preload(struct environment *environment, const char *folder, GError **error)
{
    g_autofree char *library = program_installed(INSTALLED_LIBRARIES, LIBRARY);
    g_autofree char *link = g_build_filename(folder, LIBRARY, NULL);
    bool needs_a_link = strpbrk(library, SEPARATORS) != NULL;

    if (access(library, R_OK) != 0)
        return fail(error, "%s: %s; it is built where libibverbs-dev is installed", library,
                    g_strerror(errno));
    if (needs_a_link && symlink(library, link) != 0)
        return fail(error, "cannot make %s: %s", link, g_strerror(errno));
    append(environment, "LD_PRELOAD", needs_a_link ? link : library);
    append(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

/* A path that would not do is replaced by one through our descriptor of the folder. */
static char *folder_for_programs(const struct environment *environment)
{
    if (strlen(environment->folder) <= LONGEST_FOLDER && !strpbrk(environment->folder, SEPARATORS))
        return g_strdup(environment->folder);
    return g_strdup_printf("/proc/%d/fd/%d", (int)getpid(), environment->descriptor);
}

bool environment_open(struct environment *environment, unsigned devices, bool is_one_per_rank,
                      GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *made = g_dir_make_tmp("srdlab-XXXXXX", &cause);

    *environment = (struct environment){.descriptor = -1, .variables = g_get_environ()};
    if (!made)
        return fail(error, "%s", cause->message);
    environment->folder = g_canonicalize_filename(made, NULL);
    environment->descriptor = open(made, O_PATH | O_DIRECTORY | O_CLOEXEC);
    environment->own_folder = g_strdup_printf("/proc/self/fd/%d", environment->descriptor);
    g_autofree char *folder = folder_for_programs(environment);
    g_autofree char *sysfs = g_build_filename(folder, "sys", NULL);
    g_autofree char *count = g_strdup_printf("%u", devices);

    set(environment, CLUSTER_VARIABLE, folder);
    set(environment, COUNT_VARIABLE, count);
    set(environment, "SYSFS_PATH", sysfs);
    if (is_one_per_rank)
        set(environment, CHOICE_VARIABLE, CHOICE_BY_RANK);
    return preload(environment, folder, error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    (void)g_remove(path);
    return 0;
}

void environment_close(struct environment *environment)
{
    if (environment->folder)
        nftw(environment->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    if (environment->descriptor >= 0)
        close(environment->descriptor);
    g_strfreev(environment->variables);
    g_free(environment->own_folder);
    g_free(environment->folder);
}

static bool lacks_an_interpreter(FILE *file)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;

    if (fread(&header, sizeof header, 1, file) != 1 ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        fseek(file, (long)header.e_phoff, SEEK_SET) != 0)
        return false;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        if (fread(&segment, sizeof segment, 1, file) != 1 || segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

bool environment_misses(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    FILE *file = path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    bool is_static = file && lacks_an_interpreter(file);

    if (file)
        (void)fclose(file);
    return is_static;
}
