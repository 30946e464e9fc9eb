/* srdlab init: copies one of the installed starters, which are adapters with an example stack. */
#include "cli.h"

#include "common/compare.h"
#include "common/program.h"
#include "report/formats/report.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_MODE = 0666,
    PROGRAM_MODE = 0777,
    FOLDER_MODE = 0777,
};

struct starter {
    const char *language;
    const char *seam;  /* the file that a user replaces */
    const char *build; /* NULL if there is nothing to build */
    const char *adapter;
};

static const struct starter starters[] = {
    {"c", "stack.c", "cc -O2 -o adapter *.c", "./adapter"},
    {"python", "stack.py", NULL, "./adapter.py"},
    {"go", "stack.go", "go build", "./adapter"},
    {"rust", "stack.rs", "rustc --edition 2021 -O adapter.rs", "./adapter"},
};

#define LANGUAGES "c, python, go or rust"

static const struct starter *starter_for(const char *language, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(starters); i++) {
        if (g_ascii_strcasecmp(language, starters[i].language) == 0)
            return &starters[i];
    }
    fail(error, "there is no starter in '%s'; the language is " LANGUAGES, language);
    return NULL;
}

/* Returns the names of the files in the starter's folder, in order. */
static GPtrArray *files_in(const char *source, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(source, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const char *name;

    while (folder && (name = g_dir_read_name(folder))) {
        g_autofree char *path = g_build_filename(source, name, NULL);

        if (!g_file_test(path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(names, g_strdup(name));
    }
    if (names->len == 0) {
        fail(error, "the installation is incomplete: there is no starter in %s", source);
        return NULL;
    }
    g_ptr_array_sort(names, compare_strings_at);
    return g_steal_pointer(&names);
}

static bool write_new_file(const char *path, const char *text, size_t size, mode_t mode,
                           GError **error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (descriptor < 0 && errno == EEXIST)
        return fail(error, "%s exists, so nothing was written; choose another folder", path);
    if (descriptor < 0)
        return fail(error, "cannot create %s: %s", path, g_strerror(errno));
    ssize_t written = 0;

    for (size_t done = 0; done < size && written >= 0; done += (size_t)written)
        written = write(descriptor, text + done, size - done);
    int problem = written < 0 ? errno : 0;

    if (close(descriptor) != 0 && !problem)
        problem = errno;
    if (problem)
        unlink(path);
    return !problem || fail(error, "cannot write %s: %s", path, g_strerror(problem));
}

static bool copy_file(const char *source, const char *folder, const char *name, GError **error)
{
    g_autofree char *from = g_build_filename(source, name, NULL);
    g_autofree char *to = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    size_t size;

    return g_file_get_contents(from, &text, &size, error) &&
           write_new_file(to, text, size, g_str_has_prefix(text, "#!") ? PROGRAM_MODE : FILE_MODE,
                          error);
}

/* Copies all of the files or none. */
static bool copy_files(const char *source, const char *folder, const GPtrArray *names,
                       GError **error)
{
    guint copied = 0;

    if (g_mkdir_with_parents(folder, FOLDER_MODE) != 0)
        return fail(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
    while (copied < names->len && copy_file(source, folder, names->pdata[copied], error))
        copied++;
    if (copied == names->len)
        return true;
    while (copied-- > 0) {
        g_autofree char *path = g_build_filename(folder, names->pdata[copied], NULL);

        unlink(path);
    }
    return false;
}

static void print_next_steps(const struct starter *starter, const char *folder,
                             const GPtrArray *names)
{
    g_autofree char *quoted = g_shell_quote(folder);

    printf("Wrote");
    for (guint i = 0; i < names->len; i++)
        printf(" %s", (const char *)names->pdata[i]);
    printf(".\nTry it as it is, and then put your own stack into %s:\n\n", starter->seam);
    printf("    cd %s\n", quoted);
    if (starter->build)
        printf("    %s\n", starter->build);
    printf("    srdlab check --iut %s\n", starter->adapter);
}

static bool write_starter(const char *language, const char *folder, GError **error)
{
    const struct starter *starter = starter_for(language, error);

    if (!starter)
        return false;
    g_autofree char *all = program_installed(INSTALLED_SHARE, "starters");
    g_autofree char *source = g_build_filename(all, starter->language, NULL);
    g_autoptr(GPtrArray) names = files_in(source, error);

    if (!names || !copy_files(source, folder, names, error))
        return false;
    print_next_steps(starter, folder, names);
    return true;
}

int command_init(char ***words, GError **error)
{
    if (!cli_parse(words, "LANGUAGE FOLDER",
                   "Writes an adapter with an example stack, which you replace with your own.\n"
                   "LANGUAGE is " LANGUAGES ". No file is ever overwritten.",
                   (const GOptionEntry *[]){NULL}, error))
        return NO_VERDICT;
    if (g_strv_length(*words) != 3 || !*(*words)[2]) {
        fail(error, "give a language (" LANGUAGES ") and a folder; see 'srdlab init --help'");
        return NO_VERDICT;
    }
    return write_starter((*words)[1], (*words)[2], error) ? 0 : NO_VERDICT;
}
